/* SPDX-License-Identifier: MIT */
/*
 * The memory behind a buffer, which is CUDA's in hybrid mode and an NvSciBuf object in standalone
 * mode, and the CUDA context that it needs. A function that fails has said why, naming `call`.
 */
#pragma once

#include "loader/nvsci.h"
#include "record.h"

struct dls_memory {
    void *source;                     /* the CUDA pointer, or our own reference to the object */
    const struct dls_nvscibuf *nvsci; /* NULL for CUDA's memory */
    struct CUctx_st *context;         /* borrowed */
    struct CUstream_st *stream;       /* borrowed: of its copies; NULL is the legacy stream */
    bool borrowed;                    /* CUDA memory that stays the program's */
};

/* The thread's CUDA context, or NULL. */
struct CUctx_st *dls_context_current(void);
/* Makes the primary context current if none is, as CUDA's runtime would. `*entered` says so. */
cudlaStatus dls_context_ensure(const char *call, bool *entered);
/* Undoes that. */
void dls_context_leave_primary(void);

/* Make and destroy a stream that the legacy one does not hold up. The second accepts NULL. */
cudlaStatus dls_stream_new(const char *call, struct CUctx_st *context, struct CUstream_st **stream);
void dls_stream_free(struct CUctx_st *context, struct CUstream_st *stream);

/* Allocates the kind of memory that the record's handle takes. */
cudlaStatus dls_memory_allocate(const char *call, const struct dls_record *record, size_t size,
                                struct dls_memory *memory);
cudlaStatus dls_memory_from_object(const char *call, void *object, struct dls_memory *memory);
/* Whether freeing it would wait for every stream, as cuMemFree does. */
static inline bool
dls_memory_free_may_block(const struct dls_memory *memory)
{
    return !memory->nvsci && !memory->borrowed;
}
void dls_memory_free(const struct dls_memory *memory);

/* The CUDA pointer, or the CPU's for an object; NULL if the CPU may not write to that. */
void *dls_memory_pointer(const struct dls_memory *memory);
/* When these return, the copy is complete for the DLA and the CPU alike. */
cudlaStatus dls_memory_write(const char *call, const struct dls_memory *memory, const void *from,
                             size_t size);
cudlaStatus dls_memory_read(const char *call, const struct dls_memory *memory, void *to,
                            size_t size);
