/* Outputs computed by an ONNX model. What this adds to a network is care for the process's exit. */
#include "source_kinds.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/float_state.h"
#include "base/text.h"
#include "onnx_exit.h"

struct model {
    struct source source;
    struct network *network; /* owned */
    struct model *next_abandoned;
    const void *inputs[]; /* of the task that is running */
};

static bool
begin_or_refuse(char reason[DLS_REASON_MAX])
{
    return onnx_use_begin() ||
           dls_because(reason, "the process is exiting, and ONNX Runtime has shut down; do this "
                               "before main() returns");
}

/* Every input is read before any output is written, so they may share a buffer. */
static bool
compute(struct source *source, const dlashim_fake_task *task, uint64_t turn,
        struct task_failure *failure)
{
    struct model *model = (struct model *)source;

    (void)turn;
    if (!begin_or_refuse(failure->reason))
        return false;
    for (size_t i = 0; i < task->input_count; i++)
        model->inputs[i] = task->inputs[i].bytes;

    struct dls_float_state callers = dls_float_state_reset();
    bool computed = network_run(model->network, model->inputs, failure->reason);

    for (size_t i = 0; computed && i < task->output_count; i++)
        network_pack(model->network, task->input_count + i, task->outputs[i].bytes);
    dls_float_state_restore(&callers);
    onnx_use_end();
    return computed;
}

static void
destroy(struct source *source)
{
    static _Atomic(struct model *) abandoned; /* kept only so that leak checkers stay quiet */
    struct model *model = (struct model *)source;

    if (!onnx_use_begin()) {
        model->next_abandoned = atomic_exchange(&abandoned, model);
        return;
    }
    network_close(model->network);
    onnx_use_end();
    free(model);
}

enum fit
source_open_onnx(const struct source_request *request, const char *path, struct scales *scales,
                 struct source **source, char reason[DLS_REASON_MAX])
{
    const struct onnx_request onnx = {
        .path = path,
        .runtime = dlf_last_setting(request->options->settings, DLF_KEY_ONNXRUNTIME),
        .threads = request->options->threads,
    };
    size_t inputs = request->loadable->input_count;
    struct model *model = calloc(1, sizeof(*model) + inputs * sizeof(*model->inputs));
    enum fit fit = BROKEN;

    if (!model) {
        dls_because(reason, "there is no memory to open %s", path);
    } else if (begin_or_refuse(reason)) {
        fit = network_open(&onnx, scales, inputs, request->tensors, &model->network, reason);
        if (fit == FITS)
            onnx_finish_tasks_at_exit();
        onnx_use_end();
    }
    if (fit != FITS) {
        free(model);
        return fit;
    }
    model->source = (struct source){.compute = compute, .destroy = destroy};
    *source = &model->source;
    return FITS;
}
