/* Places in the program. They are never freed, and each stack has just one. The lock is held. */
#pragma once

#include "stack.h"

struct dlf_site;

/* NULL if out of memory. */
struct dlf_site *dlf_site_of(const struct dlf_stack *stack);
struct dlf_site *dlf_site_here(void);
/* A line of a kernel's source. NULL if it is not the program's own, or `file` is NULL or empty. */
struct dlf_site *dlf_site_in_kernel(const char *kernel, const char *file, uint32_t line);

/* These look the lines up on first need, which is slow. They accept NULL. The text is borrowed. */
bool dlf_site_is_known(struct dlf_site *site);     /* whether it has a frame of the program's */
const char *dlf_site_place(struct dlf_site *site); /* FOLDER/FILE:LINE */
const char *dlf_site_line(struct dlf_site *site);  /* FILE:LINE */
/* Its frames, as a message's stacks have them; or "". */
const char *dlf_site_frames(struct dlf_site *site);
