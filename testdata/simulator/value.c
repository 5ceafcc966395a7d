// Numbers and waveforms of time.
#include "sim.h"

static const char *scan_number(const char *text, Number *out) {
    static const char *const units[] = {"KiB", "MiB", "GiB"};
    char *end;
    *out = strtold(text, &end);
    if (end == text) return NULL;
    end += strspn(end, " ");
    for (size_t i = 0; i < LEN(units); i++) {
        if (strncmp(end, units[i], 3) == 0) {
            *out *= 1ULL << 10 * (i + 1);
            return end + 3;
        }
    }
    return end;
}

bool parse_number(const char *text, Number *out) {
    const char *end = scan_number(text, out);
    return end && !*end;
}

bool parse_waveform(const char *text, Value *out) {
    static const struct {
        const char *opening;
        Shape shape;
        int least, most;
    } forms[] = {{"square(", SQUARE, 4, 5}, {"sine(", SINE, 3, 4}, {"counter(", COUNTER, 2, 2}};

    for (size_t i = 0; i < LEN(forms); i++) {
        size_t length = strlen(forms[i].opening);
        if (strncmp(text, forms[i].opening, length) != 0) continue;
        const char *p = text + length - 1;
        int n = 0;
        do {
            if (n == forms[i].most || !(p = scan_number(p + 1, &out->arg[n++]))) return false;
        } while (*p == ',');
        out->shape = forms[i].shape;
        if (out->shape != COUNTER && !(out->arg[2] > 0)) return false;
        if (out->shape == SQUARE && !(out->arg[3] >= 0 && out->arg[3] <= 1)) return false;
        return n >= forms[i].least && strcmp(p, ")") == 0;
    }
    out->shape = CONSTANT;
    return parse_number(text, &out->arg[0]);
}

Number value_at(const Value *v, double t) {
    const Number *a = v->arg;
    switch (v->shape) {
    case SQUARE: {
        Number cycles = (t + a[4]) / a[2];
        return cycles - floorl(cycles) < a[3] ? a[1] : a[0];
    }
    case SINE:
        return (a[0] + a[1]) / 2 + (a[1] - a[0]) / 2 * sin(2 * M_PI * (t + a[3]) / a[2]);
    case COUNTER:
        return a[0] + v->carried + a[1] * (t - v->since);
    default:
        return a[0];
    }
}

static Number antiderivative(const Value *v, double t) {
    const Number *a = v->arg;
    switch (v->shape) {
    case SQUARE: {
        Number cycles = (t + a[4]) / a[2], whole = floorl(cycles);
        return a[0] * t + (a[1] - a[0]) * a[2] * (whole * a[3] + fminl(cycles - whole, a[3]));
    }
    case SINE:
        return (a[0] + a[1]) / 2 * t - (a[1] - a[0]) / 2 * a[2] / (2 * M_PI) * cos(2 * M_PI * (t + a[3]) / a[2]);
    case COUNTER:
        return (a[0] + v->carried) * t + a[1] * (t - v->since) * (t - v->since) / 2;
    default:
        return a[0] * t;
    }
}

Number value_integral(const Value *v, double from, double to) {
    Number sum = 0;
    for (; v->previous && from < v->since; v = v->previous) {
        if (to <= v->since) continue;
        sum += antiderivative(v, to) - antiderivative(v, v->since);
        to = v->since;
    }
    return sum + antiderivative(v, to) - antiderivative(v, from);
}

Number value_mean(const Value *v, double from, double to) {
    bool steady = v->shape == CONSTANT && (!v->previous || from >= v->since);
    if (steady || to <= from) return value_at(v, to);
    return value_integral(v, from, to) / ((Number)to - from);
}

// Negative numbers wrap, so -1 is the driver's all-ones sentinel at any width.
unsigned long long to_integer(Number n) {
    if (n < 0) return (unsigned long long)llroundl(n);
    return n < (Number)ULLONG_MAX ? (unsigned long long)(n < 0x1p63L ? n + 0.5L : n) : ULLONG_MAX;
}

void value_free(Value *v) {
    while (v) {
        Value *previous = v->previous;
        free(v->text);
        free(v);
        v = previous;
    }
}
