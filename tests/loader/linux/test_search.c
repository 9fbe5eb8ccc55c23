/* The search order on Linux. */
#include <sys/stat.h>
#include <unistd.h>

#include "linux/folders.h"
#include "stage.h"

#define CUDLA "/" DLS_CUDLA_NAME
#define CUDA "/" DLS_CUDA_NAME
#define IN_ORDER(...) ((const char *const[]){__VA_ARGS__, NULL})

static void
confine(void)
{
    set("TEST_ROOT", at(""));
    set("DLASHIM_CUDA_DRIVER", "");
}

static void
put_link(const char *target, const char *path)
{
    os_remove(put_text("", path));
    assert_int_equal(symlink(target, at(path)), 0);
}

TEST(cudla_is_sought_in_every_place_in_order)
{
    confine();
    put_text("/opt/configured\n", "etc/ld.so.conf");
    set("LD_LIBRARY_PATH", text_of("%s:%s", at("first"), at("second")));
    set("CUDA_HOME", at("home"));
    set("CUDA_PATH", at("path"));
    set("CONDA_PREFIX", at("conda"));
    set("VIRTUAL_ENV", at("venv"));
    assert_search_order("confined", "cudla", fixture("vendor"),
                        IN_ORDER("first" CUDLA, "second" CUDLA, "bin/runpath" CUDLA, "cache" CUDLA,
                                 "opt/configured" CUDLA, "home/lib64" CUDLA, "home/lib" CUDLA,
                                 "home/targets/aarch64-linux/lib" CUDLA, "path/lib64" CUDLA,
                                 "path/lib" CUDLA, "path/targets/sbsa-linux/lib" CUDLA,
                                 "usr/local/cuda/lib64" CUDLA, "conda/lib" CUDLA,
                                 "conda/targets/sbsa-linux/lib" CUDLA,
                                 "conda/lib/python3.12/site-packages/nvidia/cu13/lib" CUDLA,
                                 "venv/lib/python3.12/site-packages/nvidia/cu13/lib" CUDLA,
                                 "venv/lib/python3.9/site-packages/nvidia/cu13/lib" CUDLA));
}

TEST(the_systems_folders_come_after_ld_so_conf_and_before_the_toolkit)
{
    confine();
    put_text("/opt/configured\n", "etc/ld.so.conf");
    put(fixture("vendor"), "usr/lib64" CUDLA); /* which of the two is the system's varies */
    put(fixture("vendor"), "usr/lib" CUDLA);
    put(fixture("vendor"), "home/lib" CUDLA);
    set("CUDA_HOME", at("home"));
    assert_search_order("confined", "cudla", fixture("vendor"), IN_ORDER("opt/configured" CUDLA));
    run("confined", "diagnose");
    assert_printed("from system folder has fate %d", DLASHIM_FATE_CHOSEN);
}

TEST(the_cuda_driver_is_sought_in_every_place_in_order)
{
    confine();
    put_text("/opt/configured\n", "etc/ld.so.conf");
    set("LD_LIBRARY_PATH", at("first"));
    assert_search_order("confined", "cuda", fixture("cuda"),
                        IN_ORDER("first" CUDA, "bin/runpath" CUDA, "cache" CUDA,
                                 "opt/configured" CUDA, "opt/nvidia/l4t-gpu-libs/nvgpu" CUDA,
                                 "opt/nvidia/l4t-gpu-libs/openrm" CUDA,
                                 "usr/lib/aarch64-linux-gnu/nvidia" CUDA,
                                 "usr/lib/aarch64-linux-gnu/tegra" CUDA, "usr/lib/wsl/lib" CUDA,
                                 "usr/local/nvidia/lib64" CUDA, "run/opengl-driver/lib" CUDA));
}

TEST(the_drop_in_follows_the_programs_runpath_after_ld_library_path)
{
    set("LD_LIBRARY_PATH", text_of("%s:%s", at("bin"), at("first")));
    assert_search_order("probe", "cudla", fixture("vendor"),
                        IN_ORDER("first" CUDLA, "bin/runpath" CUDLA));
    assert_fate(at("bin" CUDLA), "run path or LD_LIBRARY_PATH", SHIM, "");
}

TEST(the_older_rpath_comes_before_ld_library_path)
{
    set("LD_LIBRARY_PATH", at("first"));
    assert_search_order("probe-rpath", "cudla", fixture("vendor"),
                        IN_ORDER("bin/runpath" CUDLA, "first" CUDLA));
}

TEST(the_run_path_of_the_library_that_asks_is_followed)
{
    static const char *const plugins[] = {"plugin", "plugin-dlashim", "plugin-embedded"};

    put(THE_SHIM, "lib" CUDLA);
    put(built("src/libdlashim.so.1"), "lib/libdlashim.so.1");
    put(fixture("vendor"), "lib/runpath" CUDLA);
    put(fixture("driver-names"), "bin/runpath" CUDLA);
    for (size_t i = 0; i < DLS_COUNT(plugins); i++) {
        put(fixture(plugins[i]), "lib/plugin.so");
        run("host", "open=lib/plugin.so 1:count");
        assert_printed(FROM_VENDOR);
    }
}

TEST(a_system_folder_in_ld_library_path_keeps_its_place)
{
    confine();
    put_text("/opt/configured\n", "etc/ld.so.conf");
    set("LD_LIBRARY_PATH", "/usr/lib");
    assert_search_order("confined-bare", "cudla", fixture("vendor"),
                        IN_ORDER("usr/lib" CUDLA, "opt/configured" CUDLA));
}

TEST(the_working_directory_is_searched_only_when_spelled_out)
{
    confine();
    put(fixture("vendor"), DLS_CUDLA_NAME);
    put(fixture("cuda"), DLS_CUDA_NAME);
    set("LD_LIBRARY_PATH", text_of(":%s::", at("nowhere")));
    run("confined", "count ask=cuda");
    assert_printed(FROM_NOTHING "\ncuda available: 0");
    set("LD_LIBRARY_PATH", ".");
    run("confined", "count");
    assert_printed(FROM_VENDOR);
}

TEST(link_stubs_are_passed_over_under_any_name)
{
    confine();
    put(fixture("old"), "first/libcudla.so");
    put(fixture("cuda-stub"), "first/libcuda.so");
    put_link(put(fixture("old"), "toolkit/stubs/libcudla.so"), "second" CUDLA);
    put(fixture("cuda-stub"), "second" CUDA);
    put(fixture("vendor"), "third" CUDLA);
    put(fixture("cuda"), "third" CUDA);
    set("LD_LIBRARY_PATH", text_of("%s:%s:%s", at("first"), at("second"), at("third")));
    run("confined", "diagnose");
    assert_printed_times(2, "it is the toolkit's link stub");
    assert_printed("cudla is %s\n", at("third" CUDLA));
    assert_printed("cuda is %s\n", at("third" CUDA));
    run("confined", "open=first/libcuda.so diagnose");
    assert_fate(at("first/libcuda.so"), "loaded already", WRONG_LIBRARY, "it is the toolkit's");
    assert_printed("cuda is %s\n", at("third" CUDA));
}

TEST(a_link_to_the_shim_a_dangling_link_and_a_pipe_are_skipped)
{
    put_link(at("bin" CUDLA), "first" CUDLA);
    put_link(at("gone"), "second" CUDLA);
    os_remove(put_text("", "third" CUDLA));
    assert_int_equal(mkfifo(at("third" CUDLA), 0644), 0);
    put(fixture("vendor"), "bin/runpath" CUDLA);
    /* ld.so itself would hang on the pipe, had it not found the shim first. */
    set("LD_LIBRARY_PATH", text_of("%s:%s:%s", at("first"), at("second"), at("third")));
    run("probe", "count diagnose");
    assert_printed(FROM_VENDOR);
    assert_fate(at("first" CUDLA), "run path or LD_LIBRARY_PATH", SHIM, "");
    assert_fate(at("second" CUDLA), "run path or LD_LIBRARY_PATH", UNUSABLE,
                "it is a link to a file that does not exist");
    assert_fate(at("third" CUDLA), "run path or LD_LIBRARY_PATH", UNUSABLE, "it is a folder or");
}

TEST(a_loaded_library_is_known_by_its_soname)
{
    const char *path = put(fixture("vendor"), "renamed.so");

    put(fixture("driver-names"), "bin/runpath" CUDLA);
    run("probe", "open=renamed.so count diagnose");
    assert_printed(FROM_VENDOR);
    assert_fate(path, "loaded already", CHOSEN, "");
}

static bool
collect(void *list, const char *folder, const char *origin)
{
    assert_string_equal(origin, "ld.so.conf");
    dls_append(list, DLS_PATH_MAX, "%s;", folder);
    return false;
}

TEST(ld_so_conf_is_read_with_its_includes)
{
    char list[DLS_PATH_MAX] = "";

    put_text("  /b one  # why\r\nrelative\n", "etc/conf.d/b.conf");
    put_text("/a", "etc/conf.d/a.conf");
    put_text("/not-included\n", "etc/conf.d/c.txt");
    put_text("/other\n", "other.conf");
    put_text("# comment\n\n/first\ninclude conf.d/*.conf\tabsent/* ../other.conf\n/last\n",
             "etc/ld.so.conf");
    assert_false(dls_configured_folders(at("etc/ld.so.conf"), 8, collect, list));
    assert_string_equal(list, "/first;/a;/b one;/other;/last;");
}

TEST(an_ld_so_conf_that_includes_itself_comes_to_an_end)
{
    char list[DLS_PATH_MAX] = "";

    assert_false(dls_configured_folders(put_text("/a\ninclude loop\n", "loop"), 3, collect, list));
    assert_string_equal(list, "/a;/a;/a;");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(cudla_is_sought_in_every_place_in_order),
        STAGED(the_systems_folders_come_after_ld_so_conf_and_before_the_toolkit),
        STAGED(the_cuda_driver_is_sought_in_every_place_in_order),
        STAGED(the_drop_in_follows_the_programs_runpath_after_ld_library_path),
        STAGED(the_older_rpath_comes_before_ld_library_path),
        STAGED(the_run_path_of_the_library_that_asks_is_followed),
        STAGED(a_system_folder_in_ld_library_path_keeps_its_place),
        STAGED(the_working_directory_is_searched_only_when_spelled_out),
        STAGED(link_stubs_are_passed_over_under_any_name),
        STAGED(a_link_to_the_shim_a_dangling_link_and_a_pipe_are_skipped),
        STAGED(a_loaded_library_is_known_by_its_soname),
        STAGED(ld_so_conf_is_read_with_its_includes),
        STAGED(an_ld_so_conf_that_includes_itself_comes_to_an_end),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
