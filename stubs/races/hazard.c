/* The rules by which two accesses conflict. */
#include "internal.h"

static bool
modes_conflict(enum dlf_mode one, enum dlf_mode other)
{
    if (dlf_mode_is_atomic(one) && dlf_mode_is_atomic(other))
        return false;
    return dlf_mode_writes(one) || dlf_mode_writes(other);
}

struct dlf_hazard
dlf_find_hazard(const struct dlf_access *access, const struct dlf_step *step,
                const struct dlf_past_access *past)
{
    const struct dlf_hazard none = {0};
    struct dlf_hazard hazard = {.past = past};

    /* A reset teaches the program of work that is still open, and clocks then leave that out. */
    if (!modes_conflict(access->mode, past->access.mode) || dlf_step_is_learnt(step))
        return none;
    hazard.step = dlf_find_unordered(past, step);
    /* Comparing two footprints is slow, so it comes last. */
    if (!hazard.step || !dlf_first_overlap(access, &past->access, &hazard.bytes))
        return none;
    return hazard;
}
