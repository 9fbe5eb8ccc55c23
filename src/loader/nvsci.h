/* SPDX-License-Identifier: MIT */
/* The part of NvSci that owned tasks use, declared here because JetPack ships no headers. */
#pragma once

#include <dlashim/task.h>

#include "base/platform.h"

enum {
    DLS_NVSCI_TIMEOUT = 0x200,

    DLS_BUF_KEY_TYPES = 1,
    DLS_BUF_KEY_CPU_ACCESS = 2,
    DLS_BUF_KEY_PERMISSION = 3,
    DLS_BUF_KEY_RAW_SIZE = 0x10000,
    DLS_BUF_KEY_RAW_ALIGN = 0x10001,
    DLS_BUF_TYPE_RAW = 1,
    DLS_BUF_READ_WRITE = 3,

    DLS_SYNC_KEY_CPU_ACCESS = 1,
    DLS_SYNC_KEY_PERMISSION = 2,
    DLS_SYNC_KEY_DETERMINISTIC = 6,
    DLS_SYNC_WAIT_ONLY = 1,
};

struct NvSciSyncFence {
    uint64_t payload[6];
};

struct dls_nvsci_pair {
    int key;
    const void *value;
    size_t size;
};

/* X(result, name without its library's prefix, parameters). Handles are all pointers. */
/* clang-format off */
#define DLS_NVSCI_SHARED(X) \
    X(int, ModuleOpen, (void **module)) \
    X(void, ModuleClose, (void *module)) \
    X(int, AttrListCreate, (void *module, void **list)) \
    X(void, AttrListFree, (void *list)) \
    X(int, AttrListSetAttrs, (void *list, struct dls_nvsci_pair *pairs, size_t count)) \
    X(int, AttrListReconcile, (void *const *lists, size_t count, void **merged, void **conflict)) \
    X(int, ObjAlloc, (void *list, void **object)) \
    X(int, ObjDup, (void *object, void **copy)) \
    X(void, ObjFree, (void *object))

#define DLS_NVSCIBUF_FUNCTIONS(X) \
    DLS_NVSCI_SHARED(X) \
    X(int, ObjGetAttrList, (void *object, void **list)) \
    X(int, AttrListGetAttrs, (void *list, struct dls_nvsci_pair *pairs, size_t count)) \
    X(int, ObjGetCpuPtr, (void *object, void **bytes)) \
    X(int, ObjGetConstCpuPtr, (void *object, const void **bytes)) \
    X(int, ObjFlushCpuCacheRange, (void *object, uint64_t offset, uint64_t size))

#define DLS_NVSCISYNC_FUNCTIONS(X) \
    DLS_NVSCI_SHARED(X) \
    X(int, CpuWaitContextAlloc, (void *module, void **context)) \
    X(void, CpuWaitContextFree, (void *context)) \
    X(int, FenceUpdateFence, (void *object, uint64_t id, uint64_t value, struct NvSciSyncFence *)) \
    X(int, FenceWait, (const struct NvSciSyncFence *fence, void *context, int64_t timeout_us)) \
    X(int, FenceDup, (const struct NvSciSyncFence *from, struct NvSciSyncFence *to)) \
    X(void, FenceClear, (struct NvSciSyncFence *fence))
/* clang-format on */

#define X(result, name, parameters) result(*name) parameters;
struct dls_nvscibuf {
    DLS_NVSCIBUF_FUNCTIONS(X)
};

struct dls_nvscisync {
    DLS_NVSCISYNC_FUNCTIONS(X)
};
#undef X

/* Load the library on first need. NULL, with a message that names `call`, if it cannot be used. */
const struct dls_nvscibuf *dls_nvscibuf(const char *call);
const struct dls_nvscisync *dls_nvscisync(const char *call);
