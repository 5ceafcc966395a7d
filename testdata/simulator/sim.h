// A simulated NVML, driven by scenario files. testdata/README.md describes their format.
#pragma once
#include "signature.h"
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <sys/param.h>

#define PRINTF(n) __attribute__((format(printf, n, n + 1)))

enum { MAX_GPUS = 80, MAX_MIGS = 8, BUCKETS = 4096 };

// Wide enough to hold every 64-bit integer exactly, which the driver's sentinels need.
typedef long double Number;

typedef struct {
    nvmlReturn_t code;
    double delay;
    bool hang, untouched, retype, integer_as_double;
    nvmlValueType_t type;
} Fault;

typedef enum { UNSET, TEXT, CONSTANT, SQUARE, SINE, COUNTER, FAULT } Shape;

typedef struct Value {
    Shape shape;
    char *text;
    Number arg[5];
    Fault fault;
    double since;           // when this value took effect
    Number carried;         // what a counter had gained by then
    struct Value *previous; // what held before, so that a reload does not rewrite the past
} Value;

typedef struct {
    char *key;
    Value *value;
    unsigned hash;
    int next_in_bucket; // counted from 1
} Entry;

typedef struct {
    Entry *entries; // in the order of the lines that last set them
    int count;
    unsigned short buckets[64]; // the first entry of each, counted from 1
} Table;

// A section is the driver, a GPU, a MIG device or a process; the coordinates that do not apply are NONE.
typedef struct Section {
    int gpu, mig;
    long long pid;
    bool present;
    Table values, faults;
    struct Section *next, *next_in_bucket;
    struct Section *processes, *last_process, *next_process; // a GPU lists its MIG devices' processes too
} Section;

typedef enum { LOCK_NONE, LOCK_LISTS, LOCK_ALL } LockMode;

typedef struct Recording Recording;

typedef struct {
    Section *first, *last, *buckets[BUCKETS];
    LockMode lock; // the driver's lock key, which every call needs
    const Recording *recording;
    size_t events_played; // of the recording
} Scenario;

// value.c
bool parse_number(const char *text, Number *out);
bool parse_waveform(const char *text, Value *out);
Number value_at(const Value *v, double t);
Number value_integral(const Value *v, double from, double to);
Number value_mean(const Value *v, double from, double to);
unsigned long long to_integer(Number n);
void value_free(Value *v);

// scenario.c
Section *section_find(const Scenario *s, int gpu, int mig, long long pid);
Section *section_open(Scenario *s, int gpu, int mig, long long pid);
void section_remove(Scenario *s, Section *section);
Entry *table_find(const Table *t, const char *key);
void table_set(Table *t, const char *key, Value *v);
void scenario_inherit(Scenario *fresh, Scenario *old, double t);
void scenario_free(Scenario *s);
const Value *get(const Section *s, const char *key);
const Value *getf(const Section *s, const char *format, ...) PRINTF(2);
Number number_or(const Section *s, const char *key, Number fallback);

// parse.c
Scenario *scenario_parse(const char *path);
_Noreturn void die(const char *format, ...) PRINTF(1);

// fault.c
bool parse_fault(const char *text, Fault *out);
Fault fault_for(int gpu, int mig, const char *target);

// stats.c
typedef enum { INITS, EVENT_SETS, GPM_SAMPLES, HANGING, WAITING, GAUGES } Gauge;
extern long long gauges[GAUGES];
void stats_open(const char *path);
void stats_count(const char *function, int gpu);
void gauge_add(Gauge g, int delta);
bool names_a_function(const char *pattern);

// lock.c
typedef enum { UNLOCKED, READING, WRITING } Access;
Access driver_lock(Access wanted, pthread_mutex_t *mutex);
void driver_unlock(Access *held);

// call.c
typedef struct {
    nvmlReturn_t status;
    const char *function;
    double delayed;
    int gpu, mig;
    Section *device; // valid only while the mutex is held
    Access held;     // of the driver-wide lock
} Call;

extern Scenario *scenario;
double now(void);
unsigned long long epoch_us(double t);
double from_epoch_us(unsigned long long us);
Section *device_at(int gpu, int mig);
nvmlDevice_t handle_of(int gpu, int mig);
bool mig_enabled(int gpu);
Call call_begin(const char *function, const nvmlDevice_t *device, Access access);
Call call_begin_init(const char *function);
void call_end(Call *call);
void call_sleep(double seconds);
void call_await_change(double seconds);
nvmlReturn_t call_suffer(Call *call, const char *target);
nvmlReturn_t read_uint(const Value *v, unsigned *out);
nvmlReturn_t read_ull(const Value *v, unsigned long long *out);
nvmlReturn_t read_text(const Value *v, char *out, unsigned size);

// Every entry point opens with one of these. They count the call, apply its faults and hold the mutex until it returns.
// They take the function's arguments in order, or 0 for none, to answer from a recording if there is one.
#define BEGIN(begin, ...)                                 \
    __attribute__((cleanup(call_end))) Call call = begin; \
    if (call.status != NVML_SUCCESS || (scenario->recording && play(&call, WORDS(__VA_ARGS__, 0, 0, 0, 0, 0, 0)))) return call.status
#define WORDS(a, b, c, d, e, f, ...) ((const Word[]){(Word)(a), (Word)(b), (Word)(c), (Word)(d), (Word)(e), (Word)(f)})
#define ENTER(...) BEGIN(call_begin(__func__, NULL, READING), __VA_ARGS__)
#define ENTER_DEVICE_FOR(access, device, ...) BEGIN(call_begin(__func__, &(device), access), (device).handle, ##__VA_ARGS__)
#define ENTER_DEVICE(...) ENTER_DEVICE_FOR(READING, __VA_ARGS__)
#define ENTER_GPU(...)         \
    ENTER_DEVICE(__VA_ARGS__); \
    REQUIRE(call.mig == NONE)

#define REQUIRE(condition) \
    if (!(condition)) return NVML_ERROR_INVALID_ARGUMENT
#define SUPPORTED_IF(condition) \
    if (!(condition)) return NVML_ERROR_NOT_SUPPORTED
#define REQUIRE_VERSION(condition) \
    if (!(condition)) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH

// readings.c
nvmlReturn_t read_energy(const Section *gpu, unsigned long long *out);

// devices.c
nvmlReturn_t read_pci(const Value *bus_id, nvmlPciInfo_t *out);

// fields.c
bool is_ecc(unsigned id);
bool asks_for_nvlink(const nvmlFieldValue_t *fields, int count);
nvmlReturn_t read_field(const Section *gpu, unsigned id, unsigned scope, unsigned long long *out);

// events.c
bool is_registered(int gpu);
void send_event(int gpu, nvmlEventData_t event, unsigned repeats);
void announce(const Section *device, const char *key, const Value *line);

// ring.c
void ring_prepare(Scenario *fresh, Scenario *old, double t);

// recording.c
typedef struct {
    char *key;
    double time, latency; // seconds; the time is since the recording's first call
    nvmlReturn_t code;
    const unsigned char *bytes;
    size_t size, order;
    int gpu; // of an event
} Answer;

typedef struct {
    const Answer *first, *end;
} Series;

const Recording *recording_load(const char *path);
unsigned long long recording_epoch(const Recording *r);
bool on_wall_clock(unsigned long long stamp);
Series series_of(const Recording *r, const char *format, ...) PRINTF(2);
const Answer *series_from(Series s, double t);
const Answer *series_nearest(Series s, double t);

// playback.c
// A batch of fields or GPM metrics is put together from recorded entries, whichever batches they were in.
typedef struct {
    double time, latency;
    nvmlReturn_t code;
} Batch;

bool play(Call *call, const Word *args);
void play_field(const Call *call, Batch *batch, nvmlFieldValue_t *field);
void play_metric(const Call *call, Batch *batch, int gpu_instance, nvmlGpmMetric_t *metric);
nvmlReturn_t play_batch(Call *call, const Batch *batch);
double play_events(void);
