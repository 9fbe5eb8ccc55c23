/*
 * One small kernel for each form of instruction, and its operands.
 *
 * record.c runs them on a GPU and prints answers.txt, and instructions.c runs them on the
 * interpreter. A line of that file is one of make_forms.py's, with the answer as a fourth field.
 * Besides its operands, a form may use the predicate %q; %h, the mask of its half of the warp; and
 * eight bytes of its own at the global address %m, the shared %s, and %g, which is %s made generic.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FORM_THREADS = 2048,
    FORM_BLOCK = 64,
    FORM_OPERANDS = 4,
    FORM_SAMPLES = 64, /* how many results of an approximate form are kept */
    FORM_LINE_MAX = 2048,
    FORM_PTX_MAX = 4096
};

/* It borrows from its line. */
struct form {
    const char *check;
    char types[1 + FORM_OPERANDS][8]; /* of the result and the operands; empty if unused */
    const char *code;
    const char *answer; /* NULL if there is none yet */
};

/* Cuts the line into its fields. */
bool form_parse(char *line, struct form *form);
/* The kernel is named "form". It takes the address of the operands, and that of the results. */
void form_write_ptx(const struct form *form, char ptx[FORM_PTX_MAX]);
/* Half of the threads get every pair of edge cases, and the rest get seeded random values. */
void form_make_operands(const struct form *form, uint64_t operands[FORM_THREADS][FORM_OPERANDS]);
/* A hash of all results, in which every NaN counts as the same. */
uint64_t form_digest(const struct form *form, const uint64_t results[FORM_THREADS]);
/* The thread whose result is an approximate form's sample. */
size_t form_sample_thread(size_t sample);
