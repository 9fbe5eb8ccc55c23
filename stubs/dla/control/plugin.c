/*
 * The pytest plugin's verdict. Each test is a run of its own, with a ledger that its child
 * processes find as they would that of `dlashim run`. So no lack of descriptors or of room can lose
 * a message. The plugin calls these functions from one thread, and makes and removes the file.
 */
#include <errno.h>
#include <string.h>

#include "cpu/cpu.h"
#include "engines.h"
#include "summary.h"
#include "totals.h"

/* Room for some 20,000 messages. A test with more fails. */
#define JOURNAL_SIZE ((size_t)4 << 20)
#define FILE_SIZE (sizeof(struct dla_run_file) + JOURNAL_SIZE)

DLS_EXPORT size_t dlf_test_file_size(void);
DLS_EXPORT int dlf_test_begin(const char *path);
DLS_EXPORT const char *dlf_test_journal(size_t *size, bool *overflowed);
DLS_EXPORT void dlf_test_look(bool for_the_last_time);
DLS_EXPORT void dlf_test_end(void);

static struct dla_run_file *test_file; /* mapped, while a test runs */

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
    if (outer)
        memcpy(test_file->summary, outer->summary, sizeof(test_file->summary));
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
        if (!dlf_is_allowed(all.list[i]->id))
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
    dls_unmap_shared(test_file, FILE_SIZE);
    test_file = NULL;
}
