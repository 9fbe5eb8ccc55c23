#include "verdict.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "report/show.h"
#include "reports.h"
#include "system.h"

/* The tasks of an inner run count towards the limit of the one that it is inside. 0 is no limit. */
static uint64_t
tasks_until_stop(const struct rules *rules, const struct dla_run_file *outer)
{
    if (!outer || !outer->run.stop_after)
        return rules->stop_after;

    uint64_t ended = outer->run.tasks_ended;
    uint64_t left = ended < outer->run.stop_after ? outer->run.stop_after - ended : 1;

    return rules->stop_after && rules->stop_after < left ? rules->stop_after : left;
}

int
verdict_open(struct verdict *verdict, const struct rules *rules, const char *folder)
{
    struct dla_run_file *outer = (struct dla_run_file *)dls_ledger();
    struct dla_run_file *blank = allocate(1, sizeof(*blank));
    size_t size;

    *verdict = (struct verdict){.rules = rules, .outer = outer};
    dls_format(blank->run.ledger.mark, sizeof(blank->run.ledger.mark), DLS_LEDGER_MARK);
    blank->run.allowed = rules->allowed;
    /* An entry for which there is no room is still applied, when the findings are passed out. */
    if (outer)
        dla_inherit_entries(&blank->run, &outer->run);
    for (unsigned i = 0; i < blank->run.allowed.count; i++)
        if (!blank->run.allowed.entries[i].pattern[0])
            blank->run.ledger.allowed[blank->run.allowed.entries[i].id] = true;
    blank->run.stop_after = tasks_until_stop(rules, outer);
    /* With %p, each process writes a summary of its own. */
    if (!strstr(rules->summary, "%p"))
        memcpy(blank->summary, rules->summary, sizeof(blank->summary));

    /* A trace tells runs apart by the file's name, and an inner run goes on with the outer's. */
    const char *name = dls_base_name(outer ? dls_getenv(DLS_LEDGER_VARIABLE) : folder);

    dls_format(verdict->path, sizeof(verdict->path), "%s/%s", folder, name);

    /* Every byte is written now, so that a full disk cannot lose a message later. */
    int error = system_make_shared_file(verdict->path, blank, sizeof(*blank));

    free(blank);
    if (error)
        return error;
    verdict->file = dls_map_shared(verdict->path, &size);
    if (!verdict->file)
        return errno;
    return system_set_variable(DLS_LEDGER_VARIABLE, verdict->path) ? 0 : ENOMEM;
}

void
verdict_stop_outer(const struct verdict *verdict)
{
    struct dlf_run *outer = verdict->outer ? &verdict->outer->run : NULL;

    if (outer && outer->stop_after && outer->tasks_ended >= outer->stop_after)
        outer->stopped = true;
}

void
verdict_close(const struct verdict *verdict)
{
    if (verdict->file)
        dls_unmap_shared(verdict->file, sizeof(*verdict->file));
}

static bool
fails_the_run(const struct rules *rules, const struct dls_problem *problem)
{
    return rules->fails_on[problem->id] || (rules->strict && problem->level <= DLASHIM_LOG_WARNING);
}

/* A message of the command's own, which counts as a process's does. */
static void
say(const struct verdict *verdict, dlashim_log_level level, enum dls_message id, const char *raw)
{
    struct dls_ledger *ledger = &verdict->file->run.ledger;
    char text[DLS_MESSAGE_MAX];
    const struct dls_report report = {
        .level = level,
        .id = dls_messages[id].id,
        .text = dls_escape(text, sizeof(text), raw, DLS_FOR_TERMINAL),
    };

    dls_show(&report);
    if (ledger->allowed[id])
        ledger->accepted[id]++;
    else
        dls_ledger_add(ledger, &report, "dlashim run", 1);
}

static void
note_unmatched_entries(const struct verdict *verdict)
{
    const struct dlf_run *run = &verdict->file->run;
    char text[DLS_MESSAGE_MAX];

    /* The run's own entries are the first in its list. */
    for (unsigned i = 0; i < verdict->rules->allowed.count; i++) {
        const struct dlf_allow_entry *entry = &verdict->rules->allowed.entries[i];
        bool is_whole_id = !entry->pattern[0];

        if (run->allowed.entries[i].has_matched || (is_whole_id && run->ledger.accepted[entry->id]))
            continue;
        dls_format(text, sizeof(text), DLF_UNMATCHED_FORMAT, dls_messages[entry->id].id,
                   is_whole_id ? "" : ":", entry->pattern);
        say(verdict, DLASHIM_LOG_NOTE, MSG_UNUSED_OPTION, text);
    }
}

static void
write_summary(const struct verdict *verdict)
{
    const struct dla_run_file *file = verdict->file;
    struct dla_run_file *outer = verdict->outer;

    if (!file->totals.profile[0])
        return;
    if (outer && strcmp(outer->summary, file->summary) == 0) {
        dla_add_totals(&outer->totals, &file->totals);
        return;
    }

    int error = dla_write_summary(file->summary, &file->totals, &file->run.ledger);
    char text[DLS_MESSAGE_MAX];

    if (!error)
        return;
    dls_format(text, sizeof(text), "cannot write the summary %s: %s; name another file",
               file->summary, strerror(error));
    say(verdict, DLASHIM_LOG_WARNING, MSG_FILE_ERROR, text);
}

static void
print_problem(const struct dla_problems *problems, const struct dls_problem *problem)
{
    char program[DLS_PROGRAM_MAX], text[DLS_MESSAGE_MAX], entry[DLF_ENTRY_MAX];

    /* Any process of the run could write to the ledger, so its text is not trusted. */
    dls_escape(program, sizeof(program), problem->program, DLS_FOR_TERMINAL);
    dls_escape(text, sizeof(text), problem->text, DLS_FOR_TERMINAL);
    dla_suggest_entry(problems, problem, entry);

    const char *quote = strchr(entry, '?') ? "'" : "";

    fprintf(stderr, "  %" PRIu64 " x %s [%s] in %s\n      %s\n      to accept it: --allow %s%s%s\n",
            (uint64_t)problem->count, dls_level_name(problem->level), dls_messages[problem->id].id,
            program, text, quote, entry, quote);
}

/* Returns whether none of them fails the run. */
static bool
report_problems(const struct rules *rules, const struct dla_problems *problems)
{
    uint64_t failing = 0, others = 0;

    for (size_t i = 0; i < problems->count; i++) {
        if (fails_the_run(rules, problems->list[i]))
            failing += problems->list[i]->count;
        else if (problems->list[i]->level <= DLASHIM_LOG_WARNING)
            others += problems->list[i]->count;
    }
    if (failing)
        fprintf(stderr, "dlashim run: %s by %" PRIu64 " message%s:\n",
                dls_wants_colour() ? "\033[1;31mfailed\033[0m" : "failed", failing,
                failing == 1 ? "" : "s");
    else if (others)
        fprintf(stderr, "dlashim run: --strict would have failed it by %" PRIu64 " message%s:\n",
                others, others == 1 ? "" : "s");
    for (size_t i = 0; i < problems->count; i++)
        if (is_failure(rules, problems->list[i]))
            print_problem(problems, problems->list[i]);
    return failing == 0;
}

/* Says why a run that passes may show less than it seems to. */
static void
report_weaknesses(const struct verdict *verdict)
{
    const struct dlf_run *run = &verdict->file->run;
    dlashim_check_mode mode;

    dls_parse_check_mode(dls_getenv("DLASHIM_CHECK"), &mode);
    if (mode == DLASHIM_CHECK_OFF && !verdict->rules->chose_check_mode)
        fprintf(stderr, "dlashim run: DLASHIM_CHECK=off is inherited, so no misuse was looked for; "
                        "unset it, or add --check warn\n");
    else if (mode != DLASHIM_CHECK_OFF && run->unchecked)
        fprintf(stderr, "dlashim run: a program ran with DLASHIM_CHECK=off, or switched its checks "
                        "off, so no misuse was looked for in it\n");
}

static void
print_count(uint64_t count, const char *one, const char *several)
{
    fprintf(stderr, "%" PRIu64 " %s", count, count == 1 ? one : several);
}

/* Of several processes, it tells of the one that was checked least. */
static void
print_cpu_coverage(unsigned coverage)
{
    static const struct {
        enum dlf_coverage kind;
        const char *text;
    } kinds[] = {
        {DLF_RACES_UNSOUGHT, "races were not looked for"},
        {DLF_CPU_UNSEEN, "the CPU was not watched"},
        {DLF_CPU_BY_PAGE, "the CPU was seen by the page, with no instrumented code"},
        {DLF_CPU_BY_BYTE, "the CPU was seen to the byte in instrumented code"},
    };
    size_t found = 0;

    for (size_t i = 0; i < DLS_COUNT(kinds); i++)
        if (coverage & kinds[i].kind && found++ == 0)
            fprintf(stderr, "; %s", kinds[i].text);
    if (found > 1)
        fputs(" for part of the run", stderr);
}

/* The closing line. */
static void
report_coverage(const struct dlf_run *run)
{
    unsigned coverage = run->coverage;
    uint64_t accepted = 0;

    if (!run->reached) {
        fputs("dlashim run: nothing reached the fakes, so nothing was checked; --expect-tasks 1 "
              "makes that a failure\n",
              stderr);
        return;
    }
    fputs("dlashim run: checked ", stderr);
    print_count(run->tasks_ended, "task, ", "tasks, ");
    print_count(run->kernels_ended, "kernel and ", "kernels and ");
    print_count(run->transfers_ended, "copy or fill", "copies or fills");
    if (run->kernels_ended)
        fprintf(stderr, "; %" PRIu64 " of the kernels had the checks inside", run->kernels_checked);
    print_cpu_coverage(coverage);
    if (coverage & DLF_THREADS_UNDELAYED)
        fputs("; the program has threads, whose timing was not tested: run it with --delays too",
              stderr);
    else if (coverage & DLF_THREADS_DELAYED)
        fputs("; its threads were delayed", stderr);
    for (size_t id = 0; id < DLS_MESSAGE_COUNT; id++)
        accepted += run->ledger.accepted[id];
    if (accepted) {
        fputs("; ", stderr);
        print_count(accepted, "message was accepted", "messages were accepted");
    }
    fputc('\n', stderr);
}

/* Writes what fails the run apart from its findings, or leaves `objection` empty. */
static void
find_objection(const struct verdict *verdict, const struct dla_problems *problems,
               char objection[DLS_REASON_MAX])
{
    uint64_t ended = verdict->file->run.tasks_ended;
    char real[DLS_PATH_MAX];

    if (!dls_real_path(verdict->path, real))
        dls_because(objection, "the run's messages may be lost, as %s is gone; leave it be",
                    verdict->path);
    else if (problems->cut_short)
        dls_because(objection, "a message is lost, as its process died while recording it");
    else if (ended < verdict->rules->expected_tasks)
        dls_because(objection, "--expect-tasks asks for %" PRIu64 " and %" PRIu64 " ended",
                    verdict->rules->expected_tasks, ended);
}

static bool
write_reports(const struct run_result *result)
{
    bool has_sarif = !result->rules->sarif[0] || write_sarif(result);
    bool has_junit = !result->rules->junit[0] || write_junit(result);

    return has_sarif && has_junit;
}

void
verdict_give_up(const struct rules *rules, const char *program, const char *trouble)
{
    static const struct dla_problems none;

    write_reports(&(struct run_result){rules, &none, program, trouble});
}

bool
verdict_give(const struct verdict *verdict, const char *program, const char *trouble)
{
    const struct rules *rules = verdict->rules;
    const struct dlf_run *run = &verdict->file->run;
    struct dla_problems problems = {0};
    char objection[DLS_REASON_MAX] = "";
    char shown[DLS_MESSAGE_MAX];

    /* A program that was stopped may have been about to ask. */
    if (run->unasked_errors && !run->stopped)
        say(verdict, DLASHIM_LOG_WARNING, MSG_IGNORED_ERROR, DLA_UNASKED_IN_RUN);
    note_unmatched_entries(verdict);
    write_summary(verdict);
    dla_list_problems(&run->ledger, &problems);
    if (verdict->outer)
        dla_pass_outwards(run, &problems, &verdict->outer->run);
    if (!rules->judged)
        return true;
    find_objection(verdict, &problems, objection);

    struct run_result result = {rules, &problems, program, trouble[0] ? trouble : objection};
    bool is_written = write_reports(&result);

    if (run->stopped)
        fprintf(stderr, "dlashim run: stopped the program after %" PRIu64 " tasks\n",
                (uint64_t)run->tasks_ended);
    report_weaknesses(verdict);
    if (objection[0])
        fprintf(stderr, "dlashim run: failed, since %s\n",
                dls_escape(shown, sizeof(shown), objection, DLS_FOR_TERMINAL));

    bool has_no_findings = report_problems(rules, &problems);

    report_coverage(run);
    return has_no_findings && is_written && !objection[0];
}
