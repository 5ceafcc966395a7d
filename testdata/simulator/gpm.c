// GPU performance monitoring: a sample is a device and a time, and a metric is a waveform's mean between two of them.
#include "sim.h"

static const double SHORTEST_SPAN = 0.1;

typedef struct nvmlGpmSample_st {
    int gpu, mig;
    int gpu_instance; // what a recording knows it by
    double time;
} Sample;

static nvmlReturn_t take(const Call *call, int mig, int gpu_instance, nvmlGpmSample_t sample) {
    REQUIRE(sample.handle);
    SUPPORTED_IF(scenario->recording || number_or(call->device, "gpm", 0) != 0);
    *sample.handle = (Sample){call->gpu, mig, gpu_instance, now()};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t *support) {
    ENTER_DEVICE(device, support);
    REQUIRE(support);
    REQUIRE_VERSION(support->version == NVML_GPM_SUPPORT_VERSION);
    support->isSupportedDevice = number_or(device_at(call.gpu, NONE), "gpm", 0) != 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *sample) {
    ENTER(sample);
    REQUIRE(sample);
    sample->handle = malloc(sizeof(Sample));
    *sample->handle = (Sample){NONE, NONE, NONE, 0};
    gauge_add(GPM_SAMPLES, 1);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) {
    ENTER(sample.handle);
    REQUIRE(sample.handle);
    free(sample.handle);
    gauge_add(GPM_SAMPLES, -1);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample) {
    ENTER_GPU(device, sample.handle);
    return take(&call, NONE, NONE, sample);
}

// A GPU instance's metrics are those of its first MIG device.
nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t device, unsigned gpuInstance, nvmlGpmSample_t sample) {
    ENTER_GPU(device, gpuInstance, sample.handle);
    if (scenario->recording) return take(&call, NONE, (int)gpuInstance, sample);
    for (int mig = 0; mig < MAX_MIGS; mig++) {
        const Section *s = device_at(call.gpu, mig);
        if (s && number_or(s, "gpu_instance", NONE) == gpuInstance) return take(&call, mig, (int)gpuInstance, sample);
    }
    return NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *request) {
    ENTER(request);
    REQUIRE(request && request->numMetrics <= LEN(request->metrics));
    REQUIRE_VERSION(request->version == NVML_GPM_METRICS_GET_VERSION);
    const Sample *older = request->sample1.handle, *newer = request->sample2.handle;
    REQUIRE(older && newer && older->gpu != NONE && older->gpu == newer->gpu && older->mig == newer->mig);
    REQUIRE(older->time < newer->time);
    call.gpu = older->gpu;
    call.mig = older->mig;
    nvmlReturn_t status = call_suffer(&call, __func__);
    if (status != NVML_SUCCESS) return status;

    Batch played = {.time = now()};
    for (nvmlGpmMetric_t *metric = request->metrics; metric < request->metrics + request->numMetrics; metric++) {
        char key[32];
        snprintf(key, sizeof key, "gpm.%u", metric->metricId);
        Fault fault = fault_for(call.gpu, call.mig, key);
        if (fault.untouched) continue;
        if (scenario->recording && !fault.code) {
            play_metric(&call, &played, newer->gpu_instance, metric);
            continue;
        }
        const Value *v = get(call.device, key);
        metric->nvmlReturn = fault.code ? fault.code : v ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
        if (metric->nvmlReturn != NVML_SUCCESS) metric->value = 0;
        else if (newer->time - older->time <= SHORTEST_SPAN) metric->value = NAN;
        else metric->value = (double)value_mean(v, older->time, newer->time);
    }
    return play_batch(&call, &played);
}
