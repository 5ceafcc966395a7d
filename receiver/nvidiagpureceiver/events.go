package nvidiagpureceiver

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver/receiverhelper"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

const (
	// queueLength has room for every workload ending at once.
	queueLength = 2048
	// flushTimeout is how long a shutdown waits for the logs pipeline to take the last events.
	flushTimeout = time.Second
	// cancelTimeout is how long it then waits for the pipeline to give up.
	cancelTimeout = 500 * time.Millisecond
)

// eventQueue passes events to the logs pipeline on a goroutine of its own, because the pipeline may block and the
// monitor must not. Only that goroutine uses the writer.
type eventQueue struct {
	queue     chan device.Event
	writer    *eventWriter
	next      consumer.Logs
	report    *receiverhelper.ObsReport
	telemetry *metadata.TelemetryBuilder

	// closing tells the goroutine to end once the queue is empty, and done is closed when it has.
	closing, done chan struct{}
	// cancel ends the context of the sends.
	cancel context.CancelFunc
}

// start begins the goroutine. It must be paired with stop.
func (q *eventQueue) start() {
	var ctx context.Context
	ctx, q.cancel = context.WithCancel(context.Background())
	q.queue, q.closing, q.done = make(chan device.Event, queueLength), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(q.done)
		for {
			select {
			case event := <-q.queue:
				q.send(ctx, event)
			case <-q.closing:
				if len(q.queue) == 0 {
					return
				}
			}
		}
	}()
}

// offer queues an event without blocking. If the queue is full, the event is counted as dropped.
func (q *eventQueue) offer(event device.Event) {
	select {
	case q.queue <- event:
	default:
		q.telemetry.NvidiaGpuDroppedEvents.Add(context.Background(), 1)
	}
}

// send passes on one batch: the first event and those that are waiting behind it.
func (q *eventQueue) send(ctx context.Context, first device.Event) {
	logs := plog.NewLogs()
	q.writer.write(ctx, first, logs)
	for range len(q.queue) {
		q.writer.write(ctx, <-q.queue, logs)
	}
	count := logs.LogRecordCount()
	if count == 0 {
		return
	}
	ctx = q.report.StartLogsOp(ctx)
	err := q.next.ConsumeLogs(ctx, logs)
	q.report.EndLogsOp(ctx, metadata.Type.String(), count, err)
	if err != nil {
		q.telemetry.NvidiaGpuDroppedEvents.Add(ctx, int64(count))
	}
}

// stop sends what is waiting, and then waits for the goroutine. It cancels a send that takes longer than flushTimeout,
// and leaves behind only one that ignores that too. It returns at once when ctx ends.
func (q *eventQueue) stop(ctx context.Context) {
	wait := func(limit time.Duration) {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		blocking.Wait(ctx, q.done)
	}
	close(q.closing)
	wait(flushTimeout)
	q.cancel()
	wait(cancelTimeout)
}
