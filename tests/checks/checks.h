/* What the suites of checks share. Each runs with DLASHIM_CHECK as warn and as strict. */
#pragma once

#include "fixture.h"

static struct rig rig;
static bool strict;

/* In warn mode the fake has the last word, and lets a release through. */
static void
assert_reported(int status, int refusal, const char *id, const char *words)
{
    assert_int_equal(status, strict ? refusal : 0);
    assert_message(id, words);
}

static void
assert_runs(void)
{
    assert_ok(rig_submit(&rig, 0));
    assert_ok(rig_wait(&rig));
    assert_no_message();
}

static void
assert_submission_refused(int status, const char *id, const char *words)
{
    uint64_t before = dlashim_fake_tasks_submitted(0);

    assert_int_equal(rig_submit(&rig, 0), status);
    assert_message(id, words);
    assert_int_equal(dlashim_fake_tasks_submitted(0), before);
}

static void
start_held_task(void)
{
    rig_open_usual(&rig, fixture_mode());
    rig_fill(rig.input, 5);
    assert_ok(dlashim_fake_hold(0));
    assert_ok(rig_submit(&rig, 0));
}

static void
finish_held_task(void)
{
    assert_ok(dlashim_fake_release(0));
    assert_ok(rig_wait(&rig));
    assert_true(rig_is_filled(rig.output, 5));
}
