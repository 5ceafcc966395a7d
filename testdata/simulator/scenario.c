// A scenario in memory: sections, their keys, and what one scenario passes to the next.
#include "sim.h"
#include <stdarg.h>

static unsigned bucket_of(int gpu, int mig, long long pid) {
    return ((unsigned)pid * 331u + (unsigned)gpu * 17u + (unsigned)mig) % BUCKETS;
}

// Finds a section, present or removed.
Section *section_find(const Scenario *s, int gpu, int mig, long long pid) {
    Section *section = s->buckets[bucket_of(gpu, mig, pid)];
    while (section && (section->gpu != gpu || section->mig != mig || section->pid != pid))
        section = section->next_in_bucket;
    return section;
}

Section *section_open(Scenario *s, int gpu, int mig, long long pid) {
    Section *section = section_find(s, gpu, mig, pid);
    if (!section) {
        Section **bucket = &s->buckets[bucket_of(gpu, mig, pid)];
        section = malloc(sizeof *section);
        *section = (Section){.gpu = gpu, .mig = mig, .pid = pid, .next_in_bucket = *bucket};
        *bucket = section;
        *(s->last ? &s->last->next : &s->first) = section;
        s->last = section;
        if (pid != NONE) {
            Section *owner = section_find(s, gpu, NONE, NONE);
            *(owner->last_process ? &owner->last_process->next_process : &owner->processes) = section;
            owner->last_process = section;
        }
    }
    section->present = true;
    return section;
}

static void table_clear(Table *t) {
    for (int i = 0; i < t->count; i++) {
        free(t->entries[i].key);
        value_free(t->entries[i].value);
    }
    free(t->entries);
    *t = (Table){0};
}

static void section_clear(Section *section) {
    table_clear(&section->values);
    table_clear(&section->faults);
    section->present = false;
}

// Removes a section and everything on it.
void section_remove(Scenario *s, Section *section) {
    section_clear(section);
    if (section->pid != NONE) return;
    for (Section *other = s->first; other; other = other->next)
        if (other->gpu == section->gpu && (section->mig == NONE || other->mig == section->mig)) section_clear(other);
}

static unsigned hash_of(const char *key) {
    unsigned hash = 5381;
    while (*key) hash = hash * 33 + (unsigned char)*key++;
    return hash;
}

Entry *table_find(const Table *t, const char *key) {
    unsigned hash = hash_of(key);
    for (int n = t->buckets[hash % LEN(t->buckets)]; n; n = t->entries[n - 1].next_in_bucket)
        if (t->entries[n - 1].hash == hash && strcmp(t->entries[n - 1].key, key) == 0) return &t->entries[n - 1];
    return NULL;
}

void table_set(Table *t, const char *key, Value *v) {
    Entry *old = table_find(t, key);
    if (old) {
        free(old->key);
        value_free(old->value);
        memmove(old, old + 1, (size_t)(t->entries + --t->count - old) * sizeof *old);
    }
    t->entries = realloc(t->entries, (size_t)(t->count + 1) * sizeof *t->entries);
    t->entries[t->count++] = (Entry){.key = strdup(key), .value = v, .hash = hash_of(key)};

    memset(t->buckets, 0, sizeof t->buckets);
    for (int i = 0; i < t->count; i++) {
        unsigned short *bucket = &t->buckets[t->entries[i].hash % LEN(t->buckets)];
        t->entries[i].next_in_bucket = *bucket;
        *bucket = (unsigned short)(i + 1);
    }
}

// Moves each key's history from the old scenario to the fresh one at time t, and announces the events that are new.
void scenario_inherit(Scenario *fresh, Scenario *old, double t) {
    ring_prepare(fresh, old, t);
    if (fresh->recording == old->recording) fresh->events_played = old->events_played;
    for (Section *section = fresh->first; section; section = section->next) {
        Section *before = section_find(old, section->gpu, section->mig, section->pid);
        for (int i = 0; i < section->values.count; i++) {
            Entry *entry = &section->values.entries[i];
            Entry *was = before ? table_find(&before->values, entry->key) : NULL;
            Value *v = entry->value, *previous = was ? was->value : NULL;
            if (was) was->value = NULL;
            if (previous && strcmp(previous->text, v->text) == 0) {
                value_free(v);
                entry->value = previous;
                continue;
            }
            v->since = t;
            v->previous = previous;
            if (previous && v->shape == COUNTER && previous->shape == COUNTER && previous->arg[0] == v->arg[0])
                v->carried = value_at(previous, t) - v->arg[0];
            if (v->shape == TEXT) announce(section, entry->key, v);
        }
    }
}

void scenario_free(Scenario *s) {
    while (s && s->first) {
        Section *section = s->first;
        s->first = section->next;
        section_clear(section);
        free(section);
    }
    free(s);
}

// Returns NULL for a key that is unset or unsupported.
const Value *get(const Section *s, const char *key) {
    const Entry *entry = table_find(&s->values, key);
    return entry && entry->value->shape != UNSET ? entry->value : NULL;
}

const Value *getf(const Section *s, const char *format, ...) {
    char key[PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(key, sizeof key, format, args);
    va_end(args);
    return get(s, key);
}

Number number_or(const Section *s, const char *key, Number fallback) {
    const Value *v = get(s, key);
    return v ? value_at(v, now()) : fallback;
}
