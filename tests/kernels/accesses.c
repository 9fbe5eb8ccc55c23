/* Bounds, alignment, what a fault says, and exactly which bytes a launch reports. */
#include "fixture.h"

enum {
    SIZE = 2048
};

static void
an_overrun_names_line_block_thread_and_allocation(void **state UNUSED)
{
    const uint32_t *out = host_allocate(&host, 4 * 64 + 4 * 37 + 2);
    char text[512];

    host_launch(&host,
                open_kernel(KERNEL("mad.wide.u32 %d0, %ctaid.x, 256, %mine;\n.loc 1 42 5\n"
                                   "st.global.u32 [%d0], 1;") ".file 1 \"mine.cu\"\n"),
                3, 64);
    expect_status(KERNELS_ILLEGAL_ADDRESS, "illegal 4-byte write");
    KERNELS->explain(&host.result, text, sizeof(text));
    assert_non_null(strstr(text, "at mine.cu:42 in block (1,0,0), thread (37,0,0)"));
    assert_non_null(strstr(text, "at offset 404 of the allocation of 406 bytes"));
    assert_int_equal(host.result.address, host.parameters[0] + 404);
    assert_ptr_equal(host.result.nearest.owner, &host.allocations[0]);
    assert_int_equal(out[100], 1);
    assert_int_equal(host.footprints[0][KERNELS_WRITE]->end, 404);
}

static void
a_fault_in_the_toolkits_headers_has_the_callers_line(void **state UNUSED)
{
#define FILES ".file 1 \"mine.cu\"\n.file 2 \"/cuda/targets/x86_64-linux/include/atomic.h\"\n"
    expect_outcome(KERNEL(".loc 1 7 1\n.loc 2 90 1, function_name f, inlined_at 1 7 1\n"
                          ".loc 2 95 1, function_name g, inlined_at 2 90 1\n trap;") FILES,
                   1, KERNELS_TRAP, "");
    assert_string_equal(host.result.file, "mine.cu");
    assert_int_equal(host.result.line, 7);
    expect_outcome(".func f() { .loc 2 90 1\n trap; }" KERNEL(".loc 1 8 1\n call f;") FILES, 1,
                   KERNELS_TRAP, "");
    assert_int_equal(host.result.line, 8);
    expect_outcome(KERNEL(".loc 1 9 1\n.loc 3 90 1, function_name f, inlined_at 1 9 1\n trap;")
                       FILES ".file 3 \"/venv/nvidia/cu13/include/cccl/cub/block.cuh\"\n",
                   1, KERNELS_TRAP, "");
    assert_int_equal(host.result.line, 9);
}

static void
every_space_has_bounds_and_alignment(void **state UNUSED)
{
    static const struct {
        const char *ptx;
        enum kernels_status status;
        uint32_t thread;
        const char *words;
    } cases[] = {
        {KERNEL("ld.global.u32 %r0, [%mine+-4];"), KERNELS_ILLEGAL_ADDRESS, 0, "4 bytes before"},
        {KERNEL("ld.u8 %r0, [%a+130];"), KERNELS_ILLEGAL_ADDRESS, 0, "2 bytes after"},
        {KERNEL("ld.u32 %r0, [%mine+4];"), KERNELS_ILLEGAL_ADDRESS, 31, "0 bytes after"},
        {KERNEL("mad.wide.u32 %d0, %t, 8, %a; ld.u32 %r0, [%d0];"), KERNELS_ILLEGAL_ADDRESS, 16,
         ""},
        {KERNEL("setp.eq.u32 %p0, %t, 9; @%p0 add.u64 %mine, %mine, 0x100000000;"
                "ld.u32 %r0, [%mine];"),
         KERNELS_ILLEGAL_ADDRESS, 9, "in no allocation"},
        {KERNEL("setp.eq.u32 %p0, %t, 9; @%p0 add.u64 %mine, %mine, 1; ld.u32 %r0, [%mine];"),
         KERNELS_MISALIGNED, 9, "misaligned 4-byte read"},
        {KERNEL("ld.global.v2.u32 {%r0, %r1}, [%mine];"), KERNELS_MISALIGNED, 1, "8-byte"},
        {KERNEL("red.global.add.u32 [%a+2], 1;"), KERNELS_MISALIGNED, 0, "write"},
        {KERNEL("st.u32 [0], 1;"), KERNELS_ILLEGAL_ADDRESS, 0, "at 0x0"},
        {KERNEL(".shared .b8 s[20]; add.u32 %r0, %t, s; st.shared.u8 [%r0], 1;"),
         KERNELS_ILLEGAL_ADDRESS, 20, "offset 20 of shared memory"},
        {KERNEL(".shared .b8 s[20]; cvta.shared.u64 %d0, s; st.u8 [%d0+-1], 1;"),
         KERNELS_ILLEGAL_ADDRESS, 0, "offset -1 of shared memory"},
        {KERNEL(".local .b8 l[16]; add.u32 %r0, %t, l; st.local.u8 [%r0], 1;"),
         KERNELS_ILLEGAL_ADDRESS, 16, "local memory"},
        {KERNEL("ld.param.u32 %r0, [b+8];"), KERNELS_ILLEGAL_ADDRESS, 0, "parameters"},
        {KERNEL("cvta.param.u64 %d0, a; st.u8 [%d0], 1;"), KERNELS_ILLEGAL_ADDRESS, 0, "read-only"},
        {".const .u32 c;" KERNEL("cvta.const.u64 %d0, c; st.u32 [%d0], 1;"),
         KERNELS_ILLEGAL_ADDRESS, 0, "read-only"},
    };

    host_allocate(&host, 128);
    for (size_t i = 0; i < DLS_COUNT(cases); i++) {
        expect_outcome(cases[i].ptx, 32, cases[i].status, cases[i].words);
        assert_int_equal(host.result.thread[0], cases[i].thread);
    }
}

static void
an_overrun_of_shared_or_local_memory_gets_its_own_advice(void **state UNUSED)
{
    expect_outcome(KERNEL("st.shared.u32 [4096], 1;"), 1, KERNELS_ILLEGAL_ADDRESS, "shared");
    assert_non_null(strstr(host.result.cure, "dynamic shared memory"));
    expect_outcome(KERNEL("st.local.u32 [4096], 1;"), 1, KERNELS_ILLEGAL_ADDRESS, "local");
    assert_non_null(strstr(host.result.cure, "thread's own array"));
}

static void
a_packed_argument_need_not_be_aligned(void **state UNUSED)
{
    const uint32_t *out = host_allocate(&host, 8);

    run(".func (.param .b32 r) second(.param .align 1 .b8 p[10]) { .reg .b32 %v;"
        "ld.param.b32 %v, [p+6]; st.param.b32 [r], %v; }" KERNEL(
            "{ .param .align 1 .b8 p[10]; .param .b32 r; add.u32 %r0, %t, 0x01020304;"
            "st.param.b32 [p+6], %r0; call (r), second, (p); ld.param.b32 %r1, [r]; }"
            "st.global.u32 [%mine], %r1;"),
        2);
    assert_true(out[0] == 0x01020304 && out[1] == 0x01020305);
}

static void
an_atomic_on_a_last_byte_may_reach_the_word_around_it(void **state UNUSED)
{
    const uint8_t *out = host_allocate(&host, 3);

    run(KERNEL("ld.relaxed.gpu.b32 %r0, [%a]; or.b32 %r1, %r0, 0x70000;"
               "atom.cas.b32 %r0, [%a], %r0, %r1;"),
        1);
    assert_int_equal(out[2], 7);
    assert_int_equal(host.footprints[0][KERNELS_ATOMIC_WRITE]->end, 3);
    expect_outcome(KERNEL("red.add.u32 [%a], 1;"), 1, KERNELS_ILLEGAL_ADDRESS, "of 3 bytes");
    expect_outcome(KERNEL("atom.cas.b32 %r0, [%a+4], 0, 1;"), 1, KERNELS_ILLEGAL_ADDRESS, "after");
}

static void
an_asynchronous_copy_is_checked_for_the_bytes_that_it_reads(void **state UNUSED)
{
#define COPY(operands)                                                                             \
    KERNEL(".shared .align 16 .b8 s[16]; cp.async.cg.shared.global [s], " operands ";"             \
           "cp.async.wait_all; ld.shared.u32 %r0, [s+4]; st.global.u32 [%b], %r0;")
    uint8_t *in = host_allocate(&host, 21);
    const uint32_t *out = host_allocate(&host, 4);

    memset(in, 9, 21);
    run(COPY("[%a+16], 16, 5"), 1);
    assert_int_equal(*out, 9);
    assert_int_equal(host.footprints[0][KERNELS_READ]->begin, 16);
    assert_int_equal(host.footprints[0][KERNELS_READ]->end, 21);
    run(COPY("[%a+4096], 16, 0"), 1);
    assert_int_equal(*out, 0);
    expect_outcome(COPY("[%a+16], 16"), 1, KERNELS_ILLEGAL_ADDRESS, "16-byte read");
    expect_outcome(COPY("[%a+16], 16, 6"), 1, KERNELS_ILLEGAL_ADDRESS, "0 bytes after");
    expect_outcome(COPY("[%a+4], 16, 5"), 1, KERNELS_MISALIGNED, "16-byte read");
    expect_outcome(COPY("[%a], 16, 17"), 1, KERNELS_TRAP, "cannot read 17");
}

static void
idle_lanes_are_not_checked(void **state UNUSED)
{
    const uint32_t *out = host_allocate(&host, 8);

    run(KERNEL("setp.lt.u32 %p0, %t, 2; @%p0 st.global.u32 [%mine], 5;"), 32);
    assert_true(out[0] == 5 && out[1] == 5);
}

static void
the_lanes_of_one_instruction_may_be_in_different_spaces(void **state UNUSED)
{
    const uint32_t *out = host_allocate(&host, 16);
    uint32_t *in = host_allocate(&host, 4);

    *in = 10;
    run(KERNEL(".shared .u32 s; .local .u32 l; st.shared.u32 [s], 11; st.local.u32 [l], 12;"
               "mov.u64 %d0, %b; setp.eq.u32 %p0, %t, 1; @%p0 cvta.shared.u64 %d0, s;"
               "setp.eq.u32 %p0, %t, 2; @%p0 cvta.local.u64 %d0, l; ld.u32 %r0, [%d0];"
               "isspacep.shared %p1, %d0; @%p1 add.u32 %r0, %r0, 100; st.u32 [%mine], %r0;"),
        4);
    assert_true(out[0] == 10 && out[1] == 111 && out[2] == 12 && out[3] == 10);
}

/* Asks for a few runs at a time, so that going on from the last one is tested too. */
static void
expect_bytes(const struct kernels_footprint *footprint, const bool wanted[SIZE])
{
    bool got[SIZE] = {0};
    struct kernels_run runs[3];
    uint64_t from = 0;
    size_t count;

    assert_non_null(footprint);
    while ((count = KERNELS->runs(footprint, from, runs, DLS_COUNT(runs))) > 0) {
        for (size_t i = 0; i < count; i++) {
            assert_true(runs[i].size > 0 && runs[i].offset + runs[i].size <= SIZE);
            assert_true(from == 0 ? runs[i].offset == footprint->begin : runs[i].offset > from);
            memset(got + runs[i].offset, true, runs[i].size);
            from = runs[i].offset + runs[i].size;
        }
    }
    assert_int_equal(from, footprint->end);
    assert_memory_equal(got, wanted, SIZE);
}

/* Thread t copies the element t * stride + 1, if bit t % 32 of `lanes` is set. */
static void
check_copy(const char *type, unsigned size, unsigned stride, uint32_t lanes)
{
    const char *value = size == 16 ? "{%d2, %d3}" : "%d2";
    uint8_t *in = host_allocate(&host, SIZE);
    const uint8_t *out = host_allocate(&host, SIZE);
    bool wanted[SIZE] = {0};
    char ptx[1024];

    for (size_t i = 0; i < SIZE; i++)
        in[i] = (uint8_t)(i % 251 + 1);
    dls_format(ptx, sizeof(ptx),
               ".entry _Z4testPi(.param .u64 a, .param .u64 b) { .reg .b32 %%r; .reg .pred %%p;"
               ".reg .b64 %%d<4>; and.b32 %%r, %%lanemask_eq, %u; setp.eq.u32 %%p, %%r, 0;"
               "@%%p ret; ld.param.u64 %%d0, [a]; mad.wide.u32 %%d0, %%tid.x, %u, %%d0;"
               "ld.param.u64 %%d1, [b]; mad.wide.u32 %%d1, %%tid.x, %u, %%d1;"
               "ld.global.%s %s, [%%d0+%u]; st.global.%s [%%d1+%u], %s; }",
               (unsigned)lanes, size * stride, size * stride, type, value, size, type, size, value);
    run(ptx, 40);
    for (size_t thread = 0; thread < 40; thread++) {
        if (lanes >> thread % 32 & 1)
            memset(wanted + (thread * stride + 1) * size, true, size);
    }
    expect_bytes(host.footprints[0][KERNELS_READ], wanted);
    expect_bytes(host.footprints[1][KERNELS_WRITE], wanted);
    assert_null(host.footprints[0][KERNELS_WRITE]);
    assert_null(host.footprints[1][KERNELS_READ]);
    for (size_t i = 0; i < SIZE; i++)
        assert_int_equal(out[i], wanted[i] ? in[i] : 0);
    host_clear(&host);
}

static void
footprints_are_exact_for_every_size_and_shape(void **state UNUSED)
{
    static const char *const types[] = {"u8", "u16", "u32", "u64", "v2.u64"};
    static const uint32_t masks[] = {UINT32_MAX, 0xfff7fffe, 0x40000104};

    for (unsigned i = 0; i < DLS_COUNT(types); i++) {
        for (unsigned stride = 0; stride <= 3; stride++) {
            for (size_t j = 0; j < DLS_COUNT(masks); j++)
                check_copy(types[i], 1u << i, stride, masks[j]);
        }
    }
}

static void
a_footprint_has_a_kind_and_lines_and_outlives_its_module(void **state UNUSED)
{
    const char *file;
    uint32_t line;

    host_allocate(&host, SIZE);
    run(KERNEL(
            ".loc 1 10 1\n st.global.u32 [%mine], 1;\n.loc 1 11 1\n st.u32 [%mine+512], 1;"
            "red.global.add.u32 [%a+1000], 1; ld.acquire.gpu.u32 %r0, [%a+1004];") ".file 1 "
                                                                                   "\"mine.cu\"\n",
        32);
    KERNELS->close(host.module);
    host.module = NULL;

    struct kernels_footprint *const *footprints = host.footprints[0];

    assert_null(footprints[KERNELS_READ]);
    assert_int_equal(footprints[KERNELS_ATOMIC_WRITE]->begin, 1000);
    assert_int_equal(footprints[KERNELS_ATOMIC_READ]->end, 1008);
    assert_true(KERNELS->source(footprints[KERNELS_WRITE], 127, &file, &line));
    assert_int_equal(line, 10);
    assert_true(KERNELS->source(footprints[KERNELS_WRITE], 512, &file, &line));
    assert_int_equal(line, 11);
    assert_string_equal(file, "mine.cu");

    run(KERNEL("st.global.u32 [%mine], 1;"), 1);
    assert_false(KERNELS->source(footprints[KERNELS_WRITE], 0, &file, &line));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(an_overrun_names_line_block_thread_and_allocation),
        CASE(a_fault_in_the_toolkits_headers_has_the_callers_line),
        CASE(every_space_has_bounds_and_alignment),
        CASE(an_overrun_of_shared_or_local_memory_gets_its_own_advice),
        CASE(a_packed_argument_need_not_be_aligned),
        CASE(an_atomic_on_a_last_byte_may_reach_the_word_around_it),
        CASE(an_asynchronous_copy_is_checked_for_the_bytes_that_it_reads),
        CASE(idle_lanes_are_not_checked),
        CASE(the_lanes_of_one_instruction_may_be_in_different_spaces),
        CASE(footprints_are_exact_for_every_size_and_shape),
        CASE(a_footprint_has_a_kind_and_lines_and_outlives_its_module),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
