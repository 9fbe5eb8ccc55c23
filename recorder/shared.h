/*
 * What `dlashim record` shares with every process that it starts: a small file, which each maps.
 *
 * The recording starts as a draft beside its path, and takes that path with its first task.
 * Processes add to it in turns. Each turn ends with the file's closing records, which the next turn
 * cuts off.
 */
#pragma once

#include <stdatomic.h>

#include "base/config.h"
#include "formats/recording/recording.h"

#define RECORDER_SHARED_VARIABLE "DLASHIM_RECORDING"
/* The layout is private, so only this very release may use the file. */
#define RECORDER_MARK "dlashim recorder " DLS_VERSION

enum drop_cause {
    NOT_DROPPED,
    DROP_BEHIND,
    DROP_LIMIT,
    DROP_DISK,
    DROP_CLOSED_BUFFER,
    DROP_ODD_FORM,
    DROP_NO_MEANS,
    DROP_UNKNOWN_END,
    DROP_CAUSES
};

/* For each cause, words that follow "because", and a cure. */
extern const char *const drop_words[DROP_CAUSES][2];

struct recorder_shared {
    char mark[32];
    char path[DLS_PATH_MAX], draft[DLS_PATH_MAX];
    struct dls_file_id file;
    uint64_t first_task, last_task, max_size;

    /* Of tasks: all that were submitted, those among them in the range, and what became of those.
     */
    _Atomic uint64_t numbered, wanted, written, dropped[DROP_CAUSES];
    _Atomic enum drop_cause ended_by; /* why nothing more can be written, if so */
    atomic_int disk_error;

    /* These may be used only during a turn. */
    uint64_t size; /* of the file, without its closing records */
    bool is_at_path;
    uint32_t next_channel, loadable_count;
    struct {
        uint64_t hash;
        uint16_t channel; /* of its first tensor */
    } loadables[RECORDING_MAX_LOADABLES];
};

/* During a turn: cuts the file back to `size`, and goes there. Returns 0 or an errno value. */
int recorder_rewind(const struct recorder_shared *shared, FILE *file);
/* The same, and then it writes the closing records. */
int recorder_close_file(const struct recorder_shared *shared, FILE *file);
