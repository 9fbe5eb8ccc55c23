/*
 * Each test gets an empty folder, puts real files into it, and runs fixtures/probe.c there in a
 * fresh process. Paths are relative to that folder, and the results of at() and built() last for
 * some thirty more calls.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/text.h"
#include "os.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define STAGED(name) cmocka_unit_test_setup_teardown(name, stage_setup, stage_teardown)

#define skip_because(why)                                                                          \
    do {                                                                                           \
        print_message("# %s\n", why);                                                              \
        skip();                                                                                    \
    } while (0)

/* What the fixtures count, and so how a test knows which of them answered. */
#define FROM_VENDOR "status 0, 3 engines"
#define FROM_DRIVER_NAMES "status 0, 4 engines"
#define FROM_FAKE "status 0, 2 engines"
#define FROM_NOTHING "status 15, 0 engines"

int stage_setup(void **state);
int stage_teardown(void **state);

const char *text_of(const char *format, ...) DLS_PRINTF(1, 2);
const char *at(const char *path);
/* A file of the build's. */
const char *built(const char *path);
const char *fixture(const char *library);
#define THE_SHIM built("src/" DLS_CUDLA_NAME)
#define THE_FAKE built("stubs/" DLS_DLA_DRIVER_NAME)
#define THE_FAKE_CUDA built("stubs/cuda/" DLS_CUDA_NAME)
bool is_sanitised(void);

/* These make the folders on the way, and return at(path). */
const char *put(const char *source, const char *path);
const char *put_bytes(const void *bytes, size_t size, const char *path);
const char *put_text(const char *text, const char *path);
/* A stand-in loadable, as "net". */
void put_loadable(void);
/* Copies a program into bin/, with the drop-in beside it if that is how it is linked. */
const char *put_program(const char *name);
/* The caller frees the bytes, which end with a NUL. */
char *read_whole(const char *path, size_t *size);
bool exists(const char *path);

/* For the runs that follow. "" removes the variable. */
void set(const char *name, const char *value);

/* Asserts that the program exits with 0. In what it printed, backslashes become slashes. */
void run(const char *program, const char *steps);
void run_file(const char *path, const char *steps);
const char *printed(void);
size_t times_printed(const char *text);

#define assert_printed_times(times, ...)                                                           \
    stage_expect(times, text_of(__VA_ARGS__), __FILE__, __LINE__)
#define assert_printed(...) assert_printed_times(-1, __VA_ARGS__)
#define assert_not_printed(...) assert_printed_times(0, __VA_ARGS__)
/* After the step "diagnose". */
#define assert_fate(path, origin, fate, reason)                                                    \
    assert_printed("%s from %s has fate %d: %s", path, origin, DLASHIM_FATE_##fate, reason)

/*
 * Puts `library` at each of `paths`, which end with NULL. Asserts that the probe `program` takes
 * them in that order as the report's `what`, by removing each in its turn.
 */
void assert_search_order(const char *program, const char *what, const char *library,
                         const char *const *paths);

void stage_expect(int times, const char *text, const char *file, int line);
