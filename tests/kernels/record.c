/*
 * Runs each form of its input on a GPU, and prints it with its answer. It needs only CUDA's driver.
 * With a file's name, it also writes every result there, for finding which operands differ.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "forms.h"

static void *driver;
static uint64_t operands[FORM_THREADS][FORM_OPERANDS];
static uint64_t results[FORM_THREADS];

/* Every argument of the driver's functions here is passed as a word, and none has more than 11. */
typedef int (*driver_fn)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                         uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static void
call(const char *name, const uintptr_t words[11])
{
    driver_fn function = (driver_fn)(uintptr_t)dlsym(driver, name);
    int status = -1;

    if (function)
        status = function(words[0], words[1], words[2], words[3], words[4], words[5], words[6],
                          words[7], words[8], words[9], words[10]);
    if (status != 0) {
        fprintf(stderr, "%s gave %d\n", name, status);
        exit(1);
    }
}

#define CALL(name, ...) call(#name, (const uintptr_t[11]){__VA_ARGS__})
#define AT(object) ((uintptr_t) & (object))

static void
run(const struct form *form, uintptr_t device_operands, uintptr_t device_results)
{
    void *parameters[] = {&device_operands, &device_results};
    char ptx[FORM_PTX_MAX];
    uintptr_t module = 0;
    uintptr_t kernel = 0;

    form_write_ptx(form, ptx);
    form_make_operands(form, operands);
    CALL(cuModuleLoadData, AT(module), AT(ptx));
    CALL(cuModuleGetFunction, AT(kernel), module, AT("form"));
    CALL(cuMemcpyHtoD_v2, device_operands, AT(operands), sizeof(operands));
    CALL(cuLaunchKernel, kernel, FORM_THREADS / FORM_BLOCK, 1, 1, FORM_BLOCK, 1, 1, 0, 0,
         AT(parameters));
    CALL(cuMemcpyDtoH_v2, AT(results), device_results, sizeof(results));
    CALL(cuModuleUnload, module);
}

static void
print_answer(const struct form *form)
{
    printf("%s\t%s", form->check, form->types[0]);
    for (size_t i = 1; i <= FORM_OPERANDS && form->types[i][0]; i++)
        printf(" %s", form->types[i]);
    printf("\t%s\t", form->code);
    if (form->check[0] == '=')
        printf("%012" PRIx64, form_digest(form, results));
    for (size_t i = 0; form->check[0] == '~' && i < FORM_SAMPLES; i++)
        printf("%s%" PRIx64, i > 0 ? " " : "", results[form_sample_thread(i)]);
    printf("\n");
}

int
main(int argc, char **argv)
{
    FILE *all = argc > 1 ? fopen(argv[1], "wb") : NULL;
    char line[FORM_LINE_MAX];
    uintptr_t context = 0;
    uintptr_t device_operands = 0;
    uintptr_t device_results = 0;
    struct form form;

    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver || (argc > 1 && !all)) {
        fprintf(stderr, "CUDA's driver cannot be loaded, or the file cannot be made\n");
        exit(1);
    }
    CALL(cuInit, 0);
    CALL(cuDeviceGetName, AT(line), sizeof(line), 0);
    printf("# Recorded by scripts/record-kernel-answers on: %s\n", line);
    CALL(cuDevicePrimaryCtxRetain, AT(context), 0);
    CALL(cuCtxSetCurrent, context);
    CALL(cuMemAlloc_v2, AT(device_operands), sizeof(operands));
    CALL(cuMemAlloc_v2, AT(device_results), sizeof(results));
    while (fgets(line, sizeof(line), stdin) && form_parse(line, &form)) {
        run(&form, device_operands, device_results);
        print_answer(&form);
        if (all)
            fwrite(results, sizeof(results), 1, all);
    }
    return all && fclose(all) != 0;
}
