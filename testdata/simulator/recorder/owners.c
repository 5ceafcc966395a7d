// Handles and GPM samples are addresses that mean nothing later, so a recording names their devices instead.
#include "recorder.h"
#include <pthread.h>

typedef struct Known {
    Word handle;
    Owner owner;
    struct Known *next;
} Known;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Known *first;

static Known *find(Word handle) {
    Known *known = first;
    while (known && known->handle != handle) known = known->next;
    return known;
}

void owner_set(Word handle, Owner owner) {
    pthread_mutex_lock(&mutex);
    Known *known = find(handle);
    if (!known) {
        known = malloc(sizeof *known);
        *known = (Known){.handle = handle, .next = first};
        first = known;
    }
    known->owner = owner;
    pthread_mutex_unlock(&mutex);
}

Owner owner_of(Word handle) {
    pthread_mutex_lock(&mutex);
    const Known *known = find(handle);
    Owner owner = known ? known->owner : (Owner){NONE, NONE};
    pthread_mutex_unlock(&mutex);
    return owner;
}
