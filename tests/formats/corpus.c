/* Real loadables, which are not ours to ship, against what a separate reader found in them. */
#include "formats.h"

#define ENDS 32768
#define UNUSED_TAIL 64 /* the most that may go unnoticed: padding, or the name of a blob */

/* The caller frees the result. */
static char *
read_public(const char *name, size_t *size)
{
    char path[DLS_PATH_MAX], reason[DLS_REASON_MAX];

    dls_format(path, sizeof(path), "%s/%s", dls_getenv("DLASHIM_TEST_LOADABLES"), name);
    return dls_read_file(path, DLS_LOADABLE_MAX, size, reason);
}

/* Calls `check` with each file's name, its bytes, and its rows of expected.tsv. */
static void
for_each_file(void (*check)(const char *name, const char *bytes, size_t size, const char *rows))
{
    if (!dls_getenv("DLASHIM_TEST_LOADABLES")) {
        print_message("DLASHIM_TEST_LOADABLES is not set, so no real loadable is read\n");
        skip();
        return;
    }

    size_t size, files = 0;
    char *table = read_public("expected.tsv", &size);

    if (!table) {
        fail_msg("there is no expected.tsv in %s", dls_getenv("DLASHIM_TEST_LOADABLES"));
        return;
    }
    for (char *rows = table + strcspn(table, "\n") + 1, *end; *rows; rows = end, files++) {
        size_t length = strcspn(rows, "\t");
        char name[256], own[8192];

        for (end = rows; strncmp(end, rows, length + 1) == 0;)
            end += strcspn(end, "\n") + 1;
        dls_format(name, sizeof(name), "%.*s", (int)length, rows);
        assert_true(dls_format(own, sizeof(own), "%.*s", (int)(end - rows), rows));

        char *bytes = read_public(name, &size);

        assert_non_null(bytes);
        check(name, bytes, size, own);
        free(bytes);
    }
    free(table);
    assert_true(files > 0);
}

static void
append_version(char *text, size_t size, struct loadable_version version)
{
    if (version.present)
        dls_append(text, size, "\t%u.%u.%u", version.number[0], version.number[1],
                   version.number[2]);
    else
        dls_append(text, size, "\t-");
}

static void
check_rows(const char *name, const char *bytes, size_t size, const char *rows)
{
    char reason[DLS_REASON_MAX], text[8192] = "";
    struct loadable it;

    if (!loadable_read(bytes, size, &it, reason))
        fail_msg("%s: %s", name, reason);
    for (uint32_t i = 0; i < it.input_count + it.output_count; i++) {
        bool input = i < it.input_count;

        dls_append(text, sizeof(text), "%s\t%s", name, it.has_identifier ? "NVDA" : "-");
        append_version(text, sizeof(text), it.version);
        append_version(text, sizeof(text), it.target);
        append_version(text, sizeof(text), it.program);
        dls_append(text, sizeof(text), "\t%u\t%s\t%u\t%s\n", it.task_count, input ? "in" : "out",
                   input ? i : i - it.input_count, spell_tensor(reason, &it.tensors[i]));
    }
    assert_string_equal(text, rows);
    assert_false(it.is_stand_in);
    /* Only Orin's files name their layers. */
    assert_int_equal(it.layer_count > 0, it.target.present);
    loadable_free(&it);
}

static void
check_cuts(const char *name, const char *bytes, size_t size, const char *rows)
{
    char reason[DLS_REASON_MAX];
    struct loadable whole;

    (void)rows;
    assert_true(loadable_read(bytes, size, &whole, reason));
    /* Every length near either end. The middle of a large file is weights, and gets a sample. */
    for (size_t cut = 0; cut < size; cut += cut < ENDS || size - cut < ENDS ? 1 : 61) {
        /* Only a copy lets a sanitizer see a read past the cut, but copies are slow. */
        void *copy = cut < 4096 || cut % 401 == 0 ? exact_copy(bytes, cut) : NULL;

        if (check_cut(copy ? copy : bytes, cut, &whole) && size - cut > UNUSED_TAIL)
            fail_msg("%s passes with %zu of its %zu bytes", name, cut, size);
        free(copy);
    }
    loadable_free(&whole);
}

TEST(every_file_gives_its_rows)
{
    for_each_file(check_rows);
}

TEST(cuts_of_every_file_are_noticed)
{
    for_each_file(check_cuts);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_file_gives_its_rows),
        cmocka_unit_test(cuts_of_every_file_are_noticed),
    };

    return cmocka_run_group_tests_name("corpus", tests, NULL, NULL);
}
