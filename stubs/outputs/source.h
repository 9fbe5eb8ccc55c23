/* Where a module's outputs come from, when the options name a model, files or a recording for it.
 */
#pragma once

#include <dlashim/fake.h>

#include "base/message.h"
#include "core/options.h"
#include "formats/loadable.h"
#include "formats/onnx/network.h"

/* Why a task has no outputs. */
struct task_failure {
    cudlaStatus status;
    enum dls_message id;
    char
        reason[DLS_REASON_MAX]; /* what happened and what to do; empty if there is nothing to say */
};

struct source {
    /*
     * Writes every byte of every output, or the failure's reason; its status and ID are then the
     * usual ones unless it sets others. `turn` counts the loadable's earlier tasks, on whichever
     * engine. It runs on any thread without the fakes' lock, for one task of the module at a time.
     */
    bool (*compute)(struct source *source, const dlashim_fake_task *task, uint64_t turn,
                    struct task_failure *failure);
    void (*destroy)(struct source *source);
    const char *caveat; /* static words on what its outputs are not, or NULL */
};

/* All of it is borrowed for the call, but for the first two, which outlive the source. */
struct source_request {
    const struct loadable *loadable;
    struct known_tensor *tensors; /* one for each of the loadable's; a model fills them in */
    const void *bytes;            /* of the loadable, to compare with the file that `for=` names */
    size_t size;
    const struct dlf_options *options;
};

/*
 * Called without the fakes' lock. `*source` is NULL if the options name none for this loadable.
 * Returns false, with what happened and what to do, if the load must fail.
 */
bool source_open(const struct source_request *request, struct source **source,
                 char reason[DLS_REASON_MAX]);

/* The first setting that names a source, from this one on, or NULL. Borrowed. */
const struct dlf_setting *source_next_entry(const struct dlf_setting *from);
/* Static words on the first option that no source would ever read, or NULL. */
const char *source_stray_option(const struct dlf_setting *settings);
