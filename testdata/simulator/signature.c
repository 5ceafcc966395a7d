// Finds a call's question and outputs among its arguments.
#include "signature.h"

#define OTHER {ROLE_OTHER, 0}
#define DEVICE {ROLE_DEVICE, 0}
#define IN {ROLE_IN, 0}
#define MASK_IN {ROLE_MASK_IN, 0}
#define OUT(type) {ROLE_OUT, sizeof(type)}
#define VERSIONED {ROLE_VERSIONED, 0}
#define TEXT_OUT {ROLE_TEXT_OUT, 0}
#define LIMITS {ROLE_LIMITS, 0}
#define FUNCTION(name, form, ...) {#name, form, {__VA_ARGS__}},

static const Signature signatures[] = {
#include "signatures.def"
};

const Signature *signature_of(const char *function) {
    for (size_t i = 0; i < LEN(signatures); i++)
        if (strcmp(signatures[i].name, function) == 0) return &signatures[i];
    return NULL;
}

// The question is what tells two calls of one function on one device apart: one word, or "-".
void write_question(const Signature *s, const Word *args, char out[MAX_QUESTION]) {
    char *end = out;
    for (int i = 0; i < MAX_ARGUMENTS; i++) {
        Role role = s->arguments[i].role;
        const char *comma = end == out ? "" : ",";
        if (role == ROLE_IN) end += sprintf(end, "%s%u", comma, (unsigned)args[i]);
        if (role == ROLE_MASK_IN) end += sprintf(end, "%s%#llx", comma, (unsigned long long)args[i]);
        if (role == ROLE_VERSIONED && args[i]) end += sprintf(end, "%s%#x", comma, *(const unsigned *)args[i]);
        if (role == ROLE_LIMITS && args[i]) {
            const char *path = ((const nvmlGetMemoryLimits_v1_t *)args[i])->nameSpace;
            for (; path && *path && end < out + MAX_QUESTION - 1; path++) *end++ = *path > ' ' && *path <= '~' ? *path : '?';
        }
    }
    strcpy(end, end == out ? "-" : "");
}

// Returns the memory that the driver may fill through argument i, which for most is none.
Span output_of(const Signature *s, const Word *args, int i) {
    const size_t path = offsetof(nvmlGetMemoryLimits_v1_t, softLimit);
    char *at = (char *)args[i];
    switch (at ? s->arguments[i].role : ROLE_OTHER) {
    case ROLE_OUT:
        return (Span){at, s->arguments[i].size};
    case ROLE_VERSIONED:
        return (Span){at, *(const unsigned *)at & 0xFFFFFF};
    case ROLE_TEXT_OUT:
        return (Span){at, (unsigned)args[i + 1]};
    case ROLE_LIMITS:
        return (Span){at + path, sizeof(nvmlGetMemoryLimits_v1_t) - path};
    default:
        return (Span){NULL, 0};
    }
}
