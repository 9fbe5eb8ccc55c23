/* NvSciSync's keys: the values that each may have, and how they are reconciled. */
#include "objects.h"

#define SYNC(name) NvSciSyncAttrKey_##name
#define PRIMITIVE(name) NvSciSyncAttrValPrimitiveType_##name
#define KEY(name, type, ...)                                                                       \
    {                                                                                              \
        SYNC(name), #name, sizeof(type), __VA_ARGS__                                               \
    }

static const struct nvsci_key keys[] = {
    KEY(NeedCpuAccess, bool, 1, NVSCI_IN_OUT, NVSCI_FLAG),
    KEY(RequiredPerm, NvSciSyncAccessPerm, 1, NVSCI_IN_OUT, NVSCI_SPECIAL),
    KEY(ActualPerm, NvSciSyncAccessPerm, 1, NVSCI_OUT, NVSCI_LARGEST),
    KEY(WaiterContextInsensitiveFenceExports, bool, 1, NVSCI_IN_OUT, NVSCI_FLAG),
    KEY(WaiterRequireTimestamps, bool, 1, NVSCI_IN_OUT, NVSCI_SPECIAL),
    KEY(RequireDeterministicFences, bool, 1, NVSCI_IN_OUT, NVSCI_FLAG),
    KEY(NumTimestampSlots, uint32_t, 1, NVSCI_OUT, NVSCI_LARGEST),
    KEY(NumTaskStatusSlots, uint32_t, 1, NVSCI_OUT, NVSCI_LARGEST),
    KEY(MaxPrimitiveValue, uint64_t, 1, NVSCI_OUT, NVSCI_LARGEST),
    KEY(PrimitiveInfo, NvSciSyncAttrValPrimitiveType, 8, NVSCI_IN_OUT, NVSCI_SPECIAL),
    KEY(PeerLocationInfo, NvSciBufPeerLocationInfo, NV_SCI_BUF_PEER_INFO_MAX_NUMBER, NVSCI_IN_OUT,
        NVSCI_UNION),
    KEY(GpuId, NvSciRmGpuId, NV_SCI_BUF_MAX_GPUS, NVSCI_IN_OUT, NVSCI_UNION),
    KEY(PeerHwEngineArray, NvSciBufPeerHwEngine, NV_SCI_BUF_PEER_HW_ENGINE_MAX_NUMBER, NVSCI_IN_OUT,
        NVSCI_UNION),
};

static int
check_values(const struct nvsci_slot *slot)
{
    uint64_t permission = nvsci_number(slot, SYNC(RequiredPerm), 0);

    if (nvsci_length(slot, SYNC(RequiredPerm)) &&
        (!permission || permission > NvSciSyncAccessPerm_WaitSignal))
        return dlf_refuse(NvSciError_BadParameter, MSG_BAD_ATTRIBUTES,
                          "RequiredPerm is %#" PRIx64 "; use WaitOnly, SignalOnly or WaitSignal",
                          permission);
    return nvsci_check_engines(slot, SYNC(PeerHwEngineArray));
}

/* A slot that names no primitive accepts each of the three that the fake has. */
static bool
accepts(const struct nvsci_slot *slot, NvSciSyncAttrValPrimitiveType primitive)
{
    return !nvsci_length(slot, SYNC(PrimitiveInfo)) ||
           nvsci_find(slot, SYNC(PrimitiveInfo), &primitive, sizeof(primitive));
}

static int
choose_primitive(struct nvsci_slot *merged, const struct nvsci_slot *const *slots, size_t count)
{
    static const struct {
        NvSciSyncAttrValPrimitiveType type;
        bool can_be_deterministic;
        uint64_t max_value;
    } preferred[] = {
        {PRIMITIVE(Syncpoint), false, UINT32_MAX},
        {PRIMITIVE(SysmemSemaphore), true, UINT32_MAX},
        {PRIMITIVE(SysmemSemaphorePayload64b), true, UINT64_MAX},
    };
    bool deterministic = nvsci_number(merged, SYNC(RequireDeterministicFences), 0);

    for (size_t i = 0; i < DLS_COUNT(preferred); i++) {
        bool suits = preferred[i].can_be_deterministic || !deterministic;

        for (size_t slot = 0; slot < count && suits; slot++)
            suits = accepts(slots[slot], preferred[i].type);
        if (suits) {
            nvsci_put(merged, SYNC(PrimitiveInfo), 0, preferred[i].type);
            nvsci_put(merged, SYNC(MaxPrimitiveValue), 0, preferred[i].max_value);
            return 0;
        }
    }
    return dlf_refuse(NvSciError_UnsupportedConfig, MSG_BAD_ATTRIBUTES,
                      "no primitive suits every list; leave PrimitiveInfo unset");
}

static unsigned
parties_of(const struct nvsci_slot *slot)
{
    unsigned parties = slot->engine;

    if (nvsci_number(slot, SYNC(NeedCpuAccess), 0))
        parties |= NVSCI_CPU;
    return parties ? parties : NVSCI_OTHER;
}

static int
settle_roles(struct nvsci_slot *merged, const struct nvsci_slot *const *slots, size_t count)
{
    size_t signallers = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t permission = nvsci_number(slots[i], SYNC(RequiredPerm), 0);

        if (!permission && dlf_state()->options.real_cuda)
            return dlf_refuse(NvSciError_NotSupported, MSG_WRONG_CUDA,
                              "list %zu has no RequiredPerm, and a real CUDA driver cannot fill in "
                              "the fake NvSci's lists; use hybrid mode, or cuda=fake",
                              i);
        if (permission & NvSciSyncAccessPerm_WaitOnly)
            merged->waiters |= parties_of(slots[i]);
        if (permission & NvSciSyncAccessPerm_SignalOnly) {
            merged->signallers |= parties_of(slots[i]);
            signallers++;
        }
    }
    if (signallers != 1 || !merged->waiters)
        return dlf_refuse(NvSciError_ReconciliationFailed, MSG_BAD_ATTRIBUTES,
                          "the lists have %zu signallers and %s; give exactly one signaller and a "
                          "waiter, minding that cuDLA and CUDA number those flags oppositely",
                          signallers, merged->waiters ? "a waiter" : "no waiter");
    return 0;
}

/* Only a CPU waiter's request for timestamps counts. Any other party's is ignored. */
static bool
needs_timestamps(const struct nvsci_slot *slot)
{
    return nvsci_number(slot, SYNC(WaiterRequireTimestamps), 0) &&
           nvsci_number(slot, SYNC(NeedCpuAccess), 0) &&
           (nvsci_number(slot, SYNC(RequiredPerm), 0) & NvSciSyncAccessPerm_WaitOnly);
}

static int
reconcile(struct nvsci_slot *merged, const struct nvsci_slot *const *slots, size_t count)
{
    bool timestamps = false;
    int status = settle_roles(merged, slots, count);

    if (status)
        return status;
    for (size_t i = 0; i < count; i++)
        timestamps |= needs_timestamps(slots[i]);
    nvsci_put(merged, SYNC(WaiterRequireTimestamps), 0, timestamps);
    nvsci_put(merged, SYNC(NumTimestampSlots), 0, timestamps ? DLF_TIMESTAMPS : 0);
    nvsci_put(merged, SYNC(NumTaskStatusSlots), 0, NVSCI_TASK_STATUS_SLOTS);
    nvsci_put(merged, SYNC(ActualPerm), 0, NvSciSyncAccessPerm_WaitSignal);
    return choose_primitive(merged, slots, count);
}

static bool
satisfies(const struct nvsci_slot *merged, const struct nvsci_slot *wanted, int key)
{
    if (key == SYNC(PrimitiveInfo))
        return accepts(wanted, (NvSciSyncAttrValPrimitiveType)nvsci_number(merged, key, 0));
    if (key == SYNC(RequiredPerm))
        return !(nvsci_number(wanted, key, 0) & ~nvsci_number(merged, SYNC(ActualPerm), 0));

    /* Pairs that are validated on their own name no party, so their request counts as it stands. */
    bool names_party = nvsci_length(wanted, SYNC(RequiredPerm));
    bool asks = names_party ? needs_timestamps(wanted) : nvsci_number(wanted, key, 0) != 0;

    return !asks || nvsci_number(merged, key, 0);
}

const struct nvsci_schema nvsci_sync_schema = {
    .module_kind = DLF_SYNC_MODULE,
    .list_kind = DLF_SYNC_LIST,
    .keys = keys,
    .key_count = DLS_COUNT(keys),
    .mismatch = NvSciError_BadParameter,
    .check_values = check_values,
    .reconcile = reconcile,
    .satisfies = satisfies,
};
