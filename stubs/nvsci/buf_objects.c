/* NvSciBuf's objects. */
#include "objects.h"

#define BAD NvSciError_BadParameter

static void
destroy_memory(void *object)
{
    struct nvsci_memory *memory = object;

    dlf_unref(memory->block);
    dlf_close(memory->list);
}

static void
destroy_buffer(void *object)
{
    struct nvsci_buffer *buffer = object;

    dlf_close(buffer->read_only_list);
    dlf_unref(buffer->memory);
}

/* A copy of `list` that shows an object's own permission. NULL if out of memory. */
static struct nvsci_list *
keep_with_permission(const struct nvsci_list *list, NvSciBufAttrValAccessPerm permission)
{
    struct nvsci_list *kept = nvsci_list_keep(list);

    if (kept)
        nvsci_put(kept->slots, NvSciBufGeneralAttrKey_ActualPerm, 0, permission);
    return kept;
}

static const struct nvsci_list *
list_of(const struct nvsci_buffer *buffer)
{
    return buffer->writable ? buffer->memory->list : buffer->read_only_list;
}

static int
give_buffer(NvSciBufObj *handle, struct nvsci_memory *memory, bool writable)
{
    struct nvsci_buffer *buffer = dlf_create(DLF_BUF_OBJECT, sizeof(*buffer), destroy_buffer);

    if (!buffer)
        return dlf_no_memory(NvSciError_InsufficientMemory);
    buffer->memory = dlf_ref(memory);
    buffer->writable = writable;
    if (!writable)
        buffer->read_only_list = keep_with_permission(memory->list, NvSciBufAccessPerm_Readonly);
    if (!list_of(buffer)) {
        dlf_close(buffer);
        return dlf_no_memory(NvSciError_InsufficientMemory);
    }
    return nvsci_give(handle, buffer);
}

static struct dlf_block *
allocate_block(const struct nvsci_slot *attributes)
{
    uint64_t size = nvsci_number(attributes, NvSciBufRawBufferAttrKey_Size, 0);
    uint64_t alignment = nvsci_number(attributes, NvSciBufRawBufferAttrKey_Align, 0);

    if (nvsci_number(attributes, NvSciBufGeneralAttrKey_Types, 0) == NvSciBufType_Tensor) {
        size = nvsci_number(attributes, NvSciBufTensorAttrKey_Size, 0);
        alignment = nvsci_number(attributes, NvSciBufTensorAttrKey_BaseAddrAlign, 0);
    }
    /* Real allocations start on a page, so they suit the DLA whatever was asked for. */
    struct dlf_block *block = dlf_block_new(size, alignment > 4096 ? alignment : 4096);

    if (block && nvsci_number(attributes, NvSciBufGeneralAttrKey_CpuNeedSwCacheCoherency, 0))
        dlf_block_add_cache(block);
    return block;
}

DLS_EXPORT NvSciError
NvSciBufObjAlloc(NvSciBufAttrList reconciledAttrList, NvSciBufObj *bufObj)
{
    DLF_SCOPE int status = nvsci_begin(__func__, bufObj);
    const struct nvsci_list *list =
        nvsci_require_reconciled(reconciledAttrList, DLF_BUF_LIST, &status);

    if (!list)
        return status;

    struct nvsci_memory *memory = dlf_create(DLF_PRIVATE, sizeof(*memory), destroy_memory);

    if (!memory)
        return dlf_no_memory(NvSciError_InsufficientMemory);
    memory->block = allocate_block(list->slots);
    /* Whoever allocates may write, whatever the lists ask for. */
    memory->list = keep_with_permission(list, NvSciBufAccessPerm_ReadWrite);
    if (memory->block && memory->list) {
        memory->attributes = memory->list->slots;
        status = give_buffer(bufObj, memory, true);
    } else {
        status = dlf_no_memory(NvSciError_InsufficientMemory);
    }
    dlf_unref(memory);
    return status;
}

DLS_EXPORT NvSciError
NvSciBufObjDup(NvSciBufObj bufObj, NvSciBufObj *dupObj)
{
    DLF_SCOPE int status = nvsci_begin(__func__, dupObj);
    const struct nvsci_buffer *buffer = dlf_require(bufObj, DLF_BUF_OBJECT, BAD, &status);

    return buffer ? give_buffer(dupObj, buffer->memory, buffer->writable) : status;
}

DLS_EXPORT NvSciError
NvSciBufObjDupWithReducePerm(NvSciBufObj bufObj, NvSciBufAttrValAccessPerm reducedPerm,
                             NvSciBufObj *newBufObj)
{
    DLF_SCOPE int status = nvsci_begin(__func__, newBufObj);
    const struct nvsci_buffer *buffer = dlf_require(bufObj, DLF_BUF_OBJECT, BAD, &status);
    bool writable = reducedPerm == NvSciBufAccessPerm_ReadWrite;

    if (!buffer)
        return status;
    if (writable ? !buffer->writable : reducedPerm != NvSciBufAccessPerm_Readonly)
        return dlf_refuse(BAD, MSG_BAD_ARGUMENT,
                          "permission %d is not within the object's own; use Readonly",
                          (int)reducedPerm);
    return give_buffer(newBufObj, buffer->memory, writable);
}

DLS_EXPORT void
NvSciBufObjFree(NvSciBufObj bufObj)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    const struct nvsci_buffer *buffer = dlf_lookup(bufObj, DLF_BUF_OBJECT);
    bool is_last = buffer && buffer->memory->object.refs == 1;

    /* An import keeps the memory, and so the CPU's pointer, good until it too is released. */
    if (!is_last || !dlf_refuses_release(buffer->memory->block, "this buffer"))
        nvsci_free(__func__, bufObj, DLF_BUF_OBJECT);
}

DLS_EXPORT NvSciError
NvSciBufObjGetAttrList(NvSciBufObj bufObj, NvSciBufAttrList *bufAttrList)
{
    DLF_SCOPE int status = nvsci_begin(__func__, bufAttrList);
    const struct nvsci_buffer *buffer = dlf_require(bufObj, DLF_BUF_OBJECT, BAD, &status);

    return buffer ? nvsci_give(bufAttrList, list_of(buffer)) : status;
}

DLS_EXPORT NvSciError
NvSciBufObjValidate(NvSciBufObj bufObj)
{
    DLF_SCOPE int status = nvsci_begin(__func__, true);

    dlf_require(bufObj, DLF_BUF_OBJECT, BAD, &status);
    return status;
}

/* The fake has no endpoints, so a peer could be given all that the object has. */
DLS_EXPORT NvSciError
NvSciBufObjGetMaxPerm(NvSciBufObj bufObj, NvSciIpcEndpoint ipcEndpoint,
                      NvSciBufAttrValAccessPerm *maxPerm)
{
    DLF_SCOPE int status = nvsci_begin(__func__, maxPerm);
    const struct nvsci_buffer *buffer = dlf_require(bufObj, DLF_BUF_OBJECT, BAD, &status);

    (void)ipcEndpoint;
    if (buffer)
        *maxPerm = buffer->writable ? NvSciBufAccessPerm_ReadWrite : NvSciBufAccessPerm_Readonly;
    return status;
}

/* Within one process there is nobody to admit, so only the check remains. */
DLS_EXPORT NvSciError
NvSciBufObjAttachPeer(NvSciBufObj bufObj, const NvSciBufAttrList inputArray[], size_t inputCount)
{
    DLF_SCOPE int status = nvsci_begin(__func__, inputArray && inputCount);
    const struct nvsci_buffer *buffer = dlf_require(bufObj, DLF_BUF_OBJECT, BAD, &status);

    return buffer ? nvsci_check_lists(list_of(buffer), inputArray, inputCount) : status;
}

/* The object's memory, if the CPU may use it so. Refuses like dlf_require(). */
static struct dlf_block *
require_cpu_access(NvSciBufObj handle, bool writing, int refusal, int *status)
{
    const struct nvsci_buffer *buffer = dlf_require(handle, DLF_BUF_OBJECT, BAD, status);

    if (buffer &&
        !nvsci_number(buffer->memory->attributes, NvSciBufGeneralAttrKey_NeedCpuAccess, 0))
        *status = dlf_refuse(
            refusal, MSG_BAD_ATTRIBUTES,
            "the CPU has no access to this buffer; set NeedCpuAccess before reconciling");
    else if (buffer && writing && !buffer->writable)
        *status = dlf_refuse(refusal, MSG_BAD_ATTRIBUTES,
                             "this object is read-only; use NvSciBufObjGetConstCpuPtr");
    return buffer && !*status ? buffer->memory->block : NULL;
}

DLS_EXPORT NvSciError
NvSciBufObjGetCpuPtr(NvSciBufObj bufObj, void **ptr)
{
    DLF_SCOPE int status = nvsci_begin(__func__, ptr);
    const struct dlf_block *block = require_cpu_access(bufObj, true, BAD, &status);

    if (block)
        *ptr = block->bytes;
    return status;
}

DLS_EXPORT NvSciError
NvSciBufObjGetConstCpuPtr(NvSciBufObj bufObj, const void **ptr)
{
    DLF_SCOPE int status = nvsci_begin(__func__, ptr);
    const struct dlf_block *block = require_cpu_access(bufObj, false, BAD, &status);

    /* The recorder gets the same bytes at an address that is not watched. */
    if (block)
        *ptr =
            dlf_thread()->recording ? dlf_block_view(block, (uintptr_t)block->bytes) : block->bytes;
    return status;
}

DLS_EXPORT NvSciError
NvSciBufObjFlushCpuCacheRange(NvSciBufObj bufObj, uint64_t offset, uint64_t len)
{
    DLF_SCOPE int status = nvsci_begin(__func__, len);
    struct dlf_block *block = require_cpu_access(bufObj, false, NvSciError_NotPermitted, &status);
    bool wraps = offset + len < offset;

    if (block && (wraps || offset + len > block->size))
        return dlf_refuse(wraps ? NvSciError_Overflow : BAD, MSG_BAD_ARGUMENT,
                          "%" PRIu64 " bytes from %" PRIu64 " go past the buffer's %zu; flush less",
                          len, offset, block->size);
    if (block)
        dlf_block_flush(block, (struct dlf_bytes){offset, offset + len});
    return status;
}
