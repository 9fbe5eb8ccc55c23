/* NvSciBuf's keys: the values that each may have, and how they are reconciled. */
#include "objects.h"

#define DEFAULT_ALIGNMENT 4096
#define MAX_DIMS NV_SCI_BUF_TENSOR_MAX_DIMS
#define BAD NvSciError_BadParameter
#define CONFLICT NvSciError_ReconciliationFailed

#define GENERAL(name) NvSciBufGeneralAttrKey_##name
#define RAW(name) NvSciBufRawBufferAttrKey_##name
#define TENSOR(name) NvSciBufTensorAttrKey_##name
#define KEY(group, name, type, ...)                                                                \
    {                                                                                              \
        group(name), #name, sizeof(type), __VA_ARGS__                                              \
    }

static const struct nvsci_key keys[] = {
    KEY(GENERAL, Types, NvSciBufType, NvSciBufType_MaxValid, NVSCI_IN_OUT, NVSCI_AGREE),
    KEY(GENERAL, NeedCpuAccess, bool, 1, NVSCI_IN_OUT, NVSCI_FLAG),
    KEY(GENERAL, RequiredPerm, NvSciBufAttrValAccessPerm, 1, NVSCI_IN, NVSCI_SPECIAL),
    KEY(GENERAL, EnableCpuCache, bool, 1, NVSCI_IN_OUT, NVSCI_FLAG),
    KEY(GENERAL, GpuId, NvSciRmGpuId, NV_SCI_BUF_MAX_GPUS, NVSCI_IN_OUT, NVSCI_UNION),
    KEY(GENERAL, CpuNeedSwCacheCoherency, bool, 1, NVSCI_OUT, NVSCI_AGREE),
    KEY(GENERAL, ActualPerm, NvSciBufAttrValAccessPerm, 1, NVSCI_OUT, NVSCI_LARGEST),
    KEY(GENERAL, VidMem_GpuId, NvSciRmGpuId, 1, NVSCI_IN_OUT, NVSCI_AGREE),
    KEY(GENERAL, EnableGpuCache, NvSciBufAttrValGpuCache, NV_SCI_BUF_MAX_GPUS, NVSCI_IN_OUT,
        NVSCI_SPECIAL),
    KEY(GENERAL, GpuSwNeedCacheCoherency, NvSciBufAttrValGpuCache, NV_SCI_BUF_MAX_GPUS, NVSCI_OUT,
        NVSCI_UNION),
    KEY(GENERAL, EnableGpuCompression, NvSciBufAttrValGpuCompression, NV_SCI_BUF_MAX_GPUS,
        NVSCI_IN_OUT, NVSCI_SPECIAL),
    KEY(GENERAL, PeerLocationInfo, NvSciBufPeerLocationInfo, NV_SCI_BUF_PEER_INFO_MAX_NUMBER,
        NVSCI_IN_OUT, NVSCI_UNION),
    KEY(GENERAL, PeerHwEngineArray, NvSciBufPeerHwEngine, NV_SCI_BUF_PEER_HW_ENGINE_MAX_NUMBER,
        NVSCI_IN_OUT, NVSCI_UNION),
    KEY(RAW, Size, uint64_t, 1, NVSCI_IN_OUT, NVSCI_AGREE),
    KEY(RAW, Align, uint64_t, 1, NVSCI_IN_OUT, NVSCI_LARGEST),
    KEY(TENSOR, DataType, NvSciBufAttrValDataType, 1, NVSCI_IN_OUT, NVSCI_AGREE),
    KEY(TENSOR, NumDims, uint32_t, 1, NVSCI_IN_OUT, NVSCI_AGREE),
    KEY(TENSOR, SizePerDim, uint64_t, MAX_DIMS, NVSCI_IN_OUT, NVSCI_AGREE),
    KEY(TENSOR, AlignmentPerDim, uint32_t, MAX_DIMS, NVSCI_IN_OUT, NVSCI_LARGEST),
    KEY(TENSOR, StridesPerDim, uint64_t, MAX_DIMS, NVSCI_OUT, NVSCI_AGREE),
    KEY(TENSOR, BaseAddrAlign, uint64_t, 1, NVSCI_IN_OUT, NVSCI_LARGEST),
    KEY(TENSOR, Size, uint64_t, 1, NVSCI_OUT, NVSCI_LARGEST),
};

/* For each NvSciBufAttrValDataType that a tensor may have. A 4-bit element takes a whole byte. */
static const unsigned element_bytes[] = {1, 1, 1, 1, 2, 2, 4, 4, 2, 4};

/* ---- Values ---- */

static bool
is_power_of_two(uint64_t number)
{
    return number && !(number & (number - 1));
}

/* What element `index` of a key would have to be instead, or NULL if it is in range. */
static const char *
range_fault(const struct nvsci_slot *slot, int key, size_t index)
{
    uint64_t number = nvsci_number(slot, key, index);
    bool is_spare = index >= nvsci_number(slot, TENSOR(NumDims), 0);

    switch (key) {
    case GENERAL(RequiredPerm):
        if (number != NvSciBufAccessPerm_Readonly && number != NvSciBufAccessPerm_ReadWrite)
            return "Readonly or ReadWrite";
        break;
    case RAW(Size):
        if (!number)
            return "a size above 0";
        break;
    case RAW(Align):
    case TENSOR(BaseAddrAlign):
        if (!is_power_of_two(number))
            return "a power of two";
        break;
    case TENSOR(DataType):
        if (number >= DLS_COUNT(element_bytes))
            return "an integer or float type";
        break;
    case TENSOR(NumDims):
        if (number < 1 || number > MAX_DIMS)
            return "a number from 1 to 8";
        break;
    /* Programs pass whole arrays, whose entries past the last dimension are 0. */
    case TENSOR(SizePerDim):
        if (!number && !is_spare)
            return "a size above 0 for each dimension";
        break;
    case TENSOR(AlignmentPerDim):
        if (!is_power_of_two(number) && (number || !is_spare))
            return "a power of two for each dimension";
        break;
    default:
        break;
    }
    return NULL;
}

static int
check_ranges(const struct nvsci_slot *slot, const struct nvsci_key *key)
{
    if (key->element_size > sizeof(uint64_t))
        return 0;
    for (size_t i = 0; i < nvsci_length(slot, key->key); i++) {
        const char *fault = range_fault(slot, key->key, i);

        if (fault)
            return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES, "%s is %" PRIu64 "; give it %s", key->name,
                              nvsci_number(slot, key->key, i), fault);
    }
    return 0;
}

static int
check_gpu_values(const struct nvsci_slot *slot)
{
    if (nvsci_length(slot, GENERAL(GpuId)) && dlf_state()->options.real_cuda)
        return dlf_refuse(NvSciError_NotSupported, MSG_WRONG_CUDA,
                          "a real CUDA driver cannot share the fake NvSci's objects; use hybrid "
                          "mode, or cuda=fake");
    for (size_t i = 0; i < nvsci_length(slot, GENERAL(EnableGpuCompression)); i++) {
        const NvSciBufAttrValGpuCompression *entry =
            nvsci_element(slot, GENERAL(EnableGpuCompression), i);

        if (entry->compressionType != NvSciBufCompressionType_GenericCompressible)
            return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                              "EnableGpuCompression has type %d; give GenericCompressible, or "
                              "leave the GPU out",
                              (int)entry->compressionType);
    }
    return 0;
}

static int
check_values(const struct nvsci_slot *slot)
{
    uint64_t type = nvsci_number(slot, GENERAL(Types), 0);
    size_t types = nvsci_length(slot, GENERAL(Types));

    if (types > 1 || (types && type != NvSciBufType_RawBuffer && type != NvSciBufType_Tensor))
        return dlf_refuse(BAD, MSG_UNSUPPORTED,
                          "the fake has no images, arrays or pyramids, nor does cuDLA import them; "
                          "make Types one raw buffer or tensor");
    for (size_t i = 0; i < DLS_COUNT(keys); i++) {
        uint64_t type_of_key = (uint64_t)keys[i].key >> 16;

        if (slot->locked[i] && type_of_key != NvSciBufType_General && type_of_key != type)
            return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES,
                              "%s belongs to a type that Types does not name; set Types first, or "
                              "in the same call",
                              keys[i].name);

        int status = check_ranges(slot, &keys[i]);

        if (status)
            return status;
    }

    int status = check_gpu_values(slot);

    if (status)
        return status;
    return nvsci_check_engines(slot, GENERAL(PeerHwEngineArray));
}

static int
refuse_unset(const char *name, const char *what)
{
    return dlf_refuse(BAD, MSG_BAD_ATTRIBUTES, "%s is unset or out of range; give it %s", name,
                      what);
}

static int
check_has_type(const struct nvsci_slot *slot)
{
    if (!nvsci_length(slot, GENERAL(Types)))
        return refuse_unset("Types", "RawBuffer or Tensor");
    return 0;
}

/* ---- Who shares the buffer ---- */

static bool
has_engine(const struct nvsci_slot *merged, NvSciBufHwEngName name)
{
    return nvsci_find(merged, GENERAL(PeerHwEngineArray), &name, sizeof(name));
}

/* An isochronous engine works to a deadline, and so does not look into the CPU's cache. */
static bool
has_isochronous_engine(const struct nvsci_slot *merged)
{
    return has_engine(merged, NvSciBufHwEngName_Display) ||
           has_engine(merged, NvSciBufHwEngName_Vi);
}

static bool
has_other_users_than_gpus(const struct nvsci_slot *merged)
{
    for (size_t i = 0; i < nvsci_length(merged, GENERAL(PeerHwEngineArray)); i++)
        if (nvsci_engine(merged, GENERAL(PeerHwEngineArray), i) != NvSciBufHwEngName_Gpu)
            return true;
    return nvsci_number(merged, GENERAL(NeedCpuAccess), 0);
}

/* ---- GPUs ---- */

/* The entry that a key has for a GPU, or NULL. Each kind of entry starts with the GPU's id. */
static const void *
entry_for(const struct nvsci_slot *slot, int key, const void *gpu)
{
    return nvsci_find(slot, key, gpu, sizeof(NvSciRmGpuId));
}

static bool
has_all_gpus(const struct nvsci_slot *merged, const struct nvsci_slot *slot, int key)
{
    for (size_t i = 0; i < nvsci_length(slot, key); i++)
        if (!entry_for(merged, GENERAL(GpuId), nvsci_element(slot, key, i)))
            return false;
    return true;
}

static int
check_gpu_entries(const struct nvsci_slot *merged, const struct nvsci_slot *slot)
{
    static const int per_gpu[] = {GENERAL(EnableGpuCache), GENERAL(EnableGpuCompression)};

    if (nvsci_length(slot, GENERAL(EnableGpuCache)) > 1)
        return dlf_refuse(CONFLICT, MSG_BAD_ATTRIBUTES,
                          "EnableGpuCache has several entries; give one, for the integrated GPU");
    for (size_t i = 0; i < DLS_COUNT(per_gpu); i++)
        if (!has_all_gpus(merged, slot, per_gpu[i]))
            return dlf_refuse(CONFLICT, MSG_BAD_ATTRIBUTES,
                              "%s names a GPU that GpuId does not; add it there",
                              nvsci_key(slot->schema, per_gpu[i])->name);
    return 0;
}

/* An entry is the program's bytes, which need not be a proper bool. */
static bool
forbids_caching(const struct nvsci_slot *slot, const void *gpu)
{
    const uint8_t *entry = entry_for(slot, GENERAL(EnableGpuCache), gpu);

    return entry && !entry[offsetof(NvSciBufAttrValGpuCache, cacheability)];
}

static void
settle_gpu_caches(struct nvsci_slot *merged, const struct nvsci_slot *const *slots, size_t count)
{
    size_t gpus = nvsci_length(merged, GENERAL(GpuId));
    bool shared_with_uncached = has_other_users_than_gpus(merged);
    NvSciBufAttrValGpuCache entries[NV_SCI_BUF_MAX_GPUS];

    for (size_t i = 0; i < gpus; i++) {
        const NvSciRmGpuId *gpu = nvsci_element(merged, GENERAL(GpuId), i);

        entries[i] = (NvSciBufAttrValGpuCache){*gpu, true};
        for (size_t slot = 0; slot < count; slot++)
            if (forbids_caching(slots[slot], gpu))
                entries[i].cacheability = false;
        shared_with_uncached |= !entries[i].cacheability;
    }
    nvsci_store(merged, GENERAL(EnableGpuCache), entries, gpus);
    for (size_t i = 0; i < gpus; i++)
        entries[i].cacheability &= shared_with_uncached;
    nvsci_store(merged, GENERAL(GpuSwNeedCacheCoherency), entries, gpus);
}

static void
settle_compression(struct nvsci_slot *merged, const struct nvsci_slot *const *slots, size_t count)
{
    size_t gpus = nvsci_length(merged, GENERAL(GpuId));
    size_t compressing = 0;
    NvSciBufAttrValGpuCompression entries[NV_SCI_BUF_MAX_GPUS];

    for (size_t i = 0; i < gpus; i++) {
        const NvSciRmGpuId *gpu = nvsci_element(merged, GENERAL(GpuId), i);

        entries[i] = (NvSciBufAttrValGpuCompression){*gpu, NvSciBufCompressionType_None};
        for (size_t slot = 0; slot < count; slot++)
            if (entry_for(slots[slot], GENERAL(EnableGpuCompression), gpu))
                entries[i].compressionType = NvSciBufCompressionType_GenericCompressible;
        compressing += entries[i].compressionType != NvSciBufCompressionType_None;
    }
    if (compressing > 1 || has_other_users_than_gpus(merged))
        for (size_t i = 0; i < gpus; i++)
            entries[i].compressionType = NvSciBufCompressionType_None;
    nvsci_store(merged, GENERAL(EnableGpuCompression), entries, gpus);
}

static int
settle_gpus(struct nvsci_slot *merged, const struct nvsci_slot *const *slots, size_t count)
{
    NvSciRmGpuId no_gpu;

    if (entry_for(merged, GENERAL(VidMem_GpuId), NVSCI_GPU_UUID))
        return dlf_refuse(CONFLICT, MSG_BAD_ATTRIBUTES,
                          "VidMem_GpuId names the integrated GPU, which has no memory of its own; "
                          "leave that key unset");
    for (size_t i = 0; i < count; i++) {
        int status = check_gpu_entries(merged, slots[i]);

        if (status)
            return status;
    }
    memset(&no_gpu, 0xff, sizeof(no_gpu));
    if (!nvsci_length(merged, GENERAL(VidMem_GpuId)))
        nvsci_store(merged, GENERAL(VidMem_GpuId), &no_gpu, 1);
    settle_gpu_caches(merged, slots, count);
    settle_compression(merged, slots, count);
    return 0;
}

/* ---- Sizes ---- */

static void
settle_alignment(struct nvsci_slot *merged, int key)
{
    if (!nvsci_length(merged, key))
        nvsci_put(merged, key, 0, DEFAULT_ALIGNMENT);
}

static int
lay_out_raw_buffer(struct nvsci_slot *merged)
{
    if (!nvsci_length(merged, RAW(Size)))
        return refuse_unset("Size", "a size above 0");
    settle_alignment(merged, RAW(Align));
    return 0;
}

static int
lay_out_tensor(struct nvsci_slot *merged)
{
    if (!nvsci_length(merged, TENSOR(DataType)))
        return refuse_unset("DataType", "an integer or float type");
    if (!nvsci_length(merged, TENSOR(NumDims)))
        return refuse_unset("NumDims", "a number from 1 to 8");

    uint64_t size = element_bytes[nvsci_number(merged, TENSOR(DataType), 0)];

    for (size_t i = nvsci_number(merged, TENSOR(NumDims), 0); i-- > 0;) {
        uint64_t extent = nvsci_number(merged, TENSOR(SizePerDim), i);
        uint64_t alignment = nvsci_number(merged, TENSOR(AlignmentPerDim), i);

        if (!alignment)
            return refuse_unset("AlignmentPerDim", "a power of two for each dimension");
        size = (size + alignment - 1) & ~(alignment - 1);
        nvsci_put(merged, TENSOR(StridesPerDim), i, size);
        if (__builtin_mul_overflow(size, extent, &size) || !size || size > INT64_MAX)
            return refuse_unset("SizePerDim", "a size above 0 for each dimension");
    }
    nvsci_put(merged, TENSOR(Size), 0, size);
    settle_alignment(merged, TENSOR(BaseAddrAlign));
    return 0;
}

/* ---- The schema ---- */

static int
reconcile(struct nvsci_slot *merged, const struct nvsci_slot *const *slots, size_t count)
{
    NvSciBufAttrValAccessPerm permission = NvSciBufAccessPerm_Readonly;
    int status = check_has_type(merged);

    if (!status)
        status = settle_gpus(merged, slots, count);
    if (status)
        return status;
    for (size_t i = 0; i < count; i++)
        if (nvsci_number(slots[i], GENERAL(RequiredPerm), 0) == NvSciBufAccessPerm_ReadWrite)
            permission = NvSciBufAccessPerm_ReadWrite;
    nvsci_put(merged, GENERAL(ActualPerm), 0, permission);
    nvsci_put(merged, GENERAL(CpuNeedSwCacheCoherency), 0,
              nvsci_number(merged, GENERAL(EnableCpuCache), 0) &&
                  nvsci_number(merged, GENERAL(NeedCpuAccess), 0) &&
                  has_isochronous_engine(merged));
    if (nvsci_number(merged, GENERAL(Types), 0) == NvSciBufType_Tensor)
        return lay_out_tensor(merged);
    return lay_out_raw_buffer(merged);
}

static bool
satisfies(const struct nvsci_slot *merged, const struct nvsci_slot *wanted, int key)
{
    if (key == GENERAL(RequiredPerm))
        return nvsci_number(merged, GENERAL(ActualPerm), 0) >= nvsci_number(wanted, key, 0);

    /* Caching and compression are wishes that reconciling may deny, but a ban on caching binds. */
    for (size_t i = 0; key == GENERAL(EnableGpuCache) && i < nvsci_length(wanted, key); i++) {
        const void *gpu = nvsci_element(wanted, key, i);

        if (forbids_caching(wanted, gpu) && !forbids_caching(merged, gpu))
            return false;
    }
    return has_all_gpus(merged, wanted, key);
}

const struct nvsci_schema nvsci_buf_schema = {
    .module_kind = DLF_BUF_MODULE,
    .list_kind = DLF_BUF_LIST,
    .keys = keys,
    .key_count = DLS_COUNT(keys),
    .mismatch = NvSciError_ReconciliationFailed,
    .check_values = check_values,
    .check_copy = check_has_type,
    .reconcile = reconcile,
    .satisfies = satisfies,
};
