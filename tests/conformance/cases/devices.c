/* Versions, handles and modules. */
#include "../conformance.h"

/* This is the first case, so even in one process nothing has started CUDA. */
BEHAVIOUR(ASSUMED, NO_HANDLE, "A hybrid handle with no CUDA context gives Cuda")
{
    cudlaDevHandle device;

    expect(cudlaCreateDevice(0, &device, CUDLA_CUDA_DLA), cudlaErrorCuda);
}

BEHAVIOUR(DOCUMENTED, NO_HANDLE, "A standalone handle needs no CUDA context")
{
    cudlaDevHandle device;

    expect_ok(cudlaCreateDevice(0, &device, CUDLA_STANDALONE));
    expect_ok(cudlaGetLastError(device));
    expect_ok(cudlaDestroyDevice(device));
}

BEHAVIOUR(DOCUMENTED, NO_HANDLE, "The version is 1.x, and there are one or two engines")
{
    uint64_t version = 0, count = 0;

    expect_ok(cudlaGetVersion(&version));
    assert_in_range(version, 1000000, 1999999);
    expect_ok(cudlaDeviceGetCount(&count));
    assert_in_range(count, 1, 2);
}

BEHAVIOUR(ASSUMED, NO_HANDLE, "NULL for the version, count or new handle gives InvalidParam")
{
    expect(cudlaGetVersion(NULL), cudlaErrorInvalidParam);
    expect(cudlaDeviceGetCount(NULL), cudlaErrorInvalidParam);
    expect(cudlaCreateDevice(0, NULL, CUDLA_STANDALONE), cudlaErrorInvalidParam);
}

BEHAVIOUR(ASSUMED, BOTH, "An engine past the count gives InvalidParam")
{
    cudlaDevHandle device;
    uint64_t count;

    expect_ok(cudlaDeviceGetCount(&count));
    expect(cudlaCreateDevice(count, &device, rig_mode()), cudlaErrorInvalidParam);
}

BEHAVIOUR(OBSERVED, HYBRID, "Creation flag 4 gives InvalidParam, and leaves the output alone")
{
    cudlaDevHandle device = rig.device;

    expect(cudlaCreateDevice(0, &device, 4), cudlaErrorInvalidParam);
    assert_ptr_equal(device, rig.device);
}

BEHAVIOUR(DOCUMENTED, BOTH, "The shared scratch flag is accepted (newest releases)")
{
    cudlaDevHandle device;

    expect_ok(cudlaCreateDevice(0, &device, rig_mode() | CUDLA_SCRATCH_MEMORY_SHARED_STATIC));
    expect_ok(cudlaDestroyDevice(device));
}

/* Returns what the 17th handle gives. The rig has the first. */
static cudlaStatus
exhaust_handles(void)
{
    cudlaDevHandle devices[15], extra;

    for (size_t i = 0; i < 15; i++)
        devices[i] = new_device();

    cudlaStatus status = cudlaCreateDevice(0, &extra, rig_mode());

    if (status == cudlaSuccess)
        cudlaDestroyDevice(extra);
    expect_ok(cudlaDestroyDevice(devices[0]));
    devices[0] = new_device();
    for (size_t i = 0; i < 15; i++)
        expect_ok(cudlaDestroyDevice(devices[i]));
    return status;
}

BEHAVIOUR(DOCUMENTED, BOTH, "An engine takes 16 handles at a time, and no more")
{
    assert_int_not_equal(exhaust_handles(), cudlaSuccess);
}

BEHAVIOUR(ASSUMED, BOTH, "The 17th handle gives OutOfResources")
{
    expect(exhaust_handles(), cudlaErrorOutOfResources);
}

BEHAVIOUR(DOCUMENTED, STANDALONE, "A NULL handle gives InvalidDevice")
{
    const cudlaExternalMemoryHandleDesc memory = {rig.input->object, rig.input->size};
    const cudlaExternalSemaphoreHandleDesc semaphore = {rig.done->object};
    cudlaDevAttribute attribute;
    cudlaModule module;
    uint64_t *address;

    expect(cudlaDestroyDevice(NULL), cudlaErrorInvalidDevice);
    expect(cudlaGetLastError(NULL), cudlaErrorInvalidDevice);
    expect(cudlaDeviceGetAttribute(NULL, CUDLA_DEVICE_VERSION, &attribute),
           cudlaErrorInvalidDevice);
    expect(cudlaModuleLoadFromMemory(NULL, loadable, loadable_size, &module, 0),
           cudlaErrorInvalidDevice);
    expect(cudlaMemRegister(NULL, rig.input->memory, 32, &address, 0), cudlaErrorInvalidDevice);
    expect(cudlaImportExternalMemory(NULL, &memory, &address, 0), cudlaErrorInvalidDevice);
    expect(cudlaImportExternalSemaphore(NULL, &semaphore, &address, 0), cudlaErrorInvalidDevice);
    expect(cudlaMemUnregister(NULL, rig.input->address), cudlaErrorInvalidDevice);
    expect(cudlaSubmitTask(NULL, &rig.task, 1, NULL, 0), cudlaErrorInvalidDevice);
}

BEHAVIOUR(ASSUMED, BOTH, "A handle can be destroyed with its module loaded and buffers registered")
{
    run_once(&rig, 1);
    expect_ok(cudlaDestroyDevice(rig.device));
    rig.device = NULL;
}

BEHAVIOUR(OBSERVED, BOTH, "The device version is the plain number 2 (1 on Xavier)")
{
    cudlaDevAttribute attribute = {0};

    expect_ok(cudlaDeviceGetAttribute(rig.device, CUDLA_DEVICE_VERSION, &attribute));
    assert_in_range(attribute.deviceVersion, 1, 2);
}

BEHAVIOUR(OBSERVED, BOTH, "There is no unified addressing")
{
    cudlaDevAttribute attribute = {.unifiedAddressingSupported = 9};

    expect_ok(cudlaDeviceGetAttribute(rig.device, CUDLA_UNIFIED_ADDRESSING, &attribute));
    expect(attribute.unifiedAddressingSupported, 0);
}

BEHAVIOUR(ASSUMED, BOTH, "An unknown attribute gives InvalidAttribute")
{
    cudlaModuleAttribute of_module = {0};
    cudlaDevAttribute of_device;

    expect(cudlaDeviceGetAttribute(rig.device, 99, &of_device), cudlaErrorInvalidAttribute);
    expect(cudlaModuleGetAttributes(rig.module, 99, &of_module), cudlaErrorInvalidAttribute);
}

BEHAVIOUR(ASSUMED, BOTH, "NULL for an attribute or its descriptors gives InvalidParam")
{
    cudlaModuleAttribute nowhere = {.inputTensorDesc = NULL};

    expect(cudlaDeviceGetAttribute(rig.device, CUDLA_DEVICE_VERSION, NULL), cudlaErrorInvalidParam);
    expect(cudlaModuleGetAttributes(rig.module, CUDLA_NUM_INPUT_TENSORS, NULL),
           cudlaErrorInvalidParam);
    expect(cudlaModuleGetAttributes(rig.module, CUDLA_INPUT_TENSOR_DESCRIPTORS, &nowhere),
           cudlaErrorInvalidParam);
}

BEHAVIOUR(DOCUMENTED, BOTH, "A timeout is 1 to 1,000,000 ms; others give InvalidParam")
{
    expect_ok(cudlaSetTaskTimeoutInMs(rig.device, 1));
    expect_ok(cudlaSetTaskTimeoutInMs(rig.device, 1000000));
    expect(cudlaSetTaskTimeoutInMs(rig.device, 0), cudlaErrorInvalidParam);
    expect(cudlaSetTaskTimeoutInMs(rig.device, 1000001), cudlaErrorInvalidParam);
}

BEHAVIOUR(DOCUMENTED, NO_HANDLE, "A timeout for a NULL handle gives InvalidParam")
{
    expect(cudlaSetTaskTimeoutInMs(NULL, 1000), cudlaErrorInvalidParam);
}

BEHAVIOUR(DOCUMENTED, BOTH, "The last error is a task's, not that of a refused call")
{
    expect(cudlaSetTaskTimeoutInMs(rig.device, 0), cudlaErrorInvalidParam);
    expect_ok(cudlaGetLastError(rig.device));
}

BEHAVIOUR(DOCUMENTED, BOTH, "A second module on a handle gives UnsupportedOperation")
{
    cudlaModule second;

    expect(cudlaModuleLoadFromMemory(rig.device, loadable, loadable_size, &second, 0),
           cudlaErrorUnsupportedOperation);
}

BEHAVIOUR(DOCUMENTED, BOTH, "A handle loads no module after an unload")
{
    expect_ok(cudlaModuleUnload(rig.module, 0));
    rig.module = NULL;
    expect(cudlaModuleLoadFromMemory(rig.device, loadable, loadable_size, &rig.module, 0),
           cudlaErrorUnsupportedOperation);
}

BEHAVIOUR(OBSERVED, BOTH, "Bytes that are not a loadable give Umd")
{
    static const uint8_t engine[4096] = "ftrt";
    cudlaDevHandle device = new_device();
    cudlaModule module;

    expect(cudlaModuleLoadFromMemory(device, engine, sizeof(engine), &module, 0), cudlaErrorUmd);
    expect_ok(cudlaDestroyDevice(device));
}

BEHAVIOUR(ASSUMED, BOTH, "Loading with NULL or with the wrong flags gives InvalidParam")
{
    cudlaDevHandle device = new_device();
    cudlaModule module;

    expect(cudlaModuleLoadFromMemory(device, NULL, loadable_size, &module, 0),
           cudlaErrorInvalidParam);
    expect(cudlaModuleLoadFromMemory(device, loadable, loadable_size, NULL, 0),
           cudlaErrorInvalidParam);
    expect(cudlaModuleLoadFromMemory(device, loadable, loadable_size, &module, 0x80),
           cudlaErrorInvalidParam);
    expect(cudlaModuleLoadFromMemory(device, loadable, loadable_size, &module,
                                     CUDLA_MODULE_ENABLE_FAULT_DIAGNOSTICS),
           cudlaErrorInvalidParam);
    expect_ok(cudlaDestroyDevice(device));
}

BEHAVIOUR(OBSERVED, BOTH, "The loadable's bytes are not needed after loading")
{
    uint64_t expected = run_once(&rig, 1);
    uint8_t *copy = memcpy(test_malloc(loadable_size), loadable, loadable_size);
    cudlaMode mode = rig_mode();

    rig_close(&rig);
    rig_open(&rig, mode, 0, copy, loadable_size);
    assert_memory_equal(copy, loadable, loadable_size);
    test_free(memset(copy, 0, loadable_size));
    assert_true(run_once(&rig, 1) == expected);
}

BEHAVIOUR(OBSERVED, BOTH, "A descriptor has a terminated name, and a size that covers its shape")
{
    for (const cudlaModuleTensorDescriptor *tensor = rig.tensors;
         tensor < rig.tensors + rig.input_count + rig.output_count; tensor++) {
        assert_non_null(memchr(tensor->name, '\0', sizeof(tensor->name)));
        assert_in_range(tensor->n * tensor->c * tensor->h * tensor->w, 1, tensor->size);
    }
}

BEHAVIOUR(ASSUMED, BOTH, "Unloading with flags gives InvalidParam")
{
    expect(cudlaModuleUnload(rig.module, 1), cudlaErrorInvalidParam);
}

BEHAVIOUR(ASSUMED, NO_HANDLE, "A NULL module gives InvalidModule")
{
    cudlaModuleAttribute attribute;

    expect(cudlaModuleGetAttributes(NULL, CUDLA_NUM_INPUT_TENSORS, &attribute),
           cudlaErrorInvalidModule);
    expect(cudlaModuleUnload(NULL, 0), cudlaErrorInvalidModule);
}
