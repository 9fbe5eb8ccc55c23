/*
 * INT8 scales, from options, from TensorRT's calibration caches, and from models' Q/DQ nodes.
 *
 * A loadable stores integers but not the scales that make real values of them. Users give those in
 * any number of caches and TENSOR:NUMBER options, and both the fake and `dlashim infer` merge them
 * here: an option wins over every cache, and otherwise a later source wins over an earlier one. A
 * model's own scale serves where none is given.
 *
 * Caches often hold zeros, infinities and repeats for tensors that nobody asks about. So a bad
 * value is only remembered, and becomes an error when the caller needs that scale.
 */
#pragma once

#include <cudla.h>

#include "base/platform.h"
#include "layout/match.h"

#define SCALES_MAX_FILE ((size_t)64 << 20)

/* What is known of one tensor's scale. All zeros means nothing. */
struct scale {
    float value; /* above zero, or 0 if there is none that can be used */
    enum scale_fault {
        SCALE_SOUND,
        SCALE_MALFORMED,
        SCALE_NOT_POSITIVE,
        SCALE_CONTRADICTED
    } fault;
    float own; /* the model's, or 0 */
    bool from_option;
    /* The line that it came from, if that was in a cache. The path is borrowed. */
    const char *cache;
    size_t line;
    enum dls_name_match match;
};

/* Both arrays have `count` entries, and are borrowed. */
struct scales {
    const cudlaModuleTensorDescriptor *tensors;
    struct scale *of;
    size_t count;
};

/* Takes a cache, or a model that has scales. `path` must live as long as the scales. */
bool scales_add_file(struct scales *scales, const char *path, char reason[DLS_REASON_MAX]);
/* Likewise for a cache's contents, which have a zero after their `size` bytes. */
bool scales_add_text(struct scales *scales, const char *path, const char *bytes, size_t size,
                     char reason[DLS_REASON_MAX]);
/* Takes a model, which may have none. Call it last. */
bool scales_add_model(struct scales *scales, const char *path, char reason[DLS_REASON_MAX]);
/* Takes TENSOR:NUMBER. Returns false if it is not that, or names none of the tensors. */
bool scales_add_option(struct scales *scales, const char *option);

/* Returns false, with what is wrong and what to do, if a cache gave `tensor` a bad value. */
bool scale_check(const struct scale *scale, const char *tensor, char reason[DLS_REASON_MAX]);

/* Words on where a scale came from, such as "line 3 of model.cache". */
#define SCALE_ORIGIN_MAX 256
void scale_origin(const struct scale *scale, char words[SCALE_ORIGIN_MAX]);

/* Splits "TENSOR:NUMBER" at its last colon. Returns the name's length, or 0 if it is not that. */
size_t dlf_split_scale(const char *text, float *scale);
