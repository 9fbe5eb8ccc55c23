/* SPDX-License-Identifier: MIT */
/* What a message is, and its written form. messages.def is the table of them all. */
#pragma once

#include <dlashim/dlashim.h>

#define DLS_MESSAGE_MAX 2048
/* Room for five stacks of the largest size, which is what a race between two kernels has. */
#define DLS_STACKS_MAX 8192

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
    DLS_GROUP_FAKES,
    /* Misuse that only the fakes see is treated like any other. The manual lists it apart. */
    DLS_GROUP_FAKES_MISUSE = DLS_GROUP_MISUSE
};

struct dls_message_facts {
    const char *id;
    enum dls_message_group group;
    dlashim_log_level level;
    cudlaStatus status;
};

extern const struct dls_message_facts dls_messages[DLS_MESSAGE_COUNT];

/*
 * A message's stacks are one text, so that they can lie in a file that processes share. Each line
 * starts with one of these tags, and is escaped already. A heading is followed by its frames, the
 * innermost first. A frame has three fields with tabs between them: the function, the file, and
 * ":LINE" or "+OFFSET". Only the fakes make stacks.
 */
enum dls_stack_tag {
    DLS_TAG_SIDE = 'S',    /* the heading of something that the message is about */
    DLS_TAG_CONTEXT = 'C', /* the heading of a stack that only helps to understand it */
    DLS_TAG_NEAREST = 'N', /* the frame that stands for its stack */
    DLS_TAG_FRAME = 'F'
};

/* One message on its way to the user. It crosses the hook, so see DLS_HOOK_REVISION. */
struct dls_report {
    dlashim_log_level level;
    const char *id;     /* static */
    const char *text;   /* one line, escaped already; borrowed */
    const char *stacks; /* borrowed; may be NULL */
    bool at_exit;       /* so the embedder's callback may be gone */
    bool aborts;        /* once it has been shown */
};

/* Room for the stacks as people read them, with their indentation. */
#define DLS_SHOWN_STACKS_MAX (2 * DLS_STACKS_MAX)
/* Appends that form to the text at `to`. */
void dls_append_stacks(char *to, size_t size, const char *stacks);

/* Returns false if no message has this ID. */
bool dls_find_message(const char *id, enum dls_message *message);

/* Read values of DLASHIM_LOG and DLASHIM_CHECK. NULL means warn. So does a bad one, with false. */
bool dls_parse_check_mode(const char *text, dlashim_check_mode *mode);
bool dls_parse_log_level(const char *text, dlashim_log_level *level);
const char *dls_level_name(dlashim_log_level level);

/*
 * A number, never 0, that is the same for repeats of one problem. Addresses, counts and the numbers
 * of tasks do not tell problems apart, but source lines, each stack's nearest frame and quoted
 * names do.
 */
uint64_t dls_problem_key(const struct dls_report *report, const char *place);
