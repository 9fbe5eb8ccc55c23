/*
 * Random programs, whose reports must equal the races of a brute-force model: none missed, and none
 * false. A program is a loop, so that the same lines come round again.
 *
 * Usage: model [FIRST_SEED [COUNT]]. With a count of 1 it prints the program and its reports.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "actions.h"
#include "base/text.h"
#include "graph.h"

enum verdict {
    NO_RACE,
    RACE,
    INPUT_OVERWRITTEN,
    VERDICTS
};

/* How often each verdict holds for each pair of actions, the lower first. */
struct races {
    unsigned counts[VERDICTS][ACTIONS_MAX][ACTIONS_MAX];
    unsigned totals[VERDICTS];
};

static uint64_t first_seed = 1, seed_count = 400;
static dls_mutex lock = DLS_MUTEX_INIT;
static struct races reported;
static char stray[2048]; /* a message that should not have come */

static void
add(struct races *races, enum verdict verdict, size_t one, size_t other)
{
    races->counts[verdict][one < other ? one : other][one < other ? other : one]++;
    races->totals[verdict]++;
}

/* ---- What the fakes say ---- */

/* The action whose line comes next in the text. Without lines it gives 0. */
static size_t
next_action(const char **text)
{
    static const char mark[] = " at actions.c:";
    const char *found = strstr(*text, mark);

    if (!found)
        return 0;
    *text = found + strlen(mark);
    return (size_t)(strtol(*text, NULL, 10) - actions_line(0));
}

static void
collect(void *data, dlashim_log_level level, const char *id, const char *text)
{
    const char *rest = text;
    size_t one = next_action(&rest), other = next_action(&rest);
    bool is_race = strcmp(id, "race") == 0;

    (void)data;
    if (seed_count == 1 && level <= DLASHIM_LOG_WARNING)
        print_message("[%s] %s\n", id, text);
    dls_mutex_lock(&lock);
    if ((is_race || strcmp(id, "input-overwritten") == 0) && one < ACTIONS_MAX &&
        other < ACTIONS_MAX)
        add(&reported, is_race ? RACE : INPUT_OVERWRITTEN, one, other);
    else if (level <= DLASHIM_LOG_WARNING)
        dls_format(stray, sizeof(stray), "[%s] %s", id, text);
    dls_mutex_unlock(&lock);
}

/* ---- What the model says ---- */

static bool
is_cpu(const struct access *access)
{
    return access->kind == CPU_READ || access->kind == CPU_WRITE;
}

static enum verdict
judge(const struct access *one, const struct access *other)
{
    if (is_cpu(other) || one->buffer != other->buffer || !(one->grains & other->grains) ||
        !(one->writes || other->writes) || (one->is_atomic && other->is_atomic))
        return NO_RACE;
    if (graph_is_before(one->node, other->node) || graph_is_before(other->node, one->node))
        return NO_RACE;
    if (!is_cpu(one))
        return RACE;
    /* These are the documented limits of watching the CPU. */
    if (other->is_atomic && !other->writes)
        return NO_RACE;
    if (!one->is_exact && !covers_page(other->grains, one->grains))
        return NO_RACE;

    bool is_task = other->kind == HYBRID_TASK || other->kind == STANDALONE_TASK;

    return is_task && !other->writes ? INPUT_OVERWRITTEN : RACE;
}

static void
find_races(struct races *races)
{
    size_t count;
    const struct access *accesses = actions_accesses(&count);

    for (const struct access *one = accesses; one < accesses + count; one++) {
        for (const struct access *other = accesses; other < accesses + count; other++) {
            enum verdict verdict = judge(one, other);
            size_t low = one->action < other->action ? one->action : other->action;
            size_t high = one->action + other->action - low;

            /* The same pair of lines is reported once. */
            if (verdict != NO_RACE && !races->counts[verdict][low][high])
                add(races, verdict, low, high);
        }
    }
}

/* ---- Programs ---- */

static struct action
random_action(uint64_t *seed, unsigned streams, unsigned ordering)
{
    struct action action;

    /* An initialiser would leave the order of these calls to the compiler. */
    action.kind = test_random(seed, RECORD_EVENT);
    if (test_random(seed, 10) < ordering)
        action.kind = RECORD_EVENT + test_random(seed, ACTION_KINDS - RECORD_EVENT);
    /* Waits between queues are what the clocks are for, so they get a larger share. */
    if (action.kind > STREAM_WAITS_FOR_FENCE && test_random(seed, 2))
        action.kind = RECORD_EVENT + test_random(seed, PROMISE_FENCE - RECORD_EVENT);
    action.stream = test_random(seed, streams);
    action.event = test_random(seed, streams > 4 ? EVENTS : 2);
    action.engine = test_random(seed, 2);
    action.fence = test_random(seed, FENCES);
    action.other_fence = test_random(seed, FENCES);
    action.buffer = test_random(seed, BUFFERS);
    action.other_buffer = test_random(seed, BUFFERS);
    action.grain = test_random(seed, 2) * test_random(seed, BUFFER_GRAINS);
    action.other_grain = test_random(seed, 2) * test_random(seed, BUFFER_GRAINS);
    action.length = 1 + test_random(seed, BUFFER_GRAINS + 4);
    action.choices = test_random(seed, 1U << 30);
    return action;
}

static void
run_program(uint64_t seed)
{
    struct action program[ACTIONS_MAX];

    test_random(&seed, 1);

    size_t length = 6 + test_random(&seed, ACTIONS_MAX - 5);
    unsigned rounds = 1 + test_random(&seed, 4);
    unsigned streams = test_random(&seed, 4) ? 4 : STREAMS;
    unsigned ordering = 2 + test_random(&seed, 6);

    for (size_t i = 0; i < length; i++) {
        program[i] = random_action(&seed, streams, ordering);
        if (seed_count == 1)
            print_message("line %d: kind %d, stream %u, event %u, fences %u and %u\n",
                          actions_line(i), (int)program[i].kind, program[i].stream,
                          program[i].event, program[i].fence, program[i].other_fence);
    }
    actions_begin();
    for (size_t i = 0; i < rounds * length; i++)
        actions_do(&program[i % length], i % length);
    actions_end();
}

static void
compare(uint64_t seed, const struct races *expected, bool has_lines)
{
    if (stray[0])
        fail_msg("seed %" PRIu64 " drew %s", seed, stray);
    for (size_t verdict = RACE; verdict < VERDICTS; verdict++) {
        for (size_t i = 0; has_lines && i < ACTIONS_MAX * ACTIONS_MAX; i++) {
            unsigned wanted = expected->counts[verdict][i / ACTIONS_MAX][i % ACTIONS_MAX];
            unsigned got = reported.counts[verdict][i / ACTIONS_MAX][i % ACTIONS_MAX];

            if (wanted != got)
                fail_msg("seed %" PRIu64 ": actions %u and %u drew %u reports of kind %u, not %u",
                         seed, (unsigned)(i / ACTIONS_MAX), (unsigned)(i % ACTIONS_MAX), got,
                         (unsigned)verdict, wanted);
        }
        if (expected->totals[verdict] != reported.totals[verdict])
            fail_msg("seed %" PRIu64 " drew %u reports of kind %u, not %u", seed,
                     reported.totals[verdict], (unsigned)verdict, expected->totals[verdict]);
    }
}

static void
check_programs(int (*setup)(void **state))
{
    uint64_t races = 0, clean = 0;
    bool has_lines = scene_has_lines();

    for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
        struct races expected = {0};

        assert_ok(setup(NULL));
        memset(&reported, 0, sizeof(reported));
        dlashim_set_log_callback(collect, NULL);
        run_program(seed);
        assert_ok(scene_teardown(NULL));
        find_races(&expected);
        compare(seed, &expected, has_lines);
        races += expected.totals[RACE] + expected.totals[INPUT_OVERWRITTEN];
        clean += !expected.totals[RACE] && !expected.totals[INPUT_OVERWRITTEN];
    }
    print_message("%" PRIu64 " programs had %" PRIu64 " races, and %" PRIu64 " of them had none\n",
                  seed_count, races, clean);
    if (!has_lines)
        print_message("Reports have no source lines here, so only their numbers were compared.\n");
    assert_true(seed_count < 100 || (races > seed_count && clean > seed_count / 20));
}

TEST(reports_equal_the_model_when_eager)
{
    check_programs(scene_setup_eager);
}

TEST(reports_equal_the_model_when_lazy)
{
    check_programs(scene_setup_lazy);
}

int
main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reports_equal_the_model_when_eager),
        cmocka_unit_test(reports_equal_the_model_when_lazy),
    };

    if (argc > 1)
        first_seed = strtoull(argv[1], NULL, 10);
    if (argc > 2)
        seed_count = strtoull(argv[2], NULL, 10);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
