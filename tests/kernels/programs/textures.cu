/*
 * Reads textures and surfaces in every way that the fake has, and prints the answers. Those of an
 * H200 are in textures.txt.
 */
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <cuda_fp16.h>
#include <type_traits>

#define OK(call) ((call) == cudaSuccess ? (void)0 : (void)printf("line %d failed\n", __LINE__))

constexpr int WIDTH = 5, HEIGHT = 3, PLACES = 20;

static float *answers;

/* In texels. Some lie on an edge, some outside, and some on a tie between two weights. */
__constant__ float2 places[PLACES] = {
    {0, 0},         {.5f, .5f},      {1, 1},          {1.3f, .9f},        {2.71f, 1.62f},
    {4.5f, 2.5f},   {4.99f, 2.99f},  {5, 3},          {-.2f, 1.5f},       {-1.7f, -.6f},
    {5.6f, .4f},    {7.3f, 4.1f},    {-6.4f, 7.8f},   {11.2f, -3.3f},     {1.5019f, 1.5f},
    {1.502f, 1.5f}, {1.5059f, 1.5f}, {3.123f, .777f}, {1000.3f, -999.1f}, {2.25f, 1.75f}};

template <class Texel>
__global__ void
sample(cudaTextureObject_t texture, bool is_normalised, bool is_row, float *to)
{
    float2 place = places[threadIdx.x];

    if (is_normalised)
        place = {place.x / WIDTH, place.y / HEIGHT};
    if constexpr (std::is_same_v<Texel, float4>) {
        float4 texel = tex2D<float4>(texture, place.x, place.y);

        to[threadIdx.x] = (&texel.x)[threadIdx.x % 4];
    } else {
        to[threadIdx.x] =
            is_row ? tex1D<Texel>(texture, place.x) : tex2D<Texel>(texture, place.x, place.y);
    }
}

template <class Texel>
__global__ void
fetch(cudaTextureObject_t texture, float *to)
{
    to[threadIdx.x] = tex1Dfetch<Texel>(texture, (int)threadIdx.x - 2);
}

__global__ void
use_surface(cudaSurfaceObject_t surface, float *to)
{
    int x = (int)threadIdx.x % 10 - 2, y = (int)threadIdx.x / 10 * 3;

    if (y == 0)
        surf2Dwrite(make_ushort2(x + 100, 7), surface, 4 * x, 1, cudaBoundaryModeZero);
    to[threadIdx.x] = surf2Dread<ushort2>(surface, 4 * x, y, cudaBoundaryModeClamp).y +
                      surf2Dread<unsigned>(surface, 4 * x, y, cudaBoundaryModeZero) % 1000;
}

static void
print(const char *name)
{
    OK(cudaDeviceSynchronize());
    printf("%s:", name);
    for (int i = 0; i < PLACES; i++)
        printf(" %.7g", answers[i]);
    printf("\n");
}

/* Each number differs from its neighbours, and some are at the limits of their type. */
template <class Number>
static const Number *
numbers()
{
    static Number values[4 * WIDTH * HEIGHT];

    for (int i = 0; i < 4 * WIDTH * HEIGHT; i++) {
        if constexpr (std::is_integral_v<Number>)
            values[i] = (Number)(i == 1   ? -1
                                 : i == 2 ? 1 << (8 * sizeof(Number) - 1)
                                          : i * 40503 % 65521);
        else
            values[i] = (float)(i * 37 % 23) - 7.25f;
    }
    return values;
}

template <class Number>
static cudaResourceDesc
array_of(cudaChannelFormatDesc format, int channels, int height, unsigned flags = 0)
{
    cudaResourceDesc resource = {cudaResourceTypeArray};
    size_t row = WIDTH * channels * sizeof(Number);

    OK(cudaMallocArray(&resource.res.array.array, &format, WIDTH, height, flags));
    OK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, numbers<Number>(), row, row,
                           height ? height : 1, cudaMemcpyHostToDevice));
    return resource;
}

template <class Texel>
static void
sample_all_ways(const char *name, cudaResourceDesc resource, cudaTextureReadMode reading,
                bool is_row = false)
{
    for (int way = 0; way < 16; way++) {
        cudaTextureDesc settings = {};
        cudaTextureObject_t texture;
        char title[64];

        settings.addressMode[0] = settings.addressMode[1] = (cudaTextureAddressMode)(way % 4);
        settings.filterMode = (cudaTextureFilterMode)(way / 4 % 2);
        settings.normalizedCoords = way / 8;
        settings.readMode = reading;
        settings.borderColor[0] = way == 3 && !std::is_integral_v<Texel> ? .25f : 0;
        if (std::is_integral_v<Texel> && settings.filterMode == cudaFilterModeLinear)
            continue;
        /* The address modes are alike for every format. */
        if (strcmp(name, "float") != 0 && way % 4 != 1 && way != 3 && way != 7 && way != 12)
            continue;
        OK(cudaCreateTextureObject(&texture, &resource, &settings, nullptr));
        sample<Texel><<<1, PLACES>>>(texture, settings.normalizedCoords, is_row, answers);
        snprintf(title, sizeof(title), "%s %s %d", name, settings.filterMode ? "linear" : "point",
                 way);
        print(title);
        OK(cudaDestroyTextureObject(texture));
    }
    if (resource.resType == cudaResourceTypeArray)
        OK(cudaFreeArray(resource.res.array.array));
}

template <class Number>
static void
sample_normalised(const char *name)
{
    sample_all_ways<float>(name, array_of<Number>(cudaCreateChannelDesc<Number>(), 1, HEIGHT),
                           cudaReadModeNormalizedFloat);
}

static void
sample_pitched_and_linear()
{
    cudaResourceDesc resource = {cudaResourceTypePitch2D};
    cudaTextureDesc settings = {};
    cudaTextureObject_t texture;
    size_t pitch;
    void *memory;

    OK(cudaMallocPitch(&memory, &pitch, 4 * WIDTH, HEIGHT));
    OK(cudaMemcpy2D(memory, pitch, numbers<uint8_t>(), 4 * WIDTH, 4 * WIDTH, HEIGHT,
                    cudaMemcpyHostToDevice));
    resource.res.pitch2D = {memory, cudaCreateChannelDesc<uchar4>(), WIDTH, HEIGHT, pitch};
    sample_all_ways<float4>("pitched", resource, cudaReadModeNormalizedFloat);

    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {memory, cudaCreateChannelDesc<short>(), 4 * WIDTH};
    settings.addressMode[0] = cudaAddressModeClamp;
    OK(cudaCreateTextureObject(&texture, &resource, &settings, nullptr));
    fetch<short><<<1, PLACES>>>(texture, answers);
    print("fetched");
    OK(cudaDestroyTextureObject(texture));

    settings.filterMode = cudaFilterModeLinear;
    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D = {memory, cudaCreateChannelDesc<uchar4>(), WIDTH, HEIGHT, pitch};
    printf("refusals: %d", cudaCreateTextureObject(&texture, &resource, &settings, nullptr));
    settings.filterMode = cudaFilterModePoint;
    resource.res.pitch2D.pitchInBytes = 20;
    printf(" %d", cudaCreateTextureObject(&texture, &resource, &settings, nullptr));
    resource.res.pitch2D = {(char *)memory + 4, cudaCreateChannelDesc<uchar4>(), 1, 1, pitch};
    printf(" %d", cudaCreateTextureObject(&texture, &resource, &settings, nullptr));
    resource.res.pitch2D = {memory, {8, 8, 8, 0, cudaChannelFormatKindUnsigned}, 1, 1, pitch};
    printf(" %d", cudaCreateTextureObject(&texture, &resource, &settings, nullptr));
    resource.res.pitch2D = {memory, cudaCreateChannelDesc<float>(), 1, 1, pitch};
    settings.readMode = cudaReadModeNormalizedFloat;
    printf(" %d", cudaCreateTextureObject(&texture, &resource, &settings, nullptr));
    printf(" %d\n", cudaCreateSurfaceObject(&texture, &resource));
    OK(cudaFree(memory));
}

static void
use_a_surface()
{
    cudaResourceDesc resource =
        array_of<uint16_t>(cudaCreateChannelDesc<ushort2>(), 2, HEIGHT, cudaArraySurfaceLoadStore);
    cudaSurfaceObject_t surface;
    uint16_t rows[PLACES];

    OK(cudaCreateSurfaceObject(&surface, &resource));
    use_surface<<<1, PLACES>>>(surface, answers);
    print("surface");
    OK(cudaMemcpy2DFromArray(rows, 20, resource.res.array.array, 0, 1, 20, 2,
                             cudaMemcpyDeviceToHost));
    for (int i = 0; i < PLACES; i++)
        answers[i] = rows[i];
    print("written");
    printf("past the array: %d\n", cudaMemcpy2DFromArray(rows, 20, resource.res.array.array, 4, 1,
                                                         20, 1, cudaMemcpyDeviceToHost));
    OK(cudaDestroySurfaceObject(surface));
    OK(cudaFreeArray(resource.res.array.array));
}

int
main()
{
    const cudaTextureReadMode plainly = cudaReadModeElementType;

    OK(cudaMallocHost(&answers, PLACES * sizeof(float)));
    sample_all_ways<float>("float", array_of<float>(cudaCreateChannelDesc<float>(), 1, HEIGHT),
                           plainly);
    sample_all_ways<float>("row", array_of<float>(cudaCreateChannelDesc<float>(), 1, 0), plainly,
                           true);
    sample_all_ways<float>("half", array_of<__half>(cudaCreateChannelDescHalf(), 1, HEIGHT),
                           plainly);
    sample_all_ways<float4>("pair", array_of<float>(cudaCreateChannelDesc<float2>(), 2, HEIGHT),
                            plainly);
    sample_all_ways<signed char>(
        "integer", array_of<int8_t>(cudaCreateChannelDesc<signed char>(), 1, HEIGHT), plainly);
    sample_normalised<unsigned char>("u8");
    sample_normalised<signed char>("s8");
    sample_normalised<unsigned short>("u16");
    sample_normalised<short>("s16");
    sample_pitched_and_linear();
    use_a_surface();
    OK(cudaFreeHost(answers));
}
