/* What the commands that read a recording share. */
#pragma once

#include "command.h"
#include "formats/recording/recording.h"

/* Tasks by their numbers, which start at 1. Both ends are included. */
struct task_range {
    uint64_t first, last;
};

#define TASKS_OPTION                                                                               \
    {                                                                                              \
        "tasks", "A-B", "Only these tasks, counted from 1; either end may be left out"             \
    }
/* Reports a bad value. Without the option, the range has every task. */
bool read_task_range(const struct arguments *arguments, int option, struct task_range *range);

/* Each returns false to stop the walk, having reported why. Either may be NULL. */
struct visitor {
    bool (*on_loadable)(void *data, const struct recording *recording, size_t number);
    bool (*on_task)(void *data, const struct recording *recording);
    void *data;
};

/*
 * Visits the loadables, and the tasks in the range. Returns the recording as it is at its end, for
 * the caller to close, or NULL after a failure that has been reported.
 */
struct recording *walk_recording(const char *path, struct task_range range,
                                 const struct visitor *visitor);
/* Tells what a reader must know of the whole: that it is cut short, has gaps, or is a fake's. */
void print_caveats(const struct recording *recording);
/* Reads a part of the file. The caller frees the result, which is NULL after a report. */
uint8_t *read_bytes(const struct recording *recording, uint64_t offset, size_t size);
/* The same for a tensor of the task that is being visited. */
uint8_t *read_tensor(const struct recording *recording, size_t index);
/* Reports a --scale that names no tensor of any loadable. */
bool check_scale_names(const struct arguments *arguments, int option,
                       const struct recording *recording);

/* ---- listing.c: `dlashim inspect`. It returns the exit status. ---- */

int list_recording(const char *path, bool as_json);

/* ---- png.c ---- */

/* Writes dense values as a picture, if the tensor could be one. Reports a failure. */
bool write_picture(const char *path, const cudlaModuleTensorDescriptor *tensor,
                   const uint8_t *bytes);
