/* A device handle's life: its slots, and its watcher. */
#include "internal.h"

#include <stdlib.h>

/* The slots of a handle fill this much memory, but are neither fewer nor more than these. */
#define SLOTS_MEMORY ((size_t)64 << 20)
#define FEWEST_SLOTS 4
#define MOST_SLOTS 4096
/* CUDA pins whole pages, and an Arm kernel's may be this large. */
#define LARGEST_PAGE ((size_t)64 << 10)

/* Handles whose watchers have been started, and have yet to take them. */
static struct handle *unwatched;

void
add_handle(cudlaDevHandle device, uint64_t engine, bool is_standalone)
{
    ASIDE(NULL);
    CUcontext context = NULL;

    if (is_standalone ? !load_nvsci()
                      : !load_cuda() || call.cuCtxGetCurrent(&context) != CUDA_SUCCESS)
        return;

    struct handle *handle = calloc(1, sizeof(*handle));

    if (!handle)
        return;
    handle->refs = 1;
    handle->device = device;
    handle->engine = engine;
    handle->is_standalone = is_standalone;
    handle->context = context;
    dls_mutex_init(&handle->submitting);
    dls_mutex_init(&handle->collecting);
    dls_cond_init(&handle->changed);
    dls_mutex_lock(&recorder.lock);
    if (dls_map_reserve(&recorder.handles))
        dls_map_put(&recorder.handles, (uintptr_t)device, handle);
    else
        free(handle);
    dls_mutex_unlock(&recorder.lock);
}

struct handle *
find_handle(cudlaDevHandle device)
{
    dls_mutex_lock(&recorder.lock);

    struct handle *handle = dls_map_get(&recorder.handles, (uintptr_t)device);

    if (handle)
        handle->refs++;
    dls_mutex_unlock(&recorder.lock);
    return handle;
}

void
release_handle(struct handle *handle)
{
    if (!handle)
        return;
    dls_mutex_lock(&recorder.lock);

    bool is_unused = --handle->refs == 0 && !handle->was_left_busy;

    dls_mutex_unlock(&recorder.lock);
    if (!is_unused)
        return;
    free(handle->memory);
    free(handle->slots);
    free((void *)handle->places);
    free(handle);
}

/* Gives a new reference to the handle at one place of the map, or NULL. False past the map's end.
 */
static bool
handle_at(size_t place, struct handle **handle)
{
    dls_mutex_lock(&recorder.lock);

    bool exists = place < recorder.handles.capacity;

    *handle = exists ? recorder.handles.slots[place].value : NULL;
    if (*handle)
        (*handle)->refs++;
    dls_mutex_unlock(&recorder.lock);
    return exists;
}

void
collect_hybrid_handles(void)
{
    struct handle *handle;

    for (size_t i = 0; handle_at(i, &handle); i++) {
        if (handle && !handle->is_standalone)
            collect_hybrid(handle, false);
        release_handle(handle);
    }
}

static void
watch(void)
{
    ASIDE(NULL);

    dls_mutex_lock(&recorder.lock);

    struct handle *handle = unwatched;

    unwatched = handle->next_unwatched;
    while (handle->pending.first || !handle->is_closing) {
        if (!handle->pending.first) {
            dls_cond_wait(&handle->changed, &recorder.lock, DLS_NEVER);
            continue;
        }
        dls_mutex_unlock(&recorder.lock);
        if (handle->is_standalone)
            collect_standalone(handle);
        else
            collect_hybrid(handle, true);
        dls_mutex_lock(&recorder.lock);
    }
    handle->is_watched = false;
    dls_cond_signal(&handle->changed);
    dls_mutex_unlock(&recorder.lock);
}

static bool
start_watcher(struct handle *handle)
{
    dls_mutex_lock(&recorder.lock);
    handle->is_watched = dls_thread_start(watch);
    if (handle->is_watched) {
        handle->next_unwatched = unwatched;
        unwatched = handle;
    }
    dls_mutex_unlock(&recorder.lock);
    return handle->is_watched;
}

static bool
make_slots(struct handle *handle, const struct network *network)
{
    size_t count = SLOTS_MEMORY / network->task_size;

    if (count < FEWEST_SLOTS)
        count = FEWEST_SLOTS;
    if (count > MOST_SLOTS)
        count = MOST_SLOTS;
    handle->memory_size =
        (count * network->task_size + LARGEST_PAGE - 1) / LARGEST_PAGE * LARGEST_PAGE;
    handle->memory = aligned_alloc(LARGEST_PAGE, handle->memory_size);
    handle->slots = calloc(count, sizeof(*handle->slots));
    handle->places = (struct buffer **)calloc(count * network->facts.count, sizeof(void *));
    if (!handle->memory || !handle->slots || !handle->places)
        return false;
    handle->slot_count = count;
    while (count--) {
        struct slot *slot = &handle->slots[count];

        slot->handle = handle;
        slot->bytes = handle->memory + count * network->task_size;
        slot->buffers = handle->places + count * network->facts.count;
        slot->next = handle->free;
        handle->free = slot;
    }
    return true;
}

/* cuDLA lets a handle load only one module in its life. */
void
add_module(struct handle *handle, cudlaModule module, const void *bytes, size_t size)
{
    ASIDE(handle);

    if (handle->module) {
        handle->is_ready = false;
        return;
    }
    handle->module = module;
    handle->network = find_network(module, bytes, size);
    handle->is_ready = handle->network && make_slots(handle, handle->network) &&
                       (handle->is_standalone ? open_standalone(handle) : open_hybrid(handle)) &&
                       start_watcher(handle);
}

void
close_handle(struct handle *handle)
{
    bool could_be_cancelled = dls_allow_cancellation(false);

    dls_mutex_lock(&recorder.lock);
    handle->is_closing = true;
    dls_cond_signal(&handle->changed);
    while (handle->is_watched)
        dls_cond_wait(&handle->changed, &recorder.lock, DLS_NEVER);
    dls_mutex_unlock(&recorder.lock);
    remove_buffers(handle);
    if (!handle->was_left_busy && handle->is_standalone)
        close_standalone(handle);
    else if (!handle->was_left_busy)
        close_hybrid(handle);
    dls_allow_cancellation(could_be_cancelled);
}
