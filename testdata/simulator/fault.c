// Return codes by name, and the faults that scenarios attach to functions, fields and GPM metrics.
#include "sim.h"
#include <fnmatch.h>

#define CODE(name) {#name, NVML_ERROR_##name}
static const struct {
    const char *name;
    nvmlReturn_t code;
} codes[] = {
    {"SUCCESS", NVML_SUCCESS}, CODE(UNINITIALIZED),   CODE(INVALID_ARGUMENT),        CODE(NOT_SUPPORTED),
    CODE(NO_PERMISSION),       CODE(NOT_FOUND),       CODE(INSUFFICIENT_SIZE),       CODE(INSUFFICIENT_POWER),
    CODE(DRIVER_NOT_LOADED),   CODE(TIMEOUT),         CODE(IRQ_ISSUE),               CODE(LIBRARY_NOT_FOUND),
    CODE(FUNCTION_NOT_FOUND),  CODE(GPU_IS_LOST),     CODE(CORRUPTED_INFOROM),       CODE(RESET_REQUIRED),
    CODE(OPERATING_SYSTEM),    CODE(IN_USE),          CODE(LIB_RM_VERSION_MISMATCH), CODE(MEMORY),
    CODE(NO_DATA),             CODE(DEPRECATED),      CODE(NOT_READY),               CODE(GPU_NOT_FOUND),
    CODE(INVALID_STATE),       CODE(UNKNOWN),         CODE(ARGUMENT_VERSION_MISMATCH),
};

const char *nvmlErrorString(nvmlReturn_t result) {
    for (size_t i = 0; i < LEN(codes); i++)
        if (codes[i].code == result) return codes[i].name;
    return "UNKNOWN";
}

static bool parse_code(const char *word, nvmlReturn_t *out) {
    Number n;
    for (size_t i = 0; i < LEN(codes); i++) {
        if (strcmp(codes[i].name, word) == 0) {
            *out = codes[i].code;
            return true;
        }
    }
    if (!parse_number(word, &n)) return false;
    *out = (nvmlReturn_t)to_integer(n);
    return true;
}

bool parse_fault(const char *text, Fault *out) {
    char word[64];
    int used;
    unsigned type;
    if (!*text) return false;
    while (sscanf(text, "%63s%n", word, &used) == 1) {
        text += used;
        if (strcmp(word, "hang") == 0) {
            out->hang = true;
        } else if (strcmp(word, "untouched") == 0) {
            out->untouched = true;
        } else if (strcmp(word, "integer_as_double") == 0) {
            out->retype = out->integer_as_double = true;
            out->type = NVML_VALUE_TYPE_DOUBLE;
        } else if (strcmp(word, "delay") == 0) {
            if (sscanf(text, "%lf%n", &out->delay, &used) != 1) return false;
            text += used;
        } else if (strcmp(word, "type") == 0) {
            if (sscanf(text, "%u%n", &type, &used) != 1) return false;
            text += used;
            out->retype = true;
            out->type = type;
        } else if (strcmp(word, "none") != 0 && !parse_code(word, &out->code)) {
            return false;
        }
    }
    return true;
}

// A lone * stands for every function but those that give something back, which work even on a sick driver.
static bool covered_by_star(const char *target) {
    return !strstr(target, "Free") && !strstr(target, "Shutdown");
}

static const Fault *last_match(const Section *s, const char *target, bool star_only) {
    // Only functions are matched by patterns.
    if (strncmp(target, "nvml", 4) != 0) {
        const Entry *e = s && !star_only ? table_find(&s->faults, target) : NULL;
        return e ? &e->value->fault : NULL;
    }
    for (int i = s ? s->faults.count - 1 : -1; i >= 0; i--) {
        const Entry *e = &s->faults.entries[i];
        if (strcmp(e->key, "*") == 0 ? covered_by_star(target) : !star_only && fnmatch(e->key, target, 0) == 0)
            return &e->value->fault;
    }
    return NULL;
}

// The device's own faults come first, then its GPU's *, then the driver's.
Fault fault_for(int gpu, int mig, const char *target) {
    const Fault *f = last_match(device_at(gpu, mig), target, false);
    if (!f && mig != NONE) f = last_match(device_at(gpu, NONE), target, true);
    if (!f) f = last_match(device_at(NONE, NONE), target, false);
    return f ? *f : (Fault){0};
}
