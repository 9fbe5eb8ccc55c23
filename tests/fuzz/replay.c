/* Runs every target without libFuzzer: on its seeds, each cut of them, and each byte inverted. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "target.h"

static const struct target *target;

/* Copies the input, so that a sanitizer sees any read past its end. */
static bool
run(const void *bytes, size_t size, size_t inverted)
{
    uint8_t *copy = malloc(size ? size : 1);

    REQUIRE(copy);
    memcpy(copy, bytes, size);
    if (inverted < size)
        copy[inverted] ^= 0xff;

    bool sound = target->run(copy, size);

    free(copy);
    return sound;
}

static void
replay(const void *bytes, size_t size, bool sound)
{
    if (run(bytes, size, size) != sound)
        fail_msg("a seed of %zu bytes was %s", size, sound ? "refused" : "taken");
    for (size_t i = 0; i < size; i++) {
        run(bytes, i, i);
        run(bytes, size, i);
    }
}

static void
replay_sound(const void *bytes, size_t size)
{
    replay(bytes, size, true);
}

static void
replay_unsound(const void *bytes, size_t size)
{
    replay(bytes, size, false);
}

static void
replay_target(void **state)
{
    target = *state;
    target->seeds(replay_sound, replay_unsound);
}

int
main(void)
{
    struct CMUnitTest tests[16];
    size_t count = 0;

    for (; targets[count]; count++) {
        REQUIRE(count < DLS_COUNT(tests));
        tests[count] = (struct CMUnitTest){
            .name = targets[count]->name,
            .test_func = replay_target,
            .initial_state = (void *)targets[count],
        };
    }
    return _cmocka_run_group_tests("fuzz", tests, count, NULL, NULL);
}
