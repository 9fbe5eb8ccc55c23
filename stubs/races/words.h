/* What reports are made of. Only report.c and report_rules.c use these. */
#pragma once

#include "internal.h"

#define PHRASE_MAX 768
#define CPU "the CPU"

/* One of the two sides of a report. */
struct side {
    const char *noun;      /* static */
    struct dlf_site *site; /* may be NULL */
};

struct phrase {
    char text[PHRASE_MAX];
};

struct phrase phrase(const char *format, ...) DLS_PRINTF(1, 2);
/* Adds the key, and returns whether it was new. */
bool add_key(uint64_t key);
/* The sum of the sides' hashes is the same whichever came first. */
bool is_news(enum dls_message id, struct side one, struct side other);
struct side side_of(const struct dlf_step *step);
/* "task 3", or "a copy". */
struct phrase name_of(const struct dlf_step *step);
/* "task 3", or "the copy". */
struct phrase name_again(const struct dlf_step *step);
struct phrase queue_of(const struct dlf_step *step);
/* "task 3 on stream 2 at main.c:40". */
struct phrase introduce(const struct dlf_step *step);
/* The same, and then "reads BYTES as input "images"". For a kernel its own line follows. */
struct phrase describe_access(const struct dlf_past_access *past, const struct dlf_step *step,
                              uint64_t offset, const char *bytes);
struct phrase describe_memory(size_t size, bool on_device, struct dlf_site *site);
struct phrase describe_bytes(const struct dlf_block *block, struct dlf_bytes bytes);
const char *verb_of(enum dlf_cpu_kind kind);
/* The wait that would put `later` after `first`. */
struct phrase missing_order(const struct dlf_step *first, const struct dlf_step *later);
/* The wait by which the program would learn that `step` has ended. */
struct phrase missing_wait(const struct dlf_step *step);
/* For what is found after the event. At exit the program is at no line. */
const char *moment_of(struct dlf_site *site);
/* These give the next message its stacks. */
void add_step(const struct dlf_step *step);
/* Adds nothing unless the access is a kernel's. */
void add_kernel_line(const struct dlf_past_access *past, uint64_t offset);
void add_allocation(struct dlf_site *site);
void add_cpu_and_step(struct dlf_site *site, const struct dlf_step *step,
                      const struct dlf_block *block);
