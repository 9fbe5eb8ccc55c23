/* The checks inside a launch. Each faulty kernel has a twin that is mended, and must be quiet. */
#include "fixture.h"

#define FRESH "\x81\x92\xa3\xb4\xc5\xd6\xe7\xf8\x89"

/* Two shared arrays of 64 words. %r7 is the address of the thread's own word in the first. */
#define WITH_SHARED(body)                                                                          \
    ".shared .align 16 .b8 one[256];\n.shared .align 16 .b8 two[256];\n" KERNEL(                   \
        "mov.u32 %r6, one; mov.u32 %r5, two; mad.lo.u32 %r7, %t, 4, %r6;" body)

/* Each thread writes its word, and then reads that of the thread `distance` bytes away. */
#define EXCHANGE(between, distance)                                                                \
    WITH_SHARED("st.shared.u32 [%r7], %t;" between "xor.b32 %r7, %r7, " distance ";"               \
                "ld.shared.u32 %r0, [%r7];")

static char findings[4096];

static void
found(void *data UNUSED, const struct kernels_finding *finding)
{
    static const char *const kinds[] = {
        [KERNELS_RACE] = "race",
        [KERNELS_UNWRITTEN_READ] = "unwritten",
        [KERNELS_OVERRUN] = "overrun",
        [KERNELS_UNEVEN_BARRIER] = "barrier",
    };

    dls_append(findings, sizeof(findings), "%s%s: %s\n", kinds[finding->kind],
               finding->is_certain ? "!" : "?", finding->text);
}

/* The first allocation is zeros. The second is fresh, but for its first word. */
static void
check(const char *ptx, uint32_t blocks, uint32_t threads)
{
    host_clear(&host);
    host_allocate(&host, 1024);

    char *fresh = host_allocate(&host, 1024);

    for (size_t i = 4; i < 1024; i++)
        fresh[i] = FRESH[i % (sizeof(FRESH) - 1)];

    struct kernels_kernel *kernel = open_kernel(ptx);
    struct kernels_launch launch = host_prepare(&host, blocks, threads);

    findings[0] = '\0';
    launch.fresh = FRESH;
    launch.host.found = found;
    KERNELS->launch(kernel, &launch, &host.result);
    expect_status(KERNELS_OK, "");
}

static void
expect_finding(const char *ptx, uint32_t blocks, uint32_t threads, const char *kind,
               const char *words)
{
    check(ptx, blocks, threads);
    if (!strstr(findings, kind) || !strstr(findings, words))
        fail_msg("wanted %s with \"%s\", and got \"%s\"", kind, words, findings);
}

static void
expect_quiet(const char *ptx, uint32_t blocks, uint32_t threads)
{
    check(ptx, blocks, threads);
    assert_string_equal(findings, "");
}

static void
lanes_need_a_warp_barrier_and_warps_a_block_barrier(void **state UNUSED)
{
    expect_finding(EXCHANGE("", "4"), 1, 64, "race!", "put __syncwarp or __syncthreads");
    expect_quiet(EXCHANGE("bar.warp.sync -1;", "4"), 2, 64);
    expect_finding(EXCHANGE("bar.warp.sync -1;", "128"), 1, 64, "race!", "put __syncthreads");
    expect_quiet(EXCHANGE("bar.sync 0;", "128"), 2, 64);
}

static void
a_write_races_with_an_earlier_read(void **state UNUSED)
{
    expect_finding(EXCHANGE("bar.sync 0;", "128; ld.shared.u32 %r0, [%r7]; xor.b32 %r7, %r7, 128;"
                                           "st.shared.u32 [%r7], 99"),
                   1, 64, "race!", "of a shared array of 256 bytes");
}

static void
a_race_between_blocks_has_both_threads_and_both_lines(void **state UNUSED)
{
    expect_finding(".file 1 \"sum.cu\"\n" KERNEL("\n.loc 1 7 1\nld.global.u32 %r0, [%a];"
                                                 "add.u32 %r0, %r0, 1;"
                                                 "\n.loc 1 8 1\nst.global.u32 [%a], %r0;"),
                   2, 1, "race!",
                   "thread (0,0,0) of block (1,0,0) reads byte 0 of the allocation of 1024 bytes "
                   "at sum.cu:7, and thread (0,0,0) of block (0,0,0) writes it at sum.cu:8");
    expect_quiet(KERNEL("red.global.add.u32 [%a], 1;"), 2, 64);
}

static void
equal_values_neighbouring_bytes_and_swap_loops_are_no_races(void **state UNUSED)
{
    expect_finding(KERNEL("st.global.u32 [%a], %t;"), 1, 64, "race!", "writes byte 0");
    expect_quiet(KERNEL("st.global.u32 [%a], 5;"), 2, 64);
    expect_quiet(KERNEL("mad.wide.u32 %d0, %t, 1, %a; st.global.u8 [%d0], %t;"), 1, 64);
    expect_quiet(KERNEL("ld.global.u32 %r0, [%a];"
                        "again: add.u32 %r1, %r0, 1; atom.global.cas.b32 %r2, [%a], %r0, %r1;"
                        "setp.ne.u32 %p0, %r2, %r0; mov.u32 %r0, %r2; @%p0 bra again;"),
                 2, 64);
}

#define LAST_BLOCK(fence)                                                                          \
    KERNEL("mad.wide.u32 %d0, %ctaid.x, 4, %a; st.global.u32 [%d0+4], 7;" fence                    \
           "atom.global.add.u32 %r0, [%a], 1; setp.eq.u32 %p0, %r0, 2;"                            \
           "@%p0 ld.global.u32 %r1, [%a+4];")

static void
the_last_block_may_read_what_the_others_fenced(void **state UNUSED)
{
    expect_finding(LAST_BLOCK(""), 3, 1, "race!", "since blocks run in any order");
    expect_quiet(LAST_BLOCK("membar.gl;"), 3, 1);
}

#define COPY_THEN_READ(wait)                                                                       \
    WITH_SHARED("cp.async.ca.shared.global [%r7], [%mine], 4; cp.async.commit_group;" wait         \
                "ld.shared.u32 %r0, [%r7];")

static void
an_asynchronous_copy_must_be_waited_for(void **state UNUSED)
{
    expect_finding(COPY_THEN_READ("bar.sync 0;"), 1, 64, "race!", "has not waited");
    expect_finding(COPY_THEN_READ("cp.async.wait_group 1;"), 1, 64, "race!", "has not waited");
    expect_quiet(COPY_THEN_READ("cp.async.wait_group 0;"), 1, 64);
}

#define ADD_AND_STORE "add.u32 %r0, %r0, 1; st.global.u32 [%mine], %r0;"
#define LOCAL ".local .align 4 .b8 own[8]; st.local.u32 [own], 1;"

static void
a_result_from_what_nothing_wrote_is_named_in_each_space(void **state UNUSED)
{
    expect_finding(WITH_SHARED("ld.shared.u32 %r0, [%r7];" ADD_AND_STORE), 1, 32, "unwritten!",
                   "byte 0 of a shared array");
    expect_finding(KERNEL(LOCAL "ld.local.u32 %r0, [own+4];" ADD_AND_STORE), 1, 1, "unwritten!",
                   "the thread's local memory");
    expect_quiet(KERNEL(LOCAL "ld.local.u32 %r0, [own];" ADD_AND_STORE), 1, 1);
    expect_finding(KERNEL("ld.global.u32 %r0, [%b+64]; add.u32 %r0, %r0, 1;"
                          "st.global.u32 [%b+64], %r0;"),
                   1, 1, "unwritten!", "byte 64 of the allocation");
    expect_finding(KERNEL("red.global.add.u32 [%b+64], 1;"), 1, 1, "unwritten!", "atomically");
    expect_quiet(KERNEL("red.global.add.u32 [%b], 1;"), 1, 1);
}

static void
copies_and_unused_values_are_no_faults(void **state UNUSED)
{
    expect_quiet(KERNEL("ld.global.u64 %d0, [%b]; st.global.u64 [%a], %d0;"), 1, 1);
    expect_quiet(WITH_SHARED("ld.shared.u32 %r0, [%r7]; add.u32 %r0, %r0, 1;"), 1, 32);
}

static void
local_memory_and_absent_lanes_give_poison(void **state UNUSED)
{
    const uint32_t *out = host_allocate(&host, 8);

    run(KERNEL(LOCAL "ld.local.u32 %r0, [own+4]; shfl.sync.idx.b32 %r1, %t, 5, 31, -1;"
                     "st.global.v2.u32 [%a], {%r0, %r1};"),
        1);
    assert_int_equal(out[0], 0xcdcdcdcd);
    assert_int_equal(out[1], 0xcdcdcdcd);
}

static void
one_shared_array_does_not_run_into_the_next(void **state UNUSED)
{
    expect_finding(WITH_SHARED("st.shared.u32 [%r7], %t;"), 1, 65, "overrun!",
                   "thread (64,0,0) of block (0,0,0) writes byte 256 of a shared array of 256");
    expect_quiet(WITH_SHARED("st.shared.u32 [%r7], %t;"), 1, 64);
}

static void
a_barrier_that_only_some_reach_is_a_doubt(void **state UNUSED)
{
    expect_finding(KERNEL("setp.lt.u32 %p0, %t, 40; @%p0 bar.sync 0;"), 1, 64, "barrier?",
                   "have left without it");
    expect_finding(KERNEL("setp.lt.u32 %p0, %t, 32; @%p0 bra other; bar.sync 0; ret;"
                          "other: bar.sync 0;"),
                   1, 64, "barrier?", "reach the same one");
    expect_quiet(KERNEL("bar.sync 0;"), 1, 40);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(lanes_need_a_warp_barrier_and_warps_a_block_barrier),
        CASE(a_write_races_with_an_earlier_read),
        CASE(a_race_between_blocks_has_both_threads_and_both_lines),
        CASE(equal_values_neighbouring_bytes_and_swap_loops_are_no_races),
        CASE(the_last_block_may_read_what_the_others_fenced),
        CASE(an_asynchronous_copy_must_be_waited_for),
        CASE(a_result_from_what_nothing_wrote_is_named_in_each_space),
        CASE(copies_and_unused_values_are_no_faults),
        CASE(local_memory_and_absent_lanes_give_poison),
        CASE(one_shared_array_does_not_run_into_the_next),
        CASE(a_barrier_that_only_some_reach_is_a_doubt),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
