#include "totals.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "core/frames.h"

static void
write_engines(struct dls_json *json, const struct dla_totals *totals)
{
    static const char *const names[DLA_TASK_COUNTS] = {"submitted", "ended", "failed"};
    size_t at = DLA_TOTAL_TASKS;

    dls_json_open(json, "engines", '[');
    for (unsigned engine = 0; engine < totals->engines; engine++) {
        dls_json_open(json, NULL, '{');
        for (size_t i = 0; i < DLA_TASK_COUNTS; i++)
            dls_json_unsigned(json, names[i], totals->counts[at++]);
        dls_json_close(json, '}');
    }
    dls_json_close(json, ']');
}

static void
write_inputs(struct dls_json *json, const struct dla_totals *totals)
{
    dls_json_open(json, "last_inputs", '[');
    for (uint32_t i = 0; i < totals->input_count; i++) {
        dls_json_open(json, NULL, '{');
        dls_json_string(json, "name", totals->inputs[i].name);
        dls_json_unsigned(json, "size", totals->inputs[i].size);
        dls_json_unsigned(json, "crc32", totals->inputs[i].crc32);
        dls_json_close(json, '}');
    }
    dls_json_close(json, ']');
}

static void
write_ranges(struct dls_json *json, const struct dla_totals *totals)
{
    dls_json_open(json, "tensors", '[');
    for (uint32_t i = 0; i < totals->range_count; i++) {
        const struct dla_range *range = &totals->ranges[i];

        dls_json_open(json, NULL, '{');
        dls_json_string(json, "name", range->name);
        dls_json_string(json, "kind", range->is_input ? "input" : "output");
        dls_json_unsigned(json, "tasks", range->tasks);
        dls_json_real(json, "scale", range->scale > 0 ? range->scale : NAN);
        dls_json_real(json, "min", range->has_finite ? range->least : NAN);
        dls_json_real(json, "max", range->has_finite ? range->most : NAN);
        dls_json_real(json, "clipped", (double)range->clipped / (double)range->values);
        dls_json_close(json, '}');
    }
    dls_json_close(json, ']');
}

static void
write_live(struct dls_json *json, const struct dla_totals *totals)
{
    static const char *const groups[DLA_TOTAL_MESSAGES - DLA_TOTAL_LIVE] = {
        "total",         "devices",      "modules",     "registrations",
        "cuda_memory",   "cuda_streams", "cuda_events", "cuda_other",
        "nvsci_buffers", "nvsci_syncs",  "nvsci_other",
    };

    dls_json_open(json, "live", '{');
    for (size_t i = 0; i < DLS_COUNT(groups); i++)
        dls_json_unsigned(json, groups[i], totals->counts[DLA_TOTAL_LIVE + i]);
    dls_json_close(json, '}');
}

static void
write_messages(struct dls_json *json, const struct dla_totals *totals)
{
    dls_json_open(json, "messages", '{');
    for (size_t id = 0; id < DLS_MESSAGE_COUNT; id++)
        if (totals->counts[DLA_TOTAL_MESSAGES + id])
            dls_json_unsigned(json, dls_messages[id].id, totals->counts[DLA_TOTAL_MESSAGES + id]);
    dls_json_close(json, '}');
    dls_json_unsigned(json, "problems", totals->counts[DLA_TOTAL_PROBLEMS]);
}

static void
write_stacks(struct dls_json *json, const char *stacks)
{
    dls_json_open(json, "stacks", '[');
    for (struct dlf_heading heading; dlf_next_stack(&stacks, &heading);) {
        dls_json_open(json, NULL, '{');
        dls_json_string(json, "heading", heading.text);
        dls_json_bool(json, "side", heading.is_side);
        dls_json_open(json, "frames", '[');
        for (struct dlf_frame frame; dlf_next_frame(&stacks, &frame);) {
            dls_json_open(json, NULL, '{');
            dls_json_string(json, "function", frame.function[0] ? frame.function : NULL);
            dls_json_string(json, "file", frame.file);
            dls_json_unsigned(json, "line", frame.line);
            dls_json_close(json, '}');
        }
        dls_json_close(json, ']');
        dls_json_close(json, '}');
    }
    dls_json_close(json, ']');
}

static void
write_findings(struct dls_json *json, const struct dls_ledger *ledger)
{
    /* This may be on a small stack. Its callers hold the fakes' lock, or have one thread. */
    static struct dla_problems problems;
    char entry[DLF_ENTRY_MAX];

    problems.count = 0;
    if (ledger)
        dla_list_problems(ledger, &problems);
    dls_json_open(json, "findings", '[');
    for (size_t i = 0; i < problems.count; i++) {
        const struct dls_problem *problem = problems.list[i];

        if (!dla_is_finding(problem))
            continue;
        dla_suggest_entry(&problems, problem, entry);
        dls_json_open(json, NULL, '{');
        dls_json_string(json, "id", dls_messages[problem->id].id);
        dls_json_string(json, "level", dls_level_name(problem->level));
        dls_json_unsigned(json, "count", problem->count);
        dls_json_string(json, "program", problem->program);
        dls_json_string(json, "text", problem->text);
        dls_json_string(json, "allow", entry);
        write_stacks(json, problem->stacks);
        dls_json_close(json, '}');
    }
    dls_json_close(json, ']');
}

/* Processes that name one file take turns, so that it always holds one whole summary. */
static int
replace_file(const char *pattern, const char *text)
{
    FILE *file = dls_open_for_process(pattern, 'u');

    if (!file)
        return errno;
    dls_file_take_turn(file);

    int error = dls_file_cut(file, 0) ? dls_file_write(file, text, strlen(text)) : errno;

    if (!error)
        error = dls_file_write(file, "\n", 1);

    return fclose(file) == 0 ? error : errno;
}

int
dla_write_summary(const char *pattern, const struct dla_totals *totals,
                  const struct dls_ledger *findings)
{
    struct dls_json json = {.lines = 1};

    dls_json_open(&json, NULL, '{');
    dls_json_string(&json, "profile", totals->profile);
    write_engines(&json, totals);
    write_inputs(&json, totals);
    write_ranges(&json, totals);
    write_live(&json, totals);
    write_messages(&json, totals);
    write_findings(&json, findings);
    dls_json_close(&json, '}');

    int error = json.failed ? ENOMEM : replace_file(pattern, json.text);

    dls_json_free(&json);
    return error;
}
