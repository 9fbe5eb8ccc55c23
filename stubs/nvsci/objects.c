#include "objects.h"

static void
close_if_unused(struct nvsci_sync *sync)
{
    if (!sync->holders && !sync->fences)
        dlf_close(sync);
}

struct nvsci_sync *
nvsci_hold(struct nvsci_sync *sync)
{
    sync->holders++;
    return sync;
}

void
nvsci_let_go(struct nvsci_sync *sync)
{
    sync->holders--;
    close_if_unused(sync);
}

static struct nvsci_sync *
sync_of(const NvSciSyncFence *fence)
{
    return dlf_lookup((void *)(uintptr_t)fence->payload[NVSCI_FENCE_SYNC], DLF_SYNC);
}

void
nvsci_write_fence(NvSciSyncFence *fence, struct dlf_point point)
{
    struct nvsci_sync *before = sync_of(fence), *sync = (struct nvsci_sync *)point.timeline;

    *fence = NvSciSyncFenceInitializer;
    if (sync) {
        sync->fences++;
        fence->payload[NVSCI_FENCE_SYNC] = (uintptr_t)sync->timeline.object.handle;
        fence->payload[NVSCI_FENCE_VALUE] = point.value;
    }
    if (before && before->fences) {
        before->fences--;
        close_if_unused(before);
    }
}

int
nvsci_read_fence(const NvSciSyncFence *fence, struct dlf_point *point, int refusal)
{
    if (!fence)
        return dlf_refuse(refusal, MSG_BAD_FENCE,
                          "a fence pointer is NULL; point it at an NvSciSyncFence");

    struct nvsci_sync *sync = sync_of(fence);

    *point = (struct dlf_point){sync ? &sync->timeline : NULL, fence->payload[NVSCI_FENCE_VALUE]};
    if (sync || memcmp(fence, &NvSciSyncFenceInitializer, sizeof(*fence)) == 0)
        return 0;
    return dlf_refuse(refusal, MSG_BAD_FENCE,
                      "the fence at %p is neither cleared nor on a live sync object; start it as "
                      "zeros, and copy it with NvSciSyncFenceDup",
                      (const void *)fence);
}

static bool
is_locked(const struct nvsci_slot *slot, int key)
{
    return slot->locked[nvsci_key_index(slot->schema, key)];
}

/* Sets a key for an engine, unless the program has set it. */
static void
fill_key(struct nvsci_slot *slot, int key, const void *elements, size_t length)
{
    if (is_locked(slot, key))
        return;
    nvsci_store(slot, key, elements, length);
    slot->locked[nvsci_key_index(slot->schema, key)] = true;
}

static void
fill_primitives(struct nvsci_slot *slot, enum nvsci_party party)
{
    NvSciSyncAttrValPrimitiveType offered[3];
    size_t count = 0;

    /* On old releases CUDA ends up with a plain semaphore, which cuDLA cannot import. */
    if (party != NVSCI_CUDA || !dlf_state()->options.profile->old_semaphores)
        offered[count++] = NvSciSyncAttrValPrimitiveType_Syncpoint;
    offered[count++] = NvSciSyncAttrValPrimitiveType_SysmemSemaphore;
    if (party == NVSCI_CUDA)
        offered[count++] = NvSciSyncAttrValPrimitiveType_SysmemSemaphorePayload64b;
    fill_key(slot, NvSciSyncAttrKey_PrimitiveInfo, offered, count);
}

int
nvsci_fill_list(struct nvsci_list *list, enum nvsci_party party, bool waits, bool signals,
                int refusal)
{
    struct nvsci_slot *slot = &list->slots[0];
    NvSciSyncAccessPerm permission = 0;

    if (list->state != NVSCI_WRITABLE || is_locked(slot, NvSciSyncAttrKey_RequiredPerm))
        return dlf_refuse(refusal, MSG_BAD_ATTRIBUTES,
                          "the list is reconciled or appended, or has RequiredPerm already; give "
                          "each party a new list, and leave that key to this call");
    if (waits)
        permission |= NvSciSyncAccessPerm_WaitOnly;
    if (signals)
        permission |= NvSciSyncAccessPerm_SignalOnly;
    slot->engine = party;
    fill_key(slot, NvSciSyncAttrKey_RequiredPerm, &permission, 1);
    fill_primitives(slot, party);
    if (party == NVSCI_CUDA)
        fill_key(slot, NvSciSyncAttrKey_GpuId, NVSCI_GPU_UUID, 1);
    return 0;
}

bool
nvsci_check_role(struct nvsci_sync *sync, enum nvsci_party party, bool signalling)
{
    const char *name = party == NVSCI_DLA ? "the DLA" : "CUDA";

    if ((sync->warned | (signalling ? sync->attributes->signallers : sync->attributes->waiters)) &
        party)
        return false;
    if (dlf_misuse(MSG_WRONG_ROLE,
                   "%s is to %s sync object %" PRIu64
                   ", which was not reconciled for that; fill a list for %s as %s",
                   name, signalling ? "signal" : "wait for", sync->timeline.object.number, name,
                   signalling ? "the signaller" : "a waiter"))
        return true;
    sync->warned |= party;
    return false;
}
