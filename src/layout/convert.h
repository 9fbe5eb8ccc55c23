/* Converts runs of elements. Neither side need be aligned. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void dls_encode(uint8_t type, float scale, const float *from, void *to, size_t count);
void dls_decode(uint8_t type, float scale, const void *from, float *to, size_t count);

/* The processor's own conversions do the start of a run, and return how much they did. */
size_t dls_encode_quickly(uint8_t type, float scale, const float *from, void *to, size_t count);
size_t dls_decode_quickly(uint8_t type, float scale, const void *from, float *to, size_t count);
