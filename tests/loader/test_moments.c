/* Hard moments for a loader. A hang ends the probe, and so fails the test. */
#include <stdlib.h>

#include "stage.h"

static void
put_plugins(void)
{
    put(THE_SHIM, DLS_CUDLA_NAME);
    put(built(text_of("src/%s", os_dlashim_name)), os_dlashim_name);
    put(fixture("plugin"), "plugin.lib");
    put(fixture("plugin-dlashim"), "other.lib");
    set("DLASHIM_BACKEND", fixture("vendor"));
}

TEST(many_threads_at_the_first_call)
{
    set("DLASHIM_BACKEND", fixture("vendor"));
    set("DLASHIM_LOG", "info");
    set("TEST_BACKEND", "slow");
    run("probe", "race=count");
    assert_printed_times(16, FROM_VENDOR);
    assert_printed_times(1, "[backend]");
}

TEST(many_threads_at_the_first_call_with_no_backend)
{
    set("DLASHIM_BACKEND", at("absent"));
    run("probe", "race=count");
    assert_printed_times(16, FROM_NOTHING);
    assert_printed_times(1, "[no-backend]");
}

TEST(many_threads_at_the_first_call_are_told_of_a_bad_setting_once)
{
    put(fixture("vendor"), "vendor.lib");
    set("TEST_BACKEND", "slow");
    set("DLASHIM_CHECK", "yes");
    set("DLASHIM_TRACE", at("absent/trace"));
    run("probe", "path=vendor.lib race=count");
    assert_printed_times(1, "[bad-option]");
    assert_printed_times(1, "[file-error]");
    set("TEST_PRIVILEGED", "1");
    run("confined", "path=vendor.lib race=count");
    assert_printed_times(1, "[ignored-variable] DLASHIM_TRACE");
}

TEST(many_threads_at_the_first_task_in_each_mode)
{
    put_loadable();
    set("DLASHIM_BACKEND", THE_FAKE);
    run("probe", "race=infer=standalone race=infer=hybrid");
    assert_printed_times(16, "standalone task done");
    assert_printed_times(16, "hybrid task done");
    assert_printed_times(1, "dlashim: ");
}

TEST(many_threads_lose_no_line_of_the_message_file)
{
    size_t size, lines = 0;

    set("DLASHIM_BACKEND", fixture("vendor"));
    set("DLASHIM_CHECK", "warn");
    set("DLASHIM_LOG", "off");
    set("DLASHIM_MESSAGE_FILE", at("messages"));
    run("probe", "race=misuse-often=100");

    char *text = read_whole(at("messages"), &size);

    for (size_t i = 0; i < size; i++)
        lines += text[i] == '\n';
    free(text);
    assert_int_equal(lines, 16 * 100);
}

TEST(a_backend_calls_back_while_it_loads_and_while_it_runs)
{
    static const char *const modes[] = {"off", "strict"};

    set("DLASHIM_BACKEND", fixture("driver-names"));
    set("TEST_BACKEND", "calls-back");
    for (size_t i = 0; i < DLS_COUNT(modes); i++) {
        set("DLASHIM_CHECK", modes[i]);
        run("probe", "count");
        assert_string_equal(printed(), "called back while loading: 15\n"
                                       "called back while running: 0\n"
                                       "count: " FROM_DRIVER_NAMES "\n");
    }
}

TEST(the_first_call_comes_from_a_plugins_constructor)
{
    put_plugins();
    set("TEST_CONSTRUCTOR", "ask");
    run("host", "open=plugin.lib 1:count");
    assert_printed("count-in-constructor: " FROM_VENDOR "\ncount: " FROM_VENDOR);
}

/* The constructor holds the system loader's lock, and the other thread is waiting for it. */
TEST(a_constructor_calls_while_another_thread_is_loading)
{
    put_plugins();
    set("TEST_CONSTRUCTOR", "spawn");
    run("host", "open=plugin.lib 1:join");
    assert_printed_times(2, FROM_VENDOR);
}

TEST(calls_work_during_exit_whether_first_or_not)
{
    put_plugins();
    run("probe", "at-exit=count=-at-exit");
    assert_printed("count-at-exit: " FROM_VENDOR);
    run("probe", "at-exit=count=-at-exit count");
    assert_printed("count-at-exit: " FROM_VENDOR);
    set("TEST_DESTRUCTOR", "count=-in-destructor");
    run("host", "open=plugin.lib 1:count");
    assert_printed("count-in-destructor: " FROM_VENDOR);
}

TEST(a_whole_task_runs_during_exit)
{
    put_loadable();
    set("DLASHIM_BACKEND", THE_FAKE);
    run("probe", "at-exit=infer=hybrid infer=standalone");
    assert_printed("standalone task done\nhybrid task done");
    assert_printed_times(1, "dlashim: ");
}

TEST(a_thread_is_still_calling_at_exit)
{
    set("DLASHIM_BACKEND", THE_FAKE);
    run("probe", "spin count");
    assert_printed(FROM_FAKE);
}

TEST(the_shim_is_closed_and_opened_again)
{
    static const char *const plugins[] = {"plugin", "plugin-embedded"};

    put_plugins();
    set("DLASHIM_LOG", "info");
    for (size_t i = 0; i < DLS_COUNT(plugins); i++) {
        put(fixture(plugins[i]), "it.lib");
        run("host", "open=it.lib close open=it.lib 1:count close open=it.lib 1:count=-again");
        assert_printed("count: " FROM_VENDOR "\ncount-again: " FROM_VENDOR);
        assert_printed_times(1, "[backend]");
    }
}

TEST(the_shim_is_closed_and_opened_again_over_the_fake)
{
    put_plugins();
    put_loadable();
    set("DLASHIM_BACKEND", THE_FAKE);
    run("host", "open=plugin.lib 1:infer=hybrid close open=plugin.lib 1:infer=hybrid close");
    assert_printed_times(2, "hybrid task done");
    assert_printed_times(1, "dlashim: ");
}

TEST(two_copies_in_one_process_share_a_backend)
{
    put_plugins();
    run("static", "open=plugin.lib open=other.lib count 1:count 2:count");
    assert_printed_times(3, FROM_VENDOR);
    put_loadable();
    set("DLASHIM_BACKEND", THE_FAKE);
    run("host", "open=plugin.lib open=other.lib 1:infer=hybrid 2:infer=hybrid 1:infer=standalone");
    assert_printed_times(3, "task done");
    assert_printed_times(1, "dlashim: ");
}

TEST(two_copies_do_not_choose_each_other)
{
    put_plugins();
    set("DLASHIM_BACKEND", "");
    run("host", text_of("open=plugin.lib open=other.lib 1:path=%s 2:path=" DLS_CUDLA_NAME
                        " 1:count 2:count",
                        os_dlashim_name));
    assert_printed_times(2, FROM_NOTHING);
    assert_printed_times(2, "it is dlashim itself, or a copy");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(many_threads_at_the_first_call),
        STAGED(many_threads_at_the_first_call_with_no_backend),
        STAGED(many_threads_at_the_first_call_are_told_of_a_bad_setting_once),
        STAGED(many_threads_at_the_first_task_in_each_mode),
        STAGED(many_threads_lose_no_line_of_the_message_file),
        STAGED(a_backend_calls_back_while_it_loads_and_while_it_runs),
        STAGED(the_first_call_comes_from_a_plugins_constructor),
        STAGED(a_constructor_calls_while_another_thread_is_loading),
        STAGED(calls_work_during_exit_whether_first_or_not),
        STAGED(a_whole_task_runs_during_exit),
        STAGED(a_thread_is_still_calling_at_exit),
        STAGED(the_shim_is_closed_and_opened_again),
        STAGED(the_shim_is_closed_and_opened_again_over_the_fake),
        STAGED(two_copies_in_one_process_share_a_backend),
        STAGED(two_copies_do_not_choose_each_other),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
