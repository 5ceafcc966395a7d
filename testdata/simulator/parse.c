// Reads scenario files. Any mistake ends the process, so that a test cannot pass on a line that did nothing.
#include "sim.h"
#include <errno.h>
#include <regex.h>
#include <stdarg.h>
#include <unistd.h>

enum { DRIVER = 1, GPU = 2, MIG = 4, PROCESS = 8, MAX_DEPTH = 16, MAX_PIDS = 1000000, EXIT_BAD_SCENARIO = 78 };

// Every key: the sections that take it, and the pattern of its text (NULL for a number or waveform).
static struct {
    int sections;
    const char *key, *text;
    regex_t key_regex, text_regex;
} grammar[] = {
#define KEY(where, name, pattern) {.sections = where, .key = name, .text = pattern}
    KEY(DRIVER, "version", ".*"),
    KEY(DRIVER, "cuda_version", NULL),
    KEY(DRIVER, "process_entry_size", "24|32"),
    KEY(DRIVER, "lock", "none|lists|all"),
    KEY(GPU | MIG, "uuid|name", ".*"),
    KEY(GPU | MIG, "memory[.](total|reserved|used|free)|bar1[.](total|used)|gpm[.][0-9]+", NULL),
    KEY(GPU | MIG, "ecc[.](volatile|aggregate)[.](corrected|uncorrected)([.](l1|l2|dram|sram))?", NULL),
    KEY(GPU | MIG, "xid[.][a-z0-9_]+", "[0-9]+( x[0-9]+)?"),
    KEY(GPU, "event[.][a-z0-9_]+", "(unavailable|recovery_action)( x[0-9]+)?"),
    KEY(GPU, "serial|vbios", ".*"),
    KEY(GPU, "part_number|gsp|inforom[.](image|oem|ecc|power)", ".*"),
    KEY(GPU, "module_id|persistence|ecc[.]mode([.]pending)?|clock[.](graphics|memory)[.]application", NULL),
    KEY(GPU, "pci[.]bus_id|nvlink[.]remote([.][0-9]+)?", "[0-9A-F]{8}:[0-9A-F]{2}:[0-9A-F]{2}[.][0-7]"),
    KEY(GPU, "compute_capability", "[0-9]+[.][0-9]+"),
    KEY(GPU, "fabric[.]cluster", "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
    KEY(GPU, "minor|architecture|virtualization|pci[.]device_id|pstate|event_types|gpm|mig[.](mode|max)", NULL),
    KEY(GPU, "utilization[.](gpu|memory|encoder|decoder|jpeg|ofa)|power|power[.]limit|energy", NULL),
    KEY(GPU, "temperature([.](memory|margin|shutdown|slowdown|memory_max|gpu_max))?", NULL),
    KEY(GPU, "clock[.](graphics|sm|memory|video)([.]max)?|clock[.]reasons|fan[.](count|[0-9]+)", NULL),
    KEY(GPU, "pcie[.]((generation|width)([.]max)?|tx|rx|replays)|nvlink[.](count|(state|remote_type)([.][0-9]+)?)", NULL),
    KEY(GPU, "remapped[.](corrected|uncorrected|pending|failed)|field[.][0-9]+([.][0-9]+)?|fields[.](skip_preset|exclusive)", NULL),
    KEY(GPU, "remapped[.]banks[.](max|high|partial|low|none)|repair[.](channel_pending|tpc_pending|unrepairable)", NULL),
    KEY(GPU, "ecc[.]sram_threshold_exceeded|inforom[.]corrupt", NULL),
    KEY(GPU, "fabric[.](state|status|clique|health_mask|health)|process_utilization[.](junk|ring)", NULL),
    KEY(GPU, "samples[.](power|utilization)[.](period|capacity)|samples[.](zero_tail|empty)", NULL),
    KEY(GPU, "samples[.]clock", "epoch|boot"),
    KEY(GPU, "cgroup[.](soft_limit|hard_limit):/.*", NULL),
    KEY(MIG, "gpu_instance|compute_instance|slices|compute_slices|multiprocessors", NULL),
    KEY(PROCESS, "type", "((compute|graphics|mps) ?)+"),
    KEY(PROCESS, "memory|utilization[.](sm|memory|encoder|decoder)", NULL),
};

typedef struct {
    long long first, last;
} Range;

typedef struct {
    Scenario *scenario;
    int kind;
    Range gpus, migs, pids;
    const char *path;
    int line, depth;
} Parser;

_Noreturn void die(const char *format, ...) {
    va_list args;
    va_start(args, format);
    fputs("simulated NVML: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    _exit(EXIT_BAD_SCENARIO);
}

static _Noreturn void reject(const Parser *p, const char *problem, const char *text) {
    die("%s:%d: %s: \"%s\"", p->path, p->line, problem, text);
}

static void compile(regex_t *regex, const char *pattern) {
    char anchored[256];
    snprintf(anchored, sizeof anchored, "^(%s)$", pattern);
    if (regcomp(regex, anchored, REG_EXTENDED | REG_NOSUB) != 0) die("bad pattern %s", pattern);
}

static bool matches(const regex_t *regex, const char *text) { return regexec(regex, text, 0, NULL, 0) == 0; }

static char *trim(char *text) {
    text += strspn(text, " \t");
    for (char *end = text + strlen(text); end > text && strchr(" \t\r\n", end[-1]);) *--end = '\0';
    return text;
}

static bool skip(char **text, const char *prefix) {
    if (strncmp(*text, prefix, strlen(prefix)) != 0) return false;
    *text += strlen(prefix);
    return true;
}

static bool scan_range(char **text, Range *r, long long limit) {
    if (**text < '0' || **text > '9') return false;
    r->first = r->last = strtoll(*text, text, 10);
    if (skip(text, "-")) r->last = strtoll(*text, text, 10);
    return r->first <= r->last && r->last < limit && r->last - r->first < MAX_PIDS;
}

#define EACH_SECTION(p)                                             \
    for (int gpu = (p)->gpus.first; gpu <= (p)->gpus.last; gpu++)     \
        for (int mig = (p)->migs.first; mig <= (p)->migs.last; mig++) \
            for (long long pid = (p)->pids.first; pid <= (p)->pids.last; pid++)

static void parse_header(Parser *p, char *line) {
    char *s = line;
    p->gpus = p->migs = p->pids = (Range){NONE, NONE};
    p->kind = skip(&s, "[driver") ? DRIVER : skip(&s, "[gpu ") ? GPU : skip(&s, "[mig ") ? MIG : skip(&s, "[process ") ? PROCESS : 0;
    bool ok = p->kind != 0;
    if (ok && p->kind == PROCESS) ok = scan_range(&s, &p->pids, 1LL << 32) && skip(&s, " on ");
    if (ok && p->kind != DRIVER) ok = scan_range(&s, &p->gpus, MAX_GPUS);
    if (ok && (p->kind == MIG || (p->kind == PROCESS && *s == '.'))) ok = skip(&s, ".") && scan_range(&s, &p->migs, MAX_MIGS);
    if (!ok || strcmp(s, "]") != 0) reject(p, "bad section", line);

    EACH_SECTION(p) {
        if (p->kind == MIG || p->kind == PROCESS) {
            const Section *owner = section_find(p->scenario, gpu, p->kind == MIG ? NONE : mig, NONE);
            if (!owner || !owner->present) reject(p, "no such device", line);
        }
        section_open(p->scenario, gpu, mig, pid);
    }
}

// Replaces {gpu} and {mig} with the section's numbers.
static char *expand(char *text, int gpu, int mig) {
    char *expanded = malloc(strlen(text) + 1), *out = expanded;
    while (*text) {
        if (skip(&text, "{gpu}")) out += sprintf(out, "%d", gpu);
        else if (skip(&text, "{mig}")) out += sprintf(out, "%d", mig);
        else *out++ = *text++;
    }
    *out = '\0';
    return expanded;
}

static void set_fault(Parser *p, const char *target, const char *text) {
    static regex_t entry;
    static bool compiled;
    if (!compiled) compile(&entry, "(field|gpm)[.][0-9]+");
    compiled = true;

    Value v = {.shape = FAULT};
    bool of_entry = matches(&entry, target);
    if (p->kind == PROCESS || !(of_entry || names_a_function(target))) reject(p, "unknown fault target", target);
    if (!parse_fault(text, &v.fault) || (!of_entry && (v.fault.untouched || v.fault.retype))) reject(p, "bad fault", text);
    EACH_SECTION(p) table_set(&section_open(p->scenario, gpu, mig, pid)->faults, target, memcpy(malloc(sizeof v), &v, sizeof v));
}

static void set_value(Parser *p, const char *key, char *text) {
    size_t rule = 0;
    while (!(grammar[rule].sections & p->kind && matches(&grammar[rule].key_regex, key)))
        if (++rule == LEN(grammar)) reject(p, "unknown key for this section", key);

    size_t length = strlen(text);
    bool quoted = length >= 2 && text[0] == '"' && text[length - 1] == '"';
    EACH_SECTION(p) {
        Value *v = calloc(1, sizeof *v);
        v->text = quoted ? strndup(text + 1, length - 2) : expand(text, gpu, mig);
        if (strcmp(text, "unsupported") != 0) {
            v->shape = TEXT;
            if (!(grammar[rule].text ? matches(&grammar[rule].text_regex, v->text) : parse_waveform(v->text, v)))
                reject(p, "bad value", text);
        }
        table_set(&section_open(p->scenario, gpu, mig, pid)->values, key, v);
    }
}

static void parse_file(Parser *p, const char *path);

// Finds a file that the present one names.
static const char *resolve(const Parser *p, const char *name, char path[PATH_MAX]) {
    const char *slash = strrchr(p->path, '/');
    snprintf(path, PATH_MAX, "%.*s%s", *name == '/' || !slash ? 0 : (int)(slash + 1 - p->path), p->path, name);
    return path;
}

static void parse_line(Parser *p, char *line) {
    if (*line == '\0' || *line == '#') return;
    if (*line == '[') {
        parse_header(p, line);
        return;
    }
    char *equals = strchr(line, '=');
    if (!equals) reject(p, "expected key = value", line);
    *equals = '\0';
    char *key = trim(line), *text = trim(equals + 1);

    char path[PATH_MAX];
    if (strcmp(key, "include") == 0) {
        if (p->depth == MAX_DEPTH) reject(p, "includes nest too deeply", text);
        parse_file(p, resolve(p, text, path));
    } else if (strcmp(key, "recording") == 0 && p->kind == DRIVER) {
        p->scenario->recording = recording_load(resolve(p, text, path));
    } else if (!p->kind) {
        reject(p, "key outside a section", key);
    } else if (strcmp(key, "remove") == 0 && strcmp(text, "true") == 0 && p->kind != DRIVER) {
        EACH_SECTION(p) section_remove(p->scenario, section_open(p->scenario, gpu, mig, pid));
        p->kind = 0;
    } else if (skip(&key, "fault.")) {
        set_fault(p, key, text);
    } else {
        set_value(p, key, text);
    }
}

// An included file starts in the including section, which is in force again after it.
static void parse_file(Parser *outer, const char *path) {
    FILE *file = fopen(path, "re");
    if (!file) die("%s: %s", path, strerror(errno));
    Parser p = *outer;
    p.path = path;
    p.depth++;
    char *line = NULL;
    size_t size = 0;
    for (p.line = 1; getline(&line, &size, file) >= 0; p.line++) parse_line(&p, trim(line));
    free(line);
    fclose(file);
}

Scenario *scenario_parse(const char *path) {
    static bool compiled;
    for (size_t i = 0; !compiled && i < LEN(grammar); i++) {
        compile(&grammar[i].key_regex, grammar[i].key);
        if (grammar[i].text) compile(&grammar[i].text_regex, grammar[i].text);
    }
    compiled = true;

    Parser p = {.scenario = calloc(1, sizeof(Scenario))};
    section_open(p.scenario, NONE, NONE, NONE);
    parse_file(&p, path);
    const Value *lock = get(p.scenario->first, "lock");
    if (lock) p.scenario->lock = strcmp(lock->text, "all") == 0 ? LOCK_ALL : strcmp(lock->text, "lists") == 0 ? LOCK_LISTS : LOCK_NONE;
    return p.scenario;
}
