#include "internal.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"

/* Clang cannot export from a DLL what it has already seen called. */
DLS_EXPORT void dlf_unref(void *pointer);

/* Above any real address, so that using a handle as a pointer faults at once. */
#define ADDRESS_BASE UINT64_C(0x0080000000000000)
#define HANDLE_BASE UINT64_C(0x00d0000000000000)
#define PAGE 4096

static const struct {
    const char *noun;
    dlashim_fake_object group;
} kinds[DLF_KINDS] = {
    [DLF_DEVICE] = {"device handle", DLASHIM_FAKE_DEVICE},
    [DLF_MODULE] = {"module", DLASHIM_FAKE_MODULE},
    [DLF_REGISTRATION] = {"registration", DLASHIM_FAKE_REGISTRATION},
    [DLF_MEMORY] = {"allocation", DLASHIM_FAKE_CUDA_MEMORY},
    [DLF_CONTEXT] = {"context", DLASHIM_FAKE_CUDA_OTHER},
    [DLF_STREAM] = {"stream", DLASHIM_FAKE_CUDA_STREAM},
    [DLF_EVENT] = {"event", DLASHIM_FAKE_CUDA_EVENT},
    [DLF_GRAPH] = {"graph", DLASHIM_FAKE_CUDA_OTHER},
    [DLF_GRAPH_EXEC] = {"executable graph", DLASHIM_FAKE_CUDA_OTHER},
    [DLF_GRAPH_NODE] = {"graph node", DLASHIM_FAKE_CUDA_OTHER},
    [DLF_CUDA_MODULE] = {"CUDA module", DLASHIM_FAKE_CUDA_OTHER},
    [DLF_CUDA_FUNCTION] = {"kernel", DLASHIM_FAKE_CUDA_OTHER},
    [DLF_MEMORY_POOL] = {"memory pool", DLASHIM_FAKE_CUDA_OTHER},
    [DLF_ARRAY] = {"array", DLASHIM_FAKE_CUDA_OTHER},
    [DLF_TEXTURE] = {"texture object", DLASHIM_FAKE_CUDA_OTHER},
    [DLF_SURFACE] = {"surface object", DLASHIM_FAKE_CUDA_OTHER},
    [DLF_EXTERNAL_MEMORY] = {"external memory", DLASHIM_FAKE_CUDA_OTHER},
    [DLF_EXTERNAL_SEMAPHORE] = {"external semaphore", DLASHIM_FAKE_CUDA_OTHER},
    [DLF_BUF_MODULE] = {"NvSciBuf module", DLASHIM_FAKE_NVSCI_OTHER},
    [DLF_BUF_LIST] = {"NvSciBuf attribute list", DLASHIM_FAKE_NVSCI_OTHER},
    [DLF_BUF_OBJECT] = {"NvSciBuf object", DLASHIM_FAKE_NVSCI_BUFFER},
    [DLF_SYNC_MODULE] = {"NvSciSync module", DLASHIM_FAKE_NVSCI_OTHER},
    [DLF_SYNC_LIST] = {"NvSciSync attribute list", DLASHIM_FAKE_NVSCI_OTHER},
    [DLF_SYNC_OBJECT] = {"NvSciSync object", DLASHIM_FAKE_NVSCI_SYNC},
    [DLF_WAIT_CONTEXT] = {"wait context", DLASHIM_FAKE_NVSCI_OTHER},
};

static struct dls_map handles; /* handle -> object, with a reference */
static uint64_t made[DLF_KINDS], live[DLF_KINDS], inherited[DLF_KINDS];
static unsigned forks;
static void (*cleanups[8])(void);
static size_t cleanup_count;
static uint64_t next_address = ADDRESS_BASE;

static uint64_t
handle_for(enum dlf_kind kind, uint64_t number)
{
    return HANDLE_BASE + number * PAGE + (uint64_t)kind * 32;
}

static bool
is_cudlas(enum dlf_kind kind)
{
    return kind == DLF_DEVICE || kind == DLF_MODULE || kind == DLF_REGISTRATION;
}

static void *
create(enum dlf_kind kind, size_t size, void (*destroy)(void *), uint64_t handle)
{
    struct dlf_object *object = !handle || dls_map_reserve(&handles) ? calloc(1, size) : NULL;

    if (!object)
        return NULL;
    *object = (struct dlf_object){
        .handle = (void *)(uintptr_t)handle,
        .number = ++made[kind],
        .refs = 1,
        .kind = kind,
        .forks = forks,
        .counted = kinds[kind].noun && !dlf_thread()->internal,
        .destroy = destroy,
    };
    /* The shim tells of cuDLA's leaks, among them those of the owned API's own objects. */
    if (object->counted || is_cudlas(kind))
        object->site = dlf_site_here();
    live[kind] += object->counted;
    if (handle)
        dls_map_put(&handles, handle, object);
    return object;
}

DLS_EXPORT void *
dlf_create(enum dlf_kind kind, size_t size, void (*destroy)(void *object))
{
    return create(kind, size, destroy, kind == DLF_PRIVATE ? 0 : handle_for(kind, made[kind] + 1));
}

DLS_EXPORT void *
dlf_create_spanning(size_t size, void (*destroy)(void *object), uint64_t span)
{
    if (span >= HANDLE_BASE - next_address)
        return NULL;

    uint64_t address = next_address;

    next_address += (span / PAGE + 2) * PAGE;
    return create(DLF_REGISTRATION, size, destroy, address);
}

DLS_EXPORT void *
dlf_lookup(const void *handle, enum dlf_kind kind)
{
    struct dlf_object *object = dls_map_get(&handles, (uintptr_t)handle);

    return object && object->kind == kind ? object : NULL;
}

DLS_EXPORT bool
dlf_was_issued(const void *handle, enum dlf_kind kind)
{
    uint64_t value = (uintptr_t)handle, number = (value - HANDLE_BASE) / PAGE;

    if (kind == DLF_REGISTRATION)
        return value >= ADDRESS_BASE && value < next_address && value % PAGE == 0;
    return number >= 1 && number <= made[kind] && value == handle_for(kind, number);
}

DLS_EXPORT bool
dlf_is_token(uintptr_t address)
{
    return address >= ADDRESS_BASE && address < 2 * ADDRESS_BASE;
}

DLS_EXPORT void *
dlf_require(const void *handle, enum dlf_kind kind, int refusal, int *status)
{
    void *object = *status ? NULL : dlf_lookup(handle, kind);

    if (!*status && !object)
        *status = dlf_refuse(
            refusal, handle ? MSG_DEAD_HANDLE : MSG_BAD_ARGUMENT, "%s %p %s", kinds[kind].noun,
            handle,
            !handle ? "is NULL; pass a live one"
            : dlf_was_issued(handle, kind)
                ? "has been released; use a live one"
                : "is not one that the fakes made; pass the handle itself, not its address");
    return object;
}

DLS_EXPORT void
dlf_exempt(void *pointer)
{
    struct dlf_object *object = pointer;

    live[object->kind] -= object->counted;
    if (object->forks != forks)
        inherited[object->kind] -= object->counted;
    object->counted = false;
}

DLS_EXPORT void
dlf_count_again(void *pointer)
{
    struct dlf_object *object = pointer;

    dlf_exempt(object);
    object->counted = true;
    object->forks = forks;
    object->site = dlf_site_here();
    live[object->kind]++;
}

DLS_EXPORT void
dlf_close(void *pointer)
{
    struct dlf_object *object = pointer;

    if (!object || !object->handle)
        return;
    dlf_exempt(object);
    dls_map_remove(&handles, (uintptr_t)object->handle);
    object->handle = NULL;
    dlf_unref(object);
}

DLS_EXPORT void *
dlf_ref(void *object)
{
    if (object)
        ((struct dlf_object *)object)->refs++;
    return object;
}

DLS_EXPORT void
dlf_unref(void *pointer)
{
    struct dlf_object *object = pointer;

    if (!object || --object->refs)
        return;
    DLF_TELL(is_destroyed, (object));
    if (object->destroy)
        object->destroy(object);
    free(object);
}

static uint64_t
sum_of_group(const uint64_t counts[DLF_KINDS], dlashim_fake_object group)
{
    uint64_t sum = 0;

    for (size_t kind = 0; kind < DLF_KINDS; kind++)
        if (group == DLASHIM_FAKE_ANY_OBJECT || kinds[kind].group == group)
            sum += counts[kind];
    return sum;
}

DLS_EXPORT uint64_t
dlf_live(dlashim_fake_object group)
{
    return sum_of_group(live, group);
}

uint64_t
dlf_live_here(dlashim_fake_object group)
{
    return sum_of_group(live, group) - sum_of_group(inherited, group);
}

static int
by_kind_and_line(const struct dlf_object *first, const struct dlf_object *second)
{
    if (first->kind != second->kind)
        return first->kind < second->kind ? -1 : 1;
    return strcmp(dlf_site_place(first->site), dlf_site_place(second->site));
}

/* Those of one kind and line are in the order of their making, so that each run tells the same. */
static int
compare_leaks(const void *one, const void *other)
{
    const struct dlf_object *first = *(const struct dlf_object *const *)one;
    const struct dlf_object *second = *(const struct dlf_object *const *)other;
    int order = by_kind_and_line(first, second);

    return order ? order : (first->number > second->number) - (first->number < second->number);
}

static void
note_leak(const struct dlf_object *first, size_t count)
{
    const char *noun = kinds[first->kind].noun;
    char several[32] = "";

    if (count > 1)
        dls_format(several, sizeof(several), ", %zu times", count);
    dlf_add_side(first->site, "the %s was made by", noun);
    dlf_say(MSG_LEAK, "at exit: the %s from %s was never freed%s; release it", noun,
            dlf_site_line(first->site), several);
}

void
dlf_note_leaks(void)
{
    const struct dlf_object **leaks =
        (const struct dlf_object **)calloc(handles.count + 1, sizeof(void *));
    size_t count = 0;

    if (!leaks)
        return;
    for (size_t i = 0; i < handles.capacity; i++) {
        const struct dlf_object *object = handles.slots[i].value;

        if (object && object->counted && object->forks == forks && !is_cudlas(object->kind))
            leaks[count++] = object;
    }
    qsort((void *)leaks, count, sizeof(void *), compare_leaks);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_kind_and_line(leaks[first], leaks[end]) == 0)
            end++;
        note_leak(leaks[first], end - first);
    }
    free((void *)leaks);
}

void
dlf_objects_after_fork(void)
{
    forks++;
    memcpy(inherited, live, sizeof(inherited));
}

DLS_EXPORT void
dlf_each_object(enum dlf_kind kind, void (*visit)(void *object))
{
    /* Closing an object moves others in the table, so the handles are listed first. */
    void **listed = calloc(handles.count + 1, sizeof(*listed));
    size_t count = 0;

    if (!listed) {
        dlf_no_memory(0);
        return;
    }
    for (size_t i = 0; i < handles.capacity; i++) {
        const struct dlf_object *object = handles.slots[i].value;

        if (object && object->kind == kind)
            listed[count++] = object->handle;
    }
    for (size_t i = 0; i < count; i++) {
        void *object = dlf_lookup(listed[i], kind);

        if (object)
            visit(object);
    }
    free((void *)listed);
}

DLS_EXPORT void
dlf_add_cleanup(void (*cleanup)(void))
{
    for (size_t i = 0; i < cleanup_count; i++)
        if (cleanups[i] == cleanup)
            return;
    assert(cleanup_count < DLS_COUNT(cleanups));
    cleanups[cleanup_count++] = cleanup;
}

static void
close_if_counted(void *object)
{
    if (((struct dlf_object *)object)->counted)
        dlf_close(object);
}

void
dlf_destroy_all(void)
{
    for (size_t i = cleanup_count; i-- > 0;)
        cleanups[i]();
    /* The kinds are listed with owners before what they own, which should go first. */
    for (enum dlf_kind kind = DLF_KINDS - 1; kind > DLF_PRIVATE; kind--)
        dlf_each_object(kind, close_if_counted);
}
