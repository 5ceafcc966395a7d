// The driver's ring buffers, computed from the waveforms: sample k is the mean over the period that ends at k periods.
#include "sim.h"

static const double UPTIME_AT_START = 3600;

static const struct {
    const char *key, *period_key, *capacity_key;
    double period;
    unsigned capacity;
} buffers[] = {
    [NVML_TOTAL_POWER_SAMPLES] = {"power", "samples.power.period", "samples.power.capacity", 0.02, 120},
    [NVML_GPU_UTILIZATION_SAMPLES] = {"utilization.gpu", "samples.utilization.period", "samples.utilization.capacity", 1.0 / 6, 100},
    [NVML_MEMORY_UTILIZATION_SAMPLES] = {"utilization.memory", "samples.utilization.period", "samples.utilization.capacity", 1.0 / 6, 100},
};

static unsigned long long timestamp(unsigned long long start, double t) { return start + (unsigned long long)llrint(t * 1e6); }

nvmlReturn_t nvmlDeviceGetSamples(nvmlDevice_t device, nvmlSamplingType_t type, unsigned long long lastSeen,
                                  nvmlValueType_t *valueType, unsigned *count, nvmlSample_t *samples) {
    Access access = type == NVML_TOTAL_POWER_SAMPLES ? READING : WRITING;
    ENTER_DEVICE_FOR(access, device, type, lastSeen, valueType, count, samples);
    REQUIRE(call.mig == NONE);
    REQUIRE(valueType && count && type < NVML_SAMPLINGTYPE_COUNT && (!samples || *count > 0));
    SUPPORTED_IF(type < LEN(buffers) && (type == NVML_TOTAL_POWER_SAMPLES || !mig_enabled(call.gpu)));
    const Section *gpu = call.device;
    const Value *v = get(gpu, buffers[type].key);
    double period = (double)number_or(gpu, buffers[type].period_key, buffers[type].period);
    long long capacity = (long long)number_or(gpu, buffers[type].capacity_key, buffers[type].capacity);
    SUPPORTED_IF(v && period > 0 && capacity > 0);

    const Value *clock = get(gpu, "samples.clock");
    unsigned long long start = clock && strcmp(clock->text, "boot") == 0 ? to_integer(UPTIME_AT_START * 1e6) : epoch_us(0);
    long long last = (long long)floor(now() / period), first = last + 1;
    while (last - first + 1 < capacity && timestamp(start, (first - 1) * period) > lastSeen) first--;
    if (first > last || number_or(gpu, "samples.empty", 0) != 0) return NVML_ERROR_NOT_FOUND;

    // With a zeroed tail, the sizing call promises the whole buffer and the second call fills less (NVIDIA/go-nvml#212).
    bool zero_tail = number_or(gpu, "samples.zero_tail", 0) != 0;
    *valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
    if (!samples) {
        *count = (unsigned)(zero_tail ? capacity : last - first + 1);
        return NVML_SUCCESS;
    }
    unsigned filled = 0;
    for (long long k = first; k <= last && filled < *count; k++, filled++) {
        samples[filled] = (nvmlSample_t){.timeStamp = timestamp(start, k * period)};
        samples[filled].sampleValue.uiVal = (unsigned)to_integer(value_mean(v, (k - 1) * period, k * period));
    }
    while (zero_tail && filled < *count && filled < capacity) samples[filled++] = (nvmlSample_t){0};
    *count = filled;
    return NVML_SUCCESS;
}
