/* Converting the tensors of a YOLO network, against a memcpy of their float data. */
#include <string.h>

#include <dlashim/layout.h>

#include "figure.h"
#include "formats/loadable.h"

#define SCALE 0.0079F

static const char *const specs[] = {
    "images:int8:dla_hwc4:1x3x672x672",
    "s8:fp16:chw16:1x255x84x84",
    "s16:fp16:chw16:1x255x42x42",
    "s32:fp16:chw16:1x255x21x21",
};

struct tensor {
    cudlaModuleTensorDescriptor descriptor;
    size_t count;
    float *dense, *copy;
    void *buffer;
};

/* The tensors from `first` to before `end`. */
struct work {
    struct tensor *first, *end;
};

static void
pack(void *data)
{
    const struct work *work = data;

    for (const struct tensor *at = work->first; at < work->end; at++)
        REQUIRE(dlashim_layout_pack(&at->descriptor, SCALE, at->dense, at->count, at->buffer,
                                    at->descriptor.size));
}

static void
unpack(void *data)
{
    const struct work *work = data;

    for (const struct tensor *at = work->first; at < work->end; at++)
        REQUIRE(dlashim_layout_unpack(&at->descriptor, SCALE, at->buffer, at->descriptor.size,
                                      at->copy, at->count));
}

static void
copy(void *data)
{
    const struct work *work = data;

    for (const struct tensor *at = work->first; at < work->end; at++)
        memcpy(at->copy, at->dense, at->count * sizeof(float));
}

int
main(void)
{
    static struct tensor tensors[DLS_COUNT(specs)];
    struct work input = {tensors, tensors + 1}, outputs = {tensors + 1, tensors + DLS_COUNT(specs)};
    char reason[DLS_REASON_MAX];

    for (size_t i = 0; i < DLS_COUNT(specs); i++) {
        struct tensor *tensor = &tensors[i];

        REQUIRE(!loadable_parse_spec(specs[i], &tensor->descriptor, reason));
        tensor->count = tensor->descriptor.c * tensor->descriptor.h * tensor->descriptor.w;
        tensor->dense = malloc(tensor->count * sizeof(float));
        tensor->copy = malloc(tensor->count * sizeof(float));
        tensor->buffer = malloc(tensor->descriptor.size);
        REQUIRE(!tensor->dense || !tensor->copy || !tensor->buffer);
        for (size_t at = 0; at < tensor->count; at++)
            tensor->dense[at] = (float)(at * 7919 % 2001) / 1000 - 1;
    }

    const struct contest contests[] = {
        {"pack the YOLO input, against memcpy", {pack, copy}, &input, 40, 5, 0, 3},
        {"unpack the YOLO input, against memcpy", {unpack, copy}, &input, 40, 5, 0, 3},
        {"pack the YOLO outputs, against memcpy", {pack, copy}, &outputs, 40, 5, 0, 3},
        {"unpack the YOLO outputs, against memcpy", {unpack, copy}, &outputs, 40, 5, 0, 3},
    };

    for (size_t i = 0; i < DLS_COUNT(contests); i++)
        hold_contest(&contests[i]);
    return 0;
}
