// What every call goes through: the mutex, the clock, reloading, handles and faults.
#include "sim.h"
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const double HANG_POLL = 0.01;

Scenario *scenario;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char *scenario_path;
static struct stat loaded;
static int pinned = -1; // held open so that a replacement cannot get the same inode number
static int changes = -1; // an inotify descriptor on the scenario's directory
static double origin, origin_epoch;

// A handle is the address of its slot, so a MIG handle is reused after reconfiguration, as in the real driver.
static long slots[MAX_GPUS * (MAX_MIGS + 1)];

static double read_clock(clockid_t clock) {
    struct timespec ts;
    clock_gettime(clock, &ts);
    return (double)ts.tv_sec + (double)ts.tv_nsec / 1e9;
}

// Seconds since the scenario was first loaded.
double now(void) { return read_clock(CLOCK_MONOTONIC) - origin; }

unsigned long long epoch_us(double t) { return to_integer(((Number)origin_epoch + t) * 1e6); }

double from_epoch_us(unsigned long long us) { return (double)((Number)us / 1e6 - origin_epoch); }

Section *device_at(int gpu, int mig) {
    Section *s = section_find(scenario, gpu, mig, NONE);
    return s && s->present && (mig == NONE || mig_enabled(gpu)) ? s : NULL;
}

bool mig_enabled(int gpu) {
    const Section *s = device_at(gpu, NONE);
    return s && number_or(s, "mig.mode", 0) != 0;
}

nvmlDevice_t handle_of(int gpu, int mig) {
    return (nvmlDevice_t){(struct nvmlDevice_st *)&slots[gpu * (MAX_MIGS + 1) + mig + 1]};
}

static void load(void) {
    int fd = open(scenario_path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &loaded) != 0) die("%s: %s", scenario_path, strerror(errno));
    if (pinned >= 0) close(pinned);
    pinned = fd;

    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s", scenario_path);
    if (changes < 0) changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (inotify_add_watch(changes, dirname(directory), IN_MOVED_TO | IN_CLOSE_WRITE) < 0) die("%s: %s", directory, strerror(errno));

    Scenario *old = scenario;
    scenario = scenario_parse(scenario_path);
    if (old) scenario_inherit(scenario, old, now());
    scenario_free(old);
}

static void reload_if_replaced(void) {
    struct stat st;
    // Any change to the open file, its replacement too, moves its ctime or its link count. That is cheaper to see than the path.
    if (fstat(pinned, &st) == 0 && st.st_nlink > 0 && st.st_size == loaded.st_size && st.st_ctim.tv_sec == loaded.st_ctim.tv_sec &&
        st.st_ctim.tv_nsec == loaded.st_ctim.tv_nsec)
        return;
    if (stat(scenario_path, &st) != 0) return;
    if (st.st_ino != loaded.st_ino || st.st_size != loaded.st_size || st.st_mtim.tv_sec != loaded.st_mtim.tv_sec ||
        st.st_mtim.tv_nsec != loaded.st_mtim.tv_nsec)
        load();
}

// Sleeps without the mutex. Sections and values found before it are stale afterwards.
void call_sleep(double seconds) {
    struct timespec left = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    pthread_mutex_unlock(&mutex);
    while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
    pthread_mutex_lock(&mutex);
    reload_if_replaced();
}

// Like call_sleep, but ends when the scenario may have changed. It blocks as the real event wait does, at no cost in CPU.
void call_await_change(double seconds) {
    char events[4096];
    pthread_mutex_unlock(&mutex);
    if (poll(&(struct pollfd){.fd = changes, .events = POLLIN}, 1, (int)ceil(seconds * 1e3)) > 0)
        while (read(changes, events, sizeof events) > 0) continue;
    pthread_mutex_lock(&mutex);
    reload_if_replaced();
}

// Applies the fault, if any, that the scenario has for a function or field, and finds the call's device anew.
// A function that learns its device only from its arguments comes here again, and the delay that it has had counts.
nvmlReturn_t call_suffer(Call *call, const char *target) {
    Fault fault = fault_for(call->gpu, call->mig, target);
    double delay = fault.delay - (target == call->function ? call->delayed : 0);
    if (fault.hang) {
        gauge_add(HANGING, 1);
        for (; fault.hang; fault = fault_for(call->gpu, call->mig, target)) call_sleep(HANG_POLL);
        gauge_add(HANGING, -1);
    }
    if (delay > 0) call_sleep(delay);
    call->delayed += fmax(delay, 0);
    call->device = device_at(call->gpu, call->mig);
    if (!call->device) return device_at(call->gpu, NONE) ? NVML_ERROR_INVALID_ARGUMENT : NVML_ERROR_GPU_IS_LOST;
    return fault.code;
}

static void take_driver_lock(Call *call, Access access) {
    call->held = driver_lock(access, &mutex);
    if (call->held != UNLOCKED) reload_if_replaced();
}

Call call_begin(const char *function, const nvmlDevice_t *device, Access access) {
    Call call = {.status = NVML_SUCCESS, .function = function, .gpu = NONE, .mig = NONE};
    pthread_mutex_lock(&mutex);
    if (device) {
        uintptr_t slot = ((uintptr_t)device->handle - (uintptr_t)slots) / sizeof *slots;
        if (slot < LEN(slots)) {
            call.gpu = (int)slot / (MAX_MIGS + 1);
            call.mig = (int)slot % (MAX_MIGS + 1) - 1;
        }
    }
    stats_count(function, call.gpu);
    if (gauges[INITS] == 0) {
        call.status = NVML_ERROR_UNINITIALIZED;
    } else if (device && call.gpu == NONE) {
        call.status = NVML_ERROR_INVALID_ARGUMENT;
    } else {
        reload_if_replaced();
        take_driver_lock(&call, access);
        call.status = call_suffer(&call, function);
    }
    return call;
}

// Another scenario path is another machine: time and counters start again.
Call call_begin_init(const char *function) {
    Call call = {.status = NVML_SUCCESS, .function = function, .gpu = NONE, .mig = NONE};
    pthread_mutex_lock(&mutex);
    const char *path = getenv("NVML_SIM_SCENARIO");
    if (!path || !*path) die("NVML_SIM_SCENARIO must name a scenario file");
    if (scenario_path && strcmp(path, scenario_path) == 0) {
        reload_if_replaced();
    } else {
        free(scenario_path);
        scenario_path = strdup(path);
        scenario_free(scenario);
        scenario = NULL;
        load(); // first, since a long recording takes time to read
        origin = read_clock(CLOCK_MONOTONIC);
        origin_epoch = read_clock(CLOCK_REALTIME);
    }
    stats_open(getenv("NVML_SIM_STATS"));
    stats_count(function, NONE);
    take_driver_lock(&call, READING);
    call.status = call_suffer(&call, function);
    return call;
}

void call_end(Call *call) {
    driver_unlock(&call->held);
    pthread_mutex_unlock(&mutex);
}

nvmlReturn_t read_ull(const Value *v, unsigned long long *out) {
    REQUIRE(out);
    SUPPORTED_IF(v);
    *out = to_integer(value_at(v, now()));
    return NVML_SUCCESS;
}

nvmlReturn_t read_uint(const Value *v, unsigned *out) {
    REQUIRE(out);
    SUPPORTED_IF(v);
    *out = (unsigned)to_integer(value_at(v, now()));
    return NVML_SUCCESS;
}

nvmlReturn_t read_text(const Value *v, char *out, unsigned size) {
    REQUIRE(out);
    SUPPORTED_IF(v);
    if (strlen(v->text) >= size) return NVML_ERROR_INSUFFICIENT_SIZE;
    strcpy(out, v->text);
    return NVML_SUCCESS;
}
