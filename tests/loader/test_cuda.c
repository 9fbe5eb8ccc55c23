/* The CUDA driver, loaded on first need. */
#include <string.h>

#include "base/cuda_functions.h"
#include "stage.h"

#define X(name, symbol, parameters, arguments) #name,
static const char *const functions[] = {DLS_CUDA_FUNCTIONS(X)};
#undef X

/* Those whose prototype in dlashim/cuda.h is that of the _v2 symbol. The rest are the plain one's.
 */
static const char *const second_versions[] = {
    "cuCtxPopCurrent",
    "cuCtxPushCurrent",
    "cuDevicePrimaryCtxRelease",
    "cuEventDestroy",
    "cuMemAlloc",
    "cuMemFree",
    "cuMemGetAddressRange",
    "cuMemHostGetDevicePointer",
    "cuMemcpyDtoD",
    "cuMemcpyDtoDAsync",
    "cuMemcpyDtoH",
    "cuMemcpyDtoHAsync",
    "cuMemcpyHtoD",
    "cuMemcpyHtoDAsync",
    "cuMemsetD8",
    "cuStreamDestroy",
};

static void
use_driver(const char *path)
{
    set("DLASHIM_BACKEND", "none");
    set("DLASHIM_CUDA_DRIVER", path);
}

TEST(each_function_is_pinned_to_the_abi_of_its_prototype)
{
    use_driver(fixture("cuda"));
    run("probe", "ask=cuda all-cuda");
    assert_printed("cuda available: 1");
    for (size_t i = 0; i < DLS_COUNT(functions); i++) {
        bool second = dls_find_word(functions[i], second_versions, DLS_COUNT(second_versions)) >= 0;

        assert_printed("\n%s gives %d\n", functions[i], second ? 1002 : 1001);
    }
}

TEST(a_lacking_symbol_gives_801_rather_than_an_older_abi)
{
    use_driver(fixture("cuda-old"));
    run("probe", "all-cuda");
    assert_printed_times(DLS_COUNT(second_versions), " gives 801\n");
    assert_printed("[missing-function] cuMemAlloc_v2: the CUDA driver %s", fixture("cuda-old"));
}

TEST(with_no_driver_every_call_gives_100_and_one_message)
{
    use_driver(at("absent"));
    run("probe", "ask=cuda");
    assert_string_equal(printed(), "cuda available: 0\n");
    run("probe", "all-cuda");
    assert_printed_times(DLS_COUNT(functions), " gives 100\n");
    assert_printed_times(1, "dlashim: ");
    assert_printed("[no-cuda] cuInit: no CUDA driver is usable: %s (from", at("absent"));
}

TEST(the_link_stub_and_other_libraries_are_refused)
{
    use_driver(fixture("cuda-stub"));
    run("probe", "all-cuda");
    assert_printed("it is the toolkit's link stub, which fails every call with error 34");
    assert_not_printed("gives 34");
    use_driver(fixture("vendor"));
    run("probe", "all-cuda");
    assert_printed("it is not a CUDA driver");
}

TEST(the_programs_path_wins_over_the_variable)
{
    put(fixture("cuda"), "driver.lib");
    use_driver(fixture("cuda-old"));
    run("probe", "cuda-path=driver.lib all-cuda");
    assert_printed("cuMemAlloc gives 1002");
}

TEST(a_driver_that_is_loaded_already_is_used)
{
    const char *path = put(fixture("cuda"), "elsewhere/" DLS_CUDA_NAME);

    use_driver("");
    run("probe", "open=elsewhere/" DLS_CUDA_NAME " diagnose");
    assert_fate(path, "loaded already", CHOSEN, "");
}

TEST(many_threads_at_the_first_driver_call)
{
    use_driver(fixture("cuda"));
    run("probe", "race=ask=cuda");
    assert_printed_times(16, "cuda available: 1");
}

TEST(plain_calls_never_load_the_driver)
{
    use_driver(put(fixture("cuda"), DLS_CUDA_NAME));
    set("DLASHIM_BACKEND", fixture("vendor"));
    run("probe", "all ask loaded=" DLS_CUDA_NAME " ask=cuda loaded=" DLS_CUDA_NAME);
    assert_printed(DLS_CUDA_NAME " is not loaded\ncuda available: 1\n" DLS_CUDA_NAME " is loaded");
}

TEST(a_standalone_program_never_loads_the_driver)
{
    put_loadable();
    set("DLASHIM_BACKEND", THE_FAKE);
    run("probe", "infer=standalone loaded=" DLS_CUDA_NAME " infer=hybrid loaded=" DLS_CUDA_NAME);
    assert_printed("standalone task done\n" DLS_CUDA_NAME " is not loaded");
    assert_printed("hybrid task done\n" DLS_CUDA_NAME " is loaded");
}

TEST(an_owned_device_names_the_library_that_it_lacks)
{
    set("DLASHIM_BACKEND", at("absent"));
    run("probe", "infer=hybrid");
    assert_printed_times(1, "dlashim: ");
    assert_printed("[no-backend]");
    run("probe", "resolver=opens infer=hybrid");
    assert_printed_times(1, "dlashim: ");
    assert_printed("[no-cuda]");
    set("TEST_ROOT", at(""));
    run("confined", "resolver=opens infer=standalone");
    assert_printed("[no-nvsci] dlashim_device_new: standalone mode needs NvSci");
    assert_printed("standalone task failed");
}

TEST(the_fake_dla_refuses_the_driver_that_its_options_do_not_name)
{
    put_loadable();
    put(fixture("cuda"), DLS_CUDA_NAME);
    set("DLASHIM_BACKEND", THE_FAKE);
    run("probe", "open=" DLS_CUDA_NAME " infer=hybrid");
    assert_printed("[wrong-cuda]");
    assert_printed("it is not the fake driver, and cuda=real is not set");
    assert_printed("hybrid task failed");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(each_function_is_pinned_to_the_abi_of_its_prototype),
        STAGED(a_lacking_symbol_gives_801_rather_than_an_older_abi),
        STAGED(with_no_driver_every_call_gives_100_and_one_message),
        STAGED(the_link_stub_and_other_libraries_are_refused),
        STAGED(the_programs_path_wins_over_the_variable),
        STAGED(a_driver_that_is_loaded_already_is_used),
        STAGED(many_threads_at_the_first_driver_call),
        STAGED(plain_calls_never_load_the_driver),
        STAGED(a_standalone_program_never_loads_the_driver),
        STAGED(an_owned_device_names_the_library_that_it_lacks),
        STAGED(the_fake_dla_refuses_the_driver_that_its_options_do_not_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
