/* `dlashim doctor`: prints the report of dlashim_diagnose(). */
#include <inttypes.h>

#include <dlashim/doctor.h>

#include "command.h"

enum {
    ALL,
    JSON
};

static const struct option options[] = {
    [ALL] = {"all", NULL, "List every place where a library was not found"},
    [JSON] = {"json", NULL, "Print JSON, which always lists them"},
};

static const char *const fates[] = {
    "chosen", "absent", "shim", "unusable", "missing-dependency", "load-failed", "wrong-library",
};

static const struct {
    const char *key, *words;
} verdicts[] = {
    {"usable", "a DLA is usable"},
    {"no-library", "there is no usable cuDLA library"},
    {"no-driver", "there is a cuDLA library, but no DLA driver"},
    {"no-dla", "there is a driver, but no DLA"},
    {"failing", "the driver fails"},
};

/* These are empty if the version is unknown. */
struct versions {
    char cudla[64], cuda[32];
};

static struct versions
versions_of(const dlashim_report *report)
{
    struct versions text = {"", ""};
    uint64_t cudla = report->cudla_version;

    if (cudla)
        dls_format(text.cudla, sizeof(text.cudla), "%" PRIu64 ".%" PRIu64 ".%" PRIu64,
                   cudla / 1000000, cudla / 1000 % 1000, cudla % 1000);
    if (report->cuda_version)
        dls_format(text.cuda, sizeof(text.cuda), "%d.%d", report->cuda_version / 1000,
                   report->cuda_version % 1000 / 10);
    return text;
}

static void
candidate_as_text(const dlashim_candidate *candidate)
{
    bool was_skipped = candidate->fate > DLASHIM_FATE_ABSENT;

    printf("  %-8s ", was_skipped ? "skipped" : fates[candidate->fate]);
    print_text(candidate->path);
    printf(" (");
    print_text(candidate->origin);
    printf(")");
    if (candidate->fate != DLASHIM_FATE_CHOSEN) {
        printf(": ");
        print_text(candidate->reason);
    }
    printf("\n");
}

static void
library_as_text(const char *title, const dlashim_library *library, const char *version, bool all)
{
    size_t absent = 0;

    for (const dlashim_candidate *at = library->candidates; at; at = at->next)
        absent += at->fate == DLASHIM_FATE_ABSENT;

    /* A lone one is no longer than its count, and is usually a path that the user mistyped. */
    bool folds = !all && absent > 1;

    printf("\n%s: ", title);
    print_text(library->path ? library->path : "not found");
    if (*version)
        printf(", version %s", version);
    printf("\n");
    if (folds)
        printf("  absent   from %zu places, which --all lists\n", absent);
    for (const dlashim_candidate *at = library->candidates; at; at = at->next)
        if (!folds || at->fate != DLASHIM_FATE_ABSENT)
            candidate_as_text(at);
    for (const char *const *name = library->missing; name && *name; name++)
        printf("  lacks    %s\n", *name);
}

static void
report_as_text(const dlashim_report *report, bool all)
{
    struct versions versions = versions_of(report);

    printf("Verdict: %s\nWhat to do: %s\n", verdicts[report->verdict].words, report->advice);
    printf("Engines: %" PRIu64, report->engines);
    if (report->status != cudlaSuccess)
        printf(" (%s, %d)", dlashim_status_name(report->status), (int)report->status);
    printf("\n");
    library_as_text(report->is_fake ? "cuDLA (fake)" : "cuDLA", report->cudla, versions.cudla, all);
    library_as_text("CUDA driver", report->cuda, versions.cuda, all);
    library_as_text("NvSciBuf", report->nvscibuf, "", all);
    library_as_text("NvSciSync", report->nvscisync, "", all);
    printf("\ndlashim %s\n", dlashim_version());
}

static void
library_as_json(struct dls_json *json, const char *key, const dlashim_library *library,
                const char *version)
{
    dls_json_open(json, key, '{');
    dls_json_string(json, "path", library->path);
    dls_json_string(json, "version", *version ? version : NULL);
    dls_json_open(json, "missing", '[');
    for (const char *const *name = library->missing; name && *name; name++)
        dls_json_string(json, NULL, *name);
    dls_json_close(json, ']');
    dls_json_open(json, "candidates", '[');
    for (const dlashim_candidate *at = library->candidates; at; at = at->next) {
        dls_json_open(json, NULL, '{');
        dls_json_string(json, "path", at->path);
        dls_json_string(json, "origin", at->origin);
        dls_json_string(json, "fate", fates[at->fate]);
        dls_json_string(json, "reason", at->reason);
        dls_json_close(json, '}');
    }
    dls_json_close(json, ']');
    dls_json_close(json, '}');
}

static void
report_as_json(const dlashim_report *report)
{
    struct versions versions = versions_of(report);
    struct dls_json json = {.lines = 3};

    dls_json_open(&json, NULL, '{');
    dls_json_string(&json, "dlashim", dlashim_version());
    dls_json_string(&json, "verdict", verdicts[report->verdict].key);
    dls_json_bool(&json, "usable", report->verdict == DLASHIM_VERDICT_USABLE);
    dls_json_bool(&json, "fake", report->is_fake);
    dls_json_unsigned(&json, "engines", report->engines);
    dls_json_signed(&json, "status", report->status);
    dls_json_string(&json, "status_name", dlashim_status_name(report->status));
    dls_json_string(&json, "advice", report->advice);
    library_as_json(&json, "cudla", report->cudla, versions.cudla);
    library_as_json(&json, "cuda", report->cuda, versions.cuda);
    library_as_json(&json, "nvscibuf", report->nvscibuf, "");
    library_as_json(&json, "nvscisync", report->nvscisync, "");
    dls_json_close(&json, '}');
    print_json_document(&json);
}

static int
doctor(const struct arguments *arguments)
{
    dlashim_report *report = dlashim_diagnose();

    if (!report) {
        fail(MSG_OUT_OF_MEMORY, "there is no memory for the report; free some");
        return STATUS_FAILED;
    }
    if (last_value(arguments, JSON))
        report_as_json(report);
    else
        report_as_text(report, last_value(arguments, ALL) != NULL);

    bool usable = report->verdict == DLASHIM_VERDICT_USABLE;

    dlashim_report_free(report);
    return usable ? 0 : STATUS_FAILED;
}

const struct command doctor_command = {
    .name = "doctor",
    .usage = "[--all] [--json]",
    .summary = "Say whether a DLA is usable, and which libraries were chosen",
    .details = "The exit status is 0 if a DLA is usable, and 1 if not.\n",
    .examples = "  dlashim doctor                    # this machine\n"
                "  dlashim run -- dlashim doctor     # the fakes\n",
    .options = options,
    .option_count = DLS_COUNT(options),
    .takes = TAKES_NOTHING,
    .usage_status = STATUS_USAGE,
    .run = doctor,
};
