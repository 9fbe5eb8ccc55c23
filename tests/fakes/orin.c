/* Loadables that TensorRT built for Orin. They are others' work, so they lie outside the tree. */
#include <dirent.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "statistics.h"

#define SKIPPED 77 /* the exit status that Meson shows as a skip */

static char folder[DLS_PATH_MAX];

static void
run_file(const char *name)
{
    char path[DLS_PATH_MAX], reason[DLS_REASON_MAX];
    struct rig rig;
    size_t size, rows = 0;

    dls_format(path, sizeof(path), "%s/%s", folder, name);

    void *bytes = dls_read_file(path, DLS_LOADABLE_MAX, &size, reason);

    assert_non_null(bytes);
    rig_open(&rig, fixture_mode(), 0, bytes, size);
    free(bytes);
    rig_fill(rig.input, 0x2c);

    unsigned char *raw = statistics_of_a_task(&rig);
    char *text = statistics_as_csv(&rig, raw);

    for (uint32_t i = 0; i < rig.output_count; i++)
        assert_true(rig_is_filled(&rig.output[i], 0x2c));
    for (const char *at = strchr(text, '\n'); at[1]; rows++) {
        at = strchr(at + 1, '\n');
        assert_memory_equal(at - strlen(",synthetic"), ",synthetic", strlen(",synthetic"));
    }
    assert_true(rows > 0);
    test_free(text);
    test_free(raw);
    rig_close(&rig);
}

TEST(every_file_runs)
{
    DIR *files = opendir(folder);
    size_t count = 0;

    for (const struct dirent *file; files && (file = readdir(files));) {
        const char *suffix = strrchr(file->d_name, '.');

        if (suffix && strcmp(suffix, ".engine") == 0) {
            print_message("# %s\n", file->d_name);
            run_file(file->d_name);
            count++;
        }
    }
    if (files)
        closedir(files);
    assert_true(count > 0);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {FAKE_TEST_BOTH(every_file_runs)};
    const char *loadables = dls_getenv("DLASHIM_TEST_LOADABLES");

    if (!loadables) {
        printf("skipped: DLASHIM_TEST_LOADABLES is not set, so no real loadable is run\n");
        return SKIPPED;
    }
    dls_format(folder, sizeof(folder), "%s/orin", loadables);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
