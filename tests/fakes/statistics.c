/* Layerwise statistics: made up, marked so, and safe to open in a spreadsheet. */
#include "statistics.h"

static struct rig rig;

/* The first three columns were read in the README of NVIDIA's hybrid statistics sample. */
TEST(csv_is_terminated_and_marked_synthetic)
{
    rig_open_usual(&rig, fixture_mode());

    unsigned char *raw = statistics_of_a_task(&rig);
    char *text = statistics_as_csv(&rig, raw);

    assert_string_equal(text, "layer_name,start_ms,end_ms,origin\n"
                              "\"network\",0.000000,0.000625,synthetic\n");
    test_free(text);
    test_free(raw);
    rig_close(&rig);
}

/* A buffer carries its names, so these reach the CSV by the same way as a loadable's. */
TEST(hostile_layer_names_stay_text)
{
    static const char *const cases[][2] = {
        {"=1+2+34", "\"'=1+2+34\""},
        {"  @SUM(", "\"'  @SUM(\""},
        {"-1+cmd|", "\"'-1+cmd|\""},
        {"+123456", "\"'+123456\""},
        {"a\",\"b,c", "\"a\"\",\"\"b,c\""},
        {"%s%n%s%", "\"%s%n%s%\""},
        {"a\nb\r\033[m", NULL},
        {"\t=1+2\xff\xfe", NULL},
    };

    rig_open_usual(&rig, CUDLA_STANDALONE);

    unsigned char *raw = statistics_of_a_task(&rig), *name = raw;

    while (memcmp(name, "network", 8) != 0)
        name++;
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        memcpy(name, cases[i][0], 8);

        char *text = statistics_as_csv(&rig, raw), *field = strchr(text, '\n') + 1;

        *strstr(field, ",0.000000,") = '\0';
        if (cases[i][1])
            assert_string_equal(field, cases[i][1]);
        assert_null(strchr("=+-@", field[1]));
        for (const char *at = field; *at; at++)
            assert_in_range((unsigned char)*at, ' ', '~');
        test_free(text);
    }
    test_free(raw);
    rig_close(&rig);
}

TEST(bad_translations_are_explained)
{
    const cudlaTranslateAttributeType length = CUDLA_GET_CSV_LENGTH;
    const cudlaStatus invalid = cudlaErrorInvalidParam;
    unsigned char zeros[64] = {0};
    cudlaTranslateCsvAttribute csv = {0};
    const cudlaExternalEtbl *table;

    rig_open_usual(&rig, CUDLA_STANDALONE);
    assert_refused(cudlaGetExternalExportTable(&table, 1), invalid, "bad-argument");
    assert_ok(cudlaGetExternalExportTable(&table, 0));

    unsigned char *raw = statistics_of_a_task(&rig);

    assert_refused(table->etiTranslateStats(rig.device, raw, 1, 1, length, &csv), invalid,
                   "bad-argument");
    assert_refused(table->etiTranslateStats(rig.device, raw, 1, 0, 2, &csv), invalid,
                   "bad-argument");
    assert_refused(table->etiTranslateStats(rig.device, raw, 1, 0, CUDLA_GET_CSV_STATS, &csv),
                   invalid, "bad-argument");
    assert_explained(table->etiTranslateStats(rig.device, zeros, 1, 0, length, &csv), cudlaErrorUmd,
                     "bad-argument", "no statistics");
    assert_refused(
        table->etiTranslateStatsForMultiModule(rig.device, NULL, raw, 1, 0, length, &csv), invalid,
        "dead-handle");
    assert_ok(cudlaModuleUnload(rig.module, 0));
    rig.module = NULL;
    assert_explained(table->etiTranslateStats(rig.device, raw, 1, 0, length, &csv), invalid,
                     "dead-handle", "before unloading");
    test_free(raw);
    rig_close(&rig);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST_BOTH(csv_is_terminated_and_marked_synthetic),
        FAKE_TEST(hostile_layer_names_stay_text),
        FAKE_TEST(bad_translations_are_explained),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
