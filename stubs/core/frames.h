/* Reads the stacks of a message, whose form is in base/message.h. This touches no state. */
#pragma once

#include "base/message.h"

#define DLF_FUNCTION_MAX 160
#define DLF_FILE_MAX 512

struct dlf_heading {
    char text[128];
    bool is_side;
};

struct dlf_frame {
    char function[DLF_FUNCTION_MAX]; /* may be empty */
    char file[DLF_FILE_MAX];         /* of source, or of the program if it has no lines */
    uint32_t line;                   /* 0 if it has none */
    bool is_nearest;
};

/* Moves `*at` to the frames of the next stack. Returns false if there is none. */
bool dlf_next_stack(const char **at, struct dlf_heading *heading);
/* Reads the next frame of that stack. Returns false at its end. */
bool dlf_next_frame(const char **at, struct dlf_frame *frame);
/* Gives the frame that stands for the stack at `frames`. Returns false if it has none. */
bool dlf_nearest_frame(const char *frames, struct dlf_frame *frame);
