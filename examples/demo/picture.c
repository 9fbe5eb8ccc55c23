#include "picture.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HORIZON 110
#define THUMBNAIL_STEP 5 /* pixels across one character */

static unsigned char *
pixel_at(unsigned char *picture, int x, int y)
{
    return &picture[3L * (y * PICTURE_WIDTH + x)];
}

static void
paint(unsigned char *picture, int x, int y, int red, int green, int blue)
{
    unsigned char *pixel = pixel_at(picture, x, y);

    pixel[0] = (unsigned char)red;
    pixel[1] = (unsigned char)green;
    pixel[2] = (unsigned char)blue;
}

/* It is lit from above. */
static void
paint_disc(unsigned char *picture, int centre_x, int centre_y, int radius, int green)
{
    for (int y = -radius; y < radius; y++)
        for (int x = -radius; x < radius; x++)
            if ((2 * x + 1) * (2 * x + 1) + (2 * y + 1) * (2 * y + 1) <= 4 * radius * radius)
                paint(picture, centre_x + x, centre_y + y, 225 - y / 2, green - y / 2, 30);
}

void
picture_take(unsigned char *picture)
{
    for (int y = 0; y < PICTURE_HEIGHT; y++) {
        for (int x = 0; x < PICTURE_WIDTH; x++) {
            if (y < HORIZON)
                paint(picture, x, y, 90 + y, 150 + y / 2, 240);
            else
                paint(picture, x, y, 50, 220 - y / 2 + (x * 7 + y * 13) % 11, 50);
        }
    }
    paint_disc(picture, 50, 40, 22, 220);
    for (int flower = 0; flower < 12; flower++)
        paint_disc(picture, 14 + 26 * flower, 200 + flower * 11 % 32, 2, 40);
    paint_disc(picture, 210, 140, 36, 40);
}

static bool
is_near(struct box box, int margin, int x, int y)
{
    return x >= box.left - margin && x <= box.right + margin && y >= box.top - margin &&
           y <= box.bottom + margin;
}

/* The frame lies just outside the box, and is thick enough to show in the thumbnail. */
static void
draw_box(unsigned char *picture, struct box box)
{
    for (int y = 0; y < PICTURE_HEIGHT; y++)
        for (int x = 0; x < PICTURE_WIDTH; x++)
            if (is_near(box, THUMBNAIL_STEP, x, y) && !is_near(box, 0, x, y))
                paint(picture, x, y, 255, 255, 255);
}

/* Each character is a half block, which shows one pixel above another. */
static void
show_thumbnail(unsigned char *picture)
{
    for (int y = 0; y < PICTURE_HEIGHT; y += 2 * THUMBNAIL_STEP) {
        for (int x = 0; x < PICTURE_WIDTH; x += THUMBNAIL_STEP) {
            const unsigned char *upper = pixel_at(picture, x, y);
            const unsigned char *lower = pixel_at(picture, x, y + THUMBNAIL_STEP);

            printf("\033[38;2;%d;%d;%d;48;2;%d;%d;%dm▀", upper[0], upper[1], upper[2], lower[0],
                   lower[1], lower[2]);
        }
        printf("\033[0m\n");
    }
}

static bool
write_bmp(unsigned char *picture, const char *path)
{
    /* The file's size, nothing, where the pixels start, and then the header for 24 bits a pixel. */
    const uint32_t header[13] = {
        54 + PICTURE_SIZE, 0, 54, 40, PICTURE_WIDTH, PICTURE_HEIGHT, 24 << 16 | 1,
    };
    FILE *file = fopen(path, "wb");

    if (!file)
        return false;
    fputs("BM", file);
    fwrite(header, sizeof(header), 1, file);
    /* Rows go upwards, and blue comes first. */
    for (int y = PICTURE_HEIGHT - 1; y >= 0; y--)
        for (int x = 0; x < PICTURE_WIDTH; x++)
            for (int channel = 2; channel >= 0; channel--)
                putc(pixel_at(picture, x, y)[channel], file);

    bool written = !ferror(file);

    return fclose(file) == 0 && written;
}

int
picture_report(unsigned char *picture, struct box box, const char *path)
{
    const char *no_colour = getenv("NO_COLOR");

    if (box.right < box.left) {
        printf("found no ball\n");
        return 1;
    }
    draw_box(picture, box);
    if (!write_bmp(picture, path)) {
        perror(path);
        return 1;
    }
    if (isatty(STDOUT_FILENO) && !(no_colour && *no_colour))
        show_thumbnail(picture);
    printf("found the ball from (%d, %d) to (%d, %d); see %s\n", box.left, box.top, box.right,
           box.bottom, path);
    return 0;
}
