#include "history.h"

#include <stdlib.h>

static struct dla_history *histories;

DLS_EXPORT struct dla_history *
dla_history_of(uint64_t hash, const struct loadable *loadable)
{
    size_t count = (size_t)loadable->input_count + loadable->output_count;
    struct dla_history **at = &histories;

    for (; *at; at = &(*at)->next)
        if ((*at)->hash == hash && (*at)->count == count)
            return *at;

    struct dla_history *history = calloc(1, sizeof(*history) + count * sizeof(*history->tensors));

    if (!history)
        return NULL;
    history->hash = hash;
    history->count = count;
    for (size_t i = 0; i < count; i++) {
        struct dla_range *range = &history->tensors[i].range;

        dls_format(range->name, sizeof(range->name), "%s", loadable->tensors[i].name);
        range->loadable = hash;
        range->index = (uint32_t)i;
        range->is_input = i < loadable->input_count;
    }
    *at = history;
    return history;
}

DLS_EXPORT void
dla_tell_look(struct dla_tensor_history *input, const char *whose)
{
    static const char *const words[][2] = {
        [DLA_LOOKS_UNSCALED] = {"values that were never divided by the scale, as none is beyond 2",
                                "store each real value divided by the scale"},
        [DLA_LOOKS_SATURATED] = {"values that did not fit, as over three quarters are at a limit",
                                 "normalise the pixels as the model expects, and check the scale"},
        [DLA_LOOKS_UNSIGNED] = {"unsigned pixels, and the tensor is signed",
                                "store each real value divided by the scale, from -128 to 127"},
        [DLA_LOOKS_UNPADDED] = {"rows without their padding", "use the descriptor's strides"},
        [DLA_LOOKS_PACKED] = {"packed pixels of three bytes",
                              "use the layout that `dlashim inspect` shows"},
        [DLA_LOOKS_PLANAR] = {"a plane for each channel",
                              "use the layout that `dlashim inspect` shows"},
    };
    char scale[48] = "";

    if (input->told_look || input->look <= DLA_LOOKS_SOUND)
        return;
    input->told_look = true;
    if (input->range.scale > 0)
        dls_format(scale, sizeof(scale), " with scale %g", input->range.scale);
    dlf_add_side(input->site, "the task was submitted by");
    dlf_say(MSG_ODD_INPUT, "%s INT8 input \"%s\"%s looks like %s; this is a guess, but if so, %s",
            whose, input->range.name, scale, words[input->look][0], words[input->look][1]);
}

void
dla_tell_lasting_looks(void)
{
    for (struct dla_history *history = histories; history; history = history->next)
        for (size_t i = 0; i < history->count; i++)
            dla_tell_look(&history->tensors[i], "every task's");
}

static void
empty_range(struct dla_range *range)
{
    range->tasks = 0;
    range->values = 0;
    range->clipped = 0;
    range->has_finite = false;
}

void
dla_move_ranges(struct dla_totals *totals)
{
    for (struct dla_history *history = histories; history; history = history->next) {
        for (size_t i = 0; i < history->count; i++) {
            dla_add_range(totals, &history->tensors[i].range);
            empty_range(&history->tensors[i].range);
        }
    }
}

void
dla_forget_ranges(void)
{
    for (struct dla_history *history = histories; history; history = history->next) {
        for (size_t i = 0; i < history->count; i++) {
            struct dla_tensor_history *tensor = &history->tensors[i];

            empty_range(&tensor->range);
            *tensor = (struct dla_tensor_history){.range = tensor->range};
        }
    }
}

void
dla_reset_histories(void)
{
    dla_forget_ranges();
    for (struct dla_history *history = histories; history; history = history->next)
        history->tasks = 0;
}
