// The state of the memory's spare parts, and of the InfoROM that records their use.
#include "sim.h"

nvmlReturn_t nvmlDeviceGetRowRemapperHistogram(nvmlDevice_t device, nvmlRowRemapperHistogramValues_t *banks) {
    ENTER_GPU(device, banks);
    REQUIRE(banks);
    banks->high = (unsigned)number_or(call.device, "remapped.banks.high", 0);
    banks->partial = (unsigned)number_or(call.device, "remapped.banks.partial", 0);
    banks->low = (unsigned)number_or(call.device, "remapped.banks.low", 0);
    banks->none = (unsigned)to_integer(number_or(call.device, "remapped.banks.none", 0));
    return read_uint(get(call.device, "remapped.banks.max"), &banks->max);
}

nvmlReturn_t nvmlDeviceGetRepairStatus(nvmlDevice_t device, nvmlRepairStatus_t *status) {
    ENTER_GPU(device, status);
    REQUIRE(status);
    REQUIRE_VERSION(status->version == nvmlRepairStatus_v1);
    status->bTpcRepairPending = (unsigned)to_integer(number_or(call.device, "repair.tpc_pending", 0));
    return read_uint(get(call.device, "repair.channel_pending"), &status->bChannelRepairPending);
}

nvmlReturn_t nvmlDeviceGetUnrepairableMemoryFlag_v1(nvmlDevice_t device, nvmlUnrepairableMemoryStatus_v1_t *status) {
    ENTER_GPU(device, status);
    REQUIRE(status);
    return read_uint(get(call.device, "repair.unrepairable"), &status->bUnrepairableMemory);
}

// A scenario does not tell the kinds of uncorrectable errors apart, so all count as errors of parity.
nvmlReturn_t nvmlDeviceGetSramEccErrorStatus(nvmlDevice_t device, nvmlEccSramErrorStatus_t *status) {
    ENTER_GPU(device, status);
    REQUIRE(status);
    REQUIRE_VERSION(status->version == nvmlEccSramErrorStatus_v1);
    *status = (nvmlEccSramErrorStatus_t){
        .version = status->version,
        .aggregateUncParity = to_integer(number_or(call.device, "ecc.aggregate.uncorrected.sram", 0)),
        .aggregateCor = to_integer(number_or(call.device, "ecc.aggregate.corrected.sram", 0)),
        .volatileUncParity = to_integer(number_or(call.device, "ecc.volatile.uncorrected.sram", 0)),
        .volatileCor = to_integer(number_or(call.device, "ecc.volatile.corrected.sram", 0)),
    };
    return read_uint(get(call.device, "ecc.sram_threshold_exceeded"), &status->bThresholdExceeded);
}

nvmlReturn_t nvmlDeviceValidateInforom(nvmlDevice_t device) {
    ENTER_GPU(device);
    SUPPORTED_IF(get(call.device, "inforom.corrupt"));
    return number_or(call.device, "inforom.corrupt", 0) != 0 ? NVML_ERROR_CORRUPTED_INFOROM : NVML_SUCCESS;
}
