/*
 * The CPU is seen in three ways, which all lead to dlf_judge_cpu() through entry.c.
 *
 * - The compiler's hooks show every access of instrumented code, to the byte (hooks/).
 * - Wrappers show what the C library does with a buffer, also to the byte (wrappers/).
 * - Page protection shows what any other code does, by the page (watch.c, protection.c).
 *
 * Where none of them can see a write, a checksum or a pattern shows it afterwards (checksum.c,
 * slack.c). Delays give a thread that relies on timing the chance to be seen at all (delays.c).
 *
 * The caller holds the lock, unless a comment says otherwise.
 */
#pragma once

#include "cpu.h"
#include "entry.h"
#include "races/internal.h"
#include "seam.h"

static inline struct dlf_bytes
dlf_addresses_of(const struct dlf_cpu_access *access)
{
    return (struct dlf_bytes){access->address, access->address + access->size};
}

static inline struct dlf_bytes
dlf_addresses_in(const struct dlf_block *block, struct dlf_bytes bytes)
{
    uintptr_t start = (uintptr_t)block->bytes;

    return (struct dlf_bytes){start + bytes.begin, start + bytes.end};
}

/* ---- watcher.c ---- */

/* Stops watching registered memory. It accepts any block. */
void dlf_cpu_unlist(struct dlf_block *block);

/* ---- entry.c ---- */

/* Judges an access, and lets it through. */
struct dlf_cpu_ruling dlf_cpu_admit(struct dlf_cpu_access *access);

/* ---- regions.c: the addresses that are watched ---- */

/* A region may be added again, but must overlap no other. False if out of memory. */
bool dlf_region_add(struct dlf_bytes addresses);
void dlf_region_remove(struct dlf_bytes addresses);
/* Whether any of the addresses is watched. If none is, `gap` gets those around. Needs no lock. */
bool dlf_regions_overlap(struct dlf_bytes addresses, struct dlf_bytes *gap);

/* ---- protection.c: the protection that each page of a block needs ---- */

enum dlf_claim {
    DLF_WORK_READS,
    DLF_WORK_WRITES,
    /* While one of these two lasts, such accesses succeed whatever else is claimed. */
    DLF_READS_PASS,
    DLF_WRITES_PASS,
    DLF_CLAIMS
};

/* Returns whether the block has any page that can be protected. The others need that. */
bool dlf_protection_prepare(struct dlf_block *block);
/* Adds `change`, which is 1 or -1, to the claims on each page that has any of the addresses. */
void dlf_protection_claim(struct dlf_block *block, struct dlf_bytes addresses, enum dlf_claim claim,
                          int change);
/* While there is a doubt, each page is closed until the CPU has been seen to touch it. */
void dlf_protection_doubt(struct dlf_block *block, int change);
void dlf_protection_excuse(struct dlf_block *block, struct dlf_bytes addresses, bool writes,
                           const void *thread);
void dlf_protection_end_excuses(const void *thread);
/* Whether so many more runs of protected pages would leave the process enough mappings. */
bool dlf_protection_has_room(size_t runs);
/* That which we have given the page at `address`. It accepts any block. */
enum dlf_protection dlf_protection_at(const struct dlf_block *block, uintptr_t address);
/* Gives a block in a slot that protection again, after something else has changed it. */
void dlf_protection_restore(struct dlf_block *block);
/* Opens the block for good. It accepts any block. */
void dlf_protection_stop(struct dlf_block *block);

/* ---- watch.c ---- */

void dlf_watch_begin(struct dlf_past_access *past);
void dlf_watch_end(struct dlf_past_access *past);
/* Closes a slot whose block the program has released. */
void dlf_watch_close(const struct dlf_slot *slot);
/* Opens what would stop the access. */
void dlf_watch_let_through(const struct dlf_cpu_access *access);
/* Protects again what was opened to let this thread's accesses through. */
void dlf_watch_resume(void);
/* Makes sure that faults come to us. */
void dlf_watch_faults(void);

/* ---- checksum.c ---- */

/* Sums the bytes that the past access reads and that no protection covers. */
void dlf_checksum_begin(struct dlf_past_access *past);
/* Sets `was_changed` if they differ now. They may change freely afterwards. */
void dlf_checksum_end(struct dlf_past_access *past);
/* Ends the sums of the bytes that work is to write. */
void dlf_checksum_expect(const struct dlf_past_access *write);
/* Gives up those of bytes that the CPU has been seen to write, and so has been reported for. */
void dlf_checksum_forget(struct dlf_block *block, struct dlf_bytes bytes);
void dlf_checksum_end_block(struct dlf_block *block);
/* Reports any change, and has done with the past access. */
void dlf_checksum_settle(struct dlf_past_access *past);
void dlf_checksum_drop(struct dlf_past_access *past);
/* Reports the changes to bytes that work reads, which the program has not waited for. */
void dlf_checksum_check_all(void);

/* ---- slack.c ---- */

/* Fills the block's slack, looks at it, and looks for the last time. */
void dlf_slack_begin(struct dlf_block *block);
void dlf_slack_check(struct dlf_block *block);
void dlf_slack_end(struct dlf_block *block);
void dlf_slack_check_all(void);

/* ---- delays.c. Those that delay give up the lock. ---- */

/* Returns whether the access, which has been judged, was delayed. */
bool dlf_delay_access(struct dlf_cpu_access *access);
void dlf_delay_wait(struct dlf_clock *clock);
void dlf_delay_host_function(struct dlf_clock *clock, struct dlf_site *site);
/* Judges the accesses that are being delayed again, since there is new work. */
void dlf_delays_spring(void);
void dlf_delays_after_fork(void);

/* ---- coverage.c: what the verdict says was checked ---- */

/* Whether the program may have a second thread. */
bool dlf_may_have_threads(void);
/* A host function runs on a thread of its own, and counts as one. */
void dlf_note_thread(void);

/* Notes how the checks stand now, since there is a new buffer or new work for them. */
void dlf_note_coverage(void);
