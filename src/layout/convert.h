/* SPDX-License-Identifier: MIT */
/* Converts runs of elements. Neither side need be aligned. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DLS_TILE_PIXELS 256 /* in each row of a tile, which has a row for each channel */

void dls_encode(uint8_t type, float scale, const float *from, void *to, size_t count);
void dls_decode(uint8_t type, float scale, const void *from, float *to, size_t count);

/* The processor's own conversions do the start of a run, and return how much they did. */
size_t dls_encode_quickly(uint8_t type, float scale, const float *from, void *to, size_t count);
size_t dls_decode_quickly(uint8_t type, float scale, const void *from, float *to, size_t count);
/* Likewise for moving pixels of 16 two-byte channels out of a tile (packing), or into it. */
size_t dls_move_chw16_quickly(uint8_t *tile, uint8_t *pixels, size_t count, bool packing);
