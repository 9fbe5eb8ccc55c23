#include "objects.h"

enum {
    FENCE_SYNC,
    FENCE_VALUE
};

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
    return dlf_lookup((void *)(uintptr_t)fence->payload[FENCE_SYNC], DLF_SYNC);
}

void
nvsci_write_fence(NvSciSyncFence *fence, struct dlf_point point)
{
    struct nvsci_sync *before = sync_of(fence), *sync = (struct nvsci_sync *)point.timeline;

    *fence = NvSciSyncFenceInitializer;
    if (sync) {
        sync->fences++;
        fence->payload[FENCE_SYNC] = (uintptr_t)sync->timeline.object.handle;
        fence->payload[FENCE_VALUE] = point.value;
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

    *point = (struct dlf_point){sync ? &sync->timeline : NULL, fence->payload[FENCE_VALUE]};
    if (sync || memcmp(fence, &NvSciSyncFenceInitializer, sizeof(*fence)) == 0)
        return 0;
    return dlf_refuse(refusal, MSG_BAD_FENCE,
                      "the fence at %p is neither cleared nor on a live sync object; start it as "
                      "zeros, and copy it with NvSciSyncFenceDup",
                      (const void *)fence);
}

int
nvsci_fill_list(struct nvsci_list *list, enum nvsci_party party, bool waits, bool signals,
                int refusal)
{
    size_t count = 0;

    if (list->reconciled || nvsci_length(list, NvSciSyncAttrKey_RequiredPerm))
        return dlf_refuse(refusal, MSG_BAD_ATTRIBUTES,
                          "the list is reconciled, or has RequiredPerm already; give each party a "
                          "new list, and leave that key to this call");
    nvsci_put(list, NvSciSyncAttrKey_RequiredPerm, 0,
              (waits ? NvSciSyncAccessPerm_WaitOnly : 0) |
                  (signals ? NvSciSyncAccessPerm_SignalOnly : 0));
    list->waiters = waits ? party : 0;
    list->signallers = signals ? party : 0;
    if (nvsci_length(list, NvSciSyncAttrKey_PrimitiveInfo))
        return 0;
    if (party != NVSCI_CUDA || !dlf_state()->options.profile->old_semaphores)
        nvsci_put(list, NvSciSyncAttrKey_PrimitiveInfo, count++,
                  NvSciSyncAttrValPrimitiveType_Syncpoint);
    nvsci_put(list, NvSciSyncAttrKey_PrimitiveInfo, count,
              NvSciSyncAttrValPrimitiveType_SysmemSemaphore);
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
