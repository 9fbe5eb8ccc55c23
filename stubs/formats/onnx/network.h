/* Runs a model on buffers that have a loadable's layouts. One thread at a time may use a network.
 */
#pragma once

#include "formats/scales.h"
#include "onnx.h"

/* What is known of a loadable's tensor, beyond what the loadable says. */
struct known_tensor {
    cudlaModuleTensorDescriptor descriptor; /* with the channels and the signedness that count */
    float scale, own_scale;                 /* the second is the model's; either may be 0 */
    char origin[SCALE_ORIGIN_MAX];          /* of the scale */

    /* Of an output, in the last task: how many values did not fit, and then the largest of them. */
    size_t clipped;
    float largest;
};

enum fit {
    FITS,
    MISFITS, /* it may be meant for another loadable; the reason only says how it differs */
    BROKEN   /* the reason says what happened and what to do */
};

struct network;

/*
 * `scales` has the loadable's tensors, inputs first, and gets the model's own scales. Where the
 * model itself has integers, none is needed, and a missing one is set to 1. The caller checks the
 * others. `known` has an entry for each tensor, is filled in, and must outlive the network.
 */
enum fit network_open(const struct onnx_request *request, struct scales *scales, size_t input_count,
                      struct known_tensor *known, struct network **opened,
                      char reason[DLS_REASON_MAX]);
/* Takes NULL. */
void network_close(struct network *network);

bool network_run(struct network *network, const void *const *inputs, char reason[DLS_REASON_MAX]);
/* These give an output of the last run, by its index among all the tensors. */
void network_pack(struct network *network, size_t index, void *buffer);
/* Its real values, dense and unrounded. They are borrowed until the next call. */
const float *network_values(struct network *network, size_t index);

/* Room for a list of tensors. A message holds two of them. */
#define TENSOR_LIST_MAX 320
/* Adds tensor `index` to a list of inputs and then outputs, or "..." once that is full. */
void list_tensor(char list[TENSOR_LIST_MAX], size_t index, size_t input_count, const char *name,
                 const char *type, const char *shape);
