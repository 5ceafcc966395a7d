// Loads a recording as series of answers in time, one series for each thing that can be asked.
#include "sim.h"
#include <errno.h>
#include <stdarg.h>

struct Recording {
    char *path;
    unsigned long long epoch; // of its first call, in microseconds
    Answer *answers;          // by key, then by time
    size_t count, room;
    struct Recording *next;
};

// One line of the file.
typedef struct {
    const char *function, *device, *question;
    Answer answer;
} Line;

// Recordings stay loaded, so a call that sleeps keeps its answer whatever becomes of the scenario.
static Recording *loaded;

// A driver stamps its samples with the wall clock or with the time since boot, which is far smaller.
bool on_wall_clock(unsigned long long stamp) { return stamp > 1000000000000000ULL; }

unsigned long long recording_epoch(const Recording *r) { return r->epoch; }

PRINTF(3) static void add(Recording *r, Answer a, const char *format, ...) {
    va_list args;
    va_start(args, format);
    if (vasprintf(&a.key, format, args) < 0) die("out of memory");
    va_end(args);
    if (r->count == r->room) r->answers = realloc(r->answers, (r->room = 2 * r->room + 1024) * sizeof a);
    a.order = r->count;
    r->answers[r->count++] = a;
}

// Returns entry i of an answer as an answer of its own.
static Answer entry_of(Answer whole, size_t offset, size_t size, size_t i) {
    whole.bytes += offset + i * size;
    whole.size = size;
    return whole;
}

// An entry that was left untouched says nothing of its field if the batch is a known reason: that is for the scenario's
// fields.* keys to play. Each of the others bears an equal part of the batch's latency.
static void add_fields(Recording *r, const Line *l) {
    const nvmlFieldValue_t *fields = (const nvmlFieldValue_t *)l->answer.bytes;
    size_t count = MIN(l->answer.size / sizeof *fields, strlen(l->question)), first = r->count;
    bool nvlink = asks_for_nvlink(fields, (int)count);
    for (size_t i = 0; i < count; i++) {
        char mark = l->question[i];
        bool skipped = mark == PRESET_UNTOUCHED || (mark == UNTOUCHED && nvlink && is_ecc(fields[i].fieldId));
        if (skipped && l->answer.code == NVML_SUCCESS) continue;
        Answer entry = entry_of(l->answer, 0, sizeof *fields, i);
        if (mark == UNTOUCHED) entry.size = 0;
        add(r, entry, "field %s %u,%u", l->device, fields[i].fieldId, fields[i].scopeId);
    }
    for (size_t i = first; i < r->count; i++) r->answers[i].latency /= (double)(r->count - first);
}

static void add_metrics(Recording *r, const Line *l) {
    for (size_t i = 0, count = l->answer.size / METRIC_SIZE; i < count; i++) {
        Answer entry = entry_of(l->answer, 0, METRIC_SIZE, i);
        entry.latency /= (double)count;
        add(r, entry, "metric %s %s,%u", l->device, l->question, *(const unsigned *)entry.bytes);
    }
}

// Each sample gets the time at which it was taken. On another clock, the newest is taken to be as old as the call.
static void add_samples(Recording *r, const Line *l) {
    if (l->answer.size < sizeof(nvmlValueType_t)) return;
    size_t count = (l->answer.size - sizeof(nvmlValueType_t)) / sizeof(nvmlSample_t);
    unsigned long long newest = 0;
    for (size_t i = count; i-- > 0;) {
        Answer entry = entry_of(l->answer, sizeof(nvmlValueType_t), sizeof(nvmlSample_t), i);
        unsigned long long stamp;
        memcpy(&stamp, entry.bytes, sizeof stamp);
        if (stamp == 0) continue;
        if (newest == 0) newest = stamp;
        entry.time = on_wall_clock(stamp) ? (double)(long long)(stamp - r->epoch) / 1e6 : entry.time - (double)(long long)(newest - stamp) / 1e6;
        add(r, entry, "sample %s %s", l->device, l->question);
    }
}

static void add_line(Recording *r, Line *l, Form form) {
    if (form == FIELDS) {
        add_fields(r, l);
    } else if (form == METRICS) {
        add_metrics(r, l);
    } else if (form == EVENT && l->answer.code == NVML_SUCCESS) {
        // An event is due when the wait for it ended.
        l->answer.time += l->answer.latency;
        l->answer.gpu = l->device[0] == '-' ? NONE : atoi(l->device);
        if (l->answer.size == sizeof(nvmlEventData_t)) add(r, l->answer, "event");
    } else {
        if (form == SAMPLES) add_samples(r, l);
        add(r, l->answer, "%s %s %s", l->function, l->device, l->question);
    }
}

static bool decode(const char *hex, Answer *a) {
    if (strcmp(hex, "-") == 0) return true;
    size_t length = strlen(hex);
    if (length % 2 != 0 || strspn(hex, "0123456789abcdef") != length) return false;
    unsigned char *bytes = malloc(a->size = length / 2);
    for (size_t i = 0; i < a->size; i++) bytes[i] = (unsigned char)strtoul((char[]){hex[2 * i], hex[2 * i + 1], 0}, NULL, 16);
    a->bytes = bytes;
    return true;
}

static bool parse_line(Recording *r, char *text) {
    char *words[7], *rest = text;
    for (size_t i = 0; i < LEN(words); i++)
        if (!(words[i] = strsep(&rest, " \n")) || !rest) return false;
    Number time, latency, code;
    Line l = {.function = words[2], .device = words[3], .question = words[4]};
    const Signature *s = signature_of(l.function);
    if (!s || !parse_number(words[0], &time) || !parse_number(words[1], &latency) || !parse_number(words[5], &code)) return false;
    if (*rest || !decode(words[6], &l.answer)) return false;
    if (r->epoch == 0) r->epoch = to_integer(time);
    l.answer.time = (double)((time - r->epoch) / 1e6);
    l.answer.latency = (double)(latency / 1e6);
    l.answer.code = (nvmlReturn_t)to_integer(code);
    add_line(r, &l, s->form);
    return true;
}

static int by_key_and_time(const void *first, const void *second) {
    const Answer *a = first, *b = second;
    int keys = strcmp(a->key, b->key);
    return keys != 0 ? keys : a->time != b->time ? (a->time < b->time ? -1 : 1) : a->order < b->order ? -1 : 1;
}

const Recording *recording_load(const char *path) {
    for (const Recording *r = loaded; r; r = r->next)
        if (strcmp(r->path, path) == 0) return r;
    FILE *file = fopen(path, "re");
    if (!file) die("%s: %s", path, strerror(errno));
    Recording *r = malloc(sizeof *r);
    *r = (Recording){.path = strdup(path), .next = loaded};
    char *line = NULL;
    size_t size = 0;
    for (int number = 1; getline(&line, &size, file) >= 0; number++)
        if (!parse_line(r, line)) die("%s:%d: not a whole line of a recording", path, number);
    free(line);
    fclose(file);
    if (r->count == 0) die("%s: the recording is empty", path);
    qsort(r->answers, r->count, sizeof *r->answers, by_key_and_time);
    return loaded = r;
}

// Returns the first answer that is not before the key and time.
static const Answer *lower_bound(const Answer *first, const Answer *end, const char *key, double time) {
    while (first < end) {
        const Answer *middle = first + (end - first) / 2;
        int keys = strcmp(middle->key, key);
        if (keys < 0 || (keys == 0 && middle->time < time)) first = middle + 1;
        else end = middle;
    }
    return first;
}

Series series_of(const Recording *r, const char *format, ...) {
    char key[2 * MAX_QUESTION];
    va_list args;
    va_start(args, format);
    vsnprintf(key, sizeof key, format, args);
    va_end(args);
    const Answer *end = r->answers + r->count;
    return (Series){lower_bound(r->answers, end, key, -INFINITY), lower_bound(r->answers, end, key, INFINITY)};
}

const Answer *series_from(Series s, double t) { return s.first == s.end ? s.end : lower_bound(s.first, s.end, s.first->key, t); }

// Returns the answer nearest in time, or NULL. A buffer that was too small was the caller's doing, so its retry counts.
const Answer *series_nearest(Series s, double t) {
    if (s.first == s.end) return NULL;
    const Answer *a = series_from(s, t);
    if (a == s.end || (a > s.first && t - a[-1].time < a->time - t)) a--;
    while (a->code == NVML_ERROR_INSUFFICIENT_SIZE && a + 1 < s.end) a++;
    return a;
}
