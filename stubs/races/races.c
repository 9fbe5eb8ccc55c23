/* Whether the checks are on, and the questions that the fakes ask of them. */
#include "internal.h"

const struct dlf_watcher *dlf_watcher;

static bool out_of_memory;

bool
dlf_judging(void)
{
    return dlf_state()->options.races != DLF_RACES_OFF && !out_of_memory &&
           dlf_check_mode() != DLASHIM_CHECK_OFF;
}

bool
dlf_watching(void)
{
    const struct dlf_options *options = &dlf_state()->options;

    return options->races == DLF_RACES_ON && !options->real_cuda && dlf_judging();
}

void *
dlf_races_allocate(size_t size)
{
    void *memory = calloc(1, size);

    if (!memory && !out_of_memory) {
        out_of_memory = true;
        dlf_say(MSG_OUT_OF_MEMORY, "the race checks are out of memory, and have stopped; free "
                                   "some, or set races=off in DLASHIM_FAKE");
    }
    return memory;
}

struct dlf_access_history *
dlf_access_history_of(struct dlf_object *object)
{
    if (!object->history)
        object->history = dlf_races_allocate(sizeof(*object->history));
    return object->history;
}

void
dlf_races_reset(void)
{
    dlf_learn_everything();
    dlf_forget_reports();
}

/* For the pytest plugin, whose `expect` must not use up the one report of a pair of lines. */
DLS_EXPORT void
dlf_report_afresh(void)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    dlf_forget_reports();
}

DLS_EXPORT bool
dlf_is_released(uintptr_t address)
{
    const struct dlf_slot *slot = dlf_slot_at(address);

    return slot && slot->released && address - (uintptr_t)slot->bytes < slot->size;
}

DLS_EXPORT const char *
dlf_line_of_release(uintptr_t address)
{
    return dlf_is_released(address) ? dlf_site_line(dlf_slot_at(address)->release_site) : NULL;
}
