#pragma once

#include "core/core.h"

/*
 * Defines a function that the fake lacks, so that a program which merely links to it still starts.
 * It reads no argument, so one prototype serves for all.
 */
#define DLF_UNSUPPORTED(name, finish)                                                              \
    DLS_EXPORT int name(void);                                                                     \
    DLS_EXPORT int name(void)                                                                      \
    {                                                                                              \
        DLF_SCOPE int scope = dlf_begin(#name, DLF_CONTROL);                                       \
                                                                                                   \
        return finish(dlf_refuse(801, MSG_UNSUPPORTED,                                             \
                                 "the fake CUDA does not have this function; avoid it here, or "   \
                                 "use cuda=real on a GPU"));                                       \
    }
