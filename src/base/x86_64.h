/* SPDX-License-Identifier: MIT */
/* What an x86-64 processor can do. __builtin_cpu_supports() would need a compiler's runtime. */
#pragma once

#include <cpuid.h>
#include <immintrin.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Under clang-cl, <immintrin.h> leaves out what the command line does not enable. These need order.
 */
#ifdef _MSC_VER
/* clang-format off */
#include <pmmintrin.h>
#include <tmmintrin.h>
#include <smmintrin.h>
#include <avxintrin.h>
#include <avx2intrin.h>
#include <f16cintrin.h>
/* clang-format on */
#endif

/* Which sets of registers the system saves at a change of thread. */
static inline unsigned
dls_saved_registers(void)
{
    unsigned low, high;

    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

/* With F16C, FMA and BMI2, which come with it. Asked once: under a hypervisor, cpuid is slow. */
static inline bool
dls_has_avx2(void)
{
    static atomic_int known; /* 0 until asked, then 1 for no and 2 for yes */
    const unsigned basic = bit_F16C | bit_FMA | bit_AVX | bit_OSXSAVE;
    const unsigned extended = bit_AVX2 | bit_BMI | bit_BMI2;
    unsigned a, b, c, d;

    if (!known)
        known = 1 + (__get_cpuid(1, &a, &b, &c, &d) && (c & basic) == basic &&
                     (dls_saved_registers() & 6) == 6 && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
                     (b & extended) == extended);
    return known == 2;
}
