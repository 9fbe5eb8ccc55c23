#include <inttypes.h>

#include <dlashim/doctor.h>

#include "command.h"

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
library_as_text(const char *title, const dlashim_library *library, const char *version)
{
    printf("%s: ", title);
    print_text(library->path ? library->path : "not found");
    if (*version)
        printf(", version %s", version);
    printf("\n");
    for (const dlashim_candidate *at = library->candidates; at; at = at->next) {
        printf("  %-8s ", at->fate <= DLASHIM_FATE_ABSENT ? fates[at->fate] : "skipped");
        print_text(at->path);
        printf(" (");
        print_text(at->origin);
        printf(")");
        if (at->fate != DLASHIM_FATE_CHOSEN) {
            printf(": ");
            print_text(at->reason);
        }
        printf("\n");
    }
    for (const char *const *name = library->missing; name && *name; name++)
        printf("  lacks    %s\n", *name);
    printf("\n");
}

static void
as_text(const dlashim_report *report)
{
    struct versions versions = versions_of(report);

    printf("dlashim %s\n\n", dlashim_version());
    library_as_text(report->is_fake ? "cuDLA (fake)" : "cuDLA", report->cudla, versions.cudla);
    library_as_text("CUDA driver", report->cuda, versions.cuda);
    library_as_text("NvSciBuf", report->nvscibuf, "");
    library_as_text("NvSciSync", report->nvscisync, "");
    printf("Engines: %" PRIu64, report->engines);
    if (report->status != cudlaSuccess)
        printf(" (%s, %d)", dlashim_status_name(report->status), (int)report->status);
    printf("\nVerdict: %s\nWhat to do: %s\n", verdicts[report->verdict].words, report->advice);
}

static void
library_as_json(const char *key, const dlashim_library *library, const char *version)
{
    printf(",\n  \"%s\": {\n    \"path\": ", key);
    print_json(library->path);
    printf(",\n    \"version\": ");
    print_json(*version ? version : NULL);
    printf(",\n    \"missing\": [");
    for (const char *const *name = library->missing; name && *name; name++)
        printf("%s\"%s\"", name > library->missing ? ", " : "", *name);
    printf("],\n    \"candidates\": [");
    for (const dlashim_candidate *at = library->candidates; at; at = at->next) {
        printf("\n      {\"path\": ");
        print_json(at->path);
        printf(", \"origin\": ");
        print_json(at->origin);
        printf(", \"fate\": \"%s\", \"reason\": ", fates[at->fate]);
        print_json(at->reason);
        printf("}%s", at->next ? "," : "\n    ");
    }
    printf("]\n  }");
}

static void
as_json(const dlashim_report *report)
{
    struct versions versions = versions_of(report);

    printf("{\n  \"dlashim\": \"%s\",\n  \"verdict\": \"%s\",\n  \"usable\": %s,\n  \"fake\": %s,\n"
           "  \"engines\": %" PRIu64 ",\n  \"status\": %d,\n  \"status_name\": \"%s\",\n"
           "  \"advice\": ",
           dlashim_version(), verdicts[report->verdict].key,
           report->verdict == DLASHIM_VERDICT_USABLE ? "true" : "false",
           report->is_fake ? "true" : "false", report->engines, (int)report->status,
           dlashim_status_name(report->status));
    print_json(report->advice);
    library_as_json("cudla", report->cudla, versions.cudla);
    library_as_json("cuda", report->cuda, versions.cuda);
    library_as_json("nvscibuf", report->nvscibuf, "");
    library_as_json("nvscisync", report->nvscisync, "");
    printf("\n}\n");
}

static int
doctor(const struct arguments *arguments)
{
    dlashim_report *report = dlashim_diagnose();

    if (!report) {
        fail(MSG_OUT_OF_MEMORY, "there is no memory for the report; free some");
        return STATUS_FAILED;
    }
    (last_value(arguments, 0) ? as_json : as_text)(report);

    int status = report->verdict == DLASHIM_VERDICT_USABLE ? 0 : STATUS_FAILED;

    dlashim_report_free(report);
    return status;
}

static const struct option options[] = {{"json", NULL, "Print JSON"}};

const struct command doctor_command = {
    .name = "doctor",
    .usage = "[--json]",
    .summary = "Show which libraries were tried, which were chosen, and why",
    .details = "The exit status is 0 if a DLA is usable, and 1 if not.\n",
    .options = options,
    .option_count = DLS_COUNT(options),
    .takes = TAKES_NOTHING,
    .usage_status = STATUS_USAGE,
    .run = doctor,
};
