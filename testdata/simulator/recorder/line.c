// Writes one call as a line: TIME LATENCY FUNCTION DEVICE QUESTION CODE ANSWER.
#include "recorder.h"
#include <sys/param.h>

static void hex(FILE *line, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) fprintf(line, "%02x", ((const unsigned char *)bytes)[i]);
}

// Returns the argument through which a list's room goes in and its length comes out, or NULL.
static const unsigned *count_of(const Exchange *e) {
    Form form = e->signature->form;
    return (const unsigned *)(form == PROCESSES ? e->args[1] : form == PROCESS_SAMPLES ? e->args[2] : form == SAMPLES ? e->args[4] : 0);
}

static size_t field_count(const Exchange *e) { return e->args[2] ? (size_t)MAX((int)e->args[1], 0) : 0; }

// Keeps what the call may overwrite.
void exchange_begin(Exchange *e) {
    write_question(e->signature, e->args, e->question);
    for (int i = 0; i < MAX_ARGUMENTS; i++) e->outputs[i] = output_of(e->signature, e->args, i);
    if (count_of(e)) e->room = *count_of(e);
    if (e->signature->form != FIELDS || field_count(e) == 0) return;
    size_t size = field_count(e) * sizeof(nvmlFieldValue_t);
    e->fields_asked = memcpy(malloc(size), (const void *)e->args[2], size);
}

static void note_owner(const Exchange *e, Owner device) {
    const Word *a = e->args;
    Form form = e->signature->form;
    if (form == GPU_HANDLE) owner_set(*(const Word *)a[1], (Owner){(int)a[0], NONE});
    if (form == MIG_HANDLE) owner_set(*(const Word *)a[2], (Owner){device.gpu, (int)a[1]});
    if (form == GPU_SAMPLE) owner_set(a[1], (Owner){device.gpu, NONE});
    if (form == MIG_SAMPLE) owner_set(a[2], (Owner){device.gpu, (int)a[1]});
}

static Owner device_of(const Exchange *e) {
    const Signature *s = e->signature;
    if (s->arguments[0].role == ROLE_DEVICE) return owner_of(e->args[0]);
    if (s->form == METRICS && e->args[0]) return owner_of((Word)((const nvmlGpmMetricsGet_t *)e->args[0])->sample2.handle);
    if (s->form == EVENT && e->code == NVML_SUCCESS) return owner_of((Word)((const nvmlEventData_t *)e->args[1])->device.handle);
    return (Owner){NONE, NONE};
}

static void write_field_marks(const Exchange *e, FILE *line) {
    const nvmlFieldValue_t *answers = (const nvmlFieldValue_t *)e->args[2];
    for (size_t i = 0; i < field_count(e); i++) {
        bool preset = e->fields_asked[i].nvmlReturn != NVML_SUCCESS;
        bool untouched = memcmp(&e->fields_asked[i], &answers[i], sizeof *answers) == 0;
        fputc(preset ? (untouched ? PRESET_UNTOUCHED : PRESET_ANSWERED) : (untouched ? UNTOUCHED : ANSWERED), line);
    }
}

static void write_outputs(const Exchange *e, FILE *line) {
    for (int i = 0; i < MAX_ARGUMENTS; i++) {
        Span out = e->outputs[i];
        bool is_text = out.size > 0 && e->signature->arguments[i].role == ROLE_TEXT_OUT;
        hex(line, out.at, is_text ? MIN(strnlen(out.at, out.size) + 1, out.size) : out.size);
    }
}

// Reads no further than the room that the caller gave, whatever count the driver gives.
static void write_entries(const Exchange *e, FILE *line, Word entries, size_t size, size_t widest) {
    if (entries && e->code == NVML_SUCCESS) hex(line, (const void *)entries, MIN(*count_of(e) * widest, e->room * size));
}

static void write_answer(const Exchange *e, FILE *line) {
    const Word *a = e->args;
    bool answered = e->code == NVML_SUCCESS;
    switch (e->signature->form) {
    case PROCESSES:
    case PROCESS_SAMPLES:
        if (!count_of(e) || (!answered && e->code != NVML_ERROR_INSUFFICIENT_SIZE)) break;
        hex(line, count_of(e), sizeof(unsigned));
        if (e->signature->form == PROCESSES) write_entries(e, line, a[2], sizeof(nvmlProcessInfo_t), WIDEST_PROCESS);
        else write_entries(e, line, a[1], sizeof(nvmlProcessUtilizationSample_t), sizeof(nvmlProcessUtilizationSample_t));
        break;
    case SAMPLES:
        if (answered) hex(line, (const void *)a[3], sizeof(nvmlValueType_t));
        write_entries(e, line, a[5], sizeof(nvmlSample_t), sizeof(nvmlSample_t));
        break;
    // A batch that failed still says what was asked for.
    case FIELDS:
        hex(line, (const void *)a[2], field_count(e) * sizeof(nvmlFieldValue_t));
        break;
    case METRICS: {
        const nvmlGpmMetricsGet_t *request = (const nvmlGpmMetricsGet_t *)a[0];
        for (size_t i = 0; request && i < MIN(request->numMetrics, LEN(request->metrics)); i++) hex(line, &request->metrics[i], METRIC_SIZE);
        break;
    }
    case EVENT:
        if (answered) {
            nvmlEventData_t event = *(const nvmlEventData_t *)a[1];
            event.device.handle = NULL;
            hex(line, &event, sizeof event);
        }
        break;
    default:
        if (answered) write_outputs(e, line);
    }
}

void exchange_write(Exchange *e, FILE *line) {
    Form form = e->signature->form;
    Owner device = device_of(e);
    if (e->code == NVML_SUCCESS) note_owner(e, device);

    fprintf(line, "%llu %llu %s ", e->began, e->latency, e->signature->name);
    if (device.gpu == NONE) fputs("- ", line);
    else if (device.part == NONE || form == METRICS) fprintf(line, "%d ", device.gpu);
    else fprintf(line, "%d.%d ", device.gpu, device.part);

    if (e->fields_asked) write_field_marks(e, line);
    else if (form == METRICS && device.part != NONE) fprintf(line, "%d", device.part);
    else fputs(e->question, line);

    fprintf(line, " %d ", (int)e->code);
    long before = ftell(line);
    write_answer(e, line);
    fputs(ftell(line) == before ? "-\n" : "\n", line);
}
