// Per-process utilization, of which the driver keeps the last few seconds in a ring.
#include "sim.h"

enum { SIZING_COUNT = 100, RING_SECONDS = 10 };
enum { SM, MEMORY, ENCODER, DECODER };
static const char *const engines[] = {"utilization.sm", "utilization.memory", "utilization.encoder", "utilization.decoder"};

static double ring_seconds(const Section *gpu) { return (double)number_or(gpu, "process_utilization.ring", RING_SECONDS); }

static bool idle_since(const Value *v, double t) { return v->shape == CONSTANT && v->arg[0] == 0 && v->since <= t; }

// Makes an engine idle in the scenario, without bringing a process into it that is not there.
static void set_idle(Scenario *s, const Section *process, const char *engine) {
    Section *section = section_find(s, process->gpu, NONE, process->pid);
    if (section && table_find(&section->values, engine)) return;
    if (!section) {
        section = section_open(s, process->gpu, NONE, process->pid);
        section->present = false;
    }
    Value *idle = malloc(sizeof *idle);
    *idle = (Value){.shape = CONSTANT, .text = strdup("0")};
    table_set(&section->values, engine, idle);
}

// Gives the other scenario an idle value for each load that only this one has, unless it was idle by the ring's start.
static void mirror_loads(const Scenario *this, Scenario *other, double t) {
    for (const Section *p = this->first; p; p = p->next) {
        if (p->pid == NONE || p->mig != NONE) continue;
        const Section *gpu = section_find(other, p->gpu, NONE, NONE);
        for (size_t i = 0; gpu && gpu->present && i < LEN(engines); i++) {
            const Entry *load = table_find(&p->values, engines[i]);
            if (load && !idle_since(load->value, t - ring_seconds(gpu))) set_idle(other, p, engines[i]);
        }
    }
}

// Comes before a reload at time t. A load that begins was 0 before, and one that ends, with its process or alone, is
// 0 after, so that both have a history like any other change.
void ring_prepare(Scenario *fresh, Scenario *old, double t) {
    mirror_loads(fresh, old, t);
    mirror_loads(old, fresh, t);
}

static unsigned mean_percent(const Section *process, const char *key, double from, double to) {
    const Entry *entry = table_find(&process->values, key);
    return entry ? (unsigned)to_integer(value_mean(entry->value, from, to)) : 0;
}

// Junk takes three forms in turn: no PID, impossible percentages dated in the future, and no timestamp.
static nvmlProcessUtilizationSample_t junk(unsigned i, unsigned pid, double t) {
    switch (i % 3) {
    case 0:
        return (nvmlProcessUtilizationSample_t){0, epoch_us(t + 3600), 77, 77, 77, 77};
    case 1:
        return (nvmlProcessUtilizationSample_t){pid, epoch_us(t + 3600), 3000000000u, 32767, 4096, 101};
    default:
        return (nvmlProcessUtilizationSample_t){pid, 0, 77, 77, 77, 77};
    }
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device, nvmlProcessUtilizationSample_t *samples, unsigned *count,
                                             unsigned long long lastSeen) {
    ENTER_DEVICE_FOR(WRITING, device, samples, count, lastSeen);
    REQUIRE(count);
    SUPPORTED_IF(!mig_enabled(call.gpu));
    double to = now(), from = fmax(from_epoch_us(lastSeen), to - ring_seconds(call.device));
    unsigned room = samples ? *count : 0, found = 0, last_pid = 1;

    for (const Section *p = call.device->processes; p && from < to; p = p->next_process) {
        if (p->mig != NONE || p->values.count == 0) continue;
        nvmlProcessUtilizationSample_t s = {
            .pid = last_pid = (unsigned)p->pid,
            .timeStamp = epoch_us(to),
            .smUtil = mean_percent(p, engines[SM], from, to),
            .memUtil = mean_percent(p, engines[MEMORY], from, to),
            .encUtil = mean_percent(p, engines[ENCODER], from, to),
            .decUtil = mean_percent(p, engines[DECODER], from, to),
        };
        if (!(s.smUtil || s.memUtil || s.encUtil || s.decUtil)) continue;
        if (found < room) samples[found] = s;
        found++;
    }
    for (unsigned i = 0, n = (unsigned)number_or(call.device, "process_utilization.junk", 0); i < n; i++, found++)
        if (found < room) samples[found] = junk(i, last_pid, to);

    // The sizing call answers 100 whether the GPU is busy or idle (NVIDIA/go-nvml#11).
    if (room == 0 || found > room) {
        *count = found > SIZING_COUNT ? found : SIZING_COUNT;
        return NVML_ERROR_INSUFFICIENT_SIZE;
    }
    *count = found;
    return found ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}
