/* SPDX-License-Identifier: MIT */
#pragma once

#include <pthread.h>

typedef pthread_mutex_t dls_mutex;
typedef pthread_cond_t dls_cond;
typedef pthread_t dls_thread;
#define DLS_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER

/*
 * For a few small variables, without a call into ld.so. Arm's default needs none either, and cannot
 * fail to load when other libraries have used up the static block, as they often do on a Jetson.
 */
#ifdef __x86_64__
#define DLS_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define DLS_THREAD_LOCAL _Thread_local
#endif
#define DLS_EXPORT __attribute__((visibility("default")))
#define DLS_PRINTF(string, first) __attribute__((format(printf, string, first)))
/* Starts the definition of a function that runs after the program's own exit handlers. */
#define DLS_AT_UNLOAD(function) static __attribute__((destructor)) void function(void)

/* Whether other threads still run while a library's destructors do. */
#define DLS_THREADS_LIVE_AT_EXIT true

#define DLS_SEPARATORS "/"
#define DLS_CUDLA_NAME "libcudla.so.1"
#define DLS_DLASHIM_NAME "libdlashim.so.1"
#define DLS_DLA_DRIVER_NAME "libnvcudla.so"
#define DLS_CUDA_NAME "libcuda.so.1"
#define DLS_NVSCIBUF_NAME "libnvscibuf.so.1"
#define DLS_NVSCISYNC_NAME "libnvscisync.so.1"
#define DLS_ONNX_MODULE_NAME "libdlashim-onnx.so"
#define DLS_ONNXRUNTIME_NAME "libonnxruntime.so.1"
