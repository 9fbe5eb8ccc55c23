#include "convert.h"

#include <cpuid.h>
#include <immintrin.h>
#include <stdatomic.h>
#include <stdbool.h>

#include <cudla.h>

#define WIDE __attribute__((target("avx2,f16c")))

/* Asked once: under a hypervisor, cpuid is very slow. */
static __attribute__((target("xsave"))) bool
is_wide(void)
{
    static atomic_int known; /* 0 until asked, then 1 for no and 2 for yes */
    const unsigned needed = bit_F16C | bit_AVX | bit_OSXSAVE;
    unsigned a, b, c, d;

    if (!known)
        known =
            1 + (__get_cpuid(1, &a, &b, &c, &d) && (c & needed) == needed &&
                 (_xgetbv(0) & 6) == 6 && __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_AVX2);
    return known == 2;
}

static inline WIDE __m256i
quantise(const float *from, __m256 scale)
{
    __m256 value = _mm256_div_ps(_mm256_loadu_ps(from), scale);

    /* Only the top needs a clamp: whatever is too low converts to INT_MIN, and then saturates. */
    value = _mm256_and_ps(value, _mm256_cmp_ps(value, value, _CMP_ORD_Q));
    return _mm256_cvtps_epi32(_mm256_min_ps(value, _mm256_set1_ps(127)));
}

static WIDE size_t
encode(uint8_t type, float scale, const float *from, uint8_t *to, size_t count)
{
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    const __m256 scales = _mm256_set1_ps(scale);
    size_t i = 0;

    for (; type == CUDLA_DATA_TYPE_HALF && i + 8 <= count; i += 8)
        _mm_storeu_si128((void *)(to + 2 * i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT));
    for (; type == CUDLA_DATA_TYPE_INT8 && i + 32 <= count; i += 32) {
        __m256i low =
            _mm256_packs_epi32(quantise(from + i, scales), quantise(from + i + 8, scales));
        __m256i high =
            _mm256_packs_epi32(quantise(from + i + 16, scales), quantise(from + i + 24, scales));

        _mm256_storeu_si256((void *)(to + i),
                            _mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high), order));
    }
    return i;
}

static WIDE size_t
decode(uint8_t type, float scale, const uint8_t *from, float *to, size_t count)
{
    size_t i = 0;

    for (; type == CUDLA_DATA_TYPE_HALF && i + 8 <= count; i += 8)
        _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(from + 2 * i))));
    for (; type == CUDLA_DATA_TYPE_INT8 && i + 8 <= count; i += 8) {
        __m256i whole = _mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)(from + i)));

        _mm256_storeu_ps(to + i, _mm256_mul_ps(_mm256_cvtepi32_ps(whole), _mm256_set1_ps(scale)));
    }
    return i;
}

size_t
dls_encode_quickly(uint8_t type, float scale, const float *from, void *to, size_t count)
{
    return is_wide() ? encode(type, scale, from, to, count) : 0;
}

size_t
dls_decode_quickly(uint8_t type, float scale, const void *from, float *to, size_t count)
{
    return is_wide() ? decode(type, scale, from, to, count) : 0;
}
