// Answers calls from a recording. Each gets the answer to the same question that is nearest in time, so the order of the
// calls does not matter. A question that was never asked gets NOT_SUPPORTED.
#include "sim.h"

// No sleep is shorter than the kernel's timer slack.
static const double SHORTEST_SLEEP = 50e-6;
// A client that is slower to register than the recorded one was still gets its events, up to this late.
static const double LONGEST_HOLD = 10, HOLD_POLL = 0.05;

typedef struct {
    const Recording *recording;
    const Signature *signature;
    const Word *args;
    char device[32], question[MAX_QUESTION];
    double time;
} Query;

static Query query_of(const Call *call, const Word *args) {
    Query q = {.recording = scenario->recording, .signature = signature_of(call->function), .args = args, .time = now()};
    if (!q.signature) die("signatures.def lacks %s", call->function);
    if (call->gpu == NONE) strcpy(q.device, "-");
    else if (call->mig == NONE) sprintf(q.device, "%d", call->gpu);
    else sprintf(q.device, "%d.%d", call->gpu, call->mig);
    if (args) write_question(q.signature, args, q.question);
    return q;
}

// Takes as long as the driver did, and returns its code.
static nvmlReturn_t finish(Call *call, double latency, nvmlReturn_t code) {
    if (latency < SHORTEST_SLEEP) return code;
    call_sleep(latency - SHORTEST_SLEEP);
    call->device = device_at(call->gpu, call->mig);
    return call->device ? code : NVML_ERROR_GPU_IS_LOST;
}

// Moves a timestamp to the present, and on by some seconds more. The time since boot needs only those.
static unsigned long long moved(const Query *q, unsigned long long stamp, double seconds) {
    if (stamp == 0) return 0;
    return stamp + (on_wall_clock(stamp) ? epoch_us(0) - recording_epoch(q->recording) : 0) + (unsigned long long)llrint(seconds * 1e6);
}

static nvmlReturn_t give_outputs(const Query *q, const Answer *a) {
    size_t given = 0;
    for (int i = 0; i < MAX_ARGUMENTS; i++) {
        Span out = output_of(q->signature, q->args, i);
        if (q->signature->arguments[i].role == ROLE_TEXT_OUT && out.size < a->size) return NVML_ERROR_INSUFFICIENT_SIZE;
        size_t size = MIN(out.size, a->size - given);
        if (size > 0) memcpy(out.at, a->bytes + given, size);
        given += size;
    }
    REQUIRE(given == a->size);
    return NVML_SUCCESS;
}

// Gives a list's count, and finds its entries if the caller has room for them.
static nvmlReturn_t open_list(const Answer *a, Word entries, unsigned *count, Span *out) {
    REQUIRE(count);
    if (a->size < sizeof *count) return a->code;
    unsigned room = entries ? *count : 0;
    memcpy(count, a->bytes, sizeof *count);
    if (a->code != NVML_SUCCESS || *count > room) return NVML_ERROR_INSUFFICIENT_SIZE;
    *out = (Span){(void *)(a->bytes + sizeof *count), a->size - sizeof *count};
    return NVML_SUCCESS;
}

static nvmlReturn_t give_processes(const Query *q, const Answer *a) {
    unsigned *count = (unsigned *)q->args[1];
    size_t room = count ? *count * sizeof(nvmlProcessInfo_t) : 0;
    Span entries = {0};
    nvmlReturn_t status = open_list(a, q->args[2], count, &entries);
    if (entries.size > 0 && q->args[2]) memcpy((void *)q->args[2], entries.at, MIN(entries.size, room));
    return status;
}

// The samples are as old at this call as they were at the recorded one.
static nvmlReturn_t give_process_samples(const Query *q, const Answer *a) {
    nvmlProcessUtilizationSample_t *out = (nvmlProcessUtilizationSample_t *)q->args[1], sample;
    unsigned *count = (unsigned *)q->args[2], given = 0;
    Span entries = {0};
    nvmlReturn_t status = open_list(a, q->args[1], count, &entries);
    if (status != NVML_SUCCESS || entries.size == 0) return status;
    for (size_t i = 0; i < MIN(entries.size / sizeof sample, *count); i++) {
        memcpy(&sample, (char *)entries.at + i * sizeof sample, sizeof sample);
        sample.timeStamp = moved(q, sample.timeStamp, q->time - a->time);
        if (sample.timeStamp == 0 || sample.timeStamp > q->args[3]) out[given++] = sample;
    }
    *count = given;
    return given > 0 ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

// The ring holds the recorded samples up to now, and at most as many as one recorded call gave.
static nvmlReturn_t give_samples(const Query *q, Series calls) {
    nvmlValueType_t *type = (nvmlValueType_t *)q->args[3];
    unsigned *count = (unsigned *)q->args[4], given = 0;
    nvmlSample_t *out = (nvmlSample_t *)q->args[5], sample;
    REQUIRE(type && count);
    size_t capacity = 0;
    for (const Answer *a = calls.first; a < calls.end; a++) {
        if (a->size >= sizeof *type) memcpy(type, a->bytes, sizeof *type);
        capacity = MAX(capacity, a->size / sizeof sample);
    }
    Series ring = series_of(q->recording, "sample %s %s", q->device, q->question);
    const Answer *end = series_from(ring, q->time);
    unsigned long long seen = q->args[2];
    for (const Answer *a = end - MIN(capacity, (size_t)(end - ring.first)); a < end && (!out || given < *count); a++) {
        memcpy(&sample, a->bytes, sizeof sample);
        if ((sample.timeStamp = moved(q, sample.timeStamp, 0)) <= seen) continue;
        seen = sample.timeStamp;
        if (out) out[given] = sample;
        given++;
    }
    if (given == 0) return NVML_ERROR_NOT_FOUND;
    *count = given;
    return NVML_SUCCESS;
}

// Returns true if the call is answered, with call->status. Otherwise the simulator goes on with its own work, such as
// making a handle or an event set.
bool play(Call *call, const Word *args) {
    Query q = query_of(call, args);
    Form form = q.signature->form;
    if (form == FIELDS || form == METRICS) return false;
    Series series = series_of(q.recording, "%s %s %s", call->function, q.device, q.question);
    const Answer *a = series_nearest(series, q.time);
    if (!a) {
        bool simulated = form == EFFECT || form == EVENT;
        call->status = simulated ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
        return !simulated;
    }
    if (form == EVENT && a->code == NVML_ERROR_TIMEOUT) return false;

    nvmlReturn_t status = finish(call, a->latency, a->code);
    bool answered = status == NVML_SUCCESS;
    if (form == PLAIN && answered) status = give_outputs(&q, a);
    else if (form == PROCESSES && status == a->code) status = give_processes(&q, a);
    else if (form == PROCESS_SAMPLES && status == a->code) status = give_process_samples(&q, a);
    else if (form == SAMPLES && (answered || status == NVML_ERROR_NOT_FOUND)) status = give_samples(&q, series);
    else if (answered) return false;
    call->status = status;
    return true;
}

// Adds an entry to a batch, which fails if the batch that the entry was recorded in did.
static void join(Batch *batch, const Answer *a) {
    batch->latency += a->latency;
    if (a->code != NVML_SUCCESS) batch->code = a->code;
}

void play_field(const Call *call, Batch *batch, nvmlFieldValue_t *field) {
    Query q = query_of(call, NULL);
    const Answer *a = series_nearest(series_of(q.recording, "field %s %u,%u", q.device, field->fieldId, field->scopeId), batch->time);
    if (!a) {
        field->nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
        field->timestamp = (long long)epoch_us(q.time);
        return;
    }
    join(batch, a);
    if (a->code != NVML_SUCCESS || a->size == 0) return;
    memcpy(field, a->bytes, sizeof *field);
    field->timestamp = (long long)moved(&q, (unsigned long long)field->timestamp, q.time - a->time);
}

void play_metric(const Call *call, Batch *batch, int gpu_instance, nvmlGpmMetric_t *metric) {
    Query q = query_of(call, NULL);
    if (gpu_instance == NONE) strcpy(q.question, "-");
    else sprintf(q.question, "%d", gpu_instance);
    const Answer *a = series_nearest(series_of(q.recording, "metric %s %s,%u", q.device, q.question, metric->metricId), batch->time);
    metric->nvmlReturn = NVML_ERROR_NOT_SUPPORTED;
    if (!a) return;
    join(batch, a);
    memcpy(metric, a->bytes, METRIC_SIZE);
}

nvmlReturn_t play_batch(Call *call, const Batch *batch) { return finish(call, batch->latency, batch->code); }

// Sends the events that have come due, and returns the seconds until the next.
double play_events(void) {
    Series events = series_of(scenario->recording, "event");
    double t = now();
    for (const Answer *a; (a = events.first + scenario->events_played) < events.end; scenario->events_played++) {
        if (a->time > t) return a->time - t;
        if (a->gpu < 0 || a->gpu >= MAX_GPUS) continue;
        if (!is_registered(a->gpu) && t < a->time + LONGEST_HOLD) return HOLD_POLL;
        send_event(a->gpu, *(const nvmlEventData_t *)a->bytes, 1);
    }
    return INFINITY;
}
