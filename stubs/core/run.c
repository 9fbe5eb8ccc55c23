#include "run.h"

#include <stdlib.h>
#include <string.h>

#include "core.h"
#include "report/environment.h"
#include "report/show.h"

/*
 * The copies are owned, and last as long as the process. These are atomic for ThreadSanitizer,
 * which cannot see that the system's loader makes other threads wait for our constructor.
 */
static atomic_bool started_in_run, started_with_backend;
static _Atomic(char *) first_check, first_options;
static _Atomic uint64_t lost_by; /* the process, if any, that could not count a message */

static char *
copy_variable(const char *name)
{
    const char *value = dls_getenv(name);

    return value ? dls_copy_text(value) : NULL;
}

static __attribute__((constructor)) void
enter_run(void)
{
    started_in_run = dls_file_variable(DLS_LEDGER_VARIABLE) != NULL;
    started_with_backend = dls_file_variable("DLASHIM_BACKEND") != NULL;
    dls_ledger();
    first_check = copy_variable("DLASHIM_CHECK");
    first_options = copy_variable("DLASHIM_FAKE");
}

struct dlf_run *
dlf_run(void)
{
    return started_in_run ? (struct dlf_run *)dls_ledger() : NULL;
}

DLS_EXPORT void
dlf_run_count_checked_kernel(void)
{
    if (dlf_run())
        dlf_run()->kernels_checked++;
}

bool
dlf_run_count(enum dls_message id, const struct dls_report *report)
{
    bool could_matter = report->level <= DLASHIM_LOG_NOTE && id != MSG_FAKE;
    struct dlf_run *run = dlf_run();

    if (could_matter && dls_ledger_error())
        lost_by = dls_process_id();
    if (!run || report->level > DLASHIM_LOG_NOTE ||
        !dlf_allow_accepts(&run->allowed, id, report->stacks))
        return dls_ledger_count(report);
    run->ledger.accepted[id]++;
    dls_ledger_journal(&run->ledger, report);
    return true;
}

void
dlf_run_finish(void)
{
    char text[DLS_REASON_MAX];

    if (lost_by != dls_process_id())
        return;
    dls_format(text, sizeof(text),
               "this process fails, since it could not add its messages to the file "
               "that " DLS_LEDGER_VARIABLE " names: %s; set TMPDIR to a folder that it can reach",
               strerror(dls_ledger_error()));
    dls_print_report(&(struct dls_report){
        .level = DLASHIM_LOG_ERROR, .id = dls_messages[MSG_FILE_ERROR].id, .text = text});
    fflush(stdout);
    _Exit(DLF_STATUS_RUN_FAILED);
}

static const char *
lasting_variable(const char *name, const char *first)
{
    const char *value = dls_getenv(name);
    /* Every run sets DLASHIM_BACKEND, and a program has no reason to unset that alone. */
    bool was_cleared = started_with_backend && !dls_getenv("DLASHIM_BACKEND");

    return !value && was_cleared ? first : value;
}

DLS_EXPORT const char *
dlf_check_variable(void)
{
    return lasting_variable("DLASHIM_CHECK", first_check);
}

const char *
dlf_options_variable(void)
{
    return lasting_variable("DLASHIM_FAKE", first_options);
}
