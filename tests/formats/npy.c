/* The .npy parser on broken files. tests/tool/ gives it files that NumPy wrote. */
#include "formats.h"

#include "formats/npy.h"

#define GOOD "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n"

static char reason[DLS_REASON_MAX];
static uint8_t file[512];

/* Returns the size of `file`. */
static size_t
build(const char *header, size_t data)
{
    size_t length = strlen(header);

    dls_format((char *)file, sizeof(file), "\x93NUMPY%c%c%c%c%s", 1, 0, (int)length, 0, header);
    for (size_t i = 0; i < data; i++)
        file[10 + length + i] = (uint8_t)(i % 2 ? 0xff - i / 2 : 0xff);
    return 10 + length + data;
}

TEST(fortran_order_and_big_endian_are_undone)
{
    static const float expected[] = {-1, -3, -5, -2, -4, -6};
    struct npy array;
    float values[6];

    assert_true(npy_parse(file, build(GOOD, 12), &array, reason));
    assert_int_equal(array.count, 6);
    npy_to_floats(&array, values);
    assert_memory_equal(values, expected, sizeof(expected));
}

TEST(other_writers_spell_the_header_differently)
{
    struct npy array;

    assert_true(npy_parse(file,
                          build("{\"shape\":(2L,3L),\"descr\":\"u1\",\"fortran_order\":False}", 6),
                          &array, reason));
    assert_true(array.rank == 2 && array.kind == 'u' && !array.fortran_order);
    assert_true(npy_parse(file, build("{'descr':'<f8','fortran_order':False,'shape':()}", 8),
                          &array, reason));
    assert_true(array.rank == 0 && array.count == 1);
}

TEST(every_cut_is_refused)
{
    size_t size = build(GOOD, 12);
    struct npy array;

    for (size_t cut = 0; cut < size; cut++) {
        void *copy = exact_copy(file, cut);

        assert_false(npy_parse(copy, cut, &array, reason));
        assert_contains(reason, cut < 6 ? "numpy.save()" : "copy it again");
        free(copy);
    }
}

TEST(bad_headers_say_what_is_wrong)
{
    static const char *const cases[][3] = {
        {"'<c8'", "(1,)", "dtype is <c8"},
        {"'|O'", "(1,)", "dtype is |O"},
        {"[('x', '<f4')]", "(1,)", "structured"},
        {"'<f4'", "(1,)", "one array in each file"},
        {"'<f4'", "(-2,)", "header is broken"},
        {"'<f4'", "(2,), 'shape': (2,)", "header is broken"},
        {"'<f4'", "(99999999999999999999,)", "header is broken"},
        {"'<f4'", "(4611686018427387906,)", "impossibly large"},
        {"'<f4'", "(1,1,1,1,1,1,1,1,2)", "limit of 8 dimensions"},
    };
    struct npy array;
    char header[200];

    for (size_t i = 0; i < DLS_COUNT(cases); i++) {
        dls_format(header, sizeof(header), "{'descr': %s, 'fortran_order': False, 'shape': %s}",
                   cases[i][0], cases[i][1]);
        assert_false(npy_parse(file, build(header, 8), &array, reason));
        assert_contains(reason, cases[i][2]);
    }
    assert_false(npy_parse("\x93NUMPY\2\0\1\0\1\0", 12, &array, reason));
    assert_contains(reason, "limit of 65536 bytes");
    assert_false(npy_parse("\x93NUMPY\4\0\0\0\0\0", 12, &array, reason));
    assert_contains(reason, "version 4");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fortran_order_and_big_endian_are_undone),
        cmocka_unit_test(other_writers_spell_the_header_differently),
        cmocka_unit_test(every_cut_is_refused),
        cmocka_unit_test(bad_headers_say_what_is_wrong),
    };

    return cmocka_run_group_tests_name("npy", tests, NULL, NULL);
}
