/* CUDA and NvSci, which are the very libraries that the shim would use. */
#include "internal.h"

struct functions call;

/* The second step lets our cuda.h turn a name into that of its present ABI. */
#define QUOTE(name) #name
#define X(name)                                                                                    \
    call.name = library ? (__typeof__(name) *)dls_library_symbol(library, QUOTE(name)) : NULL;     \
    has_all &= call.name != NULL;

bool
load_cuda(void)
{
    void *library = recorder.host.companion(DLS_CUDA_NAME);
    bool has_all = true;

    CUDA_FUNCTIONS(X)
    return has_all;
}

bool
load_interop(void)
{
    void *library = recorder.host.companion(DLS_CUDA_NAME);
    bool has_all = load_cuda();

    INTEROP_FUNCTIONS(X)
    return has_all;
}

bool
load_nvsci(void)
{
    void *library = recorder.host.companion(DLS_NVSCIBUF_NAME);
    bool has_all = true;

    NVSCIBUF_FUNCTIONS(X)
    library = recorder.host.companion(DLS_NVSCISYNC_NAME);
    NVSCISYNC_FUNCTIONS(X)
    return has_all;
}

static void
hide_from_fakes(bool is_hidden)
{
    if (!recorder.host.hook)
        return;
    recorder.host.hook->set_internal(is_hidden);
    recorder.host.hook->set_recording(is_hidden);
}

struct aside
begin_aside(const struct handle *handle)
{
    CUcontext context = handle ? handle->context : NULL;
    struct aside aside = {.capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED};

    hide_from_fakes(true);
    aside.has_context = context && call.cuCtxPushCurrent(context) == CUDA_SUCCESS;
    if (aside.has_context)
        call.cuThreadExchangeStreamCaptureMode(&aside.capture_mode);
    return aside;
}

void
end_aside(struct aside *aside)
{
    CUcontext popped;

    if (aside->has_context) {
        call.cuThreadExchangeStreamCaptureMode(&aside->capture_mode);
        call.cuCtxPopCurrent(&popped);
    }
    hide_from_fakes(false);
}
