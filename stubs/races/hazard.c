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

bool
dlf_cpu_may_conflict(const struct dlf_past_access *past)
{
    /* The CPU may raise a flag that a kernel polls, and poll one that a kernel raises for it. */
    return past->access.mode != DLF_ATOMIC_READ && past->access.mode != DLF_SYSTEM_WRITE;
}

bool
dlf_cpu_conflicts(enum dlf_cpu_kind kind, const struct dlf_past_access *past)
{
    if (dlf_step_is_learnt(past->step))
        return false;
    if (!dlf_cpu_writes(kind))
        return dlf_mode_writes(past->access.mode) && dlf_cpu_may_conflict(past);
    /* A child cannot spoil its parent's work, though it may read what that had yet to write. */
    if (dlf_step_is_inherited(past->step))
        return false;
    return kind == DLF_CPU_FREES || dlf_cpu_may_conflict(past);
}

struct dlf_hazard
dlf_find_cpu_hazard(const struct dlf_access *access, enum dlf_cpu_kind kind, bool is_by_page,
                    const struct dlf_past_access *past)
{
    const struct dlf_hazard none = {0};
    struct dlf_hazard hazard = {.past = past, .step = past->step};

    if (!dlf_cpu_conflicts(kind, past) || !dlf_first_overlap(access, &past->access, &hazard.bytes))
        return none;
    if (is_by_page && !dlf_covers_page(&past->access, hazard.bytes.begin))
        return none;
    return hazard;
}
