/* dlashim/fake.h */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

static cudlaStatus
apply(const char *text, const char *value)
{
    char reason[DLS_REASON_MAX];

    if (!text)
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                          "an argument is NULL; see dlashim/fake.h");
    return dlf_apply_options(text, value, reason)
               ? cudlaSuccess
               : dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_OPTION, "%s", reason);
}

DLS_EXPORT cudlaStatus
dlashim_fake_configure(const char *options)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    return apply(options, NULL);
}

DLS_EXPORT cudlaStatus
dlashim_fake_set(const char *key, const char *value)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    return apply(value ? key : NULL, value);
}

DLS_EXPORT cudlaStatus
dlashim_fake_fail(const char *what, uint64_t nth, int status)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    char value[256];

    dls_format(value, sizeof(value), "%.200s@%" PRIu64 ":%d", what ? what : "", nth, status);
    return apply("fail", value);
}

DLS_EXPORT void
dlashim_fake_reset(void)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    struct dlf_state *state = dlf_state();

    for (size_t i = 0; i < DLF_ENGINES; i++)
        state->engines[i] = (struct dlf_engine){.task = state->engines[i].task};
    free(state->snapshot);
    state->snapshot = NULL;
    state->callback = NULL;
    memset(state->tallies, 0, sizeof(state->tallies));
    state->problems = 0;
    state->epoch++;
    dlf_load_options();
}

DLS_EXPORT void
dlashim_fake_set_outputs(dlashim_fake_output_fn callback, void *data)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    dlf_state()->callback = callback;
    dlf_state()->callback_data = data;
}

static bool
names_engine(int engine, int index)
{
    return engine == DLASHIM_FAKE_ALL_ENGINES || engine == index;
}

enum change {
    HOLD,
    STEP,
    RELEASE
};

static cudlaStatus
change_hold(const char *call, int engine, enum change change, uint64_t count)
{
    DLF_SCOPE int scope = dlf_begin(call, DLF_CONTROL);

    if (engine < DLASHIM_FAKE_ALL_ENGINES || engine >= DLF_ENGINES)
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                          "there is no engine %d; use 0, 1 or DLASHIM_FAKE_ALL_ENGINES", engine);
    for (int i = 0; i < DLF_ENGINES; i++) {
        struct dlf_engine *state = &dlf_state()->engines[i];

        if (!names_engine(engine, i))
            continue;
        if (change != STEP)
            state->held = change == HOLD;
        if (change != STEP || __builtin_add_overflow(state->allowance, count, &state->allowance))
            state->allowance = change == STEP ? UINT64_MAX : 0;
    }
    dlf_update();
    return cudlaSuccess;
}

DLS_EXPORT cudlaStatus
dlashim_fake_hold(int engine)
{
    return change_hold(__func__, engine, HOLD, 0);
}
DLS_EXPORT cudlaStatus
dlashim_fake_step(int engine, uint64_t count)
{
    return change_hold(__func__, engine, STEP, count);
}
DLS_EXPORT cudlaStatus
dlashim_fake_release(int engine)
{
    return change_hold(__func__, engine, RELEASE, 0);
}

DLS_EXPORT uint64_t
dlashim_fake_live(dlashim_fake_object kind)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    return dlf_live(kind);
}

static uint64_t
count_tasks(int engine, bool ended)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    uint64_t count = 0;

    for (int i = 0; i < DLF_ENGINES; i++)
        if (names_engine(engine, i))
            count += ended ? dlf_state()->engines[i].ended : dlf_state()->engines[i].submitted;
    return count;
}

DLS_EXPORT uint64_t
dlashim_fake_tasks_submitted(int engine)
{
    return count_tasks(engine, false);
}
DLS_EXPORT uint64_t
dlashim_fake_tasks_ended(int engine)
{
    return count_tasks(engine, true);
}

DLS_EXPORT size_t
dlashim_fake_last_input(uint32_t index, void *to, size_t size)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    const struct dlf_snapshot *snapshot = dlf_state()->snapshot;

    if (!snapshot || index >= snapshot->count)
        return 0;

    size_t whole = snapshot->inputs[index].descriptor->size;

    if (to)
        memcpy(to, snapshot->inputs[index].bytes, size < whole ? size : whole);
    return whole;
}

DLS_EXPORT uint64_t
dlashim_fake_messages(const char *id)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    const struct dlf_state *state = dlf_state();

    for (size_t i = 0; id && i < DLS_COUNT(state->tallies); i++)
        if (strcmp(state->tallies[i].id, id) == 0)
            return state->tallies[i].count;
    return id ? 0 : state->problems;
}
