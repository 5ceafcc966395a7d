// The getters of a board's part number, firmware and settings.
#include "sim.h"

nvmlReturn_t nvmlDeviceGetBoardPartNumber(nvmlDevice_t device, char *text, unsigned length) {
    ENTER_GPU(device, text, length);
    return read_text(get(call.device, "part_number"), text, length);
}

nvmlReturn_t nvmlDeviceGetModuleId(nvmlDevice_t device, unsigned *id) {
    ENTER_GPU(device, id);
    return read_uint(get(call.device, "module_id"), id);
}

nvmlReturn_t nvmlDeviceGetInforomImageVersion(nvmlDevice_t device, char *text, unsigned length) {
    ENTER_GPU(device, text, length);
    return read_text(get(call.device, "inforom.image"), text, length);
}

nvmlReturn_t nvmlDeviceGetInforomVersion(nvmlDevice_t device, nvmlInforomObject_t object, char *text, unsigned length) {
    static const char *const keys[] = {"inforom.oem", "inforom.ecc", "inforom.power"};
    ENTER_GPU(device, object, text, length);
    REQUIRE(object < LEN(keys));
    return read_text(get(call.device, keys[object]), text, length);
}

nvmlReturn_t nvmlDeviceGetGspFirmwareVersion(nvmlDevice_t device, char *text) {
    ENTER_GPU(device, text);
    return read_text(get(call.device, "gsp"), text, NVML_GSP_FIRMWARE_VERSION_BUF_SIZE);
}

nvmlReturn_t nvmlDeviceGetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t *mode) {
    ENTER_GPU(device, mode);
    return read_uint(get(call.device, "persistence"), (unsigned *)mode);
}

nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t device, nvmlEnableState_t *current, nvmlEnableState_t *pending) {
    ENTER_GPU(device, current, pending);
    REQUIRE(pending);
    *pending = (unsigned)number_or(call.device, "ecc.mode.pending", number_or(call.device, "ecc.mode", 0));
    return read_uint(get(call.device, "ecc.mode"), (unsigned *)current);
}

nvmlReturn_t nvmlDeviceGetApplicationsClock(nvmlDevice_t device, nvmlClockType_t clock, unsigned *megahertz) {
    ENTER_GPU(device, clock, megahertz);
    SUPPORTED_IF(clock == NVML_CLOCK_GRAPHICS || clock == NVML_CLOCK_MEM);
    const char *key = clock == NVML_CLOCK_MEM ? "clock.memory.application" : "clock.graphics.application";
    return read_uint(get(call.device, key), megahertz);
}
