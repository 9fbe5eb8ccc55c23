/* Reads from a log of TensorRT's builder where it put each layer. */
#pragma once

#include <stdbool.h>

/* The names are borrowed for the call. TensorRT adds layers of its own, whose names are no node's.
 */
struct trtexec_visitor {
    void (*on_gpu)(void *data, const char *layer);
    /* A part of the network, by its first and last layers. They are the same for a single layer. */
    void (*on_dla)(void *data, const char *first, const char *last);
    void *data;
};

/* Takes `text` apart. Returns whether it places any layer. */
bool trtexec_read(char *text, const struct trtexec_visitor *visitor);
