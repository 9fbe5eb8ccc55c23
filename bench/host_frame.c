/*
 * The host's side of a detector's frame, which bench/run.py builds in several ways. It prints the
 * least processor time that a frame took, in milliseconds.
 *
 * Usage: host_frame LOADABLE, whose input and output are int8:dla_linear:1x4x640x704.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <cuda_runtime_api.h>
#include <cudla.h>

#define WIDTH 704
#define HEIGHT 640
#define TENSOR ((size_t)4 * WIDTH * HEIGHT)
#define CAMERA_ROW (1920 * 3)
#define CAMERA ((size_t)CAMERA_ROW * 1080)
#define CLASSES 80
#define TRACKS 96
#define FRAMES 30

#define APART __attribute__((noinline))

static float state[TRACKS][TRACKS], motion[TRACKS][TRACKS], predicted[TRACKS][TRACKS];
static volatile long kept;

static void
require(int status)
{
    if (status != 0)
        exit(1);
}

/* Bilinear, from interleaved 1080p to planes. Positions and weights are in 256ths. */
static APART void
resize(const uint8_t *restrict camera, uint8_t *restrict planes)
{
    for (int y = 0; y < HEIGHT; y++) {
        int row = y * 1078 * 256 / HEIGHT;
        int down = row % 256;

        for (int x = 0; x < WIDTH; x++) {
            int column = x * 1918 * 256 / WIDTH;
            int right = column % 256;
            int corner = row / 256 * CAMERA_ROW + column / 256 * 3;

            for (int channel = 0; channel < 3; channel++) {
                const uint8_t *at = camera + corner + channel;
                int upper = at[0] * (256 - right) + at[3] * right;
                int lower = at[CAMERA_ROW] * (256 - right) + at[CAMERA_ROW + 3] * right;

                planes[(channel * HEIGHT + y) * WIDTH + x] =
                    (uint8_t)((upper * (256 - down) + lower * down) >> 16);
            }
        }
    }
}

/* Adds up each anchor's best score. The scores of one anchor lie a plane apart. */
static APART long
decode(const uint8_t *scores)
{
    const size_t anchors = TENSOR / CLASSES;
    long total = 0;

    for (size_t anchor = 0; anchor < anchors; anchor++) {
        int best = 0;

        for (size_t class = 0; class < CLASSES; class ++)
            if (scores[class * anchors + anchor] > best)
                best = scores[class * anchors + anchor];
        total += best;
    }
    return total;
}

/* Without hooks this is vectorised, so it is where they cost the most. */
static APART void
predict(void)
{
    for (int row = 0; row < TRACKS; row++)
        for (int inner = 0; inner < TRACKS; inner++)
            for (int column = 0; column < TRACKS; column++)
                predicted[row][column] += motion[row][inner] * state[inner][column];
}

static cudlaModule
load(cudlaDevHandle engine, const char *path)
{
    static uint8_t bytes[65536];
    FILE *file = fopen(path, "rb");
    cudlaModule module;

    require(!file);
    require(
        cudlaModuleLoadFromMemory(engine, bytes, fread(bytes, 1, sizeof(bytes), file), &module, 0));
    fclose(file);
    return module;
}

int
main(int argc, char **argv)
{
    static uint8_t camera[CAMERA];
    void *input, *output;
    uint64_t *addresses[2];
    cudlaDevHandle engine;
    clock_t least = 0;

    require(argc != 2 || cudaMallocHost(&input, TENSOR) || cudaMallocHost(&output, TENSOR));
    require(cudlaCreateDevice(0, &engine, CUDLA_CUDA_DLA));
    require(cudlaMemRegister(engine, input, TENSOR, &addresses[0], 0));
    require(cudlaMemRegister(engine, output, TENSOR, &addresses[1], 0));

    const cudlaTask task = {
        .moduleHandle = load(engine, argv[1]),
        .inputTensor = (const uint64_t *const *)&addresses[0],
        .numInputTensors = 1,
        .outputTensor = &addresses[1],
        .numOutputTensors = 1,
    };

    for (size_t i = 0; i < CAMERA; i++)
        camera[i] = (uint8_t)(i * 7);
    for (int i = 0; i < TRACKS; i++)
        motion[i][i] = state[i][i] = (float)argc;
    for (int frame = 0; frame < FRAMES; frame++) {
        clock_t start = clock();

        memcpy(input, camera, TENSOR);
        resize(camera, input);
        require(cudlaSubmitTask(engine, &task, 1, NULL, 0) || cudaStreamSynchronize(NULL));
        kept = decode(output);
        predict();
        kept = (long)predicted[frame][frame];

        clock_t taken = clock() - start;

        if (frame == 0 || taken < least)
            least = taken;
    }
    printf("%.2f\n", (double)least * 1000 / CLOCKS_PER_SEC);
    return 0;
}
