package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/past"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/usage"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/view"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

// usageOptions is the command line of gpuwatch usage.
type usageOptions struct {
	*options
	times      periodFlags
	by         []string
	prices     usage.Prices
	format     formatFlag
	prometheus prometheusOptions
}

func newUsageCommand(shared *options) *cobra.Command {
	o := &usageOptions{options: shared, format: formatFlag{formatTable, []format{formatTable, formatJSON, formatCSV}}}
	cmd := &cobra.Command{
		Use:   "usage [PERIOD]",
		Short: "Add up GPU-hours, energy and cost for a period",
		Long: "Add up the GPU-hours that were held, busy and idle, their energy and their cost.\n\n" +
			"PERIOD is a whole day, week or month, such as yesterday, last week or 2026-03, or a span up to now such as 7d.\n" +
			"It reads this node's history, which only root and the Collector's user may, or with --prometheus a whole fleet's.",
		Example: `  sudo gpuwatch usage --since 7d --by user
  sudo gpuwatch usage last month --by account,model --gpu-price 2.50 --kwh-price 0.30 -o csv > bill.csv
  gpuwatch usage last week --by label:team --prometheus http://localhost:9090`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(o.check(cmd, args), checkZone(os.Getenv("TZ"))); err != nil {
				return err
			}
			o.times.whole = strings.Join(args, " ")
			tally, err := o.read(cmd.Context(), cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			r := tally.Report()
			if picked := len(o.include)+len(o.exclude) > 0 || o.filter() != ""; picked && len(r.Rows) == 0 {
				r.Notes = append(r.Notes, "Nothing in this period matches --devices, --exclude-devices or --workload.")
			}
			return writeUsage(r, o.format.value, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.times.since, "since", "",
		"a span such as 7d, or a date such as 2026-03-02; the default is all that is kept, or 7d with --prometheus")
	flags.StringVar(&o.times.until, "until", "", "the first moment that is left out, in the same forms; the default is now")
	flags.StringSliceVar(&o.by, "by", nil,
		"workload (the default), user, account, namespace, model, day or label:NAME, with commas")
	flags.Func("gpu-price", "the `price` of a GPU-hour, as 2.50, or of one model's, as H100=3.20; may be repeated",
		o.prices.AddGPUHour)
	flags.Func("kwh-price", "the `price` of a kWh", o.prices.SetKWh)
	flags.StringVar(&o.workload, "workload", "", "count one container, pod, job, service or user")
	flags.VarP(&o.format, "output", "o", o.format.choices())
	o.prometheus.addFlags(cmd)
	return cmd
}

// check refuses what would give another report than was meant. A script's unset variable leaves an empty value.
func (o *usageOptions) check(cmd *cobra.Command, args []string) error {
	flags, ofNode := cmd.Flags(), []string{"devices", "exclude-devices", "workload", "state-directory"}
	for _, name := range append([]string{"since", "until", "by", "prometheus", "prometheus-http-config"}, ofNode...) {
		if value := flags.Lookup(name).Value.String(); flags.Changed(name) && (value == "" || value == "[]") {
			return fmt.Errorf("--%s is empty: give it a value, or leave it out", name)
		}
	}
	if slices.Contains(args, "") {
		return errors.New("the period is empty: give one, such as yesterday, or leave it out")
	}
	if at := slices.IndexFunc(ofNode, flags.Changed); at >= 0 && o.prometheus.url != "" {
		return fmt.Errorf("--%s is for this node, and cannot be used with --prometheus", ofNode[at])
	}
	if o.prometheus.httpConfig != "" && o.prometheus.url == "" {
		return errors.New("--prometheus-http-config needs --prometheus URL")
	}
	return nil
}

func (o *usageOptions) read(ctx context.Context, stderr io.Writer) (tally *usage.Tally, err error) {
	q, now := &usage.Query{Prices: o.prices}, time.Now()
	if q.By, err = usage.ParseGroupings(o.by); err != nil {
		return nil, fmt.Errorf("--by: %w", err)
	}
	if q.Period, err = o.times.period(now); err != nil {
		return nil, err
	}
	if o.prometheus.url == "" {
		tally, err = o.readNode(ctx, q, now)
	} else {
		tally, err = o.readFleet(ctx, q, stderr)
	}
	if err == nil {
		tally.Notes = append(tally.Notes, o.times.notes(q.Period, now)...)
	}
	return tally, err
}

func (o *usageOptions) readFleet(ctx context.Context, q *usage.Query, stderr io.Writer) (*usage.Tally, error) {
	if q.Period.From.IsZero() {
		q.Period.From = q.Period.To.Add(-7 * day)
	}
	progress := &progressLine{out: stderr, shown: time.Now()}
	defer progress.finish()
	return readPrometheus(ctx, &o.prometheus, q, progress.show)
}

func (o *usageOptions) readNode(ctx context.Context, q *usage.Query, now time.Time) (*usage.Tally, error) {
	if labels := q.Labels(); len(labels) > 0 {
		return nil, fmt.Errorf("--by label:%s needs --prometheus, since a node's history has no labels", labels[0])
	}
	picks, _ := past.NewQuery(time.Time{}, nil, o.include, o.exclude, o.filter()) // only kinds can be wrong
	read := func(receivers []*state.Receiver, unopened error) (*usage.Node, error) {
		node, err := usage.ReadNode(receivers, picks)
		return node, stateError("read the history", o.stateDirectory, errors.Join(unopened, err))
	}
	node, err := withReceivers(ctx, o.stateDirectory, historyTimeout, read)
	if err != nil {
		return nil, err
	}
	// What was spent since a running Collector's last collection is not known yet, and is not missing either.
	if q.Period.To.Equal(now) && !node.Latest.IsZero() {
		earlier, err := o.times.period(node.Latest.In(now.Location()))
		// Just after midnight, today would become yesterday.
		if sameStart := q.Period.From.Sub(earlier.From) <= now.Sub(node.Latest).Abs()+time.Second; err == nil && sameStart {
			q.Period = earlier
		}
	}
	if q.Period.From.IsZero() {
		if q.Period.From = node.First; node.First.IsZero() || !node.First.Before(q.Period.To) {
			q.Period.From = q.Period.To.Add(-7 * day)
		}
	}
	tally := node.Tally(q)
	if node.Receivers == 0 {
		tally.Notes = append(tally.Notes,
			"No Collector has kept state in "+o.stateDirectory+". If its state is elsewhere, give --state-directory.")
	}
	return tally, nil
}

func writeUsage(r *usage.Report, f format, stdout, stderr io.Writer) (err error) {
	notes := r.Notes
	switch f {
	case formatCSV:
		notes, err = append(view.UsageSummary(r), notes...), r.WriteCSV(stdout)
	case formatJSON:
		err = r.WriteJSON(stdout)
	default:
		err = write(stdout, f, r, view.Usage)
	}
	for _, note := range notes {
		warn(stderr, note)
	}
	if err != nil {
		return &exitError{exitOutput, err.Error()}
	}
	return nil
}
