// The kernel driver's one lock for all GPUs. Calls get it in the order in which they ask, so readers queue behind a writer.
#include "sim.h"

// The simulator's mutex guards all of these.
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static unsigned long next_ticket, serving;
static int holders;
static bool written;

static bool may_enter(unsigned long ticket, Access access) {
    return ticket == serving && (holders == 0 || (access == READING && !written));
}

// Returns how the lock is now held. While it waits it lets the mutex go, as call_sleep does.
Access driver_lock(Access wanted, pthread_mutex_t *mutex) {
    if (scenario->lock == LOCK_NONE || wanted == UNLOCKED) return UNLOCKED;
    Access access = scenario->lock == LOCK_ALL ? WRITING : wanted;
    unsigned long ticket = next_ticket++;
    if (!may_enter(ticket, access)) {
        gauge_add(WAITING, 1);
        while (!may_enter(ticket, access)) pthread_cond_wait(&changed, mutex);
        gauge_add(WAITING, -1);
    }
    serving++;
    holders++;
    written = access == WRITING;
    if (!written) pthread_cond_broadcast(&changed); // the next in line may be a reader too
    return access;
}

void driver_unlock(Access *held) {
    if (*held == UNLOCKED) return;
    *held = UNLOCKED;
    if (--holders == 0) pthread_cond_broadcast(&changed);
}
