/* What the files of this layer share. The caller holds the lock. */
#pragma once

#include "cpu.h"
#include "races/internal.h"
#include "system.h"

/* ---- watch.c ---- */

/* Protects the pages that the past access wholly covers, or ends that. */
void dlf_watch_begin(struct dlf_past_access *past);
void dlf_watch_end(struct dlf_past_access *past);
/* The part of `run` that lies in pages which it wholly covers. It may be empty. */
struct dlf_bytes dlf_whole_pages(const struct dlf_block *block, struct dlf_bytes run);

/* ---- checksum.c ---- */

/* Sums the bytes that the past access reads and that no protection covers. */
void dlf_checksum_begin(struct dlf_past_access *past);
/* Sets `was_changed` if they differ now. They may change freely afterwards. */
void dlf_checksum_end(struct dlf_past_access *past);
/* Gives up the sums that this write will spoil. */
void dlf_checksum_expect(const struct dlf_past_access *write);
void dlf_checksum_report(struct dlf_past_access *past);
/* Reports the changes to bytes that work reads, which the program has not waited for. */
void dlf_checksum_check_all(void);
/* Fills the block's slack, looks at it, and looks for the last time. */
void dlf_slack_begin(struct dlf_block *block);
void dlf_slack_check(struct dlf_block *block);
void dlf_slack_end(struct dlf_block *block);
void dlf_slack_check_all(void);
