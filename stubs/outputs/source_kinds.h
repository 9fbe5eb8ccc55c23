/* What source.c chooses among. */
#pragma once

#include "source.h"

/* Room for a list of tensors. A message holds two of them. */
#define SOURCE_LIST_MAX 320

enum source_fit {
    SOURCE_FITS,
    SOURCE_MISFITS, /* it may be meant for another loadable; the reason only says how it differs */
    SOURCE_BROKEN   /* the reason says what happened and what to do */
};

/*
 * `scales` has an entry for each tensor, and gets the model's own. Its values are copied. Where the
 * model itself has integers, none is needed, and the entry is set to 1.
 */
enum source_fit source_open_onnx(const struct source_request *request, const char *path,
                                 struct scales *scales, struct source **source,
                                 char reason[DLS_REASON_MAX]);
enum source_fit source_open_files(const struct source_request *request, const char *folder,
                                  struct source **source, char reason[DLS_REASON_MAX]);

/* Adds tensor `index` to a list of inputs and then outputs, or "..." once that is full. */
void source_list_tensor(char list[SOURCE_LIST_MAX], size_t index, size_t input_count,
                        const char *name, const char *type, const char *shape);
