/* The search order on Windows, and elevation. */
#include "stage.h"
#include "windows/wide.h"

#define CUDLA "/" DLS_CUDLA_NAME
#define CUDA "/" DLS_CUDA_NAME
#define TOOLKITS "programs/NVIDIA GPU Computing Toolkit/CUDA"
#define IN_ORDER(...) ((const char *const[]){__VA_ARGS__, NULL})

static void
confine(void)
{
    set("TEST_ROOT", at(""));
    set("DLASHIM_CUDA_DRIVER", "");
}

/* The system's folder without its drive, as the confined probe finds it. */
static const char *
in_system_folder(const char *name)
{
    static char path[DLS_PATH_MAX];
    wchar_t wide[DLS_PATH_MAX];

    assert_true(dls_fits(GetSystemDirectoryW(wide, DLS_PATH_MAX)) && dls_narrow(wide, path));
    dls_append(path, sizeof(path), "%s", name);
    for (char *at = path; *at; at++)
        *at = *at == '\\' ? '/' : *at;
    return path + 3;
}

TEST(cudla_is_sought_in_every_place_in_order)
{
    confine();
    set("PATH", text_of("%s;;C:/what?;\"%s\"", at("first"), at("second one")));
    set("CUDA_HOME", at("home"));
    set("CUDA_PATH", at("path"));
    set("ProgramFiles", at("programs"));
    set("ProgramW6432", at("programs")); /* a new process copies this one over the other */
    set("CONDA_PREFIX", at("conda"));
    set("VIRTUAL_ENV", at("venv"));
    assert_search_order(
        "confined", "cudla", fixture("vendor"),
        IN_ORDER("bin" CUDLA, in_system_folder(CUDLA), "first" CUDLA, "second one" CUDLA,
                 "home/bin/arm64" CUDLA, "home/bin" CUDLA, "path/bin/arm64" CUDLA, "path/bin" CUDLA,
                 TOOLKITS "/v13.10/bin/arm64" CUDLA, TOOLKITS "/v13.4/bin/arm64" CUDLA,
                 TOOLKITS "/v9.0/bin/arm64" CUDLA, "conda/Library/bin/arm64" CUDLA,
                 "conda/Library/bin" CUDLA, "venv/Lib/site-packages/nvidia/cu13/bin/arm64" CUDLA));
}

TEST(the_cuda_driver_is_sought_in_order)
{
    confine();
    set("PATH", at("first"));
    assert_search_order("confined", "cuda", fixture("cuda"),
                        IN_ORDER("bin" CUDA, in_system_folder(CUDA), "first" CUDA));
}

TEST(the_drop_in_skips_itself_and_loads_another_of_its_name)
{
    set("DLASHIM_BACKEND", put(fixture("vendor"), "first" CUDLA));
    run("probe", "count");
    assert_printed(FROM_VENDOR);
    set("DLASHIM_BACKEND", "");
    set("PATH", at("first"));
    run("probe", "diagnose");
    assert_fate(at("bin" CUDLA), "the program's folder", SHIM, "");
    assert_printed("has fate %d", DLASHIM_FATE_CHOSEN);
}

TEST(the_working_directory_is_never_searched)
{
    confine();
    put(fixture("vendor"), DLS_CUDLA_NAME);
    put(fixture("vendor"), "relative" CUDLA);
    put(fixture("cuda"), DLS_CUDA_NAME);
    set("PATH", ";.;relative;./relative");
    run("confined", "count ask=cuda");
    assert_printed(FROM_NOTHING "\ncuda available: 0");
}

TEST(a_dependency_is_not_taken_from_the_working_directory_or_path)
{
    put(fixture("nvdla-fixture"), "nvdla-fixture.dll");
    set("PATH", at(""));
    set("DLASHIM_BACKEND", put(fixture("needy"), "first" CUDLA));
    run("probe", "count");
    assert_printed("it needs nvdla-fixture.dll, which is missing");
}

TEST(a_fake_that_is_loaded_already_is_used)
{
    put(THE_FAKE, "fakes/" DLS_DLA_DRIVER_NAME);
    put(built("stubs/dlashim-fake.dll"), "fakes/dlashim-fake.dll");
    run("probe", "open=fakes/" DLS_DLA_DRIVER_NAME " count");
    assert_printed(FROM_FAKE);
    confine();
    run("confined", "open=fakes/" DLS_DLA_DRIVER_NAME " ignore count");
    assert_printed(FROM_NOTHING);
}

TEST(of_a_users_two_tokens_one_is_elevated)
{
    TOKEN_LINKED_TOKEN linked;
    HANDLE own;
    DWORD size;

    assert_true(dls_token_is_elevated(NULL)); /* when in doubt */
    assert_true(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &own));
    if (!GetTokenInformation(own, TokenLinkedToken, &linked, sizeof(linked), &size) ||
        !linked.LinkedToken)
        skip_because("this account has one token only");
    assert_int_equal(dls_token_is_elevated(own) + dls_token_is_elevated(linked.LinkedToken), 1);
    CloseHandle(linked.LinkedToken);
    CloseHandle(own);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(cudla_is_sought_in_every_place_in_order),
        STAGED(the_cuda_driver_is_sought_in_order),
        STAGED(the_drop_in_skips_itself_and_loads_another_of_its_name),
        STAGED(the_working_directory_is_never_searched),
        STAGED(a_dependency_is_not_taken_from_the_working_directory_or_path),
        STAGED(a_fake_that_is_loaded_already_is_used),
        STAGED(of_a_users_two_tokens_one_is_elevated),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
