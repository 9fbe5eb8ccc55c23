#include "result.h"

#include <inttypes.h>

void
result_clear(struct kernels_result *result)
{
    *result = (struct kernels_result){.cure = ""};
}

bool
result_fail_list(struct kernels_result *result, enum kernels_status status, const char *format,
                 va_list arguments)
{
    if (result->status != KERNELS_OK)
        return false;
    result->status = status;
    vsnprintf(result->reason, sizeof(result->reason), format, arguments);
    if (status == KERNELS_NO_PTX)
        result->cure = CURE_EMBED_PTX;
    else if (status == KERNELS_OTHER_GPU)
        result->cure = "build it for the board's GPU, which on an Orin is `-arch=sm_87`";
    else if (status == KERNELS_UNSUPPORTED)
        result->cure = CURE_SKIP;
    return false;
}

bool
result_fail(struct kernels_result *result, enum kernels_status status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    result_fail_list(result, status, format, arguments);
    va_end(arguments);
    return false;
}

bool
result_no_memory(struct kernels_result *result)
{
    return result_fail(result, KERNELS_NO_MEMORY, "the interpreter is out of memory");
}

static void
append_index(char *to, size_t size, const char *what, const uint32_t index[3])
{
    dls_append(to, size, "%s (%" PRIu32 ",%" PRIu32 ",%" PRIu32 ")", what, index[0], index[1],
               index[2]);
}

void
result_explain(const struct kernels_result *result, char *to, size_t size)
{
    if (result->kernel[0])
        dls_format(to, size, "kernel %s", result->kernel);
    else
        dls_format(to, size, "the module");

    if (kernels_is_fault(result->status)) {
        dls_append(to, size, "%s", result->went_on ? " was given zeros" : " failed");
        if (result->file[0])
            dls_append(to, size, " at %s:%" PRIu32, result->file, result->line);
        append_index(to, size, " in block", result->block);
        append_index(to, size, ", thread", result->thread);
    } else if (result->started) {
        dls_append(to, size, " was stopped");
    } else {
        dls_append(to, size, " cannot run");
    }
    dls_append(to, size, ": %s", result->reason);
    if (result->cure[0])
        dls_append(to, size, "; %s", result->cure);
}
