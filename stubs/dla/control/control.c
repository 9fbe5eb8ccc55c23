/* The functions of dlashim/fake.h. */
#include "engines.h"

#include <stdlib.h>
#include <string.h>

#include <dlashim/task.h>

#include "core/allow.h"
#include "plugin.h"
#include "summary.h"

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
    struct dla_engines *engines = dla_engines();

    for (size_t i = 0; i < DLA_ENGINES; i++) {
        struct dla_engine *engine = &engines->engine[i];

        engine->allowance = 0;
        engine->submitted = 0;
        engine->failed = 0;
        engine->ended.value = 0;
    }
    engines->ended.value = 0;
    free(engines->snapshot);
    engines->snapshot = NULL;
    engines->callback = NULL;
    dla_note_unmatched("dlashim_fake_reset");
    dlf_races_reset();
    dlf_reset_tally();
    dla_reset_summary();
    dlf_state()->epoch++;
    dlf_load_options();
}

DLS_EXPORT void
dlashim_fake_destroy_all(void)
{
    dlf_hosts_forget_handles();

    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    /* As a call of dlashim's own, this draws none of the messages that a program's would. */
    dlf_thread()->internal++;
    dlf_abandon_work();
    dlf_destroy_all();
    dlf_thread()->internal--;
}

static cudlaStatus
allow(bool (*add)(struct dlf_allow_list *, const char *, char *), const char *text)
{
    char reason[DLS_REASON_MAX];

    if (!text)
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                          "the argument is NULL; see dlashim/fake.h");
    if (!add(dlf_allowed(), text, reason) ||
        (dla_test_entries() && !add(dla_test_entries(), text, reason)))
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT, "%s", reason);
    return cudlaSuccess;
}

DLS_EXPORT cudlaStatus
dlashim_fake_allow(const char *entry)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    return allow(dlf_allow_add, entry);
}

DLS_EXPORT cudlaStatus
dlashim_fake_allow_from(const char *path)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    return allow(dlf_allow_add_file, path);
}

DLS_EXPORT void
dlashim_fake_set_outputs(dlashim_fake_output_fn callback, void *data)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    dla_engines()->callback = callback;
    dla_engines()->callback_data = data;
}

static bool
names_engine(int engine, int index)
{
    return engine == DLASHIM_FAKE_ALL_ENGINES || engine == index;
}

static cudlaStatus
check_engine(int engine)
{
    if (engine >= DLASHIM_FAKE_ALL_ENGINES && engine < DLA_ENGINES)
        return cudlaSuccess;
    return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                      "there is no engine %d; use 0, 1 or DLASHIM_FAKE_ALL_ENGINES", engine);
}

enum change {
    HOLD,
    STEP,
    RELEASE
};

static void
change_one_hold(unsigned index, enum change change, uint64_t count)
{
    struct dla_engine *engine = &dla_engines()->engine[index];
    struct dlf_options *options = &dlf_state()->options;

    if (change == HOLD)
        options->hold |= 1U << index;
    if (change == RELEASE)
        options->hold &= ~(1U << index);
    if (change != STEP)
        engine->allowance = 0;
    else if (__builtin_add_overflow(engine->allowance, count, &engine->allowance))
        engine->allowance = UINT64_MAX;
}

static cudlaStatus
change_hold(const char *call, int engine, enum change change, uint64_t count)
{
    DLF_SCOPE int scope = dlf_begin(call, DLF_CONTROL);
    cudlaStatus status = check_engine(engine);

    if (status != cudlaSuccess)
        return status;
    for (int i = 0; i < DLA_ENGINES; i++)
        if (names_engine(engine, i))
            change_one_hold((unsigned)i, change, count);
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

static void
resume_laziness(void *unused)
{
    (void)unused;
    dlf_suspend_laziness((struct dlf_point){0});
}

DLS_EXPORT cudlaStatus
dlashim_fake_wait_ended(int engine, uint64_t count, int64_t timeout_us)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    struct dla_engines *engines = dla_engines();
    cudlaStatus status = check_engine(engine);

    if (status != cudlaSuccess)
        return status;

    struct dlf_point point = {&engines->ended, count};

    if (engine != DLASHIM_FAKE_ALL_ENGINES)
        point.timeline = &engines->engine[engine].ended;

    struct dlf_undo undo;

    dlf_undo_begin(&undo, resume_laziness, NULL);
    dlf_suspend_laziness(point);

    enum dlf_waited outcome = dlf_wait(point, timeout_us);

    dlf_undo_now(&undo);
    for (int i = 0; i < DLA_ENGINES && outcome == DLF_REACHED; i++)
        if (names_engine(engine, i))
            dlf_learn_clock(&engines->engine[i].clock);
    return outcome == DLF_REACHED ? cudlaSuccess : DLASHIM_PENDING;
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

    for (int i = 0; i < DLA_ENGINES; i++) {
        const struct dla_engine *each = &dla_engines()->engine[i];

        if (names_engine(engine, i))
            count += ended ? each->ended.value : each->submitted;
    }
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
    const struct dla_snapshot *snapshot = dla_engines()->snapshot;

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
    enum dls_message message;

    if (!id)
        return dlf_problem_count();
    return dls_find_message(id, &message) ? dlf_message_count(message) : 0;
}
