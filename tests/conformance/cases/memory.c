/* Registering, importing and unregistering. */
#include "../conformance.h"

#define SIZE 4096

/* A buffer of the rig's that is no longer registered. */
static struct rig_buffer *
spare_buffer(void)
{
    struct rig_buffer *buffer = rig_add_buffer(&rig, SIZE, 0);

    expect_ok(cudlaMemUnregister(rig.device, buffer->address));
    buffer->address = NULL;
    return buffer;
}

static cudlaStatus
map(cudlaDevHandle device, const struct rig_buffer *buffer, uint64_t **address, uint32_t flags)
{
    const cudlaExternalMemoryHandleDesc desc = {buffer->object, buffer->size};

    return rig.hybrid ? cudlaMemRegister(device, buffer->memory, buffer->size, address, flags)
                      : cudlaImportExternalMemory(device, &desc, address, flags);
}

BEHAVIOUR(DOCUMENTED, BOTH, "A buffer can be registered again once it is unregistered")
{
    uint64_t expected = run_once(&rig, 1);

    expect_ok(cudlaMemUnregister(rig.device, rig.input->address));
    expect_ok(map(rig.device, rig.input, &rig.input->address, 0));
    rig.inputs[0] = rig.input->address;
    assert_true(run_once(&rig, 1) == expected);
}

BEHAVIOUR(DOCUMENTED, BOTH, "Registering twice gives MemoryRegistered, and does no harm")
{
    uint64_t *address;

    expect(map(rig.device, rig.input, &address, 0), cudlaErrorMemoryRegistered);
    run_once(&rig, 1);
}

BEHAVIOUR(OBSERVED, BOTH, "One buffer can be registered with two handles")
{
    cudlaDevHandle other = new_device();
    uint64_t *address;

    expect_ok(map(other, rig.input, &address, 0));
    expect_ok(cudlaMemUnregister(other, address));
    expect_ok(cudlaDestroyDevice(other));
    run_once(&rig, 1);
}

BEHAVIOUR(ASSUMED, BOTH, "Registering with unknown flags or no output gives InvalidParam")
{
    struct rig_buffer *buffer = spare_buffer();

    expect(map(rig.device, buffer, &buffer->address, 0x80), cudlaErrorInvalidParam);
    expect(map(rig.device, buffer, NULL, 0), cudlaErrorInvalidParam);
}

BEHAVIOUR(DOCUMENTED, BOTH, "Unregistering what is not registered gives InvalidAddress")
{
    static const uint64_t stranger;

    expect(cudlaMemUnregister(rig.device, &stranger), cudlaErrorInvalidAddress);
    expect_ok(cudlaMemUnregister(rig.device, rig.input->address));
    rig.input->address = NULL;
    expect(cudlaMemUnregister(rig.device, rig.inputs[0]), cudlaErrorInvalidAddress);
}

BEHAVIOUR(ASSUMED, BOTH, "Unregistering NULL gives InvalidAddress")
{
    expect(cudlaMemUnregister(rig.device, NULL), cudlaErrorInvalidAddress);
}

BEHAVIOUR(ASSUMED, HYBRID, "The registered address is not CUDA's, which cannot stand for it")
{
    assert_ptr_not_equal(rig.input->address, rig.input->memory);
    expect(cudlaMemUnregister(rig.device, rig.input->memory), cudlaErrorInvalidAddress);
}

BEHAVIOUR(DOCUMENTED, HYBRID, "Registering a bad pointer or size gives InvalidAddress")
{
    static _Alignas(32) const uint64_t host[8];
    struct rig_buffer *buffer = spare_buffer();

    expect(cudlaMemRegister(rig.device, host, sizeof(host), &buffer->address, 0),
           cudlaErrorInvalidAddress);
    expect(cudlaMemRegister(rig.device, buffer->memory, (size_t)1 << 40, &buffer->address, 0),
           cudlaErrorInvalidAddress);
}

BEHAVIOUR(ASSUMED, HYBRID, "Registering NULL or no bytes gives InvalidAddress")
{
    struct rig_buffer *buffer = spare_buffer();

    expect(cudlaMemRegister(rig.device, NULL, SIZE, &buffer->address, 0), cudlaErrorInvalidAddress);
    expect(cudlaMemRegister(rig.device, buffer->memory, 0, &buffer->address, 0),
           cudlaErrorInvalidAddress);
}

BEHAVIOUR(ASSUMED, HYBRID, "Registering as read-only gives InvalidParam")
{
    struct rig_buffer *buffer = spare_buffer();

    expect(map(rig.device, buffer, &buffer->address, CUDLA_READ_ONLY_PERM), cudlaErrorInvalidParam);
}

BEHAVIOUR(ASSUMED, HYBRID, "Part of an allocation can be registered and used")
{
    uint64_t expected = run_once(&rig, 1);
    struct rig_buffer *pool = rig_add_buffer(&rig, rig.input->size + SIZE, 0);
    const struct rig_buffer part = {rig.input->size, (char *)pool->memory + SIZE, NULL, NULL};

    expect_ok(cudlaMemUnregister(rig.device, pool->address));
    expect_ok(map(rig.device, &part, &pool->address, 0));
    rig_fill(&part, 1);
    rig.inputs[0] = pool->address;
    assert_true(run_once(&rig, 1) == expected);
}

BEHAVIOUR(ASSUMED, HYBRID, "Pinned host memory can be registered")
{
    uint64_t *address;
    void *pinned;

    expect_ok(cudaMallocHost(&pinned, SIZE));
    expect_ok(cudlaMemRegister(rig.device, pinned, SIZE, &address, 0));
    expect_ok(cudlaMemUnregister(rig.device, address));
    expect_ok(cudaFreeHost(pinned));
}

BEHAVIOUR(DOCUMENTED, HYBRID, "Managed memory cannot be registered")
{
    uint64_t *address;
    void *managed;

    expect_ok(cudaMallocManaged(&managed, SIZE, cudaMemAttachGlobal));
    assert_int_not_equal(cudlaMemRegister(rig.device, managed, SIZE, &address, 0), cudlaSuccess);
    expect_ok(cudaFree(managed));
}

BEHAVIOUR(ASSUMED, STANDALONE, "cudlaMemRegister gives UnsupportedOperation")
{
    uint64_t *address;

    expect(cudlaMemRegister(rig.device, rig.input->memory, rig.input->size, &address, 0),
           cudlaErrorUnsupportedOperation);
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "Importing on a hybrid handle gives UnsupportedOperation")
{
    const cudlaExternalSemaphoreHandleDesc semaphore = {rig.done->object};
    cudlaDevHandle hybrid;
    uint64_t *address;

    expect_ok(cudaFree(NULL));
    expect_ok(cudlaCreateDevice(0, &hybrid, CUDLA_CUDA_DLA));
    expect(map(hybrid, rig.input, &address, 0), cudlaErrorUnsupportedOperation);
    expect(cudlaImportExternalSemaphore(hybrid, &semaphore, &address, 0),
           cudlaErrorUnsupportedOperation);
    expect_ok(cudlaDestroyDevice(hybrid));
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "A read-only import serves as an input")
{
    uint64_t expected = run_once(&rig, 1);
    const struct rig_buffer *buffer = rig_add_buffer(&rig, rig.input->size, CUDLA_READ_ONLY_PERM);

    rig_fill(buffer, 1);
    rig.inputs[0] = buffer->address;
    assert_true(run_once(&rig, 1) == expected);
}

BEHAVIOUR(ASSUMED, STANDALONE, "Importing NULL gives InvalidParam")
{
    const cudlaExternalMemoryHandleDesc no_memory = {NULL, SIZE};
    const cudlaExternalSemaphoreHandleDesc no_semaphore = {NULL};
    uint64_t *address;

    expect(cudlaImportExternalMemory(rig.device, NULL, &address, 0), cudlaErrorInvalidParam);
    expect(cudlaImportExternalMemory(rig.device, &no_memory, &address, 0), cudlaErrorInvalidParam);
    expect(cudlaImportExternalSemaphore(rig.device, NULL, &address, 0), cudlaErrorInvalidParam);
    expect(cudlaImportExternalSemaphore(rig.device, &no_semaphore, &address, 0),
           cudlaErrorInvalidParam);
}

BEHAVIOUR(ASSUMED, STANDALONE, "Importing no bytes, or more than there are, gives InvalidParam")
{
    struct rig_buffer *buffer = spare_buffer();

    buffer->size = 0;
    expect(map(rig.device, buffer, &buffer->address, 0), cudlaErrorInvalidParam);
    buffer->size = 1 << 30;
    expect(map(rig.device, buffer, &buffer->address, 0), cudlaErrorInvalidParam);
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "A sync object is imported once, until it is unregistered")
{
    const cudlaExternalSemaphoreHandleDesc desc = {rig.done->object};
    uint64_t *address;

    expect(cudlaImportExternalSemaphore(rig.device, &desc, &address, 0),
           cudlaErrorMemoryRegistered);
    expect_ok(cudlaMemUnregister(rig.device, rig.done->address));
    expect_ok(cudlaImportExternalSemaphore(rig.device, &desc, &rig.done->address, 0));
    run_once(&rig, 1);
}

BEHAVIOUR(ASSUMED, STANDALONE, "Importing a sync object with flags gives InvalidParam")
{
    const cudlaExternalSemaphoreHandleDesc desc = {rig.done->object};

    expect_ok(cudlaMemUnregister(rig.device, rig.done->address));
    rig.done->address = NULL;
    expect(cudlaImportExternalSemaphore(rig.device, &desc, &rig.done->address, 1),
           cudlaErrorInvalidParam);
}

static int
permission_for(uint32_t flags)
{
    NvSciSyncAttrList list;
    const void *value;
    size_t size;

    expect_ok(NvSciSyncAttrListCreate(rig.sync_module, &list));
    expect_ok(cudlaGetNvSciSyncAttributes((uint64_t *)list, flags));
    expect_ok(NvSciSyncAttrListGetAttr(list, NvSciSyncAttrKey_RequiredPerm, &value, &size));
    expect(size, sizeof(NvSciSyncAccessPerm));

    int permission = (int)*(const NvSciSyncAccessPerm *)value;

    NvSciSyncAttrListFree(list);
    return permission;
}

/* The documents have the first two the other way round, which no working program could use. */
BEHAVIOUR(OBSERVED, STANDALONE, "WAIT asks for WaitOnly, SIGNAL for SignalOnly, both for both")
{
    expect(permission_for(CUDLA_NVSCISYNC_ATTR_WAIT), NvSciSyncAccessPerm_WaitOnly);
    expect(permission_for(CUDLA_NVSCISYNC_ATTR_SIGNAL), NvSciSyncAccessPerm_SignalOnly);
    expect(permission_for(CUDLA_NVSCISYNC_ATTR_WAIT | CUDLA_NVSCISYNC_ATTR_SIGNAL),
           NvSciSyncAccessPerm_WaitSignal);
}

BEHAVIOUR(DOCUMENTED, NO_HANDLE, "Sync attributes for a NULL list give InvalidParam")
{
    expect(cudlaGetNvSciSyncAttributes(NULL, CUDLA_NVSCISYNC_ATTR_WAIT), cudlaErrorInvalidParam);
}

BEHAVIOUR(ASSUMED, STANDALONE, "Sync attributes with flags 0 or 4 give InvalidParam")
{
    NvSciSyncAttrList list;

    expect_ok(NvSciSyncAttrListCreate(rig.sync_module, &list));
    expect(cudlaGetNvSciSyncAttributes((uint64_t *)list, 0), cudlaErrorInvalidParam);
    expect(cudlaGetNvSciSyncAttributes((uint64_t *)list, 4), cudlaErrorInvalidParam);
    NvSciSyncAttrListFree(list);
}

BEHAVIOUR(ASSUMED, STANDALONE, "Sync attributes for a list with a permission give InvalidAttribute")
{
    const NvSciSyncAccessPerm permission = NvSciSyncAccessPerm_WaitOnly;
    const NvSciSyncAttrKeyValuePair pair = {NvSciSyncAttrKey_RequiredPerm, &permission, 8};
    NvSciSyncAttrList list;

    expect_ok(NvSciSyncAttrListCreate(rig.sync_module, &list));
    expect_ok(NvSciSyncAttrListSetAttrs(list, &pair, 1));
    expect(cudlaGetNvSciSyncAttributes((uint64_t *)list, CUDLA_NVSCISYNC_ATTR_WAIT),
           cudlaErrorInvalidAttribute);
    NvSciSyncAttrListFree(list);
}
