/* Preloading, symbol versions, sanitizers, setuid and fork. */
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "stage.h"

#define NOBODY 65534

/* LD_PRELOAD cannot hold a space, and the build's folder might. */
static void
preload(const char *library, const char *name)
{
    put(library, text_of("preloads/%s", name));
    put(built("stubs/libdlashim-fake.so.1"), "preloads/libdlashim-fake.so.1");
    set("LD_PRELOAD", text_of("preloads/%s", name));
}

TEST(a_preloaded_fake_is_found_and_stays_behind_the_checks)
{
    static const char *const programs[] = {"probe", "static"};

    put(fixture("vendor"), "bin/runpath/" DLS_CUDLA_NAME);
    preload(THE_FAKE, DLS_DLA_DRIVER_NAME);
    for (size_t i = 0; i < DLS_COUNT(programs); i++) {
        run(programs[i], "count ask misuse");
        assert_printed("count: " FROM_FAKE "\navailable: 1, fake: 1");
        assert_printed("[dead-handle]");
    }
}

TEST(a_preloaded_fake_loses_to_the_variable_the_switch_and_a_build_without_fakes)
{
    put(fixture("vendor"), "bin/runpath/" DLS_CUDLA_NAME);
    preload(THE_FAKE, DLS_DLA_DRIVER_NAME);
    run("static", "ignore count");
    assert_printed(FROM_VENDOR);
    run("production", "count");
    assert_printed(FROM_VENDOR);
    set("DLASHIM_BACKEND", fixture("driver-names"));
    run("probe", "count");
    assert_printed(FROM_DRIVER_NAMES);
}

TEST(a_preloaded_foreign_backend_gives_all_functions_or_none)
{
    put(fixture("vendor"), "bin/runpath/" DLS_CUDLA_NAME);
    preload(fixture("old"), "old.so");
    run("static", "count misuse diagnose");
    assert_printed("status 0, 5 engines");
    assert_printed("misuse gives 13");
    assert_printed("old.so from preloaded has fate %d", DLASHIM_FATE_CHOSEN);
    /* It takes the plain calls outright, so the shim's own must go to it as well. */
    run("probe", "count diagnose");
    assert_printed_times(2, "status 0, 5 engines");
}

TEST(a_preloaded_interposer_forwards_to_us_and_is_not_our_backend)
{
    put(fixture("vendor"), "bin/runpath/" DLS_CUDLA_NAME);
    preload(fixture("interposer"), "interposer.so");
    run("probe", "count diagnose");
    assert_printed_times(1, "interposed cudlaDeviceGetCount");
    assert_printed("count: " FROM_VENDOR);
    assert_printed("interposer.so from preloaded has fate %d: it passes its calls on to dlashim",
                   DLASHIM_FATE_WRONG_LIBRARY);
}

TEST(a_library_with_versioned_imports_starts_on_the_shim_alone)
{
    put(fixture("user"), "bin/user.so");
    put(THE_SHIM, "bin/" DLS_CUDLA_NAME);
    set("DLASHIM_BACKEND", "none");
    run("client", "");
    assert_string_equal(printed(), "count: status 0, 0 engines\n");
}

TEST(a_preloaded_shim_stands_before_the_vendors_library_and_finds_it)
{
    put(fixture("user"), "bin/user.so");
    put(fixture("vendor"), "bin/" DLS_CUDLA_NAME);
    preload(THE_SHIM, DLS_CUDLA_NAME);
    set("DLASHIM_LOG", "info");
    run("client", "");
    assert_printed("[backend] %s", at("bin/" DLS_CUDLA_NAME));
    assert_printed(FROM_VENDOR);
}

TEST(a_sanitised_program_runs_clean_linked_and_preloaded)
{
    const char *program = is_sanitised() ? "probe" : "probe-asan";

    if (!exists(built(text_of("tests/loader/%s", program))))
        skip_because("this build cannot run AddressSanitizer");
    put_loadable();
    set("DLASHIM_BACKEND", THE_FAKE);
    run(program, "infer=hybrid infer=standalone");
    assert_printed_times(2, "task done");
    assert_not_printed("Sanitizer");
    set("DLASHIM_BACKEND", "");
    put(THE_FAKE_CUDA, "preloads/cuda/" DLS_CUDA_NAME);
    put(THE_SHIM, "preloads/" DLS_CUDLA_NAME);
    preload(THE_FAKE, DLS_DLA_DRIVER_NAME);
    set("LD_PRELOAD", "preloads/" DLS_CUDLA_NAME " preloads/" DLS_DLA_DRIVER_NAME);
    run(program, "infer=hybrid");
    assert_printed("hybrid task done");
    assert_not_printed("Sanitizer");
}

/* ThreadSanitizer excuses reads of a library's name in whole words, so each length differs. */
TEST(a_library_that_another_thread_loaded_is_no_race_whatever_its_name)
{
    set("TSAN_OPTIONS", "halt_on_error=1:atexit_sleep_ms=0");
    put(THE_SHIM, DLS_CUDLA_NAME);
    for (int length = 1; length <= 8; length++) {
        put(fixture("plugin"), text_of("%.*s", length, "abcdefgh"));
        set("DLASHIM_BACKEND", "");
        run("static", text_of("open-aside=%.*s count", length, "abcdefgh"));
        assert_not_printed("Sanitizer");
        set("DLASHIM_BACKEND", "fake");
        run("static", text_of("open-aside=%.*s count", length, "abcdefgh"));
        assert_not_printed("Sanitizer");
    }
}

TEST(a_setuid_program_ignores_the_variables)
{
    struct statvfs disk;

    if (geteuid() != 0)
        skip_because("only root can make a setuid program");
    if (is_sanitised() || dls_getenv("DLASHIM_TEST_WRAPPER"))
        skip_because("neither sanitizers nor qemu run setuid programs");
    set("DLASHIM_BACKEND", fixture("old"));
    set("CUDA_HOME", at("home"));
    run("static", "count");
    assert_printed("5 engines");
    assert_int_equal(statvfs(at("bin"), &disk), 0);
    if (disk.f_flag & ST_NOSUID || chown(at("bin/static"), NOBODY, NOBODY) != 0)
        skip_because("this file system has no setuid");
    assert_int_equal(chmod(at("bin/static"), 04700), 0);
    run("static", "diagnose");
    assert_printed("[ignored-variable] DLASHIM_BACKEND");
    assert_not_printed("from DLASHIM_BACKEND");
    assert_not_printed("from CUDA_HOME");
}

static void
fork_every_way(const char *when, void (*check)(bool owned, bool hybrid))
{
    put_loadable();
    set("DLASHIM_BACKEND", THE_FAKE);
    set("TEST_SANITISED", is_sanitised() ? "1" : "");
    for (int way = 0; way < 4; way++) {
        run_file(built("tests/loader/forker"), text_of("%s %s %s", way & 1 ? "owned" : "plain",
                                                       way & 2 ? "hybrid" : "standalone", when));
        assert_printed("child ends with 0\n");
        assert_printed("parent's task gives 0\n");
        check(way & 1, way & 2);
    }
}

static void
child_works(bool owned, bool hybrid)
{
    (void)owned, (void)hybrid;
    assert_printed("child's task gives 0\n");
    assert_not_printed("dlashim: error");
    assert_not_printed("dlashim: warning");
}

static void
child_is_refused(bool owned, bool hybrid)
{
    /* cudlaErrorOs, CUDA's "not initialised" and NvSciError_InvalidState. */
    assert_printed("child's wait gives %d\n", owned ? 5 : hybrid ? 3 : 0x22);
    assert_printed("child's submit gives 5\n");
    assert_printed("dlashim: error [forked]");
    assert_not_printed("[release-in-flight]");
}

TEST(fork_before_first_use_works)
{
    fork_every_way("first", child_works);
}

TEST(fork_after_all_work_has_ended_works)
{
    if (dls_getenv("DLASHIM_TEST_WRAPPER") || strstr(dls_getenv("DLASHIM_TEST_SANITIZE"), "thread"))
        skip_because(
            "neither qemu nor ThreadSanitizer lets a threaded program's child start threads");
    fork_every_way("idle", child_works);
}

TEST(fork_with_work_pending_gives_an_error_and_never_hangs)
{
    fork_every_way("pending", child_is_refused);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_preloaded_fake_is_found_and_stays_behind_the_checks),
        STAGED(a_preloaded_fake_loses_to_the_variable_the_switch_and_a_build_without_fakes),
        STAGED(a_preloaded_foreign_backend_gives_all_functions_or_none),
        STAGED(a_preloaded_interposer_forwards_to_us_and_is_not_our_backend),
        STAGED(a_library_with_versioned_imports_starts_on_the_shim_alone),
        STAGED(a_preloaded_shim_stands_before_the_vendors_library_and_finds_it),
        STAGED(a_sanitised_program_runs_clean_linked_and_preloaded),
        STAGED(a_library_that_another_thread_loaded_is_no_race_whatever_its_name),
        STAGED(a_setuid_program_ignores_the_variables),
        STAGED(fork_before_first_use_works),
        STAGED(fork_after_all_work_has_ended_works),
        STAGED(fork_with_work_pending_gives_an_error_and_never_hangs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
