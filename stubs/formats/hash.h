/* Hashes for telling things apart. They are no defence against an attacker. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Folds `word` into a hash. */
static inline uint64_t
dlf_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

static inline uint64_t
dlf_mix_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = dlf_mix(hash, (unsigned char)*text);
    return hash;
}

/* The checksum of zlib and PNG. */
static inline uint32_t
crc32_of(const uint8_t *bytes, size_t size)
{
    uint32_t table[256], crc = UINT32_MAX;

    for (uint32_t i = 0; i < 256; i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    for (size_t i = 0; i < size; i++)
        crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
    return ~crc;
}
