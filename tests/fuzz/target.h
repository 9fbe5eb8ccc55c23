/* A parser under test. fuzzer.c drives one with libFuzzer; replay.c runs each on its seeds. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/platform.h"

/* `bytes` are borrowed for the call. */
typedef void (*seed_fn)(const void *bytes, size_t size);

struct target {
    const char *name;
    /* Returns whether the parser took the input. Aborts if it broke a promise. */
    bool (*run)(const uint8_t *bytes, size_t size);
    /* Gives small inputs of each kind. An input that once found a bug joins them. */
    void (*seeds)(seed_fn sound, seed_fn unsound);
};

extern const struct target cache_target, elf_target, ld_conf_target, loadable_target, net_target,
    npy_target, onnx_target, options_target, pe_target, recording_target, spec_target,
    trtexec_target;

/* Ends with NULL. */
extern const struct target *const targets[];

#define SEED(give, literal) give(literal, sizeof(literal) - 1)
#define REQUIRE(condition) ((condition) ? (void)0 : broken_promise(#condition, __FILE__, __LINE__))

_Noreturn void broken_promise(const char *condition, const char *file, int line);

/* A copy with a zero after it, and no slack that could hide an overrun. The caller frees it. */
char *as_text(const uint8_t *bytes, size_t size);
/* Requires a reason for a refusal, which is safe to print once escaped. Returns `sound`. */
bool explained(bool sound, const char reason[DLS_REASON_MAX]);
