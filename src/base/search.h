/* SPDX-License-Identifier: MIT */
/* Finding a library by full path, and remembering why each candidate was turned down. */
#pragma once

#include "platform.h"

#define DLS_MISSING_MAX 63

struct dls_search;

/* Decides on a loaded candidate. `*reason` must outlive the call. */
typedef dlashim_fate (*dls_judge_fn)(struct dls_search *search, void *library, const char **reason);

struct dls_search {
    const char *name; /* the file's name; static */
    dls_judge_fn judge;
    void *data; /* the judge's */

    void *library;          /* the chosen one, never unloaded once in use */
    dlashim_library result; /* owns its candidates */
    dlashim_candidate *last;
    const char *missing[DLS_MISSING_MAX + 1];
    size_t missing_count;
    bool out_of_memory; /* then the outcome is not to be trusted */
};

/* A search must not move once it is set up. */
void dls_search_init(struct dls_search *search, const char *name, dls_judge_fn judge, void *data);
void dls_search_discard(struct dls_search *search);

/* These return true when the search has chosen. */
bool dls_search_file(struct dls_search *search, const char *path, const char *origin);
bool dls_search_folder(void *search, const char *folder, const char *origin);
/* Takes over the reference to `library`, which may be NULL. */
bool dls_search_loaded(struct dls_search *search, void *library, const char *origin);
/* Each library of this name that the process has loaded, but those that export `unless`, if given.
 */
bool dls_search_process(struct dls_search *search, const char *unless);
/* What the system's loader would choose, then the rest of its folders, then `places`. */
bool dls_search_system(struct dls_search *search, const struct dls_place *places,
                       bool use_variables);

void dls_search_record(struct dls_search *search, const char *path, const char *origin,
                       dlashim_fate fate, const char *reason);
/* Looks in the chosen library, if there is one, and notes what that lacks. `name` is static. */
dls_function dls_search_symbol(struct dls_search *search, const char *name);
void dls_search_note_missing(struct dls_search *search, const char *name);
/* Says in one line why nothing was chosen. */
void dls_search_explain(const struct dls_search *search, char text[DLS_REASON_MAX]);
