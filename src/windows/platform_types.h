/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

/* An SRWLOCK and a CONDITION_VARIABLE, so that <windows.h> stays behind the seam. */
typedef struct {
    void *state;
} dls_mutex, dls_cond;
typedef unsigned long dls_thread;
/* clang-format off */
#define DLS_MUTEX_INIT {0}
/* clang-format on */

#define DLS_THREAD_LOCAL _Thread_local
#define DLS_EXPORT __attribute__((dllexport))

#ifdef __MINGW32__
#define DLS_PRINTF(string, first) __attribute__((format(__MINGW_PRINTF_FORMAT, string, first)))
#define DLS_AT_UNLOAD(function) static __attribute__((destructor)) void function(void)
#else
#include <stdlib.h>

#pragma comment(lib, "advapi32")
#define DLS_PRINTF(string, first) __attribute__((format(printf, string, first)))
/* Microsoft's C runtime may not run Clang's destructors. In a DLL, atexit() means at its unload. */
#define DLS_AT_UNLOAD(function)                                                                    \
    static void function(void);                                                                    \
    static __attribute__((constructor)) void function##_later(void)                                \
    {                                                                                              \
        atexit(function);                                                                          \
    }                                                                                              \
    static void function(void)
#endif

#define DLS_THREADS_LIVE_AT_EXIT false

#define DLS_SEPARATORS "\\/" /* the usual one first */
#define DLS_CUDLA_NAME "cudla.dll"
#define DLS_DLASHIM_NAME "dlashim.dll"
#define DLS_DLA_DRIVER_NAME "nvcudla.dll"
#define DLS_CUDA_NAME "nvcuda.dll"
#define DLS_NVSCIBUF_NAME "nvscibuf.dll"
#define DLS_NVSCISYNC_NAME "nvscisync.dll"
#define DLS_ONNX_MODULE_NAME "dlashim-onnx.dll"
#define DLS_ONNXRUNTIME_NAME "onnxruntime.dll"
