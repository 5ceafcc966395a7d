// Process lists and per-process utilization.
#include "sim.h"

enum { SIZING_COUNT = 100 };
static const double LONGEST_WINDOW = 10;

// A GPU lists its MIG devices' processes too.
static bool is_listed(const Call *call, const Section *process, const char *type) {
    if (!process->present || (call->mig != NONE && process->mig != call->mig)) return false;
    if (!device_at(process->gpu, process->mig)) return false;
    const Value *types = get(process, "type");
    return strstr(types ? types->text : "compute", type) != NULL;
}

static nvmlReturn_t list(const Call *call, const char *type, size_t stride, unsigned *count, nvmlProcessInfo_t *out) {
    REQUIRE(count);
    const Section *first = device_at(call->gpu, NONE)->processes;
    unsigned room = *count;
    *count = 0;
    for (const Section *p = first; p; p = p->next_process) *count += is_listed(call, p, type);
    if (*count > room) return NVML_ERROR_INSUFFICIENT_SIZE;
    REQUIRE(out || *count == 0);

    char *next = (char *)out;
    for (const Section *p = first; p; p = p->next_process) {
        if (!is_listed(call, p, type)) continue;
        const Section *device = device_at(p->gpu, p->mig);
        nvmlProcessInfo_t *info = memset(next, 0, stride);
        info->pid = (unsigned)p->pid;
        info->usedGpuMemory = to_integer(number_or(p, "memory", -1));
        info->gpuInstanceId = (unsigned)number_or(device, "gpu_instance", UINT_MAX);
        info->computeInstanceId = (unsigned)number_or(device, "compute_instance", UINT_MAX);
        next += stride;
    }
    return NVML_SUCCESS;
}

// Early R535 drivers wrote 32-byte entries through the _v3 symbols (NVIDIA/go-nvml#75).
static size_t v3_stride(void) {
    const Value *size = get(device_at(NONE, NONE), "process_entry_size");
    return size ? (size_t)atoi(size->text) : sizeof(nvmlProcessInfo_t);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v2(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *infos) {
    ENTER_DEVICE(device);
    return list(&call, "compute", sizeof *infos, count, infos);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *infos) {
    ENTER_DEVICE(device);
    return list(&call, "compute", v3_stride(), count, infos);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v2(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *infos) {
    ENTER_DEVICE(device);
    return list(&call, "graphics", sizeof *infos, count, infos);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *infos) {
    ENTER_DEVICE(device);
    return list(&call, "graphics", v3_stride(), count, infos);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v2(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *infos) {
    ENTER_DEVICE(device);
    return list(&call, "mps", sizeof *infos, count, infos);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *infos) {
    ENTER_DEVICE(device);
    return list(&call, "mps", v3_stride(), count, infos);
}

static unsigned mean_percent(const Section *process, const char *key, double from, double to) {
    const Value *v = get(process, key);
    return v ? (unsigned)to_integer(value_mean(v, from, to)) : 0;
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
    ENTER_DEVICE(device);
    REQUIRE(count);
    SUPPORTED_IF(!mig_enabled(call.gpu));
    double to = now(), from = fmax(from_epoch_us(lastSeen), to - LONGEST_WINDOW);
    unsigned room = samples ? *count : 0, found = 0, last_pid = 1;
    
    for (const Section *p = call.device->processes; p && from < to; p = p->next_process) {
        if (!p->present || p->mig != NONE) continue;
        nvmlProcessUtilizationSample_t s = {
            .pid = last_pid = (unsigned)p->pid,
            .timeStamp = epoch_us(to),
            .smUtil = mean_percent(p, "utilization.sm", from, to),
            .memUtil = mean_percent(p, "utilization.memory", from, to),
            .encUtil = mean_percent(p, "utilization.encoder", from, to),
            .decUtil = mean_percent(p, "utilization.decoder", from, to),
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
