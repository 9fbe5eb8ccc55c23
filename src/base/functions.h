/* SPDX-License-Identifier: MIT */
/* The one list of cuDLA's functions. Tables, stubs and exports are all made from it. */
#pragma once

#include <cudlaExternalEtbl.hpp>

/*
 * X(name without "cudla", parameters, arguments). The last is in no header of NVIDIA's, but its
 * library exports it and a drop-in must too. Its one argument passes through unread.
 */
/* clang-format off */
#define DLS_FUNCTIONS(X) \
    X(GetVersion, (uint64_t *version), (version)) \
    X(DeviceGetCount, (uint64_t *count), (count)) \
    X(CreateDevice, (uint64_t engine, cudlaDevHandle *device, uint32_t flags), \
      (engine, device, flags)) \
    X(DestroyDevice, (cudlaDevHandle device), (device)) \
    X(DeviceGetAttribute, \
      (cudlaDevHandle device, cudlaDevAttributeType type, cudlaDevAttribute *attribute), \
      (device, type, attribute)) \
    X(SetTaskTimeoutInMs, (cudlaDevHandle device, uint32_t timeout), (device, timeout)) \
    X(GetLastError, (cudlaDevHandle device), (device)) \
    X(ModuleLoadFromMemory, \
      (cudlaDevHandle device, const uint8_t *bytes, size_t size, cudlaModule *module, \
       uint32_t flags), \
      (device, bytes, size, module, flags)) \
    X(ModuleGetAttributes, \
      (cudlaModule module, cudlaModuleAttributeType type, cudlaModuleAttribute *attribute), \
      (module, type, attribute)) \
    X(ModuleUnload, (cudlaModule module, uint32_t flags), (module, flags)) \
    X(MemRegister, \
      (cudlaDevHandle device, const uint64_t *memory, size_t size, uint64_t **address, \
       uint32_t flags), \
      (device, memory, size, address, flags)) \
    X(ImportExternalMemory, \
      (cudlaDevHandle device, const cudlaExternalMemoryHandleDesc *desc, uint64_t **address, \
       uint32_t flags), \
      (device, desc, address, flags)) \
    X(ImportExternalSemaphore, \
      (cudlaDevHandle device, const cudlaExternalSemaphoreHandleDesc *desc, uint64_t **address, \
       uint32_t flags), \
      (device, desc, address, flags)) \
    X(MemUnregister, (cudlaDevHandle device, const uint64_t *address), (device, address)) \
    X(GetNvSciSyncAttributes, (uint64_t *list, uint32_t flags), (list, flags)) \
    X(SubmitTask, \
      (cudlaDevHandle device, const cudlaTask *tasks, uint32_t count, void *stream, \
       uint32_t flags), \
      (device, tasks, count, stream, flags)) \
    X(GetExternalExportTable, (const cudlaExternalEtbl **table, uint32_t flags), (table, flags)) \
    X(GetExportTable, (const void **table), (table))
/* clang-format on */

#define DLS_API_VERSION (CUDLA_VER_MAJOR * 1000000 + CUDLA_VER_MINOR * 1000 + CUDLA_VER_PATCH)

cudlaStatus cudlaGetExportTable(const void **table);

struct dls_functions {
#define X(name, parameters, arguments) cudlaStatus(*name) parameters;
    DLS_FUNCTIONS(X)
#undef X
};

/* For stubs made from a list: `dls_ignore(0, DLS_SPREAD arguments)` uses every parameter. */
#define DLS_SPREAD(...) __VA_ARGS__

static inline void
dls_ignore(int first, ...)
{
    (void)first;
}
