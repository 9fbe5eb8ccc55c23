/*
 * CUDA's half-precision type, for host code on machines with no toolkit.
 * A toolkit's header later on the include path is used instead, unless DLASHIM_CUDA_SUBSET is set.
 */
#if defined(__has_include_next) && !defined(DLASHIM_CUDA_SUBSET)
#pragma GCC system_header
#if __has_include_next(<cuda_fp16.h>)
#include_next <cuda_fp16.h>
#define DLASHIM_FOUND_CUDA_FP16_H
#endif
#endif

#if !defined(DLASHIM_FOUND_CUDA_FP16_H) && !defined(DLASHIM_SUBSET_CUDA_FP16_H)
#define DLASHIM_SUBSET_CUDA_FP16_H

#include <limits.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    unsigned short x;
} __half_raw;

typedef struct __attribute__((aligned(4))) {
    unsigned short x, y;
} __half2_raw;

/* As in the toolkit, the rest is for C++ alone. */
#ifdef __cplusplus
#include <cstring>
#include <type_traits>
#include <utility>

namespace dlashim_fp16
{
enum rounding {
    to_nearest,
    to_zero,
    down,
    up
};

/* A double holds every float exactly, so this serves both with one rounding. */
inline unsigned short
encode(double value, rounding way = to_nearest)
{
    const unsigned infinity = 0x7c00;
    uint64_t bits;

    memcpy(&bits, &value, sizeof(bits));

    const unsigned sign = (bits >> 48) & 0x8000;
    const int exponent = (int)((bits >> 52) & 0x7ff) - 1023;
    const uint64_t fraction = bits & ((UINT64_C(1) << 52) - 1);
    const bool outwards = way == (sign ? down : up);

    if (exponent == 1024)
        return (unsigned short)(fraction ? 0x7fff : sign | infinity);
    if (exponent > 15)
        return (unsigned short)(sign | (way == to_nearest || outwards ? infinity : infinity - 1));
    if (exponent < -25)
        return (unsigned short)(sign | (outwards && (bits << 1) != 0));

    /* Below the least normal exponent, a half keeps fewer bits. */
    const int dropped = exponent < -14 ? 28 - exponent : 42;
    const uint64_t significand = fraction | UINT64_C(1) << 52, tie = UINT64_C(1) << (dropped - 1);
    const uint64_t rest = significand & (2 * tie - 1);
    /* The significand's leading 1 adds to the exponent, and so does a carry out of it. */
    unsigned result = (unsigned)(significand >> dropped);

    if (exponent > -14)
        result += (unsigned)(exponent + 14) << 10;
    if (way == to_nearest ? rest > tie || (rest == tie && (result & 1)) : outwards && rest)
        result++;
    return (unsigned short)(sign | result);
}

inline float
decode(unsigned short bits)
{
    const uint32_t sign = (uint32_t)(bits & 0x8000) << 16;
    const uint32_t exponent = (bits >> 10) & 0x1f, fraction = bits & 0x3ff;
    uint32_t wide = sign | (exponent + 112) << 23 | fraction << 13;
    float value;

    if (exponent == 0)
        return (float)fraction / (sign ? -16777216.0F : 16777216.0F);
    if (exponent == 0x1f)
        wide = fraction ? 0x7fffffff : sign | 0x7f800000;
    memcpy(&value, &wide, sizeof(value));
    return value;
}
} // namespace dlashim_fp16

struct __half {
    __half() = default;

    __half(const __half_raw &raw) : bits(raw.x)
    {
    }

    template <class T, class = typename std::enable_if<std::is_arithmetic<T>::value>::type>
    __half(T value) : bits(dlashim_fp16::encode((double)value))
    {
    }

    operator float() const
    {
        return dlashim_fp16::decode(bits);
    }

    operator __half_raw() const
    {
        return __half_raw{bits};
    }

  private:
    unsigned short bits;
};

struct alignas(4) __half2 {
    __half x, y;

    __half2() = default;

    __half2(const __half &low, const __half &high) : x(low), y(high)
    {
    }

    __half2(const __half2_raw &raw) : x(__half_raw{raw.x}), y(__half_raw{raw.y})
    {
    }

    operator __half2_raw() const
    {
        return __half2_raw{__half_raw(x).x, __half_raw(y).x};
    }
};

typedef __half half;
typedef __half2 half2;

/* A float is wide enough that working in it, and then rounding, gives the half's own result. */
/* clang-format off */
inline __half operator+(const __half &a, const __half &b) { return (float)a + (float)b; }
inline __half operator-(const __half &a, const __half &b) { return (float)a - (float)b; }
inline __half operator*(const __half &a, const __half &b) { return (float)a * (float)b; }
inline __half operator/(const __half &a, const __half &b) { return (float)a / (float)b; }
inline __half operator-(const __half &a) { return -(float)a; }
inline __half &operator+=(__half &a, const __half &b) { return a = a + b; }
inline __half &operator-=(__half &a, const __half &b) { return a = a - b; }
inline __half &operator*=(__half &a, const __half &b) { return a = a * b; }
inline __half &operator/=(__half &a, const __half &b) { return a = a / b; }

inline __half __hadd(__half a, __half b) { return a + b; }
inline __half __hsub(__half a, __half b) { return a - b; }
inline __half __hmul(__half a, __half b) { return a * b; }
inline __half __hdiv(__half a, __half b) { return a / b; }
inline __half __hneg(__half a) { return -a; }
inline __half __habs(__half a) { return __builtin_fabsf(a); }
inline bool __heq(__half a, __half b) { return (float)a == (float)b; }
inline bool __hne(__half a, __half b) { return (float)a < (float)b || (float)a > (float)b; }
inline bool __hlt(__half a, __half b) { return (float)a < (float)b; }
inline bool __hle(__half a, __half b) { return (float)a <= (float)b; }
inline bool __hgt(__half a, __half b) { return (float)a > (float)b; }
inline bool __hge(__half a, __half b) { return (float)a >= (float)b; }
inline bool __hisnan(__half a) { return (__half_raw(a).x & 0x7fff) > 0x7c00; }
inline int __hisinf(__half a) { return __builtin_isinf_sign((float)a); }

inline unsigned short __half_as_ushort(__half a) { return __half_raw(a).x; }
inline short __half_as_short(__half a) { return (short)__half_raw(a).x; }
inline __half __ushort_as_half(unsigned short bits) { return __half_raw{bits}; }
inline __half __short_as_half(short bits) { return __half_raw{(unsigned short)bits}; }

inline float __half2float(__half a) { return a; }
inline __half __double2half(double a) { return a; }
inline __half __int2half_rn(int a) { return a; }
inline __half __float2half(float a) { return a; }
inline __half __float2half_rn(float a) { return a; }
inline __half __float2half_rz(float a) { return __half_raw{encode(a, dlashim_fp16::to_zero)}; }
inline __half __float2half_rd(float a) { return __half_raw{encode(a, dlashim_fp16::down)}; }
inline __half __float2half_ru(float a) { return __half_raw{encode(a, dlashim_fp16::up)}; }

inline __half2 make_half2(__half low, __half high) { return __half2(low, high); }
inline __half2 __halves2half2(__half low, __half high) { return __half2(low, high); }
inline __half2 __floats2half2_rn(float low, float high) { return __half2(low, high); }
inline __half2 __float2half2_rn(float both) { return __half2(both, both); }
inline __half __low2half(__half2 a) { return a.x; }
inline __half __high2half(__half2 a) { return a.y; }
inline float __low2float(__half2 a) { return a.x; }
inline float __high2float(__half2 a) { return a.y; }
/* clang-format on */
#endif

#endif
