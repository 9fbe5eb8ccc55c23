/* The work around the network, for one pixel. The kernels and the CPU share it. */
#pragma once

#ifdef __CUDA__
#define PER_PIXEL static inline __attribute__((device))
#else
#define PER_PIXEL static inline
#endif

/* The picture has three bytes for each pixel: red, green and blue. */
#define PICTURE_WIDTH 320
#define PICTURE_HEIGHT 240

/* The network sees it at half its size. Both its tensors are INT8, in which 127 stands for 1. */
#define NETWORK_WIDTH (PICTURE_WIDTH / 2)
#define NETWORK_HEIGHT (PICTURE_HEIGHT / 2)

/* In the picture's pixels, with both edges inside it. */
struct box {
    int left, top, right, bottom;
};

#define EMPTY_BOX ((struct box){PICTURE_WIDTH, PICTURE_HEIGHT, -1, -1})

/* Averages four pixels into one. The input's format, dla_hwc4, has a fourth, unused channel. */
PER_PIXEL void
shrink_pixel(const unsigned char *picture, signed char *input, unsigned row_stride, unsigned x,
             unsigned y)
{
    const unsigned char *upper = &picture[(2 * y * PICTURE_WIDTH + 2 * x) * 3UL];
    const unsigned char *lower = upper + PICTURE_WIDTH * 3UL;
    signed char *pixel = &input[y * row_stride + x * 4];

    for (int channel = 0; channel < 3; channel++) {
        int sum = upper[channel] + upper[channel + 3] + lower[channel] + lower[channel + 3];

        pixel[channel] = (signed char)(sum / 8);
    }
    pixel[3] = 0;
}

/* The output's rows are padded, so a score's place comes from the stride and not from the width. */
PER_PIXEL int
is_on_object(const signed char *scores, unsigned row_stride, unsigned x, unsigned y)
{
    return scores[y * row_stride + x] > 127 / 2;
}
