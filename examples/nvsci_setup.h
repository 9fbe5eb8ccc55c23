/* Making the NvSci objects that standalone mode needs, and importing them. */
#pragma once

#include <cudla.h>
#include <nvscibuf.h>
#include <nvscisync.h>

#include "example.h"

struct buffer {
    NvSciBufObj object;
    void *bytes;       /* for the CPU */
    uint64_t *address; /* for the DLA */
};

struct sync {
    NvSciSyncObj object;
    uint64_t *address;
};

static inline struct buffer
import_buffer(cudlaDevHandle device, NvSciBufModule module, uint64_t size)
{
    NvSciBufType type = NvSciBufType_RawBuffer;
    NvSciBufAttrValAccessPerm permission = NvSciBufAccessPerm_ReadWrite;
    bool yes = true;
    NvSciBufAttrKeyValuePair attributes[] = {
        {NvSciBufGeneralAttrKey_Types, &type, sizeof(type)},
        {NvSciBufGeneralAttrKey_RequiredPerm, &permission, sizeof(permission)},
        {NvSciBufGeneralAttrKey_NeedCpuAccess, &yes, sizeof(yes)},
        {NvSciBufRawBufferAttrKey_Size, &size, sizeof(size)},
    };
    NvSciBufAttrList list, conflicts;
    struct buffer buffer;

    CHECK(NvSciBufAttrListCreate(module, &list));
    CHECK(NvSciBufAttrListSetAttrs(list, attributes, 4));
    CHECK(NvSciBufAttrListReconcileAndObjAlloc(&list, 1, &buffer.object, &conflicts));
    NvSciBufAttrListFree(list);
    CHECK(NvSciBufObjGetCpuPtr(buffer.object, &buffer.bytes));

    cudlaExternalMemoryHandleDesc desc = {buffer.object, size};

    CHECK(cudlaImportExternalMemory(device, &desc, &buffer.address, CUDLA_READ_WRITE_PERM));
    return buffer;
}

/* An object that the DLA signals and the CPU waits for. */
static inline struct sync
import_sync(cudlaDevHandle device, NvSciSyncModule module)
{
    NvSciSyncAccessPerm permission = NvSciSyncAccessPerm_WaitOnly;
    bool yes = true;
    NvSciSyncAttrKeyValuePair attributes[] = {
        {NvSciSyncAttrKey_NeedCpuAccess, &yes, sizeof(yes)},
        {NvSciSyncAttrKey_RequiredPerm, &permission, sizeof(permission)},
    };
    NvSciSyncAttrList lists[2], conflicts;
    struct sync sync;

    CHECK(NvSciSyncAttrListCreate(module, &lists[0]));
    CHECK(NvSciSyncAttrListCreate(module, &lists[1]));
    CHECK(cudlaGetNvSciSyncAttributes((uint64_t *)lists[0], CUDLA_NVSCISYNC_ATTR_SIGNAL));
    CHECK(NvSciSyncAttrListSetAttrs(lists[1], attributes, 2));
    CHECK(NvSciSyncAttrListReconcileAndObjAlloc(lists, 2, &sync.object, &conflicts));
    NvSciSyncAttrListFree(lists[0]);
    NvSciSyncAttrListFree(lists[1]);

    cudlaExternalSemaphoreHandleDesc desc = {sync.object};

    CHECK(cudlaImportExternalSemaphore(device, &desc, &sync.address, 0));
    return sync;
}
