// Field values.
#include "sim.h"

// Fields that have a key of their own, because a getter gives the same reading.
static const char *const keys[] = {
    [3] = "ecc.volatile.corrected",       [4] = "ecc.volatile.uncorrected",
    [5] = "ecc.aggregate.corrected",      [6] = "ecc.aggregate.uncorrected",
    [7] = "ecc.volatile.corrected.l1",    [8] = "ecc.volatile.uncorrected.l1",
    [9] = "ecc.volatile.corrected.l2",    [10] = "ecc.volatile.uncorrected.l2",
    [11] = "ecc.volatile.corrected.dram", [12] = "ecc.volatile.uncorrected.dram",
    [82] = "temperature.memory",          [83] = "energy",
    [91] = "nvlink.count",                [94] = "pcie.replays",
    [142] = "remapped.corrected",         [143] = "remapped.uncorrected",
    [144] = "remapped.pending",           [145] = "remapped.failed",
    [165] = "nvlink.state",               [185] = "power",
    [186] = "power",                      [190] = "power.limit",
};

static bool within(unsigned id, unsigned first, unsigned last) { return id >= first && id <= last; }

static bool is_per_link(unsigned id) { return within(id, 138, 141) || within(id, 161, 165) || within(id, 201, 222); }

bool is_ecc(unsigned id) { return within(id, 1, 28); }

static bool is_nvlink(unsigned id) {
    return within(id, 32, 73) || within(id, 84, 91) || within(id, 96, 141) || id == 146 || within(id, 148, 168) ||
           within(id, 200, 225) || within(id, 235, 250) || within(id, 289, 296);
}

// The header gives no types, so these are plausible ones; a reader must go by valueType.
static nvmlValueType_t type_of(unsigned id) {
    if (within(id, 193, 196)) return NVML_VALUE_TYPE_SIGNED_INT;
    if (within(id, 29, 31) || id == 82 || within(id, 90, 95) || within(id, 142, 145) || within(id, 164, 190) || id == 230)
        return NVML_VALUE_TYPE_UNSIGNED_INT;
    return NVML_VALUE_TYPE_UNSIGNED_LONG_LONG;
}

// Appends ".n". snprintf would be most of the simulator's cost, which the benchmarks count as the monitor's.
static char *dot_number(char *end, unsigned n) {
    if (n > 9) end = dot_number(end, n / 10);
    else *end++ = '.';
    *end++ = (char)('0' + n % 10);
    *end = '\0';
    return end;
}

// The first key that is set answers, even with "unsupported": scoped before unscoped, field.N before the shared key.
static const Value *field_value(const Section *gpu, unsigned id, unsigned scope) {
    char numbered[32], scoped[64];
    dot_number(stpcpy(numbered, "field"), id);
    const char *candidates[] = {numbered, id < LEN(keys) ? keys[id] : NULL};
    for (size_t i = 0; i < LEN(candidates) && candidates[i]; i++) {
        dot_number(stpcpy(scoped, candidates[i]), scope);
        if (table_find(&gpu->values, scoped)) return get(gpu, scoped);
        if (table_find(&gpu->values, candidates[i])) return get(gpu, candidates[i]);
    }
    return NULL;
}

nvmlReturn_t read_field(const Section *gpu, unsigned id, unsigned scope, unsigned long long *out) {
    if (id == NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION && field_value(gpu, id, scope) == get(gpu, "energy"))
        return read_energy(gpu, out);
    if (!is_per_link(id)) return read_ull(field_value(gpu, id, scope), out);

    unsigned links = (unsigned)number_or(gpu, "nvlink.count", 0);
    SUPPORTED_IF(links > 0);
    if (scope != UINT_MAX) {
        REQUIRE(scope < links);
        return read_ull(field_value(gpu, id, scope), out);
    }
    nvmlReturn_t status = NVML_ERROR_NOT_SUPPORTED;
    *out = 0;
    for (unsigned link = 0; link < links; link++) {
        unsigned long long one;
        if (read_ull(field_value(gpu, id, link), &one) != NVML_SUCCESS) continue;
        *out = one == ULLONG_MAX || *out == ULLONG_MAX ? ULLONG_MAX : *out + one;
        status = NVML_SUCCESS;
    }
    return status;
}

// Writes only as many bytes as the type has, and junk in the rest, to catch a reader that ignores valueType.
static void store(nvmlFieldValue_t *field, unsigned long long n) {
    memset(&field->value, 0xA5, sizeof field->value);
    switch (field->valueType) {
    case NVML_VALUE_TYPE_DOUBLE:
        field->value.dVal = (double)(long long)n;
        break;
    case NVML_VALUE_TYPE_UNSIGNED_INT:
    case NVML_VALUE_TYPE_SIGNED_INT:
        field->value.uiVal = (unsigned)n;
        break;
    case NVML_VALUE_TYPE_UNSIGNED_SHORT:
        field->value.usVal = (unsigned short)n;
        break;
    default:
        field->value.ullVal = n;
    }
}

bool asks_for_nvlink(const nvmlFieldValue_t *fields, int count) {
    for (int i = 0; i < count; i++)
        if (is_nvlink(fields[i].fieldId)) return true;
    return false;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *fields) {
    ENTER_DEVICE(device, count, fields);
    REQUIRE(fields && count > 0);
    const Section *gpu = device_at(call.gpu, NONE);
    bool skip_preset = number_or(gpu, "fields.skip_preset", 0) != 0;
    bool skip_ecc = number_or(gpu, "fields.exclusive", 0) != 0 && asks_for_nvlink(fields, count);
    Batch played = {.time = now()};
    for (nvmlFieldValue_t *field = fields; field < fields + count; field++) {
        if ((skip_preset && field->nvmlReturn != NVML_SUCCESS) || (skip_ecc && is_ecc(field->fieldId))) continue;
        char target[32];
        dot_number(stpcpy(target, "field"), field->fieldId);
        nvmlReturn_t status = call_suffer(&call, target);
        if (!call.device) return status;
        Fault fault = fault_for(call.gpu, call.mig, target);
        if (fault.untouched) continue;
        if (scenario->recording && status == NVML_SUCCESS) {
            play_field(&call, &played, field);
            continue;
        }

        unsigned long long n = 0;
        if (status == NVML_SUCCESS) status = read_field(call.device, field->fieldId, field->scopeId, &n);
        field->nvmlReturn = status;
        field->timestamp = (long long)epoch_us(now());
        field->latencyUsec = 0;
        field->valueType = fault.retype ? fault.type : type_of(field->fieldId);
        store(field, n);
        if (fault.integer_as_double) field->value.ullVal = n;
    }
    return play_batch(&call, &played);
}
