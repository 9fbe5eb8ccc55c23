/* Every form of instruction gives what a GPU gave, with each build of the vector code. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "forms.h"
#include "host.h"
#include "kernels/softfloat.h"

static double
value_of(const struct form *form, uint64_t bits)
{
    if (strcmp(form->types[0], "f16") == 0)
        return float_value(TYPE_F16, bits);
    return float_value(strcmp(form->types[0], "f32") == 0 ? TYPE_F32 : TYPE_F64, bits);
}

static bool
is_near(const struct form *form, const uint64_t *results)
{
    char *rest;
    double relative = ldexp(1, -(int)strtol(form->check + 1, &rest, 10));
    double absolute = ldexp(1, -(int)strtol(rest + 1, NULL, 10));
    const char *answers = form->answer;

    for (size_t i = 0; i < FORM_SAMPLES; i++) {
        double wanted = value_of(form, strtoull(answers, &rest, 16));
        double got = value_of(form, results[form_sample_thread(i)]);
        bool agrees = fabs(got - wanted) <= relative * fabs(wanted) + absolute;

        if (!isfinite(wanted))
            agrees = isnan(wanted) ? isnan(got) : got == wanted;
        if (!agrees) {
            print_message("sample %u is %a, and a GPU gives %a\n", (unsigned)i, got, wanted);
            return false;
        }
        answers = rest;
    }
    return true;
}

static bool
gives_answer(struct host *host, const struct form *form, unsigned flags)
{
    const uint64_t *results = host->allocations[1].bytes;
    char ptx[FORM_PTX_MAX];

    form_write_ptx(form, ptx);
    form_make_operands(form, host->allocations[0].bytes);
    if (!host_open(host, ptx, 0, flags) ||
        host_launch(host, KERNELS->kernel(host->module, 0), FORM_THREADS / FORM_BLOCK,
                    FORM_BLOCK) != KERNELS_OK) {
        print_message("%s\n", host->result.reason);
        return false;
    }
    if (form->check[0] == '~')
        return is_near(form, results);
    return form_digest(form, results) == strtoull(form->answer, NULL, 16);
}

static void
compare_all(unsigned flags)
{
    static struct host host;
    char path[DLS_PATH_MAX];
    char reason[DLS_REASON_MAX];
    size_t size;
    unsigned count = 0;
    unsigned wrong = 0;

    dls_format(path, sizeof(path), "%s/tests/kernels/answers.txt", getenv("DLASHIM_TEST_SOURCE"));

    char *text = dls_read_file(path, 1 << 20, &size, reason);

    assert_non_null(text);
    host_allocate(&host, sizeof(uint64_t) * FORM_THREADS * FORM_OPERANDS);
    host_allocate(&host, sizeof(uint64_t) * FORM_THREADS);
    for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n")) {
        struct form form;

        if (line[0] == '#')
            continue;
        assert_true(form_parse(line, &form) && form.answer);
        count++;
        if (!gives_answer(&host, &form, flags)) {
            print_message("differs: %s\n", form.code);
            wrong++;
        }
    }
    host_clear(&host);
    free(text);
    assert_true(count > 1000);
    assert_int_equal(wrong, 0);
}

static void
the_best_vector_code_agrees_with_a_gpu(void **state)
{
    (void)state;
    compare_all(0);
}

static void
the_baseline_agrees_with_a_gpu(void **state)
{
    (void)state;
#ifndef __x86_64__
    skip(); /* There is only one build. */
#endif
    compare_all(KERNELS_BASELINE);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_vector_code_agrees_with_a_gpu),
        cmocka_unit_test(the_baseline_agrees_with_a_gpu),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
