// Process lists.
#include "sim.h"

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
    ENTER_DEVICE_FOR(WRITING, device, count, infos);
    return list(&call, "compute", sizeof *infos, count, infos);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *infos) {
    ENTER_DEVICE_FOR(WRITING, device, count, infos);
    return list(&call, "compute", v3_stride(), count, infos);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v2(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *infos) {
    ENTER_DEVICE_FOR(WRITING, device, count, infos);
    return list(&call, "graphics", sizeof *infos, count, infos);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *infos) {
    ENTER_DEVICE_FOR(WRITING, device, count, infos);
    return list(&call, "graphics", v3_stride(), count, infos);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v2(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *infos) {
    ENTER_DEVICE_FOR(WRITING, device, count, infos);
    return list(&call, "mps", sizeof *infos, count, infos);
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *infos) {
    ENTER_DEVICE_FOR(WRITING, device, count, infos);
    return list(&call, "mps", v3_stride(), count, infos);
}
