/*
 * New memory holds a pattern, and not zeros. The pattern survives any copy, so it shows what
 * nothing has written without a shadow of the memory.
 *
 * Its bytes all differ, and its length shares no factor with a tensor's strides, so no flat colour
 * looks like it. Any two of them are a finite FP16 number, so a warm-up run computes no NaN.
 */
#pragma once

#include "access.h"

#define DLF_FRESH "\x57\xd9\x53\x5b\xd2\x55\xdb\xd4\x59"
#define DLF_FRESH_SIZE (sizeof(DLF_FRESH) - 1)

/* Writes the pattern. Needs no lock. */
void dlf_fresh_write(uint8_t *bytes, size_t size);

/* Makes a new block zeros again, and commits nothing more. The caller holds the lock. */
void dlf_fresh_undo(struct dlf_block *block);
/* Large device memory gets its pattern on first use. dlf_declare() calls this, with the lock. */
void dlf_fresh_prepare(struct dlf_block *block, struct dlf_bytes bytes);
/* The same, for a use near `offset` that may reach anywhere. What lies far away stays zeros. */
void dlf_fresh_prepare_near(struct dlf_block *block, uint64_t offset);
