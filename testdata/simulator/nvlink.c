// NVLinks, what is at their other ends, and the fabric that they make.
#include "sim.h"

static nvmlReturn_t read_state(const Section *gpu, unsigned link, unsigned long long *state) {
    REQUIRE(link != UINT_MAX);
    nvmlReturn_t status = read_field(gpu, NVML_FI_DEV_NVLINK_GET_STATE, link, state);
    return status == NVML_SUCCESS && *state == ULLONG_MAX ? NVML_ERROR_NOT_SUPPORTED : status;
}

// The header calls state 3 "active, but not usable for traffic", and this getter only says whether a link is active.
nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *active) {
    ENTER_GPU(device, link, active);
    REQUIRE(active);
    unsigned long long state;
    nvmlReturn_t status = read_state(call.device, link, &state);
    if (status == NVML_SUCCESS) *active = state == NVML_NVLINK_STATE_INACTIVE ? NVML_FEATURE_DISABLED : NVML_FEATURE_ENABLED;
    return status;
}

// Finds a fact about the other end of a link that is up. The link's own key answers first, even with "unsupported".
static nvmlReturn_t find_remote(const Section *gpu, const char *key, unsigned link, const Value **out) {
    unsigned long long state;
    nvmlReturn_t status = read_state(gpu, link, &state);
    if (status != NVML_SUCCESS) return status;
    SUPPORTED_IF(state != NVML_NVLINK_STATE_INACTIVE);
    char own[64];
    snprintf(own, sizeof own, "%s.%u", key, link);
    *out = get(gpu, table_find(&gpu->values, own) ? own : key);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned link, nvmlPciInfo_t *pci) {
    ENTER_GPU(device, link, pci);
    const Value *bus_id;
    nvmlReturn_t status = find_remote(call.device, "nvlink.remote", link, &bus_id);
    return status == NVML_SUCCESS ? read_pci(bus_id, pci) : status;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned link, nvmlIntNvLinkDeviceType_t *type) {
    ENTER_GPU(device, link, type);
    const Value *v;
    nvmlReturn_t status = find_remote(call.device, "nvlink.remote_type", link, &v);
    return status == NVML_SUCCESS ? read_uint(v, (unsigned *)type) : status;
}

static nvmlReturn_t read_fabric(const Section *gpu, nvmlGpuFabricInfo_t *out) {
    SUPPORTED_IF(get(gpu, "fabric.state"));
    *out = (nvmlGpuFabricInfo_t){
        .state = (nvmlGpuFabricState_t)number_or(gpu, "fabric.state", 0),
        .status = (nvmlReturn_t)number_or(gpu, "fabric.status", 0),
        .cliqueId = (unsigned)number_or(gpu, "fabric.clique", 0),
    };
    const Value *cluster = get(gpu, "fabric.cluster");
    const char *digits = cluster ? cluster->text : "";
    for (size_t i = 0; *digits; i++, digits += digits[2] == '-' ? 3 : 2) sscanf(digits, "%2hhx", &out->clusterUuid[i]);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfo(nvmlDevice_t device, nvmlGpuFabricInfo_t *info) {
    ENTER_GPU(device, info);
    REQUIRE(info);
    return read_fabric(call.device, info);
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t *info) {
    ENTER_GPU(device, info);
    REQUIRE(info);
    REQUIRE_VERSION(info->version == nvmlGpuFabricInfo_v2 || info->version == nvmlGpuFabricInfo_v3);
    nvmlGpuFabricInfo_t first;
    nvmlReturn_t status = read_fabric(call.device, &first);
    if (status != NVML_SUCCESS) return status;
    memcpy(info->clusterUuid, first.clusterUuid, sizeof info->clusterUuid);
    info->state = first.state;
    info->status = first.status;
    info->cliqueId = first.cliqueId;
    info->healthMask = (unsigned)number_or(call.device, "fabric.health_mask", 0);
    if (info->version == nvmlGpuFabricInfo_v3) info->healthSummary = (unsigned char)number_or(call.device, "fabric.health", 0);
    return NVML_SUCCESS;
}
