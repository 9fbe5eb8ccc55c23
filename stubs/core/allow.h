/*
 * The findings that the user has accepted. An entry is ID, or ID:PATTERN. The command, the control
 * API and the pytest plugin all keep a list of this kind. It holds no pointer, so that it can lie
 * in a run's file, and it only grows, so that it can be read without a lock.
 */
#pragma once

#include <stdatomic.h>

#include "base/message.h"
#include "base/platform.h"

#define DLF_ALLOW_ENTRIES 1024
#define DLF_PATTERN_MAX 256
#define DLF_ENTRY_MAX (DLF_PATTERN_MAX + 32)

struct dlf_allow_entry {
    enum dls_message id;
    atomic_bool has_matched;
    char pattern[DLF_PATTERN_MAX]; /* empty if it accepts every message with the ID */
};

struct dlf_allow_list {
    atomic_uint count;
    struct dlf_allow_entry entries[DLF_ALLOW_ENTRIES];
};

/* These add what is not there yet, or say what is wrong. A faulty file adds nothing. */
bool dlf_allow_add(struct dlf_allow_list *list, const char *entry, char reason[DLS_REASON_MAX]);
bool dlf_allow_add_file(struct dlf_allow_list *list, const char *path, char reason[DLS_REASON_MAX]);
/* Returns false if the list is full. */
bool dlf_allow_copy(struct dlf_allow_list *list, const struct dlf_allow_entry *entry);
/* The list's own entry that says the same, borrowed, or NULL. */
struct dlf_allow_entry *dlf_allow_find(struct dlf_allow_list *list,
                                       const struct dlf_allow_entry *entry);

/* Whether the list accepts a message. It marks the entries that do. `stacks` may be NULL. */
bool dlf_allow_accepts(struct dlf_allow_list *list, enum dls_message id, const char *stacks);
/* Whether a pattern of the list's matches one of `frames`, which are those of one stack. */
bool dlf_allow_names(const struct dlf_allow_list *list, enum dls_message id, const char *frames);

/*
 * Writes the entry that would accept a finding, and if possible none of the `count` others with its
 * ID. It has only characters that mean nothing to a shell, and `?`.
 */
void dlf_allow_suggest(enum dls_message id, const char *stacks, const char *const *others,
                       size_t count, char entry[DLF_ENTRY_MAX]);

/* Takes the ID, a colon or nothing, and the pattern. */
#define DLF_UNMATCHED_FORMAT                                                                       \
    "the allowed entry \"%s%s%s\" matched no finding; remove it, if what it was for is mended"
