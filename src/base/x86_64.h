/* SPDX-License-Identifier: MIT */
/* What an x86-64 processor can do. __builtin_cpu_supports() would need a compiler's runtime. */
#pragma once

#include <cpuid.h>
#include <immintrin.h>
#include <stdatomic.h>
#include <stdbool.h>

/* With F16C, FMA and BMI2, which come with it. Asked once: under a hypervisor, cpuid is slow. */
static inline __attribute__((target("xsave"))) bool
dls_has_avx2(void)
{
    static atomic_int known; /* 0 until asked, then 1 for no and 2 for yes */
    const unsigned basic = bit_F16C | bit_FMA | bit_AVX | bit_OSXSAVE;
    const unsigned extended = bit_AVX2 | bit_BMI | bit_BMI2;
    unsigned a, b, c, d;

    if (!known)
        known =
            1 + (__get_cpuid(1, &a, &b, &c, &d) && (c & basic) == basic && (_xgetbv(0) & 6) == 6 &&
                 __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & extended) == extended);
    return known == 2;
}
