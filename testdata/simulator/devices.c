// Initialisation, enumeration and identity, of GPUs and of MIG devices.
#include "sim.h"

nvmlReturn_t nvmlInit_v2(void) {
    BEGIN(call_begin_init(__func__), 0);
    gauge_add(INITS, 1);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlInitWithFlags(unsigned flags) {
    BEGIN(call_begin_init(__func__), flags);
    gauge_add(INITS, 1);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) {
    ENTER(0);
    gauge_add(INITS, -1);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *text, unsigned length) {
    ENTER(text, length);
    return read_text(get(call.device, "version"), text, length);
}

// This and nvmlDeviceGetIndex serve the peer of the benchmarks.
nvmlReturn_t nvmlSystemGetCudaDriverVersion(int *version) {
    ENTER(version);
    return read_uint(get(call.device, "cuda_version"), (unsigned *)version);
}

// Indexes have no gaps: removing a GPU renumbers those after it.
static unsigned gpus_before(int gpu) {
    unsigned count = 0;
    for (int i = 0; i < gpu; i++) count += device_at(i, NONE) != NULL;
    return count;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
    ENTER(count);
    REQUIRE(count);
    *count = gpus_before(MAX_GPUS);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) {
    ENTER(index, device);
    REQUIRE(device && index < gpus_before(MAX_GPUS));
    for (call.gpu = 0; gpus_before(call.gpu + 1) <= index;) call.gpu++;
    nvmlReturn_t status = call_suffer(&call, __func__);
    if (status == NVML_SUCCESS) *device = handle_of(call.gpu, NONE);
    return status;
}

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned *index) {
    ENTER_DEVICE(device, index);
    REQUIRE(index);
    *index = call.mig == NONE ? gpus_before(call.gpu) : (unsigned)call.mig;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *text, unsigned length) {
    ENTER_DEVICE(device, text, length);
    return read_text(get(call.device, "uuid"), text, length);
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *text, unsigned length) {
    ENTER_DEVICE(device, text, length);
    return read_text(get(call.device, "name"), text, length);
}

nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t device, char *text, unsigned length) {
    ENTER_GPU(device, text, length);
    return read_text(get(call.device, "serial"), text, length);
}

nvmlReturn_t nvmlDeviceGetVbiosVersion(nvmlDevice_t device, char *text, unsigned length) {
    ENTER_GPU(device, text, length);
    return read_text(get(call.device, "vbios"), text, length);
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t device, unsigned *minor) {
    ENTER_GPU(device, minor);
    return read_uint(get(call.device, "minor"), minor);
}

nvmlReturn_t nvmlDeviceGetArchitecture(nvmlDevice_t device, unsigned *architecture) {
    ENTER_GPU(device, architecture);
    return read_uint(get(call.device, "architecture"), architecture);
}

nvmlReturn_t nvmlDeviceGetVirtualizationMode(nvmlDevice_t device, nvmlGpuVirtualizationMode_t *mode) {
    ENTER_GPU(device, mode);
    return read_uint(get(call.device, "virtualization"), (unsigned *)mode);
}

nvmlReturn_t read_pci(const Value *bus_id, nvmlPciInfo_t *out) {
    REQUIRE(out);
    SUPPORTED_IF(bus_id);
    *out = (nvmlPciInfo_t){0};
    sscanf(bus_id->text, "%x:%x:%x", &out->domain, &out->bus, &out->device);
    snprintf(out->busId, sizeof out->busId, "%s", bus_id->text);
    snprintf(out->busIdLegacy, sizeof out->busIdLegacy, "%s", bus_id->text + 4);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci) {
    ENTER_GPU(device, pci);
    nvmlReturn_t status = read_pci(get(call.device, "pci.bus_id"), pci);
    if (status == NVML_SUCCESS) pci->pciDeviceId = (unsigned)number_or(call.device, "pci.device_id", 0);
    return status;
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor) {
    ENTER_GPU(device, major, minor);
    REQUIRE(major && minor);
    const Value *capability = get(call.device, "compute_capability");
    SUPPORTED_IF(capability);
    sscanf(capability->text, "%d.%d", major, minor);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending) {
    ENTER_GPU(device, current, pending);
    REQUIRE(current && pending);
    SUPPORTED_IF(get(call.device, "mig.mode"));
    *current = *pending = mig_enabled(call.gpu);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count) {
    ENTER_GPU(device, count);
    REQUIRE(count);
    *count = (unsigned)number_or(call.device, "mig.max", 0);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t *migDevice) {
    ENTER_GPU(device, index, migDevice);
    SUPPORTED_IF(get(call.device, "mig.mode"));
    REQUIRE(migDevice && index < number_or(call.device, "mig.max", 0));
    if (!device_at(call.gpu, (int)index)) return NVML_ERROR_NOT_FOUND;
    *migDevice = handle_of(call.gpu, (int)index);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned *id) {
    ENTER_DEVICE(device, id);
    return read_uint(get(call.device, "gpu_instance"), id);
}

nvmlReturn_t nvmlDeviceGetComputeInstanceId(nvmlDevice_t device, unsigned *id) {
    ENTER_DEVICE(device, id);
    return read_uint(get(call.device, "compute_instance"), id);
}

nvmlReturn_t nvmlDeviceGetAttributes_v2(nvmlDevice_t device, nvmlDeviceAttributes_t *attributes) {
    ENTER_DEVICE(device, attributes);
    REQUIRE(attributes);
    SUPPORTED_IF(get(call.device, "slices"));
    Number slices = number_or(call.device, "slices", 0);
    *attributes = (nvmlDeviceAttributes_t){
        .multiprocessorCount = (unsigned)number_or(call.device, "multiprocessors", 0),
        .gpuInstanceSliceCount = (unsigned)slices,
        .computeInstanceSliceCount = (unsigned)number_or(call.device, "compute_slices", slices),
        .memorySizeMB = to_integer(number_or(call.device, "memory.total", 0)) >> 20,
    };
    return NVML_SUCCESS;
}
