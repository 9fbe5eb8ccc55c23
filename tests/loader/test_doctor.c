/* dlashim_diagnose() */
#include "stage.h"

#define assert_verdict(verdict, rest)                                                              \
    assert_printed("verdict %d: %s", DLASHIM_VERDICT_##verdict, rest)

static void
diagnose(const char *backend, const char *behaviour)
{
    set("DLASHIM_BACKEND", backend);
    set("TEST_BACKEND", behaviour);
    set("TEST_ROOT", at(""));
    run("confined", "diagnose");
}

TEST(no_library)
{
    diagnose("", "");
    assert_verdict(NO_LIBRARY, "status 15, 0 engines, version 0");
    assert_printed("advice: Install NVIDIA's cuDLA library");
    assert_printed("cudla is absent");
    assert_printed("from system folder has fate %d: no such file", DLASHIM_FATE_ABSENT);
    assert_not_printed("dlashim: ");
}

TEST(a_damaged_library)
{
    diagnose(put_text("", "empty"), "");
    assert_verdict(NO_LIBRARY, "status 15");
    assert_printed("advice: A file was found but turned down");
}

TEST(the_debug_log_shows_candidates_too)
{
    set("DLASHIM_BACKEND", put_text("", "empty"));
    run("probe", "count");
    assert_not_printed("[candidate]");
    set("DLASHIM_LOG", "debug");
    run("probe", "count");
    assert_printed("dlashim: debug [candidate] %s", at("empty"));
}

TEST(a_library_whose_calls_find_no_driver)
{
    diagnose(put(fixture("vendor"), "vendor.lib"), "no-driver");
    assert_verdict(NO_DRIVER, "status 15, 0 engines");
    assert_printed("advice: The DLA driver (" DLS_DLA_DRIVER_NAME ")");
    assert_printed("cudla is %s\n", at("vendor.lib"));
}

TEST(a_library_that_cannot_load_without_the_driver)
{
    diagnose(put(fixture("needy"), "needy.lib"), "");
    assert_verdict(NO_DRIVER, "status 15");
}

TEST(a_driver_but_no_dla)
{
    diagnose(put(fixture("vendor"), "vendor.lib"), "no-dla");
    assert_verdict(NO_DLA, "status 0, 0 engines, version 1002003");
    diagnose("none", "");
    assert_verdict(NO_DLA, "status 0, 0 engines");
    assert_printed("advice: The backend is set to none");
}

TEST(a_failing_driver)
{
    diagnose(put(fixture("vendor"), "vendor.lib"), "failing");
    assert_verdict(FAILING, "status 5, 0 engines, version 0");
}

TEST(a_usable_dla_with_and_without_cuda)
{
    diagnose(put(fixture("vendor"), "vendor.lib"), "");
    assert_verdict(USABLE, "status 0, 3 engines, version 1002003, fake 0");
    assert_printed("advice: Nothing, unless you use hybrid mode");
    assert_printed("nvscibuf is absent");
    set("DLASHIM_CUDA_DRIVER", put(fixture("cuda-old"), "driver.lib"));
    diagnose(at("vendor.lib"), "");
    assert_printed("advice: Nothing.\n");
    assert_printed("cuda lacks cuMemAlloc_v2\n");
}

TEST(the_fake_with_its_companions)
{
    set("DLASHIM_BACKEND", THE_FAKE);
    run("probe", "diagnose");
    assert_verdict(USABLE, "status 0, 2 engines, version 1005000, fake 1");
    assert_printed_times(3, "from the fake DLA has fate %d", DLASHIM_FATE_CHOSEN);
    assert_not_printed("cuda version 0");
    assert_not_printed(" lacks ");
    set("DLASHIM_FAKE", "profile=orin-nano");
    run("probe", "diagnose");
    assert_verdict(NO_DLA, "status 0, 0 engines");
    set("DLASHIM_FAKE", "nonsense=1");
    run("probe", "diagnose");
    assert_verdict(FAILING, "status 1");
    assert_printed("advice: Correct DLASHIM_FAKE");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(no_library),
        STAGED(a_damaged_library),
        STAGED(the_debug_log_shows_candidates_too),
        STAGED(a_library_whose_calls_find_no_driver),
        STAGED(a_library_that_cannot_load_without_the_driver),
        STAGED(a_driver_but_no_dla),
        STAGED(a_failing_driver),
        STAGED(a_usable_dla_with_and_without_cuda),
        STAGED(the_fake_with_its_companions),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
