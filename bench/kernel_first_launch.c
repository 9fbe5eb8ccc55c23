/*
 * Opens a module of 1,000 kernels, which is about 19 MB of PTX, and launches the last of them.
 * Its baseline is the 0.2 s that this may take.
 */
#include <stdlib.h>
#include <time.h>

#include "base/text.h"
#include "host.h"

enum {
    KERNEL_COUNT = 1000,
    STEPS = 620,
    TEXT_MAX = 32 << 20,
    ROUNDS = 5
};

static void
write_module(char *at)
{
    at += sprintf(at, PTX_HEADER);
    for (int kernel = 0; kernel < KERNEL_COUNT; kernel++) {
        at += sprintf(at,
                      ".visible .entry kernel_%d(\n\t.param .u64 out\n)\n{\n"
                      "\t.reg .b32 \t%%r<%d>;\n\t.reg .b64 \t%%rd1;\n\tmov.u32 \t%%r0, %%tid.x;\n",
                      kernel, STEPS + 1);
        for (int step = 0; step < STEPS; step++)
            at += sprintf(at, "\tadd.s32 \t%%r%d, %%r%d, %d;\n", step + 1, step, 10000 + kernel);
        at += sprintf(at, "\tld.param.u64 \t%%rd1, [out];\n\tst.global.u32 \t[%%rd1], %%r%d;\n}\n",
                      STEPS);
    }
}

int
main(void)
{
    static struct host host;
    static char text[TEXT_MAX];
    double best = 1e9;

    write_module(text);
    for (int round = 0; round < ROUNDS; round++) {
        const int *out = host_allocate(&host, sizeof(*out));
        clock_t start = clock();

        if (host_open(&host, text, 0, 0))
            host_launch(&host, KERNELS->find_kernel(host.module, "kernel_999"), 1, 1);

        double time = 1e3 * (double)(clock() - start) / CLOCKS_PER_SEC;

        if (*out != STEPS * 10999) {
            fprintf(stderr, "the kernel gave %d: %s\n", *out, host.result.reason);
            return 1;
        }
        if (time < best)
            best = time;
        host_clear(&host);
    }
    printf("First launch from a module of 1,000 kernels\t%.1f\t200\tms\t1\n", best);
    return 0;
}
