/* Branches, barriers, warp operations, calls, printf, and kernels that do not end. */
#include <fenv.h>

#include "fixture.h"

#define EXPECT_EACH(values, count, wanted)                                                         \
    for (uint32_t t = 0; t < (count); t++)                                                         \
    assert_int_equal((values)[t], (wanted))

static uint32_t *
words(size_t count)
{
    return host_allocate(&host, count * sizeof(uint32_t));
}

static void
every_thread_of_a_grid_knows_its_place(void **state UNUSED)
{
    uint32_t *out = words(2 * 3 * 2 * 5 * 3 * 3);
    struct kernels_kernel *kernel = open_kernel(
        KERNEL("mad.lo.u32 %r0, %ctaid.z, %nctaid.y, %ctaid.y;"
               "mad.lo.u32 %r0, %r0, %nctaid.x, %ctaid.x; mad.lo.u32 %r0, %r0, %ntid.z, %tid.z;"
               "mad.lo.u32 %r0, %r0, %ntid.y, %tid.y; mad.lo.u32 %r0, %r0, %ntid.x, %t;"
               "mad.wide.u32 %d0, %r0, 4, %a; atom.global.add.u32 %r1, [%b], 1;"
               "st.global.u32 [%d0], %r1;"));

    words(1);

    struct kernels_launch launch = host_prepare(&host, 2, 5);

    launch.grid[1] = 3;
    launch.grid[2] = 2;
    launch.block[1] = 3;
    launch.block[2] = 3;
    assert_true(KERNELS->launch(kernel, &launch, &host.result));
    EXPECT_EACH(out, 540, t);
}

static void
lanes_keep_their_own_values_and_come_together_again(void **state UNUSED)
{
    uint32_t *out = words(32);
    uint32_t *masks = words(1);

    run(KERNEL("mov.u32 %r0, 0; mov.u32 %r1, 0;"
               "again: and.b32 %r2, %r1, 1; setp.eq.u32 %p0, %r2, 0; @%p0 bra even;"
               "add.u32 %r0, %r0, 100; bra next;"
               "even: mov.u32 %r3, 1; setp.eq.u32 %p2, %r1, 0; @%p2 mov.u32 %r3, 7;"
               "add.u32 %r0, %r0, %r3;"
               "next: add.u32 %r1, %r1, 1; setp.le.u32 %p1, %r1, %t; @%p1 bra again;"
               "st.global.u32 [%mine], %r0; activemask.b32 %r4; st.global.u32 [%b], %r4;"),
        32);
    EXPECT_EACH(out, 32, 7 + t / 2 + (t + 1) / 2 * 100);
    assert_int_equal(*masks, UINT32_MAX);
}

static void
names_belong_to_their_braces(void **state UNUSED)
{
    uint32_t *out = words(4);

    run(KERNEL("mov.u32 %r0, 1; { .reg .b32 %r0; mov.u32 %r0, 50; bra over; trap; over: }"
               "{ bra over; trap; over: add.u32 %r0, %r0, 1; }"
               "table: .branchtargets zero, one, zero, one; brx.idx %t, table;"
               "one: add.u32 %r0, %r0, 10; zero: st.global.u32 [%mine], %r0;"),
        4);
    EXPECT_EACH(out, 4, 2 + t % 2 * 10);
}

static void
a_barrier_starts_afresh_each_time(void **state UNUSED)
{
    uint32_t *out = words(64);

    run(KERNEL("setp.lt.u32 %p0, %t, 5; setp.lt.u32 %p1, %t, 64;"
               "bar.red.popc.u32 %r0, 0, %p0; bar.red.and.pred %p2, 0, %p1;"
               "bar.red.popc.u32 %r1, 0, %p0; selp.u32 %r2, 100, 0, %p2;"
               "add.u32 %r1, %r1, %r2; st.global.u32 [%mine], %r1;"),
        64);
    EXPECT_EACH(out, 64, 105);

    /* The lanes come to the second use in two halves, and the first half must wait. */
    run(KERNEL("barrier.sync 0; setp.lt.u32 %p0, %t, 16; setp.lt.u32 %p1, %t, 32; @%p0 bra low;"
               "barrier.red.popc.u32 %r0, 0, %p1; st.global.u32 [%mine], %r0; ret;"
               "low: barrier.red.popc.u32 %r0, 0, %p1; st.global.u32 [%mine], %r0;"),
        32);
    EXPECT_EACH(out, 32, 32);
}

static void
a_barrier_does_not_wait_for_threads_that_have_exited(void **state UNUSED)
{
    uint32_t *out = words(100);

    host.dynamic_shared = 70 * 4;
    run(".extern .shared .align 4 .b8 slots[];" KERNEL(
            "setp.ge.u32 %p0, %t, 70; @%p0 bra leave;"
            "mov.u32 %r0, slots; mad.lo.u32 %r1, %t, 4, %r0; st.shared.u32 [%r1], %t;"
            "bar.sync 0; mad.lo.u32 %r1, %t, -4, %r0; ld.shared.u32 %r2, [%r1+276];"
            "st.global.u32 [%mine], %r2; leave: exit;"),
        100);
    EXPECT_EACH(out, 70, 69 - t);
}

static void
a_warp_can_wait_for_a_later_one_at_a_named_barrier(void **state UNUSED)
{
    uint32_t *out = words(96);

    run(".shared .u32 gift;" KERNEL(
            "setp.eq.u32 %p0, %warpid, 1; setp.eq.u32 %p1, %warpid, 2; @%p0 bra last;"
            "@%p1 bra give; bar.sync 3, 64; ld.shared.u32 %r0, [gift];"
            "st.global.u32 [%mine], %r0; bra last;"
            "give: st.shared.u32 [gift], 9; bar.arrive 3, 64; last: bar.sync 0;"),
        96);
    EXPECT_EACH(out, 96, t < 32 ? 9 : 0);
}

static void
a_shuffle_joins_lanes_at_different_instructions(void **state UNUSED)
{
    uint32_t *out = words(32);

    run(KERNEL("setp.ge.u32 %p1, %t, 30; @%p1 bra leave;"
               "and.b32 %r0, %t, 1; setp.eq.u32 %p0, %r0, 0; @%p0 bra even;"
               "add.u32 %r1, %t, 100; shfl.sync.bfly.b32 %r2, %r1, 1, 31, -1; bra done;"
               "even: add.u32 %r3, %t, 200; shfl.sync.bfly.b32 %r2, %r3, 1, 31, -1;"
               "done: st.global.u32 [%mine], %r2; leave: exit;"),
        32);
    EXPECT_EACH(out, 30, (t ^ 1) + (t % 2 ? 200 : 100));
}

static void
a_lock_inside_a_warp_makes_progress(void **state UNUSED)
{
    uint32_t *count = words(1);

    words(1);
    host.step_limit = 1000000;
    run(KERNEL("spin: atom.global.cas.b32 %r0, [%b], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra spin;"
               "ld.global.u32 %r1, [%a]; add.u32 %r1, %r1, 1; st.global.u32 [%a], %r1;"
               "atom.global.exch.b32 _, [%b], 0;"),
        70);
    assert_int_equal(*count, 70);
}

static void
a_warp_can_spin_on_a_flag_of_a_later_one(void **state UNUSED)
{
    uint32_t *flag = words(1);

    host.step_limit = 1000000;
    run(KERNEL("setp.eq.u32 %p0, %t, 63; @%p0 st.volatile.global.u32 [%a], 1;"
               "spin: ld.volatile.global.u32 %r0, [%a]; setp.eq.u32 %p1, %r0, 0; @%p1 bra spin;"),
        64);
    assert_int_equal(*flag, 1);
}

static void
a_kernel_that_cannot_end_is_stopped(void **state UNUSED)
{
    host.step_limit = 5000;
    expect_outcome(KERNEL("again: bra again;"), 1, KERNELS_ENDLESS, "after 5000 instructions");
    expect_outcome(KERNEL("bar.sync %warpid;"), 64, KERNELS_ENDLESS, "barrier 0");
    expect_outcome(KERNEL("setp.lt.u32 %p0, %t, 5; @%p0 bar.warp.sync -1; bar.sync 0;"), 32,
                   KERNELS_ENDLESS, "lanes of its mask");
    expect_outcome(KERNEL("bar.warp.sync 1;"), 2, KERNELS_TRAP, "lane 1 is not in the mask");
    expect_outcome(KERNEL("bar.sync 16;"), 2, KERNELS_TRAP, "no barrier 16");

    /* The limit is for each block. */
    assert_int_equal(host_launch(&host, open_kernel(KERNEL("")), 10000, 1), KERNELS_OK);
}

static void
the_host_can_cancel(void **state UNUSED)
{
    host.cancel_at = 3;
    expect_outcome(KERNEL("again: bra again;"), 1, KERNELS_CANCELLED, "cancelled");
    assert_int_equal(host.progress_calls, 3);
    assert_true(host.result.started);
}

static void
a_wait_on_the_clock_ends_and_repeats(void **state UNUSED)
{
    const uint64_t *times = host_allocate(&host, sizeof(*times));
    static const char ptx[] = KERNEL("again: mov.u64 %d0, %clock64; setp.lt.u64 %p0, %d0, 100000;"
                                     "@%p0 bra again; st.global.u64 [%a], %d0;");

    run(ptx, 1);

    uint64_t first = *times;

    assert_true(first >= 100000);
    run(ptx, 1);
    assert_int_equal(*times, first);
}

/* It adds n, n - 1 and so on down to 1 to the word that its second argument points to. */
#define ADD_DOWN                                                                                   \
    ".func add_down(.param .b32 n, .param .b64 sum) { .reg .b32 %n, %s; .reg .b64 %at;"            \
    ".reg .pred %z; ld.param.b32 %n, [n]; ld.param.b64 %at, [sum]; setp.eq.u32 %z, %n, 0;"         \
    "@%z ret; { .param .b32 less; sub.u32 %s, %n, 1; st.param.b32 [less], %s;"                     \
    "call add_down, (less, sum); } ld.u32 %s, [%at]; add.u32 %s, %s, %n; st.u32 [%at], %s; }"
#define CALLS_ADD_DOWN(count)                                                                      \
    ADD_DOWN KERNEL(".local .u32 total; st.local.u32 [total], 0; cvta.local.u64 %d0, total;"       \
                    "{ .param .b32 n; .param .b64 p; st.param.b32 [n], " count ";"                 \
                    "st.param.b64 [p], %d0; call add_down, (n, p); }"                              \
                    "ld.local.u32 %r0, [total]; st.global.u32 [%mine], %r0;")

static void
recursion_reaches_the_locals_of_its_callers(void **state UNUSED)
{
    uint32_t *out = words(40);

    run(CALLS_ADD_DOWN("%t"), 40);
    EXPECT_EACH(out, 40, t * (t + 1) / 2);
    expect_outcome(CALLS_ADD_DOWN("-1"), 1, KERNELS_STACK_OVERFLOW, "1024 calls deep");
}

#define CALLS_THROUGH(pointer)                                                                     \
    ".func (.param .b32 r) one() { st.param.b32 [r], 1; }"                                         \
    ".func (.param .b32 r) two() { st.param.b32 [r], 2; } .func none() { ret; }"                   \
    ".global .u64 table[2] = {one, two};" KERNEL(                                                  \
        "and.b32 %r0, %t, 1; mad.wide.u32 %d0, %r0, 8, table;" pointer                             \
        "{ .param .b32 r; kind: .callprototype (.param .b32 _) _ ();"                              \
        "call (r), %d1, (), kind; ld.param.b32 %r1, [r]; } st.global.u32 [%mine], %r1;")

static void
each_lane_calls_its_own_pointer(void **state UNUSED)
{
    uint32_t *out = words(8);

    run(CALLS_THROUGH("ld.global.u64 %d1, [%d0];"), 8);
    EXPECT_EACH(out, 8, 1 + t % 2);
    expect_outcome(CALLS_THROUGH("mov.u64 %d1, 0;"), 1, KERNELS_ILLEGAL_ADDRESS, "no function");
    expect_outcome(CALLS_THROUGH("mov.u64 %d1, none;"), 1, KERNELS_TRAP, "wrong arguments");
}

static void
set_text(const char *text)
{
    memcpy(host_allocate(&host, strlen(text) + 1), text, strlen(text) + 1);
}

static void
printf_formats_its_arguments(void **state UNUSED)
{
    static const char ptx[] =
        KERNEL("{ .param .b64 format; .param .b64 list; .param .b32 count;"
               "st.param.b64 [format], %a; st.param.b64 [list], %b;"
               "call (count), vprintf, (format, list); ld.param.b32 %r0, [count]; }"
               "st.global.u32 [%b+36], %r0;");
    struct arguments {
        int32_t number, width;
        double real;
        uint64_t text;
        int64_t large;
        int32_t small, count;
    } * arguments;

    set_text("%d|%*.2f|%-4.2s|%#llx|%hhd|%%|%y\n");
    arguments = host_allocate(&host, sizeof(*arguments));
    set_text("text");
    *arguments = (struct arguments){-5, 7, 3.14159, host.parameters[2], INT64_C(1) << 40, 255, 0};
    run(ptx, 1);
    assert_string_equal(host.printed, "-5|   3.14|te  |0x10000000000|-1|%|%y\n");
    assert_int_equal(arguments->count, 6);

    arguments->text = 8;
    expect_outcome(ptx, 1, KERNELS_ILLEGAL_ADDRESS, "read at 0x8");
    assert_string_equal(host.printed, "");
}

static void
an_assertion_names_its_test_line_and_thread(void **state UNUSED)
{
    set_text("t != 37");
    set_text("mine.cu");
    expect_outcome(
        KERNEL("setp.ne.u32 %p0, %t, 37; @%p0 ret;"
               ".param .b64 test, file, size; .param .b32 line;"
               "st.param.b64 [test], %a; st.param.b64 [file], %b;"
               "st.param.b32 [line], 12; call __assertfail, (test, file, line, file, size);"),
        64, KERNELS_ASSERT, "`t != 37` failed");
    assert_string_equal(host.result.file, "mine.cu");
    assert_int_equal(host.result.line, 12);
    assert_int_equal(host.result.thread[0], 37);
    expect_outcome(KERNEL("trap;"), 1, KERNELS_TRAP, "trap");
}

static void
the_callers_rounding_neither_applies_nor_changes(void **state UNUSED)
{
    uint32_t *out = words(1);

    fesetround(FE_UPWARD);
    run(KERNEL("add.rn.f32 %r0, 1.0, 1e-10; st.global.u32 [%a], %r0;"), 1);

    int rounding = fegetround();

    fesetround(FE_TONEAREST);
    assert_int_equal(rounding, FE_UPWARD);
    assert_int_equal(*out, 0x3f800000);
}

static struct {
    dls_mutex lock;
    dls_cond ended;
    unsigned ended_count;
    dls_thread threads[4];
    unsigned successes;
    struct kernels_kernel *kernel;
    struct kernels_launch launch;
} crowd = {.lock = DLS_MUTEX_INIT};

static void
launch_in_crowd(void)
{
    struct kernels_result result;
    bool succeeded = KERNELS->launch(crowd.kernel, &crowd.launch, &result);

    dls_mutex_lock(&crowd.lock);
    crowd.successes += succeeded;
    crowd.threads[crowd.ended_count++] = dls_thread_self();
    dls_cond_signal(&crowd.ended);
    dls_mutex_unlock(&crowd.lock);
}

static void
threads_launch_one_kernel_at_once(void **state UNUSED)
{
    uint32_t *count = words(1);

    crowd.kernel = open_kernel(KERNEL("red.global.add.u32 [%a], 1;"));
    crowd.launch = host_prepare(&host, 500, 256);
    crowd.launch.host.touched = NULL;
    crowd.launch.host.progress = NULL;
    dls_cond_init(&crowd.ended);
    for (int i = 0; i < 4; i++)
        assert_true(dls_thread_start_joinable(launch_in_crowd));
    dls_mutex_lock(&crowd.lock);
    while (crowd.ended_count < 4)
        dls_cond_wait(&crowd.ended, &crowd.lock, DLS_NEVER);
    dls_mutex_unlock(&crowd.lock);
    /* Wine can crash if a thread ends while its process does. */
    for (int i = 0; i < 4; i++)
        dls_thread_join(crowd.threads[i]);
    assert_int_equal(crowd.successes, 4);
    assert_int_equal(*count, 4 * 500 * 256);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(every_thread_of_a_grid_knows_its_place),
        CASE(lanes_keep_their_own_values_and_come_together_again),
        CASE(names_belong_to_their_braces),
        CASE(a_barrier_starts_afresh_each_time),
        CASE(a_barrier_does_not_wait_for_threads_that_have_exited),
        CASE(a_warp_can_wait_for_a_later_one_at_a_named_barrier),
        CASE(a_shuffle_joins_lanes_at_different_instructions),
        CASE(a_lock_inside_a_warp_makes_progress),
        CASE(a_warp_can_spin_on_a_flag_of_a_later_one),
        CASE(a_kernel_that_cannot_end_is_stopped),
        CASE(the_host_can_cancel),
        CASE(a_wait_on_the_clock_ends_and_repeats),
        CASE(recursion_reaches_the_locals_of_its_callers),
        CASE(each_lane_calls_its_own_pointer),
        CASE(printf_formats_its_arguments),
        CASE(an_assertion_names_its_test_line_and_thread),
        CASE(the_callers_rounding_neither_applies_nor_changes),
        CASE(threads_launch_one_kernel_at_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
