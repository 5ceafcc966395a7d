// Call counts and gauges, in a shared file that test/sim reads.
#include "sim.h"
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *const names[] = {
    "inits", "event_sets", "gpm_samples", "hanging", "waiting",
#include "functions.inc" // sorted
};

typedef struct {
    char name[64];
    int64_t total, by_gpu[MAX_GPUS];
} Record;

long long gauges[GAUGES];
static Record *records;

// A file that already has counts keeps them.
void stats_open(const char *path) {
    size_t size = LEN(names) * sizeof(Record);
    if (records) munmap(records, size);
    records = NULL;
    if (!path || !*path) return;

    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    if (fd < 0 || ftruncate(fd, (off_t)size) != 0) die("%s: %s", path, strerror(errno));
    records = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (records == MAP_FAILED) die("%s: %s", path, strerror(errno));
    close(fd);
    for (size_t i = 0; i < LEN(names); i++) snprintf(records[i].name, sizeof records[i].name, "%s", names[i]);
    for (Gauge g = 0; g < GAUGES; g++) gauge_add(g, 0);
}

static int by_name(const void *name, const void *entry) { return strcmp(name, *(const char *const *)entry); }

void stats_count(const char *function, int gpu) {
    if (!records) return;
    const char *const *name = bsearch(function, names + GAUGES, LEN(names) - GAUGES, sizeof *names, by_name);
    records[name - names].total++;
    if (gpu != NONE) records[name - names].by_gpu[gpu]++;
}

void gauge_add(Gauge g, int delta) {
    gauges[g] += delta;
    if (records) records[g].total = gauges[g];
}

bool names_a_function(const char *pattern) {
    for (size_t i = GAUGES; i < LEN(names); i++)
        if (fnmatch(pattern, names[i], 0) == 0) return true;
    return false;
}
