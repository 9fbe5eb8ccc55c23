#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/text.h"
#include "formats/loadable.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_contains(text, words)                                                               \
    do {                                                                                           \
        if (!strstr(text, words))                                                                  \
            fail_msg("\"%s\" lacks \"%s\"", text, words);                                          \
    } while (0)

static inline cudlaModuleTensorDescriptor
tensor_of(const char *spec)
{
    cudlaModuleTensorDescriptor tensor;
    char reason[DLS_REASON_MAX];

    if (!loadable_parse_spec(spec, &tensor, reason))
        fail_msg("%s", reason);
    return tensor;
}

/* With nothing after it, so that a sanitizer sees a read past its end. The caller frees it. */
static inline void *
exact_copy(const void *bytes, size_t size)
{
    void *copy = malloc(size ? size : 1);

    if (!copy)
        abort();
    return memcpy(copy, bytes, size);
}

/* Returns `text`: the fields in the order of expected.tsv, with tabs between them. */
static inline const char *
spell_tensor(char text[DLS_REASON_MAX], const cudlaModuleTensorDescriptor *tensor)
{
    const uint64_t fields[] = {
        tensor->size,        tensor->n,
        tensor->c,           tensor->h,
        tensor->w,           tensor->dataFormat,
        tensor->dataType,    tensor->dataCategory,
        tensor->pixelFormat, tensor->pixelMapping,
    };

    dls_format(text, DLS_REASON_MAX, "%s", tensor->name);
    for (size_t i = 0; i < DLS_COUNT(fields); i++)
        dls_append(text, DLS_REASON_MAX, "\t%llu", (unsigned long long)fields[i]);
    for (size_t i = 0; i < DLS_COUNT(tensor->stride); i++)
        dls_append(text, DLS_REASON_MAX, "\t%lu", (unsigned long)tensor->stride[i]);
    return text;
}

static inline void
assert_same_tensors(const cudlaModuleTensorDescriptor *one,
                    const cudlaModuleTensorDescriptor *other, size_t count)
{
    char a[DLS_REASON_MAX], b[DLS_REASON_MAX];

    for (size_t i = 0; i < count; i++)
        assert_string_equal(spell_tensor(a, &one[i]), spell_tensor(b, &other[i]));
}

/* A cut file is refused with advice or, if only unused bytes went, gives the whole one's tensors.
 */
static inline bool
check_cut(const void *bytes, size_t size, const struct loadable *whole)
{
    char reason[DLS_REASON_MAX];
    struct loadable cut;

    if (!loadable_read(bytes, size, &cut, reason)) {
        assert_contains(reason, size ? "cut short" : "empty");
        return false;
    }
    assert_int_equal(cut.input_count, whole->input_count);
    assert_int_equal(cut.output_count, whole->output_count);
    assert_same_tensors(cut.tensors, whole->tensors, cut.input_count + cut.output_count);
    loadable_free(&cut);
    return true;
}
