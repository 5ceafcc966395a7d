// What the recorder and the simulator both know of NVML's functions. testdata/README.md describes a recording's lines.
#pragma once
#define _GNU_SOURCE
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LEN(array) (sizeof(array) / sizeof *(array))

// Every argument of NVML is an integer, a pointer or a handle, and travels in one 64-bit register.
typedef uintptr_t Word;
_Static_assert(sizeof(Word) == 8, "timestamps and masks must fit a word");

enum { MAX_ARGUMENTS = 6, MAX_QUESTION = 1024, NONE = -1 };

typedef enum {
    PLAIN,           // the answer is what the output arguments hold
    EFFECT,          // there is only a return code
    GPU_HANDLE,      // effects whose handle or GPM sample later calls name
    MIG_HANDLE,
    GPU_SAMPLE,
    MIG_SAMPLE,
    PROCESSES,       // a count, then the entries
    PROCESS_SAMPLES, // likewise
    SAMPLES,         // a value type, then the entries
    FIELDS,          // the entries
    METRICS,         // the entries, without their pointers
    EVENT,           // nvmlEventData_t, with no handle
} Form;

typedef enum {
    ROLE_OTHER,     // not part of the question, and of the answer only as the form says
    ROLE_DEVICE,
    ROLE_IN,        // 32 bits that say what is asked for
    ROLE_MASK_IN,   // 64 such bits
    ROLE_OUT,       // points to an output of fixed size
    ROLE_VERSIONED, // points to a struct that begins with its version, which holds its size
    ROLE_TEXT_OUT,  // points to text; the next argument is the room for it
    ROLE_LIMITS,    // points to a cgroup's path and its limits
} Role;

typedef struct {
    const char *name;
    Form form;
    struct {
        Role role;
        size_t size;
    } arguments[MAX_ARGUMENTS];
} Signature;

typedef struct {
    void *at;
    size_t size;
} Span;

// What is kept of a GPM metric, and of an entry of the process lists, which early R535 drivers made this long.
enum { METRIC_SIZE = offsetof(nvmlGpmMetric_t, metricInfo), WIDEST_PROCESS = 32 };

// A field batch's question has one of these for each entry.
enum { ANSWERED = 'a', UNTOUCHED = 'u', PRESET_ANSWERED = 'A', PRESET_UNTOUCHED = 'U' };

const Signature *signature_of(const char *function);
void write_question(const Signature *s, const Word *args, char out[MAX_QUESTION]);
Span output_of(const Signature *s, const Word *args, int i);
