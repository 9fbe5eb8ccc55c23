/* SPDX-License-Identifier: MIT */
/* What a message is, and its written form. messages.def is the table of them all. */
#pragma once

#include <dlashim/dlashim.h>

#define DLS_MESSAGE_MAX 2048

enum dls_message {
#define MESSAGE(name, id, group, level, status, cause, cure) MSG_##name,
#include "messages.def"
#undef MESSAGE
    DLS_MESSAGE_COUNT
};

enum dls_message_group {
    DLS_GROUP_LOADING,
    DLS_GROUP_MISUSE, /* DLASHIM_CHECK applies */
    DLS_GROUP_ADVICE,
    DLS_GROUP_REFUSAL,
    DLS_GROUP_FAKES
};

struct dls_message_facts {
    const char *id;
    enum dls_message_group group;
    dlashim_log_level level;
    cudlaStatus status;
};

extern const struct dls_message_facts dls_messages[DLS_MESSAGE_COUNT];

/* One message on its way to the user. It crosses the hook, so see DLS_HOOK_REVISION. */
struct dls_report {
    dlashim_log_level level;
    const char *id;      /* static */
    const char *text;    /* one line, escaped already; borrowed */
    const char *details; /* NULL, or indented lines that each end in a newline; borrowed */
    bool at_exit;        /* so the embedder's callback may be gone */
    bool aborts;         /* once it has been shown */
};

/* Returns false if no message has this ID. */
bool dls_find_message(const char *id, enum dls_message *message);

/* Read values of DLASHIM_LOG and DLASHIM_CHECK. NULL means warn. So does a bad one, with false. */
bool dls_parse_check_mode(const char *text, dlashim_check_mode *mode);
bool dls_parse_log_level(const char *text, dlashim_log_level *level);
const char *dls_level_name(dlashim_log_level level);

/*
 * A number, never 0, that is the same for repeats of one problem. Addresses, counts and the numbers
 * of tasks do not tell problems apart, but source lines and quoted names do.
 */
uint64_t dls_problem_key(const struct dls_report *report, const char *place);
