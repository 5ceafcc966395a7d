// A library that stands before the real NVML, forwards every call, and appends each answer to a file.
#pragma once
#include "../signature.h"

// One call of the real library.
typedef struct {
    const Signature *signature;
    const Word *args;
    char question[MAX_QUESTION];
    Span outputs[MAX_ARGUMENTS];
    unsigned room;                  // for the entries of a list
    nvmlFieldValue_t *fields_asked; // a copy of a field batch as it was given
    unsigned long long began;       // microseconds since the epoch
    unsigned long long latency;     // microseconds
    nvmlReturn_t code;
} Exchange;

// forward.c
_Noreturn void die(const char *what, const char *why);

// line.c
void exchange_begin(Exchange *e);
void exchange_write(Exchange *e, FILE *line);

// owners.c
// The device behind a handle or a GPM sample. The part is a MIG slot for a handle, and a GPU instance for a sample.
typedef struct {
    int gpu, part;
} Owner;

void owner_set(Word handle, Owner owner);
Owner owner_of(Word handle);
