/* NumPy's .npy files. */
#include "formats/npy.h"

#include "base/text.h"
#include "target.h"

static bool
run(const uint8_t *bytes, size_t size)
{
    char reason[DLS_REASON_MAX] = "";
    struct npy array;

    if (!explained(npy_parse(bytes, size, &array, reason), reason))
        return false;
    REQUIRE(npy_has_magic(bytes, size) && array.rank <= NPY_MAX_RANK);
    REQUIRE(array.count <= size && array.data + array.count * array.element == bytes + size);

    float *values = malloc(array.count ? array.count * sizeof(float) : 1);

    REQUIRE(values);
    npy_to_floats(&array, values);
    free(values);
    return true;
}

static void
give_array(seed_fn give, uint8_t version, const char *header, size_t data)
{
    char file[256] = "\x93NUMPY";
    size_t start = version == 1 ? 10 : 12;

    file[6] = (char)version;
    file[8] = (char)strlen(header);
    dls_format(file + start, sizeof(file) - start, "%s", header);
    give(file, start + strlen(header) + data);
}

static void
seeds(seed_fn sound, seed_fn unsound)
{
    give_array(sound, 1, "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2, 3), }\n", 24);
    give_array(sound, 2, "{\"shape\":(2L,3L),\"descr\":\">f2\",\"fortran_order\":True}", 12);
    give_array(sound, 3, "{'descr':'|i1','fortran_order':True,'shape':(0,5)}", 0);
    give_array(sound, 1, "{'descr':'=f8','fortran_order':False,'shape':()}", 8);
    give_array(unsound, 1, "{'descr':'u8','fortran_order':False,'shape':(2305843009213693952,)}",
               0);
    give_array(unsound, 1, "{'descr': [('a', '<f4')]", 0);
}

const struct target npy_target = {"npy", run, seeds};
