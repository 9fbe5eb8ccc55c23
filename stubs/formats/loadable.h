/* Reads and writes the container of DLA loadables. docs/loadables.md has the format and limits. */
#pragma once

#include <cudla.h>

#include "base/file.h"
#include "base/json.h"

#define LOADABLE_MAX_TENSORS 1024 /* inputs and outputs together */
#define LOADABLE_MAX_TENSOR_SIZE (UINT64_C(1) << 31)
#define LOADABLE_MAX_LAYERS 65536

struct loadable_version {
    bool present;
    uint8_t number[3];
};

struct loadable {
    bool has_identifier;
    bool is_stand_in; /* written by loadable_write() */
    struct loadable_version version, target, program;
    uint32_t task_count;

    uint32_t input_count, output_count;
    cudlaModuleTensorDescriptor *tensors; /* the inputs, then the outputs; owned */

    uint32_t layer_count;
    char *layer_names; /* one after another, each ending in a zero; owned */
    size_t layer_names_size;
    uint64_t statistics_size; /* of the file's layer list, or 0 */
};

/* Keeps nothing of `bytes`. On failure there is nothing to free, and `reason` says what to do. */
bool loadable_read(const void *bytes, size_t size, struct loadable *loadable,
                   char reason[DLS_REASON_MAX]);
void loadable_free(struct loadable *loadable);

/* A stand-in: these tensors, inputs first, and no program. The caller frees it. NULL on failure. */
void *loadable_write(const cudlaModuleTensorDescriptor *tensors, size_t inputs, size_t outputs,
                     size_t *size, char reason[DLS_REASON_MAX]);

/* ---- describe.c ---- */

/* Writes an object with every field. `index` is the tensor's among the inputs or the outputs. */
void loadable_tensor_as_json(struct dls_json *json, size_t index,
                             const cudlaModuleTensorDescriptor *tensor);
uint64_t loadable_hash(const void *bytes, size_t size);

/* ---- spec.c ---- */

#define LOADABLE_SPEC_MAX 256

/* Reads NAME:TYPE:FORMAT:NxCxHxW, and lays the tensor out as TensorRT would for Orin. */
bool loadable_parse_spec(const char *spec, cudlaModuleTensorDescriptor *tensor,
                         char reason[DLS_REASON_MAX]);
/* For a spec that parses. Returns false, with the cause and a cure, if TensorRT would refuse it. */
bool loadable_spec_is_buildable(const char *spec, bool is_output, char reason[DLS_REASON_MAX]);
