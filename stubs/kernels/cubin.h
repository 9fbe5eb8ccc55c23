/* The little that is read from machine code, which is an ELF file. */
#pragma once

#include "ptx.h"

/* The compute capability that it is for, or 0 if that cannot be read. */
uint32_t cubin_architecture(const uint8_t *bytes, size_t size);
/* Gives each of the module's kernels its count of registers. What cannot be read is left out. */
void cubin_count_registers(struct kernels_module *module, const uint8_t *bytes, size_t size);
