#pragma once

#include <pthread.h>

typedef pthread_mutex_t dls_mutex;
typedef pthread_cond_t dls_cond;
#define DLS_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER

/* This model needs no call into ld.so. It suits only a few small variables. */
#define DLS_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define DLS_EXPORT __attribute__((visibility("default")))
#define DLS_PRINTF(string, first) __attribute__((format(printf, string, first)))

#define DLS_SEPARATORS "/"
#define DLS_CUDLA_NAME "libcudla.so.1"
#define DLS_DLA_DRIVER_NAME "libnvcudla.so"
#define DLS_CUDA_NAME "libcuda.so.1"
#define DLS_NVSCIBUF_NAME "libnvscibuf.so.1"
#define DLS_NVSCISYNC_NAME "libnvscisync.so.1"
#define DLS_ONNX_MODULE_NAME "libdlashim-onnx.so"
#define DLS_ONNXRUNTIME_NAME "libonnxruntime.so.1"
