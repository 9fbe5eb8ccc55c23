/* Which backend answers, and what the program gets from it. */
#include <string.h>

#include "base/functions.h"
#include "stage.h"

#define X(name, parameters, arguments) "cudla" #name,
static const char *const functions[] = {DLS_FUNCTIONS(X)};
#undef X

TEST(with_no_backend_every_call_gives_15_and_one_message)
{
    set("DLASHIM_BACKEND", at("absent"));
    run("probe", "all all");
    assert_printed_times(2 * 18, " gives 15\n");
    assert_printed_times(1, "dlashim: ");
    assert_printed("dlashim: error [no-backend] cudlaGetVersion: ");
    assert_printed("%s (from DLASHIM_BACKEND): no such file", at("absent"));
}

TEST(one_binary_starts_with_and_without_a_backend_and_can_ask)
{
    set("TEST_ROOT", at(""));
    run("confined", "ask");
    assert_string_equal(printed(), "available: 0, fake: 0\n");
    set("DLASHIM_BACKEND", put(fixture("vendor"), "vendor.lib"));
    run("confined", "ask count");
    assert_string_equal(printed(), "available: 1, fake: 0\ncount: " FROM_VENDOR "\n");
}

TEST(fakes_with_another_hook_draw_one_message_that_names_both_releases)
{
    put(fixture("other-fake"), "bin/" DLS_DLA_DRIVER_NAME);
    set("DLASHIM_BACKEND", "fake");
    run("static", "count count");
    assert_printed_times(2, FROM_NOTHING);
    assert_printed_times(1, "dlashim: ");
    assert_printed("the fake of dlashim 9.8.7, which does not fit this shim of dlashim %s, so "
                   "rebuild the program",
                   PROJECT_VERSION);
}

TEST(a_fake_is_never_chosen_silently)
{
    put(THE_FAKE, "bin/" DLS_DLA_DRIVER_NAME);
    put(THE_FAKE, "bin/fake/" DLS_DLA_DRIVER_NAME);
    set("TEST_ROOT", at(""));
    run("confined", "count");
    assert_printed(FROM_NOTHING);
    assert_printed("[no-backend] cudlaDeviceGetCount: no cuDLA library is usable: " DLS_CUDLA_NAME
                   " is in none of the ");
}

TEST(none_means_success_and_zero_devices)
{
    set("DLASHIM_BACKEND", "none");
    run("probe", "count ask all");
    assert_printed("count: status 0, 0 engines\navailable: 0, fake: 0");
    assert_printed("cudlaDeviceGetCount gives 1\ncudlaCreateDevice gives 8\n");
    assert_not_printed("dlashim: ");
}

TEST(each_call_reaches_its_function_and_unknown_statuses_pass_through)
{
    static const char *const libraries[] = {"vendor", "driver-names"};

    for (size_t library = 0; library < DLS_COUNT(libraries); library++) {
        set("DLASHIM_BACKEND", fixture(libraries[library]));
        run("probe", "count all");
        assert_printed(library ? FROM_DRIVER_NAMES : FROM_VENDOR);
        for (size_t i = 0; i < DLS_COUNT(functions); i++)
            assert_printed("%s gives %zu\n", functions[i], 1000 + i);
        assert_not_printed("dlashim: ");
    }
}

TEST(a_lacking_function_gives_13_and_is_named)
{
    set("DLASHIM_BACKEND", fixture("old"));
    run("probe", "count all diagnose");
    assert_printed("count: status 0, 5 engines");
    assert_printed_times(16, " gives 13\n");
    assert_printed_times(16, "cudla lacks ");
    assert_printed("[missing-function] cudlaSubmitTask: the backend %s lacks", fixture("old"));
}

TEST(a_named_backend_that_fails_ends_the_search)
{
    put(fixture("vendor"), "cuda/bin/" DLS_CUDLA_NAME);
    put(fixture("vendor"), "cuda/lib/" DLS_CUDLA_NAME);
    set("CUDA_HOME", at("cuda"));
    set("TEST_ROOT", at(""));
    run("confined", "count");
    assert_printed(FROM_VENDOR);
    set("DLASHIM_BACKEND", at("absent"));
    run("confined", "count");
    assert_printed(FROM_NOTHING);
}

/* The order was read in cuda.pathfinder's source. Here the drop-in has that name too, and is first.
 */
TEST(a_cudla_that_the_process_has_loaded_is_taken_before_any_search)
{
    const char *path = put(fixture("vendor"), "elsewhere/" DLS_CUDLA_NAME);

    put(fixture("driver-names"), text_of("cuda/%s/" DLS_CUDLA_NAME, os_toolkit_folder));
    set("CUDA_HOME", at("cuda"));
    run("probe", "open=elsewhere/" DLS_CUDLA_NAME " count diagnose");
    assert_printed(FROM_VENDOR);
    assert_fate(path, "loaded already", CHOSEN, "");
    run("static", "open=elsewhere/" DLS_CUDLA_NAME " count");
    assert_printed(FROM_VENDOR);
}

TEST(a_named_backend_that_finds_the_shim_at_run_time_is_refused)
{
    set("DLASHIM_BACKEND", fixture("old"));
    set("TEST_BACKEND", "forwards");
    run("probe", "count");
    assert_printed(FROM_NOTHING);
    assert_printed("(from DLASHIM_BACKEND): it passes its calls on to dlashim");
}

TEST(a_relative_name_is_a_file_and_starts_no_search)
{
    put(fixture("vendor"), DLS_CUDLA_NAME);
    set("DLASHIM_BACKEND", DLS_CUDLA_NAME);
    run("probe", "count");
    assert_printed(FROM_VENDOR);
}

TEST(paths_may_hold_spaces_and_any_script)
{
    const char *path = put(fixture("vendor"), "мой набор [1]/工具 包/bin/" DLS_CUDLA_NAME);

    put(fixture("vendor"), "мой набор [1]/工具 包/targets/any/lib/" DLS_CUDLA_NAME);
    set("DLASHIM_BACKEND", path);
    run("probe", "count diagnose");
    assert_printed(FROM_VENDOR);
    assert_printed("cudla is %s\n", path);
    set("DLASHIM_BACKEND", "");
    set("CUDA_HOME", at("мой набор [1]/工具 包"));
    set("TEST_ROOT", at(""));
    run("confined", "count");
    assert_printed(FROM_VENDOR);
}

TEST(the_fake_is_found_beside_the_shim_in_every_layout)
{
    static const char *const folders[] = {"bin/fake", "bin/dlashim/fake", "bin"};

    set("DLASHIM_BACKEND", "fake");
    for (size_t i = 0; i < DLS_COUNT(folders); i++) {
        const char *path = put(THE_FAKE, text_of("%s/" DLS_DLA_DRIVER_NAME, folders[i]));

        put(built(text_of("stubs/%s", os_fake_core_name)),
            text_of("%s/%s", folders[i], os_fake_core_name));
        run("probe", "count ask diagnose");
        assert_printed("count: " FROM_FAKE "\navailable: 1, fake: 1");
        assert_printed("cudla is %s\n", path);
        assert_printed_times(1, "dlashim: note [fake]");
        os_remove(path);
    }
}

TEST(a_library_with_the_fakes_name_is_not_taken_for_it)
{
    const char *path = put(fixture("driver-names"), "bin/fake/" DLS_DLA_DRIVER_NAME);

    set("DLASHIM_BACKEND", "fake");
    set("TEST_ROOT", at(""));
    run("confined", "count diagnose");
    assert_printed(FROM_NOTHING);
    assert_fate(path, "DLASHIM_BACKEND", WRONG_LIBRARY, "it is not dlashim's fake");
}

TEST(the_log_names_the_chosen_file_when_asked)
{
    set("DLASHIM_BACKEND", fixture("vendor"));
    set("DLASHIM_LOG", "info");
    run("probe", "count count");
    assert_printed_times(1, "dlashim: info [backend] %s (from DLASHIM_BACKEND)", fixture("vendor"));
}

TEST(bad_values_are_named_with_the_good_ones)
{
    set("DLASHIM_BACKEND", fixture("vendor"));
    set("DLASHIM_LOG", "loud");
    set("DLASHIM_CHECK", "yes\033");
    run("probe", "count");
    assert_printed(FROM_VENDOR);
    assert_printed("[bad-option] DLASHIM_LOG is \"loud\", so it is taken as warn; use off, error");
    assert_printed("[bad-option] DLASHIM_CHECK is \"yes/x1b\"");
}

TEST(a_privileged_process_ignores_variables_that_name_files_or_a_fake)
{
    put(fixture("vendor"), "cuda/bin/" DLS_CUDLA_NAME);
    put(fixture("vendor"), "cuda/lib/" DLS_CUDLA_NAME);
    set("TEST_ROOT", at(""));
    set("TEST_PRIVILEGED", "1");
    set("CUDA_HOME", at("cuda"));
    set("PATH", dls_getenv("DLASHIM_TEST_WRAPPER") ? dls_getenv("PATH") : at("cuda/bin"));
    set("DLASHIM_BACKEND", "fake");
    set("DLASHIM_CUDA_DRIVER", put(fixture("cuda"), "driver.lib"));
    set("DLASHIM_TRACE", at("trace"));
    set("DLASHIM_MESSAGE_FILE", at("messages"));
    run("confined", "count ask=cuda");
    assert_printed(FROM_NOTHING);
    assert_printed("cuda available: 0");
    assert_printed("[ignored-variable] DLASHIM_BACKEND is ignored");
    assert_printed("[ignored-variable] DLASHIM_CUDA_DRIVER is ignored");
    assert_printed("[ignored-variable] DLASHIM_TRACE is ignored");
    assert_false(exists(at("trace")));
    assert_false(exists(at("messages")));
}

TEST(a_privileged_process_obeys_harmless_variables_and_its_own_settings)
{
    put(fixture("vendor"), "vendor.lib");
    set("TEST_PRIVILEGED", "1");
    set("DLASHIM_LOG", "info");
    run("confined", "path=vendor.lib count");
    assert_printed(FROM_VENDOR);
    assert_printed("[backend] vendor.lib (from the program)");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(with_no_backend_every_call_gives_15_and_one_message),
        STAGED(one_binary_starts_with_and_without_a_backend_and_can_ask),
        STAGED(fakes_with_another_hook_draw_one_message_that_names_both_releases),
        STAGED(a_fake_is_never_chosen_silently),
        STAGED(none_means_success_and_zero_devices),
        STAGED(each_call_reaches_its_function_and_unknown_statuses_pass_through),
        STAGED(a_lacking_function_gives_13_and_is_named),
        STAGED(a_named_backend_that_fails_ends_the_search),
        STAGED(a_cudla_that_the_process_has_loaded_is_taken_before_any_search),
        STAGED(a_named_backend_that_finds_the_shim_at_run_time_is_refused),
        STAGED(a_relative_name_is_a_file_and_starts_no_search),
        STAGED(paths_may_hold_spaces_and_any_script),
        STAGED(the_fake_is_found_beside_the_shim_in_every_layout),
        STAGED(a_library_with_the_fakes_name_is_not_taken_for_it),
        STAGED(the_log_names_the_chosen_file_when_asked),
        STAGED(bad_values_are_named_with_the_good_ones),
        STAGED(a_privileged_process_ignores_variables_that_name_files_or_a_fake),
        STAGED(a_privileged_process_obeys_harmless_variables_and_its_own_settings),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
