/* SPDX-License-Identifier: MIT */
/*
 * Looks at a library before the system's loader does, because that reports a file for another
 * processor as absent and crashes on one that is cut short.
 */
#pragma once

#include "platform.h"

struct dls_binary {
    uint64_t size;
    /* Called only for ranges inside the file. */
    bool (*read)(const struct dls_binary *binary, uint64_t offset, void *to, size_t size);
    void *data; /* the reader's */
};

/* Such as "AArch64". */
const char *dls_elf_machine_name(uint16_t machine);

/* Whether the file lacks bytes that the loader would map, and so crash on. */
bool dls_elf_is_cut_short(const struct dls_binary *binary);

/* Return false, with the reason, unless it is a whole 64-bit library for `machine`. */
bool dls_elf_examine(const struct dls_binary *binary, uint16_t machine,
                     char reason[DLS_REASON_MAX]);
bool dls_pe_examine(const struct dls_binary *binary, uint16_t machine, char reason[DLS_REASON_MAX]);

static inline bool
dls_binary_holds(const struct dls_binary *binary, uint64_t offset, uint64_t size)
{
    return offset <= binary->size && size <= binary->size - offset;
}

static inline bool
dls_binary_read(const struct dls_binary *binary, uint64_t offset, void *to, size_t size)
{
    return dls_binary_holds(binary, offset, size) && binary->read(binary, offset, to, size);
}
