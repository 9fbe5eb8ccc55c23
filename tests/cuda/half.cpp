// Prints a digest of what cuda_fp16.h makes of every half, and of floats round every boundary.
// The same source is compiled with dlashim's header and with NVIDIA's.
#include <cmath>
#include <cstdio>
#include <initializer_list>

#include <cuda_fp16.h>

static unsigned long long digest;

static void
add(half value)
{
    digest = digest * 1099511628211ULL + __half_raw(value).x + 1;
}

static void
add_every_rounding(float value)
{
    add(__float2half(value));
    add(__float2half_rz(value));
    add(__float2half_rd(value));
    add(__float2half_ru(value));
    add(__double2half(std::nextafter((double)value, 0.0)));
}

int
main()
{
    static_assert(sizeof(half) == 2 && sizeof(half2) == 4 && alignof(half2) == 4, "CUDA's layout");

    for (unsigned bits = 0; bits <= 0xffff; bits++) {
        const half value = __ushort_as_half(bits), next = __ushort_as_half(bits + 1);
        const half other = __ushort_as_half(bits * 40503);
        const float exact = __half2float(value), tie = (exact + __half2float(next)) / 2;

        for (float each : {exact, tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie),
                           exact * 1.0004F, exact / 4096})
            add_every_rounding(each);
        for (half each : {value + other, value - other, value * other, value / other, -value,
                          __habs(value), half((int)bits), half(value < other)})
            add(each);
    }
    std::printf("%016llx\n", digest);
}
