/* The demo's camera and screen. None of it is about the DLA. */
#pragma once

#include "detector.h"

#define PICTURE_SIZE (3UL * PICTURE_WIDTH * PICTURE_HEIGHT)

/* Paints a lawn with a red ball on it, and with a sun and red flowers that are not the ball. */
void picture_take(unsigned char *picture);
/* Says where the box is, draws it, and writes a BMP file. Returns the program's exit status. */
int picture_report(unsigned char *picture, struct box box, const char *path);
