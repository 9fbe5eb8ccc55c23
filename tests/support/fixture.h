/*
 * For tests on the fakes. Each starts from a reset, with outputs=echo. It fails if it leaves an
 * object live, or draws a warning or error that it has not claimed with assert_message().
 */
#pragma once

#include <dlashim/dlashim.h>
#include <dlashim/fake.h>

#include "rig.h"

#define FAKE_TEST(function)                                                                        \
    cmocka_unit_test_setup_teardown(function, fixture_setup, fixture_teardown)

/* Runs the test in each mode: fixture_mode() tells which. */
#define FAKE_TEST_BOTH(function)                                                                   \
    {#function "_hybrid", function, fixture_setup_hybrid, fixture_teardown, NULL},                 \
    {                                                                                              \
#function "_standalone", function, fixture_setup, fixture_teardown, NULL                   \
    }

#define TEST(name) static void name(__attribute__((unused)) void **state)

int fixture_setup(void **state);
int fixture_setup_hybrid(void **state);
int fixture_teardown(void **state);
cudlaMode fixture_mode(void);

/* A stand-in from space-separated specs. It lasts until the next call, or the end of the test. */
struct stand_in {
    const uint8_t *bytes;
    size_t size;
};
struct stand_in stand_in_of(const char *inputs, const char *outputs);
/* One input, "images'", and one output, "boxes'", of 4096 bytes each. */
struct stand_in usual_stand_in(void);
/* rig_open() on engine 0 with the usual stand-in. */
void rig_open_usual(struct rig *rig, cudlaMode mode);

/*
 * Asserts that exactly one warning or error has come since the last claim, with this ID and with
 * `words` (which may be "") in its text. Returns its text, which lasts until the next claim.
 */
#define assert_message(id, words) fixture_claim(id, words, __FILE__, __LINE__)
#define assert_no_message() fixture_claim(NULL, "", __FILE__, __LINE__)
/* A call that fails with `status`, and explains itself in one message. */
#define assert_refused(call, status, id)                                                           \
    do {                                                                                           \
        assert_int_equal((int)(call), (int)(status));                                              \
        assert_message(id, "");                                                                    \
    } while (0)

const char *fixture_claim(const char *id, const char *words, const char *file, int line);
/* Claims all that have come, whatever they are. */
void fixture_forgive(void);

/* Threads, on either platform. Assert on their results from the test's own thread. */
struct test_thread;
struct test_thread *test_thread_start(void (*function)(void *), void *data);
void test_thread_join(struct test_thread *thread);
/* Runs `function` on another thread during a graph capture, which must survive it. */
void assert_spoils_no_capture(void (*function)(void *), void *data);

/* The next of a seeded sequence, below `bound`. */
static inline unsigned
test_random(uint64_t *seed, unsigned bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*seed >> 33) % bound;
}
