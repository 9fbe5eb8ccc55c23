/* What the shim exports and needs, and the names of statuses. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include <dlashim/dlashim.h>

#include "stage.h"

static size_t
count_lines(const char *text)
{
    size_t count = 0;

    for (; *text; text++)
        count += *text == '\n';
    return count;
}

static const char *
shim(int which)
{
    return which ? built(text_of("src/%s", os_dlashim_name)) : THE_SHIM;
}

TEST(the_exports_are_those_of_the_map_and_none_is_the_cuda_drivers)
{
    for (int which = 0; which < 2; which++) {
        char exports[16384] = "\n";
        size_t size, listed = 0, plain = 0;
        char *map =
            read_whole(text_of("%s/src/exports.map", dls_getenv("DLASHIM_TEST_SOURCE")), &size);

        os_list_exports(shim(which), exports, sizeof(exports));
        for (char *line = strtok(map, "\r\n"); line; line = strtok(NULL, "\r\n")) {
            const char *name = line + strspn(line, " ");

            if (name == line || *name == '*')
                continue;
            line[strcspn(line, ";")] = '\0';
            if (!strstr(exports, text_of("\n%s\n", name)))
                fail_msg("%s is not exported", name);
            if (strncmp(name, "cudla", 5) == 0)
                plain++;
            else
                assert_memory_equal(name, "dlashim_", 8);
            listed++;
        }
        free(map);
        assert_int_equal(plain, 18);
        assert_int_equal(count_lines(exports + 1), listed);
    }
}

TEST(the_shim_needs_the_c_library_alone)
{
    if (is_sanitised())
        skip_because("a sanitizer adds its own libraries");
    for (int which = 0; which < 2; which++) {
        char needs[1024] = "";

        os_list_needs(shim(which), needs, sizeof(needs));
        assert_true(count_lines(needs) > 0);
        for (const char *name = strtok(needs, "\n"); name; name = strtok(NULL, "\n"))
            if (!os_is_c_library(name))
                fail_msg("the shim needs %s", name);
    }
}

TEST(a_plugin_that_embeds_the_shim_exports_none_of_it)
{
    char exports[16384] = "";

    os_list_exports(fixture("plugin-embedded"), exports, sizeof(exports));
    assert_non_null(strstr(exports, "probe_step\n"));
    assert_null(strstr(exports, "cudla"));
    assert_null(strstr(exports, "dlashim_"));
    assert_null(strstr(exports, "dls_"));
}

TEST(every_status_in_the_header_has_its_name_and_a_description)
{
    size_t size, found = 0;
    char *header =
        read_whole(text_of("%s/include/cudla.h", dls_getenv("DLASHIM_TEST_SOURCE")), &size);

    for (char *line = strtok(header, "\r\n"); line; line = strtok(NULL, "\r\n")) {
        const char *name = line + strspn(line, " ");
        char *equals = strstr(line, " = ");

        if (!equals || strncmp(name, "cudla", 5) != 0)
            continue;
        int status = (int)strtol(equals + 3, NULL, 0);

        *equals = '\0';
        assert_string_equal(dlashim_status_name(status), name);
        assert_string_not_equal(dlashim_status_description(status), dlashim_status_description(-1));
        found++;
    }
    free(header);
    assert_int_equal(found, 24);
}

TEST(an_unknown_status_has_a_name_too)
{
    static const int unknown[] = {-1, 16, 0x40000008, INT_MIN};

    for (size_t i = 0; i < DLS_COUNT(unknown); i++) {
        assert_string_equal(dlashim_status_name(unknown[i]), "unrecognised");
        assert_true(strlen(dlashim_status_description(unknown[i])) > 0);
    }
}

TEST(the_version_is_the_projects)
{
    assert_string_equal(dlashim_version(), PROJECT_VERSION);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(the_exports_are_those_of_the_map_and_none_is_the_cuda_drivers),
        STAGED(the_shim_needs_the_c_library_alone),
        STAGED(a_plugin_that_embeds_the_shim_exports_none_of_it),
        STAGED(every_status_in_the_header_has_its_name_and_a_description),
        STAGED(an_unknown_status_has_a_name_too),
        STAGED(the_version_is_the_projects),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
