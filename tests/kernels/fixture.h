/* What the suites of hand-written PTX share. Each test gets an empty host. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/text.h"
#include "host.h"

/*
 * A kernel with some registers. %t is the thread's number in its block, %a and %b are the addresses
 * of the first two allocations, and %mine is that of the thread's own word in the first.
 */
#define KERNEL(body)                                                                               \
    ".visible .entry _Z4testPi(.param .u64 a, .param .u64 b)\n{\n"                                 \
    ".reg .b32 %t, %r<8>;\n.reg .b64 %a, %b, %mine, %d<4>;\n.reg .pred %p<4>;\n"                   \
    "ld.param.u64 %a, [a];\nld.param.u64 %b, [b];\n"                                               \
    "mov.u32 %t, %tid.x;\nmad.wide.u32 %mine, %t, 4, %a;\n" body "\n}\n"

#define UNUSED __attribute__((unused))
#define CASE(name) cmocka_unit_test_teardown(name, clear_host)

static struct host host;

static inline int
clear_host(void **state)
{
    (void)state;
    host_clear(&host);
    return 0;
}

static inline void
expect_status(enum kernels_status status, const char *words)
{
    if (host.result.status != status || !strstr(host.result.reason, words))
        fail_msg("wanted %d with \"%s\", and got %d with \"%s\"", status, words, host.result.status,
                 host.result.reason);
}

/* Opens the PTX, which has no header, and returns its kernel. */
static inline struct kernels_kernel *
open_kernel(const char *ptx)
{
    char text[8192];

    assert_true(dls_format(text, sizeof(text), PTX_HEADER "%s", ptx));
    host_open(&host, text, 0, 0);
    expect_status(KERNELS_OK, "");

    struct kernels_kernel *kernel = KERNELS->find_kernel(host.module, "_Z4testPi");

    assert_non_null(kernel);
    return kernel;
}

static inline void
expect_outcome(const char *ptx, uint32_t threads, enum kernels_status status, const char *words)
{
    host_launch(&host, open_kernel(ptx), 1, threads);
    expect_status(status, words);
}

static inline void
run(const char *ptx, uint32_t threads)
{
    expect_outcome(ptx, threads, KERNELS_OK, "");
}
