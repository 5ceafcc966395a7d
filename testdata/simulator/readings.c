// The getters that return a present reading.
#include "sim.h"

static const unsigned CODEC_PERIOD_US = 167000;
static const double PCIE_SAMPLE_SECONDS = 0.02;
static const char *const clocks[] = {"graphics", "sm", "memory", "video"};
static const char *const ecc_counters[] = {"volatile", "aggregate"};
static const char *const ecc_errors[] = {"corrected", "uncorrected"};

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *rates) {
    ENTER_GPU(device, rates);
    REQUIRE(rates);
    SUPPORTED_IF(!mig_enabled(call.gpu));
    // One call gives both figures, so an unset memory figure is the all-ones sentinel.
    rates->memory = (unsigned)to_integer(number_or(call.device, "utilization.memory", -1));
    return read_uint(get(call.device, "utilization.gpu"), &rates->gpu);
}

static nvmlReturn_t read_codec(const Call *call, const char *key, unsigned *percent, unsigned *period) {
    REQUIRE(period);
    SUPPORTED_IF(!mig_enabled(call->gpu));
    *period = CODEC_PERIOD_US;
    return read_uint(get(call->device, key), percent);
}

nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t device, unsigned *percent, unsigned *period) {
    ENTER_GPU(device, percent, period);
    return read_codec(&call, "utilization.encoder", percent, period);
}

nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t device, unsigned *percent, unsigned *period) {
    ENTER_GPU(device, percent, period);
    return read_codec(&call, "utilization.decoder", percent, period);
}

nvmlReturn_t nvmlDeviceGetJpgUtilization(nvmlDevice_t device, unsigned *percent, unsigned *period) {
    ENTER_GPU(device, percent, period);
    return read_codec(&call, "utilization.jpeg", percent, period);
}

nvmlReturn_t nvmlDeviceGetOfaUtilization(nvmlDevice_t device, unsigned *percent, unsigned *period) {
    ENTER_GPU(device, percent, period);
    return read_codec(&call, "utilization.ofa", percent, period);
}

static nvmlReturn_t read_memory(const Section *device, nvmlMemory_v2_t *memory) {
    SUPPORTED_IF(get(device, "memory.total") && get(device, "memory.used"));
    Number total = number_or(device, "memory.total", 0);
    memory->total = to_integer(total);
    memory->reserved = to_integer(number_or(device, "memory.reserved", 0));
    memory->used = to_integer(number_or(device, "memory.used", 0));
    memory->free = to_integer(number_or(device, "memory.free", fmaxl(0, total - memory->reserved - memory->used)));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory) {
    ENTER_DEVICE(device, memory);
    REQUIRE(memory);
    nvmlMemory_v2_t v2 = {0};
    nvmlReturn_t status = read_memory(call.device, &v2);
    *memory = (nvmlMemory_t){.total = v2.total, .free = v2.free, .used = v2.used + v2.reserved};
    return status;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory) {
    ENTER_DEVICE(device, memory);
    REQUIRE(memory);
    REQUIRE_VERSION(memory->version == nvmlMemory_v2);
    return read_memory(call.device, memory);
}

nvmlReturn_t nvmlDeviceGetBAR1MemoryInfo(nvmlDevice_t device, nvmlBAR1Memory_t *bar1) {
    ENTER_DEVICE(device, bar1);
    REQUIRE(bar1);
    SUPPORTED_IF(get(call.device, "bar1.total") && get(call.device, "bar1.used"));
    read_ull(get(call.device, "bar1.total"), &bar1->bar1Total);
    read_ull(get(call.device, "bar1.used"), &bar1->bar1Used);
    bar1->bar1Free = bar1->bar1Total - bar1->bar1Used;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryLimits_v1(nvmlDevice_t device, nvmlGetMemoryLimits_v1_t *limits) {
    ENTER_DEVICE(device, limits);
    REQUIRE(limits && limits->nameSpace);
    SUPPORTED_IF(call.mig == NONE);
    const Value *soft = getf(call.device, "cgroup.soft_limit:%s", limits->nameSpace);
    const Value *hard = getf(call.device, "cgroup.hard_limit:%s", limits->nameSpace);
    if (!soft && !hard) return NVML_ERROR_NOT_FOUND;
    limits->softLimit = limits->currentUsed = 0;
    limits->hardLimit = NVML_DEVICE_MEMORY_LIMIT_MAX;
    read_ull(soft, &limits->softLimit);
    read_ull(hard, &limits->hardLimit);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor, unsigned *celsius) {
    ENTER_GPU(device, sensor, celsius);
    REQUIRE(sensor == NVML_TEMPERATURE_GPU);
    return read_uint(get(call.device, "temperature"), celsius);
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *reading) {
    ENTER_GPU(device, reading);
    REQUIRE(reading && reading->sensorType == NVML_TEMPERATURE_GPU);
    REQUIRE_VERSION(reading->version == nvmlTemperature_v1);
    return read_uint(get(call.device, "temperature"), (unsigned *)&reading->temperature);
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t device, nvmlTemperatureThresholds_t threshold, unsigned *celsius) {
    static const char *const names[] = {"shutdown", "slowdown", "memory_max", "gpu_max"};
    ENTER_GPU(device, threshold, celsius);
    REQUIRE(threshold < NVML_TEMPERATURE_THRESHOLD_COUNT);
    SUPPORTED_IF(threshold < LEN(names));
    return read_uint(getf(call.device, "temperature.%s", names[threshold]), celsius);
}

nvmlReturn_t nvmlDeviceGetMarginTemperature(nvmlDevice_t device, nvmlMarginTemperature_t *margin) {
    ENTER_GPU(device, margin);
    REQUIRE(margin);
    REQUIRE_VERSION(margin->version == nvmlMarginTemperature_v1);
    return read_uint(get(call.device, "temperature.margin"), (unsigned *)&margin->marginTemperature);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *milliwatts) {
    ENTER_GPU(device, milliwatts);
    return read_uint(get(call.device, "power"), milliwatts);
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned *milliwatts) {
    ENTER_GPU(device, milliwatts);
    return read_uint(get(call.device, "power.limit"), milliwatts);
}

nvmlReturn_t nvmlDeviceGetPowerManagementDefaultLimit(nvmlDevice_t device, unsigned *milliwatts) {
    ENTER_GPU(device, milliwatts);
    return read_uint(get(call.device, "field.189"), milliwatts);
}

// The energy key is the count at the moment it was set; power adds to it from then on.
nvmlReturn_t read_energy(const Section *gpu, unsigned long long *out) {
    const Value *energy = get(gpu, "energy"), *power = get(gpu, "power");
    REQUIRE(out);
    SUPPORTED_IF(energy);
    double t = now();
    *out = to_integer(value_at(energy, t) + (power && energy->arg[0] >= 0 ? value_integral(power, energy->since, t) : 0));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *millijoules) {
    ENTER_GPU(device, millijoules);
    return read_energy(call.device, millijoules);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *megahertz) {
    ENTER_GPU(device, type, megahertz);
    REQUIRE(type < LEN(clocks));
    return read_uint(getf(call.device, "clock.%s", clocks[type]), megahertz);
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *megahertz) {
    ENTER_GPU(device, type, megahertz);
    REQUIRE(type < LEN(clocks));
    return read_uint(getf(call.device, "clock.%s.max", clocks[type]), megahertz);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long *reasons) {
    ENTER_GPU(device, reasons);
    return read_ull(get(call.device, "clock.reasons"), reasons);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long *reasons) {
    ENTER_GPU(device, reasons);
    return read_ull(get(call.device, "clock.reasons"), reasons);
}

nvmlReturn_t nvmlDeviceGetPerformanceState(nvmlDevice_t device, nvmlPstates_t *state) {
    ENTER_GPU(device, state);
    return read_uint(get(call.device, "pstate"), (unsigned *)state);
}

nvmlReturn_t nvmlDeviceGetFanSpeed_v2(nvmlDevice_t device, unsigned fan, unsigned *percent) {
    ENTER_GPU(device, fan, percent);
    SUPPORTED_IF(get(call.device, "fan.count"));
    REQUIRE(fan < number_or(call.device, "fan.count", 0));
    return read_uint(getf(call.device, "fan.%u", fan), percent);
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t device, unsigned *generation) {
    ENTER_GPU(device, generation);
    return read_uint(get(call.device, "pcie.generation"), generation);
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device, unsigned *lanes) {
    ENTER_GPU(device, lanes);
    return read_uint(get(call.device, "pcie.width"), lanes);
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t device, unsigned *generation) {
    ENTER_GPU(device, generation);
    return read_uint(get(call.device, "pcie.generation.max"), generation);
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t device, unsigned *lanes) {
    ENTER_GPU(device, lanes);
    return read_uint(get(call.device, "pcie.width.max"), lanes);
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter, unsigned *kilobytes) {
    ENTER_GPU(device, counter, kilobytes);
    REQUIRE(counter < NVML_PCIE_UTIL_COUNT);
    nvmlReturn_t status = read_uint(get(call.device, counter == NVML_PCIE_UTIL_TX_BYTES ? "pcie.tx" : "pcie.rx"), kilobytes);
    driver_unlock(&call.held); // the library waits between two requests, outside the kernel
    if (status == NVML_SUCCESS) call_sleep(PCIE_SAMPLE_SECONDS);
    return status;
}

nvmlReturn_t nvmlDeviceGetPcieReplayCounter(nvmlDevice_t device, unsigned *count) {
    ENTER_GPU(device, count);
    return read_uint(get(call.device, "pcie.replays"), count);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t error, nvmlEccCounterType_t counter,
                                         unsigned long long *count) {
    ENTER_GPU(device, error, counter, count);
    REQUIRE(error < LEN(ecc_errors) && counter < LEN(ecc_counters));
    return read_ull(getf(call.device, "ecc.%s.%s", ecc_counters[counter], ecc_errors[error]), count);
}

nvmlReturn_t nvmlDeviceGetMemoryErrorCounter(nvmlDevice_t device, nvmlMemoryErrorType_t error, nvmlEccCounterType_t counter,
                                             nvmlMemoryLocation_t location, unsigned long long *count) {
    static const char *const locations[NVML_MEMORY_LOCATION_COUNT] = {"l1", "l2", "dram", [NVML_MEMORY_LOCATION_SRAM] = "sram"};
    ENTER_DEVICE(device, error, counter, location, count);
    REQUIRE(error < LEN(ecc_errors) && counter < LEN(ecc_counters) && location < LEN(locations));
    SUPPORTED_IF(locations[location]);
    if (call.mig != NONE) {
        SUPPORTED_IF(counter == NVML_VOLATILE_ECC && error == NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
        SUPPORTED_IF(location != NVML_MEMORY_LOCATION_DRAM);
    } else if (mig_enabled(call.gpu)) {
        SUPPORTED_IF(counter != NVML_VOLATILE_ECC);
    }
    return read_ull(getf(call.device, "ecc.%s.%s.%s", ecc_counters[counter], ecc_errors[error], locations[location]), count);
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned *corrected, unsigned *uncorrected, unsigned *pending,
                                       unsigned *failed) {
    ENTER_GPU(device, corrected, uncorrected, pending, failed);
    for (int mig = 0; mig < MAX_MIGS; mig++) SUPPORTED_IF(!device_at(call.gpu, mig));
    nvmlReturn_t status = read_uint(get(call.device, "remapped.corrected"), corrected);
    if (status == NVML_SUCCESS) status = read_uint(get(call.device, "remapped.uncorrected"), uncorrected);
    if (status == NVML_SUCCESS) status = read_uint(get(call.device, "remapped.pending"), pending);
    if (status == NVML_SUCCESS) status = read_uint(get(call.device, "remapped.failed"), failed);
    return status;
}
