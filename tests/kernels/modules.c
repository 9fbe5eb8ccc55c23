/* Opening modules, linking them, their variables and attributes, and what is refused. */
#include "fixture.h"
#include "images.h"

#define STORES(value) PTX_HEADER KERNEL("st.global.u32 [%a], " #value ";")

struct wrapper {
    uint32_t magic;
    uint32_t version;
    const void *container;
    const void *const *objects;
};

static uint32_t
value_stored_by(const void *image, size_t size)
{
    host_clear(&host);

    const uint32_t *value = host_allocate(&host, sizeof(*value));

    if (!host_open(&host, image, size, 0) && strstr(host.result.reason, "cannot be loaded")) {
        assert_non_null(strstr(host.result.cure, "--no-compress"));
        skip();
    }
    expect_status(KERNELS_OK, "");
    host_launch(&host, KERNELS->find_kernel(host.module, "_Z4testPi"), 1, 1);
    expect_status(KERNELS_OK, "");
    return *value;
}

static void
check_packing(enum packing packing)
{
    struct image image = {0};
    struct wrapper wrapper = {0x466243b1, 1, image.bytes, NULL};

    image_add(&image, ENTRY_ELF, 87, PACKING_PLAIN, "machine code");
    image_add(&image, ENTRY_PTX, 87, packing, STORES(7));
    assert_int_equal(value_stored_by(&wrapper, 0), 7);
    assert_int_equal(value_stored_by(image.bytes, 0), 7);
    assert_int_equal(value_stored_by(image.bytes, image.size), 7);
    assert_false(host_open(&host, image.bytes, image.size - 1, 0));
    expect_status(KERNELS_BAD_IMAGE, "cut short");
}

static void
plain_ptx_is_found(void **state UNUSED)
{
    check_packing(PACKING_PLAIN);
}

static void
lz4_is_unpacked(void **state UNUSED)
{
    check_packing(PACKING_LZ4);
}

static void
zstd_is_unpacked(void **state UNUSED)
{
    check_packing(PACKING_ZSTD);
}

static void
the_architecture_nearest_to_orin_is_taken(void **state UNUSED)
{
    struct image image = {0};

    image_add(&image, ENTRY_PTX, 120, PACKING_PLAIN, STORES(120));
    image_add(&image, ENTRY_PTX, 90, PACKING_PLAIN, STORES(90));
    image_add(&image, ENTRY_ELF, 72, PACKING_PLAIN, "machine code");
    image_add(&image, ENTRY_ELF, 89, PACKING_PLAIN, "machine code");
    assert_false(host_open(&host, image.bytes, 0, 0));
    expect_status(KERNELS_OTHER_GPU, "for sm_89, and the GPU is sm_87");
    image_add(&image, ENTRY_PTX, 86, PACKING_PLAIN, STORES(86));
    image_add(&image, ENTRY_PTX, 72, PACKING_PLAIN, STORES(72));
    assert_int_equal(value_stored_by(image.bytes, 0), 86);
}

static void
machine_code_alone_is_refused_with_the_flag(void **state UNUSED)
{
    struct image image = {0};

    image_add(&image, ENTRY_ELF, 87, PACKING_PLAIN, "machine code");
    assert_false(host_open(&host, image.bytes, 0, 0));
    expect_status(KERNELS_NO_PTX, "SASS");
    assert_non_null(strstr(host.result.cure, "-gencode arch=compute_87,code=compute_87"));

    /* The architecture is in the first byte of the flags, or from ABI 8 on in the second. */
    uint8_t cubin[64] = {0x7f, 'E', 'L', 'F', [8] = 7, [48] = 87, 120};

    assert_false(host_open(&host, cubin, 0, 0));
    expect_status(KERNELS_NO_PTX, "SASS");
    cubin[8] = 8;
    assert_false(host_open(&host, cubin, 0, 0));
    expect_status(KERNELS_OTHER_GPU, "sm_120");
    assert_false(host_open(&host, "x", 0, 0));
    expect_status(KERNELS_BAD_IMAGE, "not a fat binary");
}

static void
an_image_past_the_limit_is_refused_before_it_is_read(void **state UNUSED)
{
    struct image image = {0};
    uint64_t size = KERNELS_TEXT_MAX + 1;
    uint64_t total = size + 64;

    image_add(&image, ENTRY_PTX, 87, PACKING_PLAIN, STORES(1));
    memcpy(image.bytes + 8, &total, sizeof(total));
    memcpy(image.bytes + 24, &size, sizeof(size));
    assert_false(host_open(&host, image.bytes, 0, 0));
    expect_status(KERNELS_BAD_IMAGE, "more than 512 MiB");
}

static void
objects_are_linked_by_name(void **state UNUSED)
{
    static const char first[] =
        PTX_HEADER ".extern .func (.param .b32 r) get();\n"
                   ".extern .global .u32 base;\n"
                   ".global .u32 own = 100;\n"
                   ".weak .global .u32 either = 5000;\n" KERNEL(
                       "{ .param .b32 r; call (r), get, (); ld.param.b32 %r0, [r]; }"
                       "ld.global.u32 %r1, [base]; ld.global.u32 %r2, [own];"
                       "ld.global.u32 %r3, [either]; add.u32 %r0, %r0, %r1;"
                       "add.u32 %r2, %r2, %r3; add.u32 %r0, %r0, %r2; st.global.u32 [%a], %r0;");
    static const char second[] =
        PTX_HEADER ".visible .global .u32 base = 20;\n.global .u32 own = 3;\n"
                   ".visible .global .u32 either = 4000;\n"
                   ".visible .func (.param .b32 r) get()\n"
                   "{ .reg .b32 %v; ld.global.u32 %v, [own]; st.param.b32 [r], %v; ret; }\n";
    static struct image images[3];
    const void *objects[] = {images[1].bytes, images[2].bytes, NULL};
    struct wrapper wrapper = {0x466243b1, 2, images[0].bytes, objects};

    image_add(&images[0], ENTRY_ELF, 87, PACKING_PLAIN, "machine code");
    image_add(&images[1], ENTRY_PTX, 87, PACKING_PLAIN, first);
    image_add(&images[2], ENTRY_PTX, 87, PACKING_PLAIN, second);
    assert_int_equal(value_stored_by(&wrapper, 0), 4123);

    objects[1] = images[0].bytes;
    assert_true(host_open(&host, &wrapper, 0, 0));
    host_launch(&host, KERNELS->kernel(host.module, 0), 1, 1);
    expect_status(KERNELS_NO_PTX, "it calls `get`");
}

static void
variables_have_sizes_and_initial_bytes(void **state UNUSED)
{
    size_t index;

    open_kernel(".const .align 16 .f32 table[4] = {1.5, -0f40000000};\n"
                ".global .attribute(.managed) .s16 list[] = {1, -2, 3};\n"
                ".global .u64 pointer = generic(list)+2;\n"
                ".global .u8 packed[2] = {0xFF(list), 0xFF00000000000000(generic(list))};\n"
                ".shared .u32 hidden;\n" KERNEL(""));
    assert_int_equal(KERNELS->variable_count(host.module), 4);
    assert_false(KERNELS->find_variable(host.module, "hidden", &index));
    assert_true(KERNELS->find_variable(host.module, "list", &index));
    assert_int_equal(index, 1);

    const struct kernels_variable *table = KERNELS->variable(host.module, 0);
    const struct kernels_variable *list = KERNELS->variable(host.module, 1);
    const float floats[] = {1.5f, -2, 0, 0};
    const int16_t shorts[] = {1, -2, 3};
    const uint8_t bytes[] = {(uint8_t)host.variables[1], (uint8_t)(host.variables[1] >> 56)};

    assert_true(table->is_constant && !table->is_managed && table->alignment == 16);
    assert_true(!list->is_constant && list->is_managed && list->size == 6);
    assert_memory_equal(host.allocations[0].bytes, floats, sizeof(floats));
    assert_memory_equal(host.allocations[1].bytes, shorts, sizeof(shorts));
    assert_int_equal(*(uint64_t *)host.allocations[2].bytes, host.variables[1] + 2);
    assert_memory_equal(host.allocations[3].bytes, bytes, sizeof(bytes));
}

static void
a_variable_without_memory_is_refused(void **state UNUSED)
{
    struct kernels_kernel *kernel = open_kernel(".global .u32 v;" KERNEL("st.global.u32 [v], 1;"));

    host.variables[0] = 0;
    host_launch(&host, kernel, 1, 1);
    expect_status(KERNELS_BAD_LAUNCH, "the variable v has no memory");
    assert_false(host.result.started);
}

static void
attributes_come_from_the_text(void **state UNUSED)
{
    struct kernels_attributes attributes;
    struct kernels_kernel *kernel = open_kernel(
        ".const .b8 table[40];\n.shared .align 8 .b8 used[24];\n.shared .b8 unused[1000];\n"
        ".func helper() { st.shared.u8 [used], 1; ret; }\n"
        ".entry _Z4testPi(.param .u8 a, .param .align 16 .b8 b[20],\n"
        "                 .param .u64 .ptr .align 1 c) .maxntid 16, 4 .minnctapersm 2\n"
        "{ .local .b8 depot[48]; .shared .b8 own[3]; st.shared.u8 [own], 1; call helper; }");
    const struct kernels_parameter parameters[] = {{0, 1}, {16, 20}, {40, 8}};

    assert_true(KERNELS->describe(kernel, &attributes, &host.result));
    assert_int_equal(attributes.parameter_count, 3);
    assert_memory_equal(attributes.parameters, parameters, sizeof(parameters));
    assert_int_equal(attributes.parameter_size, 48);
    assert_int_equal(attributes.shared_size, 32);
    assert_int_equal(attributes.local_size, 48);
    assert_int_equal(attributes.constant_size, 40);
    assert_int_equal(attributes.max_threads, 64);
    assert_int_equal(attributes.ptx_version, 80);
    assert_int_equal(attributes.architecture, 87);
    assert_in_range(attributes.registers, 16, 64);

    assert_int_equal(host_launch(&host, kernel, 1, 64), KERNELS_OK);
    host_launch(&host, kernel, 1, 65);
    expect_status(KERNELS_BAD_LAUNCH, "from 1 to 64 threads");
    host_launch(&host, kernel, 0, 1);
    expect_status(KERNELS_BAD_LAUNCH, "0x1x1 blocks");

    struct kernels_launch launch = host_prepare(&host, 1, 1);

    launch.parameter_size = 47;
    assert_false(KERNELS->check(kernel, &launch, &host.result));
    expect_status(KERNELS_BAD_LAUNCH, "48 bytes of parameters");
    launch.dynamic_shared = KERNELS_SHARED_MAX;
    assert_false(KERNELS->check(kernel, &launch, &host.result));
    expect_status(KERNELS_BAD_LAUNCH, "shared memory");
}

static void
each_refusal_names_its_cause(void **state UNUSED)
{
    static const struct {
        const char *ptx;
        enum kernels_status status;
        const char *words;
    } cases[] = {
        {KERNEL("tld4.r.2d.v4.f32.f32 {%r0,%r1,%r2,%r3}, [%a, {%r4,%r5}];"), KERNELS_UNSUPPORTED,
         "textures"},
        {".global .texref old;" KERNEL("mov.u64 %d0, old;"), KERNELS_UNSUPPORTED, "textures"},
        {KERNEL("mma.sync.aligned.m8n8k4.row.col.f64;"), KERNELS_UNSUPPORTED, "tensor cores"},
        {KERNEL("mbarrier.inval.b64 [%a];"), KERNELS_UNSUPPORTED, "asynchronous barriers"},
        {KERNEL("cp.async.bulk.wait_group 0;"), KERNELS_UNSUPPORTED, "`cp.async.bulk.wait_group`"},
        {KERNEL("cp.async.mbarrier.arrive.b64 [%a];"), KERNELS_UNSUPPORTED, "`cp.async.mbarrier"},
        {KERNEL("call cudaCGSynchronize;"), KERNELS_UNSUPPORTED, "grid-wide"},
        {KERNEL("call __cudaCDP2LaunchDeviceV2;"), KERNELS_UNSUPPORTED, "launches from the device"},
        {KERNEL("call malloc;"), KERNELS_UNSUPPORTED, "malloc"},
        {KERNEL("stacksave.u32 %r0;"), KERNELS_UNSUPPORTED, "`stacksave.u32`"},
        {KERNEL("frob.b32 %r0;"), KERNELS_BAD_IMAGE, "`frob` is no instruction"},
        {KERNEL("add.newer.s32 %r0, %t, 1;"), KERNELS_UNSUPPORTED, "`add.newer.s32`"},
        {KERNEL("max.f32 %r0, %r1, %r2, %r3;"), KERNELS_UNSUPPORTED, "`max.f32`"},
        {KERNEL("mov.u32 %r0, %clusterid.x;"), KERNELS_UNSUPPORTED, "`%clusterid`"},
        {KERNEL("add.s32 %r8, %t, 1;"), KERNELS_BAD_IMAGE, "`%r8` is not a register"},
        {KERNEL("add.s64 %d0, %t, 1;"), KERNELS_BAD_IMAGE, "wrong size"},
        {KERNEL("bra nowhere;"), KERNELS_BAD_IMAGE, "no label `nowhere` (line 13 of the PTX)"},
        {KERNEL(".local .b8 big[524289];"), KERNELS_BAD_IMAGE, "local memory"},
    };

    for (size_t i = 0; i < DLS_COUNT(cases); i++) {
        if (cases[i].status == KERNELS_BAD_IMAGE) {
            char text[1024];

            assert_true(dls_format(text, sizeof(text), PTX_HEADER "%s", cases[i].ptx));
            assert_false(host_open(&host, text, 0, 0));
            expect_status(cases[i].status, cases[i].words);
        } else {
            expect_outcome(cases[i].ptx, 1, cases[i].status, cases[i].words);
        }
        assert_false(host.result.started);
        assert_true(cases[i].status != KERNELS_UNSUPPORTED || strstr(host.result.cure, "skip"));
    }
}

static void
a_refusal_is_for_one_kernel_and_leaves_its_parameters_known(void **state UNUSED)
{
    struct kernels_attributes attributes;
    struct kernels_kernel *kernel = open_kernel(
        ".func deep() { pmevent; }\n.entry fine() { /* } */ ret; }\n" KERNEL("call deep;"));

    for (int round = 0; round < 2; round++) {
        assert_false(KERNELS->describe(kernel, &attributes, &host.result));
        expect_status(KERNELS_UNSUPPORTED, "`pmevent`");
        assert_int_equal(attributes.parameter_size, 16);
    }
    assert_int_equal(KERNELS->kernel_count(host.module), 2);
    assert_string_equal(KERNELS->kernel_name(KERNELS->kernel(host.module, 0)), "fine");
    assert_int_equal(host_launch(&host, KERNELS->kernel(host.module, 0), 1, 1), KERNELS_OK);
    assert_null(KERNELS->find_kernel(host.module, "deep"));
}

static void
a_kernel_is_named_as_its_source_has_it(void **state UNUSED)
{
    char text[256];

    KERNELS->demangle("f", text, sizeof(text));
    assert_string_equal(text, "f");
    expect_outcome(KERNEL("pmevent;"), 1, KERNELS_UNSUPPORTED, "");
    if (strcmp(host.result.kernel, "_Z4testPi") == 0)
        skip(); /* There is no C++ library. */
    KERNELS->explain(&host.result, text, sizeof(text));
    assert_non_null(strstr(text, "kernel test(int*) cannot run: it uses `pmevent`"));
    KERNELS->demangle("_Z1fI1AIiEEvT_", text, sizeof(text));
    assert_string_equal(text, "void f<A<int> >(A<int>)");
    KERNELS->demangle("_Z1fI1AI60a_name_of_sixty_bytes_which_twice_is_too_long_for_a_message_EEvT_",
                      text, sizeof(text));
    assert_string_equal(text, "void f<>(A<>)");
}

static void
the_shared_module_exports_the_table(void **state UNUSED)
{
    char reason[DLS_REASON_MAX];
    void *library = NULL;

    assert_int_equal(dls_library_open(KERNELS_MODULE_PATH, &library, reason), DLASHIM_FATE_CHOSEN);

    kernels_module_entry entry =
        (kernels_module_entry)dls_library_symbol(library, KERNELS_MODULE_ENTRY);

    assert_non_null(entry);
    assert_string_equal(entry()->version, KERNELS->version);
    assert_null(dls_library_symbol(library, "lexer_next"));
    dls_library_close(library);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(plain_ptx_is_found),
        CASE(lz4_is_unpacked),
        CASE(zstd_is_unpacked),
        CASE(the_architecture_nearest_to_orin_is_taken),
        CASE(machine_code_alone_is_refused_with_the_flag),
        CASE(an_image_past_the_limit_is_refused_before_it_is_read),
        CASE(objects_are_linked_by_name),
        CASE(variables_have_sizes_and_initial_bytes),
        CASE(a_variable_without_memory_is_refused),
        CASE(attributes_come_from_the_text),
        CASE(each_refusal_names_its_cause),
        CASE(a_refusal_is_for_one_kernel_and_leaves_its_parameters_known),
        CASE(a_kernel_is_named_as_its_source_has_it),
        CASE(the_shared_module_exports_the_table),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
