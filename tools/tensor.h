/* One tensor of a command: its bytes, its scale, its files and its summary. */
#pragma once

#include <cudla.h>

#include "command.h"
#include "formats/difference.h"
#include "formats/scales.h"

struct tensor {
    /* Borrowed. A file that leaves out an image's padding channel lowers its `c`. */
    cudlaModuleTensorDescriptor *descriptor;
    const struct scale *scale; /* borrowed */
    uint8_t *bytes;            /* as the DLA has them; owned */
    /* An output's reference, if it has one: real values, or else raw bytes. Both are owned. */
    float *expected;
    uint8_t *expected_bytes;
};

/* Rows for a table of options. Each pair takes the places `first` and the next. */
#define SCALE_OPTIONS(first)                                                                       \
    [first] = {"scales", "FILE",                                                                   \
               "INT8 scales, from a calibration cache or a model with Q/DQ nodes"},                \
    [(first) + 1] = {"scale", "TENSOR:NUMBER", "One INT8 scale; it wins over the cache"}
#define TOLERANCE_OPTIONS(first)                                                                   \
    [first] = {"atol", "NUMBER", "Absolute tolerance (default 0.001; for INT8, half a step)"},     \
    [(first) + 1] = {"rtol", "NUMBER", "Tolerance relative to the reference (default 0.001)"}

/* Reports a failure. Unless `are_all`, an option may be for a tensor that is not among these. */
bool take_scales(const struct arguments *arguments, int first, struct scales *scales, bool are_all);
/* Such as `"x", "y"`. Returns `list`. */
const char *list_names(char list[DLS_REASON_MAX], const cudlaModuleTensorDescriptor *tensors,
                       size_t count);

/* An absolute tolerance below zero stands for the default, which depends on the tensor. */
#define DEFAULT_TOLERANCES ((struct tolerance){-1, USUAL_TOLERANCE})
struct tolerance tolerance_for(const cudlaModuleTensorDescriptor *tensor, float scale,
                               struct tolerance given);

/* These report their failures. A file is a .npy, a dense .f32, or else a raw buffer. */
bool tensor_read(struct tensor *tensor, const char *path);
bool tensor_read_reference(struct tensor *tensor, const char *path);
/* Says beforehand whether the file's kind suits the tensor. */
bool tensor_can_write(const struct tensor *tensor, const char *path);
bool tensor_write(const struct tensor *tensor, const char *path);

void tensor_print_summary(const struct tensor *tensor);
/* Prints how it compares with its reference. True if they agree, or there is none. */
bool tensor_compare(const struct tensor *tensor, struct tolerance tolerance);
void tensor_free(struct tensor *tensor);
