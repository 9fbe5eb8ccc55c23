/* Where a module's outputs come from, when the options name a model or files for it. */
#pragma once

#include <dlashim/fake.h>

#include "core/options.h"
#include "formats/loadable.h"
#include "formats/scales.h"

/* What is known of a loadable's tensor, beyond what the loadable says. */
struct source_tensor {
    cudlaModuleTensorDescriptor descriptor; /* with the channels and the signedness that count */
    float scale, own_scale;                 /* the second is the model's; either may be 0 */
    char origin[SCALE_ORIGIN_MAX];          /* of the scale */

    /* Of an output, in the last task: how many values did not fit, and then the largest of them. */
    size_t clipped;
    float largest;
};

struct source {
    /*
     * Writes every byte of every output, or says what happened and what to do. Runs on any thread
     * without the fakes' lock, for one task of the module at a time.
     */
    bool (*compute)(struct source *source, const dlashim_fake_task *task,
                    char reason[DLS_REASON_MAX]);
    void (*destroy)(struct source *source);
};

/* All of it is borrowed for the call, but for the first two, which outlive the source. */
struct source_request {
    const struct loadable *loadable;
    struct source_tensor *tensors; /* one for each of the loadable's; a model fills them in */
    const void *bytes;             /* of the loadable, to compare with the file that `for=` names */
    size_t size;
    const struct dlf_options *options;
};

/*
 * Called without the fakes' lock. `*source` is NULL if the options name none for this loadable.
 * Returns false, with what happened and what to do, if the load must fail.
 */
bool source_open(const struct source_request *request, struct source **source,
                 char reason[DLS_REASON_MAX]);

/* Static words on the first option that no source would ever read, or NULL. */
const char *source_stray_option(const struct dlf_setting *settings);
