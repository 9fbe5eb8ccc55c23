/* A module for each test, and lists that are freed after it. */
#pragma once

#include "explained.h"

#define BAD NvSciError_BadParameter
#define GENERAL(name) NvSciBufGeneralAttrKey_##name
#define RAW(name) NvSciBufRawBufferAttrKey_##name
#define TENSOR(name) NvSciBufTensorAttrKey_##name
#define SET(list, key, type, ...)                                                                  \
    NvSciBufAttrListSetAttrs(                                                                      \
        list,                                                                                      \
        &(NvSciBufAttrKeyValuePair){key, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})}, 1)

static NvSciBufModule module;
static NvSciBufAttrList lists[64];
static size_t list_count;

static inline int
open_module(void **state)
{
    list_count = 0;
    return fixture_setup(state) || NvSciBufModuleOpen(&module);
}

static inline int
close_module(void **state)
{
    NvSciBufModuleClose(module); /* first, since its lists must outlive it */
    while (list_count)
        NvSciBufAttrListFree(lists[--list_count]);
    return fixture_teardown(state);
}

/* The lists that these give are freed after the test. */
static inline NvSciBufAttrList
new_list(NvSciBufType type)
{
    assert_ok(NvSciBufAttrListCreate(module, &lists[list_count]));
    if (type)
        assert_ok(SET(lists[list_count], GENERAL(Types), NvSciBufType, type));
    return lists[list_count++];
}

static inline NvSciBufAttrList
raw_list(uint64_t size)
{
    NvSciBufAttrList list = new_list(NvSciBufType_RawBuffer);

    assert_ok(SET(list, RAW(Size), uint64_t, size));
    return list;
}

static NvSciBufAttrList merged, conflicts;

static inline NvSciError
reconcile(NvSciBufAttrList first, NvSciBufAttrList second)
{
    merged = NULL;

    NvSciError error = NvSciBufAttrListReconcile((NvSciBufAttrList[]){first, second},
                                                 second ? 2 : 1, &merged, &conflicts);

    lists[list_count++] = error ? conflicts : merged;
    return error;
}

static inline NvSciBufAttrKeyValuePair
get(NvSciBufAttrList list, NvSciBufAttrKey key)
{
    NvSciBufAttrKeyValuePair pair = {.key = key};

    assert_ok(NvSciBufAttrListGetAttrs(list, &pair, 1));
    return pair;
}

#define assert_value(list, key, type, ...)                                                         \
    do {                                                                                           \
        const type expected[] = {__VA_ARGS__};                                                     \
                                                                                                   \
        assert_int_equal(get(list, key).len, sizeof(expected));                                    \
        assert_memory_equal(get(list, key).value, expected, sizeof(expected));                     \
    } while (0)

#define MODULE_TEST(function) cmocka_unit_test_setup_teardown(function, open_module, close_module)
