/* One tensor of `dlashim infer`: its bytes, its files and its summary. */
#pragma once

#include <cudla.h>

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

struct tolerance {
    double absolute; /* below zero for the default, which depends on the tensor */
    double relative;
};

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
