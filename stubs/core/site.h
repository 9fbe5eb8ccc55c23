/* Places in the program. They are never freed, and each stack has just one. The lock is held. */
#pragma once

#include "stack.h"

struct dlf_site;

/* NULL if out of memory. */
struct dlf_site *dlf_site_of(const struct dlf_stack *stack);
struct dlf_site *dlf_site_here(void);

/* These look the lines up on first need, which is slow. They accept NULL. The text is borrowed. */
const char *dlf_site_place(struct dlf_site *site); /* FOLDER/FILE:LINE */
const char *dlf_site_line(struct dlf_site *site);  /* FILE:LINE */
/* Indented lines, each with a newline; or "". */
const char *dlf_site_stack(struct dlf_site *site);

/* Writes the file and line at which the program made this thread's present call. */
bool dlf_describe_caller(char *text, size_t size);
