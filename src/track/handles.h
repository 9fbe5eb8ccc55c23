/* SPDX-License-Identifier: MIT */
/*
 * The cuDLA calls that make and release things, each with its entry in the records.
 *
 * They pass the call on to `next` and judge nothing. A release is made under the record's lock, so
 * that an address which cuDLA reuses is never recorded before its last life has been forgotten.
 * Making something holds no lock, since the backend may load libraries then.
 */
#pragma once

#include "record.h"

#define DLS_ALIGNMENT 32 /* of memory to register */

/*
 * Not 0 while this thread is inside a recorded call. A backend that calls its own exports comes
 * back through the shim, and must be passed straight on.
 */
extern DLS_THREAD_LOCAL unsigned dls_call_depth;

cudlaStatus dls_track_create(const struct dls_functions *next, uint64_t engine,
                             cudlaDevHandle *device, uint32_t flags);
cudlaStatus dls_track_load(const struct dls_functions *next, cudlaDevHandle device,
                           const uint8_t *bytes, size_t size, cudlaModule *module, uint32_t flags);
cudlaStatus dls_track_register(const struct dls_functions *next, cudlaDevHandle device,
                               const uint64_t *memory, size_t size, uint64_t **address,
                               uint32_t flags);
cudlaStatus dls_track_import_memory(const struct dls_functions *next, cudlaDevHandle device,
                                    const cudlaExternalMemoryHandleDesc *desc, uint64_t **address,
                                    uint32_t flags);
cudlaStatus dls_track_import_semaphore(const struct dls_functions *next, cudlaDevHandle device,
                                       const cudlaExternalSemaphoreHandleDesc *desc,
                                       uint64_t **address, uint32_t flags);

/* The caller holds the record's lock, and still does afterwards. */
cudlaStatus dls_track_destroy(const struct dls_functions *next, struct dls_record *record);
cudlaStatus dls_track_unload(const struct dls_functions *next, struct dls_record *record,
                             cudlaModule module, uint32_t flags);
cudlaStatus dls_track_unregister(const struct dls_functions *next, struct dls_record *record,
                                 const uint64_t *address);

/* Asks the backend for a module's tensors. The caller frees the result; NULL if out of memory. */
struct dls_module *dls_module_describe(cudlaModule handle);
/* Whether `memory` cannot be registered for its alignment. If so, `text` says what to do. */
bool dls_is_misaligned(const void *memory, char text[DLS_REASON_MAX]);
