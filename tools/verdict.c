#include "verdict.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "report/show.h"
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
    for (size_t id = 0; id < DLS_MESSAGE_COUNT; id++)
        blank->run.ledger.allowed[id] =
            rules->allowed[id] || (outer && outer->run.ledger.allowed[id]);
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

/* A warning of the command's own, which counts as a process's does. */
static void
warn(const struct verdict *verdict, enum dls_message id, const char *raw)
{
    struct dls_ledger *ledger = &verdict->file->run.ledger;
    char text[DLS_MESSAGE_MAX];
    const struct dls_report report = {
        .level = DLASHIM_LOG_WARNING,
        .id = dls_messages[id].id,
        .text = dls_escape(text, sizeof(text), raw, DLS_FOR_TERMINAL),
    };

    dls_show(&report);
    if (!ledger->allowed[id])
        dls_ledger_add(ledger, &report, "dlashim run", 1);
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

    int error = dla_write_summary(file->summary, &file->totals);
    char text[DLS_MESSAGE_MAX];

    if (!error)
        return;
    dls_format(text, sizeof(text), "cannot write the summary %s: %s; name another file",
               file->summary, strerror(error));
    warn(verdict, MSG_FILE_ERROR, text);
}

static void
print_problem(const struct dls_problem *problem)
{
    char program[DLS_PROGRAM_MAX], text[DLS_MESSAGE_MAX];

    /* Any process of the run could write to the ledger, so its text is not trusted. */
    dls_escape(program, sizeof(program), problem->program, DLS_FOR_TERMINAL);
    dls_escape(text, sizeof(text), problem->text, DLS_FOR_TERMINAL);
    fprintf(stderr, "  %" PRIu64 " x %s [%s] in %s\n      %s\n", (uint64_t)problem->count,
            dls_level_name(problem->level), dls_messages[problem->id].id, program, text);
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
        if (fails_the_run(rules, problems->list[i]) ||
            problems->list[i]->level <= DLASHIM_LOG_WARNING)
            print_problem(problems->list[i]);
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
    fputc('\n', stderr);
}

static bool
ledger_is_whole(const struct verdict *verdict, const struct dla_problems *problems)
{
    char real[DLS_PATH_MAX];

    if (!dls_real_path(verdict->path, real))
        return fail(MSG_FILE_ERROR, "the run's messages may be lost, since %s is gone; leave it be",
                    verdict->path);
    if (problems->cut_short)
        return fail(MSG_FILE_ERROR, "a message is lost, since its process died while recording it");
    return true;
}

bool
verdict_give(const struct verdict *verdict)
{
    const struct rules *rules = verdict->rules;
    const struct dlf_run *run = &verdict->file->run;
    struct dla_problems problems = {0};

    /* A program that was stopped may have been about to ask. */
    if (run->unasked_errors && !run->stopped)
        warn(verdict, MSG_IGNORED_ERROR, DLA_UNASKED_IN_RUN);
    write_summary(verdict);
    dla_list_problems(&run->ledger, &problems);
    if (verdict->outer)
        dla_pass_outwards(run, &problems, &verdict->outer->run);
    if (!rules->judged)
        return true;

    uint64_t ended = run->tasks_ended;
    bool passes = ledger_is_whole(verdict, &problems);

    if (run->stopped)
        fprintf(stderr, "dlashim run: stopped the program after %" PRIu64 " tasks\n", ended);
    report_weaknesses(verdict);
    if (ended < rules->expected_tasks) {
        fprintf(stderr,
                "dlashim run: failed, since --expect-tasks asks for %" PRIu64 " and %" PRIu64
                " ended\n",
                rules->expected_tasks, ended);
        passes = false;
    }
    if (!report_problems(rules, &problems))
        passes = false;
    report_coverage(run);
    return passes;
}
