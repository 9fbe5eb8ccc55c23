/*
 * Recordings: the loadables and tasks of a run, in an MCAP file. docs/recording.md has the format.
 *
 * A loadable is an attachment, a record of metadata, and a channel for each tensor. A task is a
 * message for each tensor, and then one in JSON. Each counts only once its last record is there, so
 * a file that was cut short anywhere still reads.
 */
#pragma once

#include "formats/loadable.h"

#define RECORDING_MAX_LOADABLES 256
/* The tasks' channel comes before all the tensors'. */
#define RECORDING_TASK_CHANNEL 1
#define RECORDING_MAX_CHANNEL UINT16_MAX

struct recorded_loadable {
    uint64_t offset, size; /* of its bytes in the file */
    uint64_t cudla_version;
    bool is_from_fake;
    uint32_t input_count, count;
    cudlaModuleTensorDescriptor *tensors; /* as the backend gave them, inputs first; owned */
};

struct recorded_task {
    uint64_t number; /* from 1, in the order of submission */
    uint64_t loadable, process, engine;
    bool is_standalone;
    cudlaStatus status;        /* one that failed has no outputs */
    uint64_t submitted, ended; /* in nanoseconds since 1970 */
};

/* ---- read.c ---- */

struct recording {
    struct recorded_loadable loadables[RECORDING_MAX_LOADABLES];
    size_t loadable_count;
    struct recorded_task task;              /* the last that was read */
    uint64_t offsets[LOADABLE_MAX_TENSORS]; /* of that task's tensors in the file */
    uint64_t at, size;                      /* how far the file has been read */

    /* These are known only at the end. */
    bool is_whole;
    uint64_t dropped;

    /* The reader's own. */
    FILE *file;
    struct {
        uint16_t loadable, index;
        bool is_tensor;
    } channels[RECORDING_MAX_CHANNEL + 1];
    uint32_t described;      /* tensors of the loadable that is being read */
    uint32_t gathered;       /* tensors of the task that is being read */
    uint16_t gathered_from;  /* their loadable */
    uint32_t gathered_under; /* their sequence number */
};

enum recording_step {
    RECORDING_LOADABLE, /* it is the last of `loadables` */
    RECORDING_TASK,
    RECORDING_END,
    RECORDING_BROKEN
};

/* A `reason` names no file. These give NULL on failure. The second takes over `file`. */
struct recording *recording_open(const char *path, char reason[DLS_REASON_MAX]);
struct recording *recording_open_file(FILE *file, char reason[DLS_REASON_MAX]);
/* Takes NULL. */
void recording_close(struct recording *recording);
enum recording_step recording_next(struct recording *recording, char reason[DLS_REASON_MAX]);
/* Reads a loadable's or a tensor's bytes. Any thread may call it. */
bool recording_read(const struct recording *recording, uint64_t offset, void *to, size_t size,
                    char reason[DLS_REASON_MAX]);

/* How many tensors the file has for a task. */
static inline uint32_t
recorded_tensor_count(const struct recorded_loadable *loadable, cudlaStatus status)
{
    return status == cudlaSuccess ? loadable->count : loadable->input_count;
}

/* ---- write.c. These make the bytes between the large ones, which the caller writes itself. ----
 */

/* It starts as zeros. Its user empties it by setting `size` to 0, and frees `bytes`. */
struct recording_piece {
    uint8_t *bytes;
    size_t size, capacity;
    bool failed; /* memory ran out */
};

void recording_put_start(struct recording_piece *piece);
void recording_put_before_loadable(struct recording_piece *piece, size_t number, uint64_t size);
/* Its tensors get the channels from `channel` on. */
void recording_put_after_loadable(struct recording_piece *piece, size_t number,
                                  const struct recorded_loadable *loadable, uint16_t channel);
void recording_put_before_tensor(struct recording_piece *piece, const struct recorded_task *task,
                                 uint16_t channel, uint64_t size);
void recording_put_task(struct recording_piece *piece, const struct recorded_task *task);
/* Its size is always the same. */
void recording_put_end(struct recording_piece *piece, uint64_t dropped);

/* Writes the members of a task's JSON object. */
void recorded_task_as_json(struct dls_json *json, const struct recorded_task *task);
