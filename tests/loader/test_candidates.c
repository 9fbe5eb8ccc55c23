/* Files that are not what is wanted: each is skipped, with its real reason. */
#include <stdlib.h>
#include <string.h>

#include "stage.h"

/* The search meets FIRST, and then a good library. */
#define FIRST text_of("first/%s/" DLS_CUDLA_NAME, os_toolkit_folder)

static void
search(void)
{
    put(fixture("driver-names"), text_of("second/%s/" DLS_CUDLA_NAME, os_toolkit_folder));
    set("TEST_ROOT", at(""));
    set("CUDA_HOME", at("first"));
    set("CUDA_PATH", at("second"));
    run("confined", "count diagnose");
}

#define assert_skipped(fate, reason)                                                               \
    do {                                                                                           \
        search();                                                                                  \
        assert_printed(FROM_DRIVER_NAMES);                                                         \
        assert_not_printed("dlashim: ");                                                           \
        assert_fate(at(FIRST), "CUDA_HOME", fate, reason);                                         \
    } while (0)

TEST(a_copy_of_the_shim_under_either_name)
{
    put(THE_SHIM, FIRST);
    assert_skipped(SHIM, "it is dlashim itself, or a copy");
    put(built(text_of("src/%s", os_dlashim_name)), FIRST);
    assert_skipped(SHIM, "it is dlashim itself, or a copy");
}

TEST(the_shim_itself_named_as_the_backend)
{
    set("DLASHIM_BACKEND", at("bin/" DLS_CUDLA_NAME));
    run("probe", "count");
    assert_printed(FROM_NOTHING);
    assert_printed("(from DLASHIM_BACKEND): it is dlashim itself");
}

TEST(a_named_library_that_forwards_to_the_shim)
{
    set("DLASHIM_BACKEND", fixture("interposer"));
    run("probe", "count");
    assert_printed(FROM_NOTHING);
    assert_printed("it passes its calls on to dlashim");
}

TEST(an_empty_file)
{
    put_text("", FIRST);
    assert_skipped(UNUSABLE, "the file is empty");
}

TEST(a_text_file)
{
    put_text("version https://git-lfs.github.com/spec/v1\n", FIRST);
    assert_skipped(UNUSABLE, "the file is not a");
}

TEST(a_file_cut_in_its_header_or_its_code)
{
    static const size_t sizes[] = {40, 200, 5000};
    size_t whole;
    char *bytes = read_whole(fixture("vendor"), &whole);

    for (size_t i = 0; i < DLS_COUNT(sizes); i++) {
        put_bytes(bytes, sizes[i], FIRST);
        assert_skipped(UNUSABLE, text_of("the file is cut short, at %zu bytes", sizes[i]));
    }
    free(bytes);
}

static void
put_foreign(bool narrow)
{
    size_t size;
    char *bytes = read_whole(fixture("vendor"), &size);

    os_make_foreign(bytes, narrow);
    put_bytes(bytes, size, FIRST);
    free(bytes);
}

TEST(a_32_bit_file)
{
    put_foreign(true);
    assert_skipped(UNUSABLE, "it is ");
    assert_printed("32-bit");
}

TEST(a_file_for_the_other_architecture)
{
    put_foreign(false);
    assert_skipped(UNUSABLE, "it is built for ");
    assert_printed("x86-64");
    assert_not_printed("another processor");
}

TEST(a_folder)
{
    put_text("", text_of("%s/inside", FIRST));
    assert_skipped(UNUSABLE, "it is a folder");
}

TEST(a_library_that_is_not_cudla)
{
    put(fixture("cuda"), FIRST);
    assert_skipped(WRONG_LIBRARY, "it exports no cuDLA function");
}

#define DEPENDENCY text_of("first/%s/nvdla-fixture%s", os_toolkit_folder, os_library_suffix)

TEST(a_missing_dependency_is_named_and_is_found_beside_its_user)
{
    put(fixture("needy"), FIRST);
    assert_skipped(MISSING_DEPENDENCY,
                   text_of("it needs nvdla-fixture%s, which is missing", os_library_suffix));
    put(fixture("nvdla-fixture"), DEPENDENCY);
    search();
    assert_printed("count: status 0, 6 engines");
}

TEST(an_unresolved_symbol_fails_at_load_rather_than_mid_frame)
{
    if (!os_checks_imports())
        skip_because("Wine loads a library whatever imports it lacks");
    put(fixture("needy"), FIRST);
    put(fixture("cuda"), DEPENDENCY);
    assert_skipped(LOAD_FAILED, "");
    assert_true(times_printed("undefined symbol: fixture_dependency") ||
                times_printed("it imports a function that no library has"));
}

TEST(the_message_keeps_each_real_reason)
{
    const char *second = text_of("second/%s/" DLS_CUDLA_NAME, os_toolkit_folder);

    put_text("", FIRST);
    put(fixture("needy"), second);
    set("TEST_ROOT", at(""));
    set("CUDA_HOME", at("first"));
    set("CUDA_PATH", at("second"));
    run("confined", "count");
    assert_printed(
        "%s (from CUDA_HOME): the file is empty, and %s (from CUDA_PATH): it needs nvdla",
        at(FIRST), at(second));
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_copy_of_the_shim_under_either_name),
        STAGED(the_shim_itself_named_as_the_backend),
        STAGED(a_named_library_that_forwards_to_the_shim),
        STAGED(an_empty_file),
        STAGED(a_text_file),
        STAGED(a_file_cut_in_its_header_or_its_code),
        STAGED(a_32_bit_file),
        STAGED(a_file_for_the_other_architecture),
        STAGED(a_folder),
        STAGED(a_library_that_is_not_cudla),
        STAGED(a_missing_dependency_is_named_and_is_found_beside_its_user),
        STAGED(an_unresolved_symbol_fails_at_load_rather_than_mid_frame),
        STAGED(the_message_keeps_each_real_reason),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
