/* The static shim, set up by its host. */
#include <dlashim/dlashim.h>

#include "stage.h"

static void
put_backends(void)
{
    put(fixture("vendor"), "a.lib");
    put(fixture("driver-names"), "b.lib");
}

TEST(two_plugins_each_keep_their_own_backend_log_and_checks)
{
    put_backends();
    put(fixture("plugin-embedded"), "one.lib");
    put(fixture("plugin-embedded"), "two.lib");
    set("DLASHIM_BACKEND", "none");
    /* The program's own drop-in is in the global scope, and must capture neither. */
    run("probe", "open=one.lib open=two.lib 1:path=a.lib 2:path=b.lib 1:listen=one 2:listen=two "
                 "2:check=2 1:count=1 2:count=2 count=0 1:misuse=1 2:misuse=2");
    assert_printed("count1: " FROM_VENDOR "\ncount2: " FROM_DRIVER_NAMES
                   "\ncount0: status 0, 0 engines");
    assert_printed("misuse1 gives 1006");
    assert_printed("misuse2 gives 8");
    assert_printed_times(1, " heard ");
    assert_printed("two heard %d [dead-handle]", DLASHIM_LOG_ERROR);
    assert_not_printed("dlashim: ");
}

TEST(the_hosts_path_wins_over_the_variable)
{
    put_backends();
    set("DLASHIM_BACKEND", at("b.lib"));
    run("static", "path=absent path=a.lib count");
    assert_printed(FROM_VENDOR);
    run("static", "path=none count");
    assert_printed("status 0, 0 engines");
}

TEST(a_resolver_wins_over_a_path_and_may_use_either_prefix)
{
    put_backends();
    run("static", "resolver=cudlaDeviceGetCount path=a.lib count misuse");
    assert_printed("status 0, 7 engines");
    assert_printed("misuse gives 13");
    run("static", "resolver=cudlaDrvDeviceGetCount count");
    assert_printed("status 0, 7 engines");
}

TEST(a_resolver_that_gives_nothing_or_our_own_functions_is_refused)
{
    run("static", "resolver=nothing count");
    assert_printed(FROM_NOTHING);
    assert_printed("it gives no cuDLA function");
    run("static", "resolver=self count");
    assert_printed(FROM_NOTHING);
    assert_printed("it gives dlashim's own functions");
}

TEST(late_and_bad_settings_are_refused_and_change_nothing)
{
    put_backends();
    run("static",
        "path=a.lib path= check=4 level=6 count path=b.lib cuda-path=x resolver=x check=2 "
        "ignore count misuse");
    assert_printed_times(3, " refused with 1\n");
    assert_printed_times(5, " refused with 13\n");
    assert_printed_times(5, "the backend is chosen already");
    assert_printed_times(2, FROM_VENDOR);
    assert_printed("misuse gives 1006");
}

TEST(the_hosts_check_mode_wins_over_the_variable)
{
    put_backends();
    set("DLASHIM_CHECK", "abort");
    run("static", "path=a.lib check=0 misuse");
    assert_string_equal(printed(), "misuse gives 1006\n");
    run("static", "path=a.lib check=1 misuse");
    assert_printed("[dead-handle]");
    assert_printed("misuse gives 1006\n");
}

TEST(the_callback_gets_messages_in_place_of_standard_error)
{
    run("static", "listen=host path=absent count listen= path=late");
    assert_printed("host heard %d [no-backend] cudlaDeviceGetCount: ", DLASHIM_LOG_ERROR);
    assert_printed_times(1, "dlashim: ");
    assert_printed("dlashim: error [bad-option]");
    set("DLASHIM_BACKEND", THE_FAKE);
    run("static", "listen=host count");
    assert_printed("host heard %d [fake] ", DLASHIM_LOG_NOTE);
    assert_not_printed("dlashim: ");
}

TEST(nothing_is_printed_when_the_log_is_off)
{
    set("DLASHIM_LOG", "debug");
    set("DLASHIM_CHECK", "nonsense");
    run("static", "level=0 path=absent count all-cuda path=late");
    assert_not_printed("dlashim: ");
    set("DLASHIM_BACKEND", THE_FAKE);
    run("static", "level=0 count misuse");
    assert_string_equal(printed(), "count: " FROM_FAKE "\nmisuse gives 8\n");
    set("DLASHIM_LOG", "off");
    run("static", "count misuse");
    assert_not_printed("dlashim: ");
}

TEST(the_environment_can_be_ignored)
{
    put_backends();
    put(fixture("vendor"), text_of("cuda/%s/" DLS_CUDLA_NAME, os_toolkit_folder));
    set("TEST_ROOT", at(""));
    set("CUDA_HOME", at("cuda"));
    set("DLASHIM_BACKEND", at("b.lib"));
    set("DLASHIM_CUDA_DRIVER", put(fixture("cuda"), "driver.lib"));
    set("DLASHIM_CHECK", "abort");
    set("DLASHIM_LOG", "debug");
    set("DLASHIM_TRACE", at("trace"));
    set("DLASHIM_MESSAGE_FILE", at("messages"));
    run("confined", "ignore ask ask=cuda");
    assert_string_equal(printed(), "available: 0, fake: 0\ncuda available: 0\n");
    run("confined", "ignore path=a.lib misuse path=late");
    assert_printed("misuse gives 1006");
    assert_printed_times(1, "dlashim: ");
    assert_false(exists(at("trace")));
    assert_false(exists(at("messages")));
}

TEST(the_fake_ignores_the_environment_too)
{
    put(THE_FAKE, "fake.lib");
    put(built(text_of("stubs/%s", os_fake_core_name)), os_fake_core_name);
    set("DLASHIM_FAKE", "profile=orin-nx");
    run("static", "path=fake.lib count");
    assert_printed("status 0, 1 engines");
    run("static", "ignore path=fake.lib count");
    assert_printed(FROM_FAKE);
}

TEST(the_plain_path_starts_no_thread)
{
    put_backends();
    run("static", "threads=mark path=a.lib check=1 count all threads");
    assert_printed("threads started: none");
    /* The count does see a thread when there is one. */
    run("static", "threads=mark path=a.lib spin threads");
    assert_printed("threads started: some");
}

TEST(a_build_without_fakes_never_selects_one)
{
    const char *const names[] = {"fake", THE_FAKE};

    put(THE_FAKE, "bin/" DLS_DLA_DRIVER_NAME);
    put(built(text_of("stubs/%s", os_fake_core_name)), text_of("bin/%s", os_fake_core_name));
    for (size_t i = 0; i < DLS_COUNT(names); i++) {
        set("DLASHIM_BACKEND", names[i]);
        run("production", "open=bin/" DLS_DLA_DRIVER_NAME " count ask");
        assert_printed("count: " FROM_NOTHING "\navailable: 0, fake: 0");
        assert_printed("this build of dlashim never uses");
    }
    set("DLASHIM_BACKEND", fixture("vendor"));
    set("DLASHIM_CUDA_DRIVER", THE_FAKE_CUDA);
    run("production", "count diagnose");
    assert_printed(FROM_VENDOR);
    assert_fate(THE_FAKE_CUDA, "DLASHIM_CUDA_DRIVER", WRONG_LIBRARY, "it is a fake");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(two_plugins_each_keep_their_own_backend_log_and_checks),
        STAGED(the_hosts_path_wins_over_the_variable),
        STAGED(a_resolver_wins_over_a_path_and_may_use_either_prefix),
        STAGED(a_resolver_that_gives_nothing_or_our_own_functions_is_refused),
        STAGED(late_and_bad_settings_are_refused_and_change_nothing),
        STAGED(the_hosts_check_mode_wins_over_the_variable),
        STAGED(the_callback_gets_messages_in_place_of_standard_error),
        STAGED(nothing_is_printed_when_the_log_is_off),
        STAGED(the_environment_can_be_ignored),
        STAGED(the_fake_ignores_the_environment_too),
        STAGED(the_plain_path_starts_no_thread),
        STAGED(a_build_without_fakes_never_selects_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
