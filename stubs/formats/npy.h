/* NumPy's .npy format, versions 1 to 3, for arrays of plain numbers. It touches no file. */
#pragma once

#include "base/platform.h"

#define NPY_MAX_HEADER 65536 /* bytes */
#define NPY_MAX_RANK 8
#define NPY_WRITTEN_HEADER 128

struct npy {
    char kind; /* 'f', 'i', 'u' or 'b' */
    size_t element;
    bool big_endian, fortran_order;
    size_t rank;
    uint64_t shape[NPY_MAX_RANK];
    size_t count;
    const uint8_t *data; /* borrowed from the parsed bytes; `count` elements, perhaps unaligned */
};

bool npy_has_magic(const void *bytes, size_t size);
/* Allocates nothing. An array that it accepts fills the bytes exactly. */
bool npy_parse(const void *bytes, size_t size, struct npy *array, char reason[DLS_REASON_MAX]);
/* Writes `array->count` floats, in C order. */
void npy_to_floats(const struct npy *array, float *to);
/* The header of a little-endian array of rank four, in C order. No number may pass 32 bits. */
void npy_write_header(char header[NPY_WRITTEN_HEADER], char kind, size_t element,
                      const uint64_t shape[4]);
