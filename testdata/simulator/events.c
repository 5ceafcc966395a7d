// Event sets, and the events that scenario lines send to them.
#include "sim.h"

typedef struct Pending {
    nvmlEventData_t event;
    unsigned repeats;
    struct Pending *next;
} Pending;

typedef struct nvmlEventSet_st {
    unsigned long long registered[MAX_GPUS];
    Pending *queue;
    struct nvmlEventSet_st *next;
} EventSet;

static EventSet *sets;

// Returns the link that points to a live set, or NULL.
static EventSet **link_to(nvmlEventSet_t set) {
    EventSet **link = &sets;
    while (*link && *link != set.handle) link = &(*link)->next;
    return *link ? link : NULL;
}

static void drop_first(EventSet *set) {
    Pending *first = set->queue;
    set->queue = first->next;
    free(first);
}

// Returns the type of event that a line sends, or 0 for any other line.
static unsigned long long event_type(const char *key, const Value *line) {
    if (strncmp(key, "xid.", 4) == 0) return nvmlEventTypeXidCriticalError;
    if (strncmp(key, "event.", 6) != 0) return nvmlEventTypeNone;
    return strstr(line->text, "unavailable") ? nvmlEventTypeGpuUnavailableError : nvmlEventTypeGpuRecoveryAction;
}

bool is_registered(int gpu) {
    const EventSet *set = sets;
    while (set && !set->registered[gpu]) set = set->next;
    return set != NULL;
}

void send_event(int gpu, nvmlEventData_t event, unsigned repeats) {
    event.device = handle_of(gpu, NONE);
    Pending pending = {.event = event, .repeats = repeats};
    for (EventSet *set = sets; set && repeats > 0; set = set->next) {
        if (!(set->registered[gpu] & event.eventType)) continue;
        Pending **end = &set->queue;
        while (*end) end = &(*end)->next;
        *end = memcpy(malloc(sizeof pending), &pending, sizeof pending);
    }
}

void announce(const Section *device, const char *key, const Value *line) {
    unsigned long long type = event_type(key, line);
    if (type == nvmlEventTypeNone) return;
    nvmlEventData_t event = {
        .eventType = type,
        .eventData = strtoull(line->text, NULL, 10), // 0 for all but XIDs
        .gpuInstanceId = (unsigned)number_or(device, "gpu_instance", UINT_MAX),
        .computeInstanceId = (unsigned)number_or(device, "compute_instance", UINT_MAX),
    };
    unsigned repeats = 1;
    sscanf(line->text, "%*s x%u", &repeats);
    send_event(device->gpu, event, repeats);
}

nvmlReturn_t nvmlDeviceGetSupportedEventTypes(nvmlDevice_t device, unsigned long long *types) {
    ENTER_GPU(device, types);
    return read_ull(get(call.device, "event_types"), types);
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types, nvmlEventSet_t set) {
    ENTER_GPU(device, types, set.handle);
    REQUIRE(link_to(set));
    SUPPORTED_IF((types & ~to_integer(number_or(call.device, "event_types", 0))) == 0);
    set.handle->registered[call.gpu] |= types;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set) {
    ENTER(set);
    REQUIRE(set);
    set->handle = calloc(1, sizeof(EventSet));
    set->handle->next = sets;
    sets = set->handle;
    gauge_add(EVENT_SETS, 1);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *data, unsigned timeoutMs) {
    BEGIN(call_begin(__func__, NULL, UNLOCKED), set.handle, data, timeoutMs);
    for (double deadline = now() + timeoutMs / 1e3;;) {
        REQUIRE(data && link_to(set));
        double until_played = scenario->recording ? play_events() : INFINITY;
        Pending *first = set.handle->queue;
        if (first) {
            *data = first->event;
            if (--first->repeats == 0) drop_first(set.handle);
            return NVML_SUCCESS;
        }
        double left = deadline - now();
        if (left <= 0) return NVML_ERROR_TIMEOUT;
        call_await_change(fmin(left, until_played));
    }
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) {
    ENTER(set.handle);
    EventSet **link = link_to(set);
    REQUIRE(link);
    *link = set.handle->next;
    while (set.handle->queue) drop_first(set.handle);
    free(set.handle);
    gauge_add(EVENT_SETS, -1);
    return NVML_SUCCESS;
}
