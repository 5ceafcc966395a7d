// The exported functions. NVML_RECORDER_LIBRARY names the real library, and NVML_RECORDER_OUTPUT the file.
#include "recorder.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

enum { EXIT_CANNOT_RECORD = 74 };

// A function ignores the registers that it has no arguments in, so one type serves for all.
typedef nvmlReturn_t Function(Word, Word, Word, Word, Word, Word);

static void *library;
static int output;

// A recording with holes would be taken for what the driver did.
_Noreturn void die(const char *what, const char *why) {
    fprintf(stderr, "NVML recorder: %s: %s\n", what, why);
    _exit(EXIT_CANNOT_RECORD);
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    if (!value) die(name, "not set");
    return value;
}

static void open_files(void) {
    const char *path = variable("NVML_RECORDER_OUTPUT");
    if ((output = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600)) < 0) die(path, strerror(errno));
    if (!(library = dlopen(variable("NVML_RECORDER_LIBRARY"), RTLD_LAZY | RTLD_LOCAL))) die("dlopen", dlerror());
}

static void *real(const char *name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_files);
    void *function = dlsym(library, name);
    if (!function) die(name, "the real library lacks it, and it was not hidden");
    return function;
}

static unsigned long long microseconds(clockid_t clock) {
    struct timespec ts;
    clock_gettime(clock, &ts);
    return (unsigned long long)ts.tv_sec * 1000000 + (unsigned long long)ts.tv_nsec / 1000;
}

// One write for each line keeps those of different threads and processes apart.
static void append(Exchange *e) {
    char *text;
    size_t size;
    FILE *line = open_memstream(&text, &size);
    if (!line) die("open_memstream", strerror(errno));
    exchange_write(e, line);
    if (fclose(line) != 0 || write(output, text, size) != (ssize_t)size) die("cannot write the recording", strerror(errno));
    free(text);
}

static nvmlReturn_t forward(const char *name, const Word *a) {
    // The loader can send the real library's calls of its own functions here too.
    static _Thread_local bool inside;
    Function *function = (Function *)real(name);
    if (inside) return function(a[0], a[1], a[2], a[3], a[4], a[5]);

    Exchange e = {.signature = signature_of(name), .args = a};
    exchange_begin(&e);
    inside = true;
    e.began = microseconds(CLOCK_REALTIME);
    unsigned long long start = microseconds(CLOCK_MONOTONIC);
    e.code = function(a[0], a[1], a[2], a[3], a[4], a[5]);
    e.latency = microseconds(CLOCK_MONOTONIC) - start;
    inside = false;
    append(&e);
    free(e.fields_asked);
    return e.code;
}

#define FUNCTION(name, ...)                                                       \
    EXPORT Function forward_##name __asm__(#name);                                \
    nvmlReturn_t forward_##name(Word a, Word b, Word c, Word d, Word e, Word f) { \
        return forward(#name, (const Word[]){a, b, c, d, e, f});                  \
    }
#include "../signatures.def"

// This asks the driver nothing.
EXPORT const char *nvmlErrorString(nvmlReturn_t code) { return ((const char *(*)(nvmlReturn_t))real(__func__))(code); }
