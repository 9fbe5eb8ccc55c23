/* The driver's calls that load modules and libraries, and find things in them. */
#include "module.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"

static void
close_if_loaded(void *object)
{
    struct module *module = object;

    if (module->object.counted)
        module_close(module);
}

/* For dlashim_fake_destroy_all(). The modules that nvcc's code has registered stay. */
static void
clean_up(void)
{
    dlf_each_object(DLF_CUDA_MODULE, close_if_loaded);
}

/* An image that is sound but cannot run is loaded, so that its kernels are refused by name. */
static int
check_image(const struct module *module, const char *origin, bool in_context)
{
    enum kernels_status problem = module->code ? KERNELS_OK : module->refusal->status;

    if (problem != KERNELS_BAD_IMAGE && problem != KERNELS_LATER_PTX &&
        problem != KERNELS_OTHER_GPU)
        return 0;

    bool is_ptx = strstr(module->image, ".version");
    int status = is_ptx ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_INVALID_IMAGE;
    const char *cure = module->refusal->cure;

    /* A library looks for its GPU's code only when it is first used. */
    if (problem == KERNELS_OTHER_GPU && !is_ptx)
        return in_context ? module_check_gpu(module, origin) : 0;
    if (problem == KERNELS_LATER_PTX)
        status = CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    return dlf_refuse(status, MSG_KERNEL, "%s cannot be loaded: %s; %s", origin,
                      module->refusal->reason,
                      *cure ? cure : "pass PTX or a fat binary, as a compiler wrote it");
}

/* A CUmodule, unlike a CUlibrary, belongs to the current context. */
static int
bind_to_context(struct module *module)
{
    int status = 0;
    struct context *context = require_healthy_context(&status);
    struct storage *storage = require_storage(module, context, &status);

    if (storage)
        storage->owns_module = true;
    return status;
}

/* The options for a compiler, which are the caller's. The fake runs none, but fills in its logs. */
struct compiler_options {
    unsigned count;
    const CUjit_option *keys;
    void **values;
};

static void **
value_of(struct compiler_options options, CUjit_option key)
{
    for (unsigned i = 0; options.keys && options.values && i < options.count; i++)
        if (options.keys[i] == key)
            return &options.values[i];
    return NULL;
}

/* The option after a log's buffer gives its size, and gets the length of its text. */
static void
fill_log(struct compiler_options options, CUjit_option key, const char *text)
{
    void **buffer = value_of(options, key);
    void **size = value_of(options, key + 1);

    if (!buffer || !*buffer || !size || !(unsigned)(uintptr_t)*size)
        return;
    dls_format(*buffer, (unsigned)(uintptr_t)*size, "%s", text);
    *size = (void *)strlen(*buffer);
}

/* `handle` is the address of a CUmodule or a CUlibrary. Gives up the lock. */
static int
load(void *handle, const void *image, size_t size, const char *origin, bool in_context,
     struct compiler_options options)
{
    struct module *module = dlf_ref(module_new(image, size));

    if (!module)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    dlf_add_cleanup(clean_up);

    int status = module_open(module);

    if (!status)
        status = check_image(module, origin, in_context);
    fill_log(options, CU_JIT_INFO_LOG_BUFFER, "");
    fill_log(options, CU_JIT_ERROR_LOG_BUFFER,
             status && module->refusal ? module->refusal->reason : "");
    if (!status && in_context)
        status = bind_to_context(module);
    if (status)
        module_close(module);
    else
        memcpy(handle, &module->object.handle, sizeof(void *));
    dlf_unref(module);
    return status;
}

static int
load_data(const char *call, void *handle, const void *image, bool in_context,
          struct compiler_options options)
{
    DLF_SCOPE int status = driver_begin(call, handle && image);

    if (status || !handle)
        return status;
    return load(handle, image, 0, "the image", in_context, options);
}

static int
load_file(const char *call, void *handle, const char *path, bool in_context,
          struct compiler_options options)
{
    DLF_SCOPE int status = driver_begin(call, handle && path);
    char reason[DLS_REASON_MAX];
    size_t size;

    if (status || !handle)
        return status;

    struct dlf_pause pause = dlf_pause();
    void *image = dls_read_file(path, KERNELS_TEXT_MAX, &size, reason);

    dlf_resume(pause);
    if (!image)
        return dlf_refuse(CUDA_ERROR_FILE_NOT_FOUND, MSG_FILE_ERROR, "%s", reason);
    status = load(handle, image, size, path, in_context, options);
    free(image);
    return status;
}

DLS_EXPORT CUresult
cuModuleLoad(CUmodule *module, const char *path)
{
    return load_file(__func__, module, path, true, (struct compiler_options){0});
}

DLS_EXPORT CUresult
cuModuleLoadData(CUmodule *module, const void *image)
{
    return load_data(__func__, module, image, true, (struct compiler_options){0});
}

DLS_EXPORT CUresult
cuModuleLoadFatBinary(CUmodule *module, const void *image)
{
    return load_data(__func__, module, image, true, (struct compiler_options){0});
}

DLS_EXPORT CUresult
cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned int count, CUjit_option *options,
                   void **values)
{
    return load_data(__func__, module, image, true,
                     (struct compiler_options){count, options, values});
}

DLS_EXPORT CUresult
cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *options, void **values,
                  unsigned int count, CUlibraryOption *more_options, void **more_values,
                  unsigned int more_count)
{
    (void)more_options, (void)more_values, (void)more_count;
    return load_data(__func__, library, image, false,
                     (struct compiler_options){count, options, values});
}

DLS_EXPORT CUresult
cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *options, void **values,
                      unsigned int count, CUlibraryOption *more_options, void **more_values,
                      unsigned int more_count)
{
    (void)more_options, (void)more_values, (void)more_count;
    return load_file(__func__, library, path, false,
                     (struct compiler_options){count, options, values});
}

/* Gives up the lock, if this is a module that nvcc's code has registered. */
static struct module *
require_module(const void *handle, int *status)
{
    struct module *module = dlf_require(handle, DLF_CUDA_MODULE, CUDA_ERROR_INVALID_HANDLE, status);

    if (module)
        *status = module_open(module);
    return *status ? NULL : module;
}

/* Like a free, it waits for the device. */
static int
unload(const char *call, const void *handle)
{
    DLF_SCOPE int status = driver_begin(call, true);
    struct module *module = require_module(handle, &status);

    if (!module)
        return status;
    if (list_next(&module->symbols))
        return dlf_refuse(CUDA_ERROR_NOT_PERMITTED, MSG_BAD_ARGUMENT,
                          "this module is the runtime's; unload only those that you loaded");

    const struct storage *storage = list_next(&module->storages);

    dlf_ref(module);
    if (storage)
        status = host_wait_for_context(storage->context, WAIT_UNLESS_BLOCKED);
    module_close(module);
    dlf_unref(module);
    return status;
}

DLS_EXPORT CUresult
cuModuleUnload(CUmodule module)
{
    return unload(__func__, module);
}

DLS_EXPORT CUresult
cuLibraryUnload(CUlibrary library)
{
    return unload(__func__, library);
}

DLS_EXPORT CUresult
cuLibraryGetModule(CUmodule *module, CUlibrary library)
{
    DLF_SCOPE int status = driver_begin(__func__, module);

    if (require_module(library, &status))
        *module = (CUmodule)library;
    return status;
}

/* Programs probe for names, so the lack of one draws no message. */
static int
get_function(const char *call, void *found, const void *handle, const char *name)
{
    DLF_SCOPE int status = driver_begin(call, found && name);
    struct module *module = require_module(handle, &status);

    if (!module || !found || !name)
        return status;
    status = module_check_gpu(module, name);
    if (status)
        return status;
    /* Without PTX the fake cannot tell which kernels there are, so any name will do. */
    if (module->code && !interpreter->find_kernel(module->code, name))
        return CUDA_ERROR_NOT_FOUND;

    struct function *function = list_next(&module->functions);

    while (function && strcmp(function->name, name) != 0)
        function = list_next(&function->in_module);
    if (!function)
        function = function_new(module, name, &status);
    if (function)
        memcpy(found, &function->object.handle, sizeof(void *));
    return status;
}

DLS_EXPORT CUresult
cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    return get_function(__func__, function, module, name);
}

DLS_EXPORT CUresult
cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    return get_function(__func__, kernel, library, name);
}

static int
get_variable(const char *call, CUdeviceptr *memory, size_t *size, const void *handle,
             const char *name, bool only_managed)
{
    DLF_SCOPE int status = driver_begin(call, name);
    struct module *module = require_module(handle, &status);
    struct context *context = require_healthy_context(&status);

    if (status)
        return status;

    const struct dlf_range *range = find_variable(module, context, name, &status);

    if (!range && !status && !module->code)
        return dlf_refuse(CUDA_ERROR_NOT_SUPPORTED, MSG_KERNEL,
                          "the module's variables are unknown: %s; %s", module->refusal->reason,
                          module->refusal->cure);
    if (!range || (only_managed && range->type != DLF_MANAGED))
        return status ? status : CUDA_ERROR_NOT_FOUND;
    if (memory)
        *memory = dlf_range_start(range);
    if (size)
        *size = range->block->size;
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuModuleGetGlobal(CUdeviceptr *memory, size_t *size, CUmodule module, const char *name)
{
    return get_variable(__func__, memory, size, module, name, false);
}

DLS_EXPORT CUresult
cuLibraryGetGlobal(CUdeviceptr *memory, size_t *size, CUlibrary library, const char *name)
{
    return get_variable(__func__, memory, size, library, name, false);
}

DLS_EXPORT CUresult
cuLibraryGetManaged(CUdeviceptr *memory, size_t *size, CUlibrary library, const char *name)
{
    return get_variable(__func__, memory, size, library, name, true);
}
