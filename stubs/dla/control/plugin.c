/*
 * The pytest plugin's verdict. Each test is a run of its own, with a ledger that its child
 * processes find as they would that of `dlashim run`. So no lack of descriptors or of room can lose
 * a message. The plugin calls these functions from one thread, and makes and removes the file.
 */
#include "plugin.h"

#include <errno.h>
#include <string.h>

#include "cpu/cpu.h"
#include "engines.h"
#include "history.h"
#include "summary.h"
#include "totals.h"

/* Room for some 20,000 messages with their stacks. A test with more fails. */
#define JOURNAL_SIZE ((size_t)16 << 20)
#define FILE_SIZE (sizeof(struct dla_run_file) + JOURNAL_SIZE)

DLS_EXPORT size_t dlf_test_file_size(void);
DLS_EXPORT int dlf_test_begin(const char *path);
DLS_EXPORT const char *dlf_test_journal(size_t *size, bool *overflowed);
DLS_EXPORT int dlf_test_expect(const char *id);
DLS_EXPORT bool dlf_test_accepts(const char *id, const char *stacks);
DLS_EXPORT const char *dlf_test_show_stacks(const char *stacks);
DLS_EXPORT const char *dlf_test_suggest(const char *id, const char *stacks,
                                        const char *const *others, size_t count);
DLS_EXPORT const char *dlf_test_entry(size_t index, bool *has_matched);
DLS_EXPORT void dlf_test_look(bool for_the_last_time);
DLS_EXPORT void dlf_test_end(void);

static struct dla_run_file *test_file; /* mapped, while a test runs */
static unsigned inherited_entries;     /* those in it that are an outer run's */

DLS_EXPORT size_t
dlf_test_file_size(void)
{
    return FILE_SIZE;
}

/* `path` names a file of zeros, of the size above. Returns 0 or an errno value. */
DLS_EXPORT int
dlf_test_begin(const char *path)
{
    const struct dla_run_file *outer = (struct dla_run_file *)dlf_run();
    size_t size;

    test_file = dls_map_shared(path, &size);
    if (!test_file)
        return errno;

    struct dls_ledger *ledger = &test_file->run.ledger;

    dls_format(ledger->mark, sizeof(ledger->mark), DLS_LEDGER_MARK);
    ledger->journal_offset = sizeof(*test_file);
    ledger->journal_size = JOURNAL_SIZE;
    if (outer) {
        memcpy(test_file->summary, outer->summary, sizeof(test_file->summary));
        dla_inherit_entries(&test_file->run, &outer->run);
    }
    inherited_entries = test_file->run.allowed.count;
    dlf_journal_in(ledger);
    return 0;
}

/* The lines are borrowed until dlf_test_end(). */
DLS_EXPORT const char *
dlf_test_journal(size_t *size, bool *overflowed)
{
    const struct dls_ledger *ledger = &test_file->run.ledger;
    uint64_t used = ledger->journal_used;

    *size = used < JOURNAL_SIZE ? used : JOURNAL_SIZE;
    *overflowed = ledger->journal_overflowed;
    return (const char *)(test_file + 1);
}

struct dlf_allow_list *
dla_test_entries(void)
{
    return test_file ? &test_file->run.allowed : NULL;
}

/* Keeps an ID from failing a run round pytest. Unlike an entry of the test's, it excuses nothing.
 */
DLS_EXPORT int
dlf_test_expect(const char *id)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    enum dls_message message;

    if (!dls_find_message(id, &message))
        return dlf_refuse(cudlaErrorInvalidParam, MSG_BAD_ARGUMENT,
                          "no message has the ID \"%.200s\"; use one from docs/messages.md", id);
    dlf_allow_copy(dlf_allowed(), &(struct dlf_allow_entry){.id = message});
    return cudlaSuccess;
}

/* Whether an entry of the test's, or of a run round it, accepts a message of the journal. */
DLS_EXPORT bool
dlf_test_accepts(const char *id, const char *stacks)
{
    enum dls_message message;

    return dls_find_message(id, &message) &&
           dlf_allow_accepts(&test_file->run.allowed, message, stacks);
}

/* Each of these texts is borrowed until the next call. */
DLS_EXPORT const char *
dlf_test_show_stacks(const char *stacks)
{
    static char text[DLS_SHOWN_STACKS_MAX];

    text[0] = '\0';
    dls_append_stacks(text, sizeof(text), stacks);
    return text;
}

DLS_EXPORT const char *
dlf_test_suggest(const char *id, const char *stacks, const char *const *others, size_t count)
{
    static char entry[DLF_ENTRY_MAX];
    enum dls_message message;

    if (!dls_find_message(id, &message))
        return id;
    dlf_allow_suggest(message, stacks, others, count, entry);
    return entry;
}

/* One of the test's own entries, or NULL past the last. */
DLS_EXPORT const char *
dlf_test_entry(size_t index, bool *has_matched)
{
    static char text[DLF_ENTRY_MAX];
    const struct dlf_allow_list *list = &test_file->run.allowed;

    if (inherited_entries + index >= list->count)
        return NULL;

    const struct dlf_allow_entry *entry = &list->entries[inherited_entries + index];

    *has_matched = entry->has_matched;
    dls_format(text, sizeof(text), "%s%s%s", dls_messages[entry->id].id,
               entry->pattern[0] ? ":" : "", entry->pattern);
    return text;
}

/* Reports what would otherwise be found only when a buffer is freed, or when the process ends. */
DLS_EXPORT void
dlf_test_look(bool for_the_last_time)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    dlf_cpu_await_kernels();
    dlf_cpu_look_back();
    if (!for_the_last_time)
        return;
    dla_report_unasked_errors("at the test's end");
    dla_tell_lasting_looks();
    if (test_file->run.unasked_errors)
        dlf_say(MSG_IGNORED_ERROR, DLA_UNASKED_IN_RUN);
}

/* This process has told an outer run of its own messages already. Its children's follow now. */
static void
tell_outer_run(struct dla_run_file *outer)
{
    struct dla_problems all = {0}, unexpected = {0};

    dla_list_problems(&test_file->run.ledger, &all);
    for (size_t i = 0; i < all.count; i++)
        if (!dlf_allow_accepts(dlf_allowed(), all.list[i]->id, all.list[i]->stacks))
            unexpected.list[unexpected.count++] = all.list[i];
    dla_pass_outwards(&test_file->run, &unexpected, &outer->run);
    if (test_file->totals.profile[0])
        dla_add_totals(&outer->totals, &test_file->totals);
}

DLS_EXPORT void
dlf_test_end(void)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);

    dlf_journal_in(NULL);
    if (dlf_run())
        tell_outer_run((struct dla_run_file *)dlf_run());
    /* The plugin tells of entries that were needless, once it has seen every test. */
    for (unsigned i = 0; i < dlf_allowed()->count; i++)
        dlf_allowed()->entries[i].has_matched = true;
    dls_unmap_shared(test_file, FILE_SIZE);
    test_file = NULL;
}
