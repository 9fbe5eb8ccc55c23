/*
 * The findings as SARIF 2.1.0, in the form that GitHub's code scanning wants.
 *
 * Each result needs one place in the repository, so its first side that lies beneath the working
 * directory is its location, and its other stacks are related locations. A fingerprint lets GitHub
 * know a finding again after an edit, so it is made of the text of those lines and not their
 * numbers.
 */
#include "reports.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/config.h"
#include "base/file.h"
#include "command.h"
#include "core/core.h"
#include "core/frames.h"

#define SOURCE_MAX ((size_t)64 << 20)
#define PLACES_MAX 32

static const struct {
    const char *cause, *cure;
} explanations[DLS_MESSAGE_COUNT] = {
#define MESSAGE(name, id, group, level, status, cause, cure) {cause, cure},
#include "base/messages.def"
#undef MESSAGE
};

/* The nearest frame of one of a finding's stacks. */
struct place {
    struct dlf_heading heading;
    struct dlf_frame frame;
    const char *frames; /* the whole stack; borrowed */
};

struct places {
    struct place list[PLACES_MAX];
    size_t count;
    size_t main; /* the finding's location */
};

/* ---- Text and paths ---- */

bool
path_from_here(const char *path, char relative[DLS_PATH_MAX])
{
    char here[DLS_PATH_MAX];
    char real[DLS_PATH_MAX];

    /* A source need not be there when its program runs. */
    if (!dls_real_path(path, real))
        dls_format(real, sizeof(real), "%s", path);
    dls_format(relative, DLS_PATH_MAX, "%s", real);
    if (!strchr(DLS_SEPARATORS, real[0]) && real[1] != ':')
        return true;
    if (!dls_real_path(".", here))
        return false;

    size_t length = strcmp(here, "/") == 0 ? 0 : strlen(here);

    if (strncmp(real, here, length) != 0 || !real[length] || !strchr(DLS_SEPARATORS, real[length]))
        return false;
    return dls_format(relative, DLS_PATH_MAX, "%s", real + length + 1);
}

static void
add_uri(struct dls_json *json, const char *file)
{
    static const char unreserved[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";
    char path[DLS_PATH_MAX];
    bool is_relative = path_from_here(file, path);
    struct text uri = {0};

    text_add(&uri, "%s", is_relative ? "" : "file:///");
    for (const char *at = path + (path[0] == '/'); *at; at++) {
        if (strchr(DLS_SEPARATORS, *at))
            text_add(&uri, "/");
        else if (strchr(unreserved, *at))
            text_add(&uri, "%c", *at);
        else
            text_add(&uri, "%%%02X", (unsigned char)*at);
    }
    dls_json_string(json, "uri", uri.bytes);
    free(uri.bytes);
}

/* In SARIF's text, braces are placeholders and [words](target) is a link. */
static void
add_plainly(struct text *text, const char *words)
{
    bool seems_to_link = strstr(words, "](");

    text_add(text, "%s", "");
    for (const char *at = words; *at; at++) {
        if (*at == '{' || *at == '}')
            text_add(text, "%c", *at);
        else if (seems_to_link && strchr("[]\\", *at))
            text_add(text, "\\");
        text_add(text, "%c", *at);
    }
}

static void
write_message(struct dls_json *json, const char *key, const char *text)
{
    dls_json_open(json, key, '{');
    dls_json_string(json, "text", text);
    dls_json_close(json, '}');
}

/* ---- Rules ---- */

/* The table's links lead into the manual, which a page of GitHub's cannot reach. */
static void
write_without_links(struct dls_json *json, const char *key, const char *words)
{
    struct text text = {0};

    for (const char *open; (open = strchr(words, '['));) {
        const char *close = strchr(open, ']');

        text_add(&text, "%.*s%.*s (docs/", (int)(open - words), words, (int)(close - open - 1),
                 open + 1);
        words = close + strlen("](");
    }
    text_add(&text, "%s.", words);
    write_message(json, key, text.bytes);
    free(text.bytes);
}

static const char *
level_name(dlashim_log_level level)
{
    return dls_level_name(level < DLASHIM_LOG_NOTE ? level : DLASHIM_LOG_NOTE);
}

static void
write_rule(struct dls_json *json, enum dls_message id)
{
    const char *cause = explanations[id].cause;
    const char *cure = explanations[id].cure;
    const char *second_sentence = strstr(cause, ". ");
    char first_sentence[DLS_REASON_MAX];

    dls_format(first_sentence, sizeof(first_sentence), "%.*s",
               (int)(second_sentence ? (size_t)(second_sentence - cause) : strlen(cause)), cause);
    dls_json_open(json, NULL, '{');
    dls_json_string(json, "id", dls_messages[id].id);
    write_without_links(json, "shortDescription", first_sentence);
    write_without_links(json, "fullDescription", cause);
    write_without_links(json, "help", cure[0] ? cure : "Nothing needs doing");
    dls_json_open(json, "defaultConfiguration", '{');
    dls_json_string(json, "level", level_name(dls_messages[id].level));
    dls_json_close(json, '}');
    dls_json_close(json, '}');
}

static void
write_tool(struct dls_json *json)
{
    dls_json_open(json, "tool", '{');
    dls_json_open(json, "driver", '{');
    dls_json_string(json, "name", "dlashim");
    dls_json_string(json, "semanticVersion", DLS_VERSION);
    dls_json_open(json, "rules", '[');
    for (enum dls_message id = 0; id < DLS_MESSAGE_COUNT; id++)
        write_rule(json, id);
    dls_json_close(json, ']');
    dls_json_close(json, '}');
    dls_json_close(json, '}');
}

/* ---- Locations ---- */

static bool
is_in_repository(const struct place *place)
{
    char path[DLS_PATH_MAX];

    return place->heading.is_side && place->frame.line && path_from_here(place->frame.file, path);
}

static void
find_places(const struct dls_problem *problem, struct places *places)
{
    const char *at = problem->stacks;
    struct place place;

    places->count = 0;
    places->main = 0;
    while (places->count < PLACES_MAX && dlf_next_stack(&at, &place.heading)) {
        place.frames = at;
        if (dlf_nearest_frame(at, &place.frame))
            places->list[places->count++] = place;
    }
    for (size_t i = places->count; i-- > 0;)
        if (is_in_repository(&places->list[i]))
            places->main = i;
}

/* Writes the members of a location. GitHub wants a line even for a file that has none. */
static void
write_frame(struct dls_json *json, const struct dlf_frame *frame)
{
    dls_json_open(json, "physicalLocation", '{');
    dls_json_open(json, "artifactLocation", '{');
    add_uri(json, frame->file);
    dls_json_close(json, '}');
    dls_json_open(json, "region", '{');
    dls_json_unsigned(json, "startLine", frame->line ? frame->line : 1);
    dls_json_close(json, '}');
    dls_json_close(json, '}');
    if (!frame->function[0])
        return;
    dls_json_open(json, "logicalLocations", '[');
    dls_json_open(json, NULL, '{');
    dls_json_string(json, "fullyQualifiedName", frame->function);
    dls_json_string(json, "kind", "function");
    dls_json_close(json, '}');
    dls_json_close(json, ']');
}

static void
write_locations(struct dls_json *json, const struct places *places, const char *program)
{
    struct dlf_frame whole_program = {0};

    dls_format(whole_program.file, sizeof(whole_program.file), "%s", program);
    dls_json_open(json, "locations", '[');
    dls_json_open(json, NULL, '{');
    write_frame(json, places->count ? &places->list[places->main].frame : &whole_program);
    dls_json_close(json, '}');
    dls_json_close(json, ']');
    dls_json_open(json, "relatedLocations", '[');
    for (size_t i = 0; i < places->count; i++) {
        if (i == places->main)
            continue;
        dls_json_open(json, NULL, '{');
        dls_json_unsigned(json, "id", i + 1);
        write_frame(json, &places->list[i].frame);
        write_message(json, "message", places->list[i].heading.text);
        dls_json_close(json, '}');
    }
    dls_json_close(json, ']');
}

static void
write_stacks(struct dls_json *json, const struct places *places)
{
    dls_json_open(json, "stacks", '[');
    for (size_t i = 0; i < places->count; i++) {
        const char *at = places->list[i].frames;
        size_t same = 0;

        /* The schema wants the stacks to differ, and two links of a deadlock may not. */
        while (strcmp(places->list[same].heading.text, places->list[i].heading.text) != 0)
            same++;
        dls_json_open(json, NULL, '{');
        write_message(json, "message", places->list[i].heading.text);
        dls_json_open(json, "frames", '[');
        for (struct dlf_frame frame; dlf_next_frame(&at, &frame);) {
            dls_json_open(json, NULL, '{');
            dls_json_open(json, "location", '{');
            write_frame(json, &frame);
            dls_json_close(json, '}');
            dls_json_close(json, '}');
        }
        dls_json_close(json, ']');
        if (same != i) {
            dls_json_open(json, "properties", '{');
            dls_json_unsigned(json, "number", i + 1);
            dls_json_close(json, '}');
        }
        dls_json_close(json, '}');
    }
    dls_json_close(json, ']');
}

/* ---- Fingerprints ---- */

/* Leaves out white space, which a formatter may change. A missing file adds nothing. */
static uint64_t
mix_source_line(uint64_t hash, const struct dlf_frame *frame)
{
    char reason[DLS_REASON_MAX];
    size_t size;
    char *source = frame->line ? dls_read_file(frame->file, SOURCE_MAX, &size, reason) : NULL;
    const char *at = source;

    for (uint32_t line = 1; at && line < frame->line; line++)
        if ((at = strchr(at, '\n')))
            at++;
    for (; at && *at && *at != '\n'; at++)
        if (!strchr(" \t\r", *at))
            hash = dlf_mix(hash, (unsigned char)*at);
    free(source);
    return hash;
}

/* A sum is the same whichever side came first. */
static uint64_t
fingerprint_of(const struct dls_problem *problem, const struct places *places)
{
    uint64_t sum = dlf_mix_text(1, dls_messages[problem->id].id);

    if (!places->count)
        return dla_finding_key(problem);
    for (size_t i = 0; i < places->count; i++) {
        const struct dlf_frame *frame = &places->list[i].frame;
        uint64_t hash = dlf_mix_text(dlf_mix_text(1, dls_base_name(frame->file)), frame->function);

        if (places->list[i].heading.is_side)
            sum += mix_source_line(hash, frame);
    }
    return sum;
}

/* `all` has the fingerprints of the results so far, and last this one's. */
static void
write_fingerprint(struct dls_json *json, const uint64_t *all, size_t count)
{
    size_t times = 0;
    char text[48];

    for (size_t i = 0; i < count; i++)
        times += all[i] == all[count - 1];
    dls_format(text, sizeof(text), "%016" PRIx64 ":%zu", all[count - 1], times);
    dls_json_open(json, "partialFingerprints", '{');
    dls_json_string(json, "primaryLocationLineHash", text);
    dls_json_close(json, '}');
}

/* ---- Results ---- */

/* GitHub shows a related location only if the message links to it. */
static void
write_text(struct dls_json *json, const struct run_result *result,
           const struct dls_problem *problem, const struct places *places)
{
    struct text text = {0};
    char entry[DLF_ENTRY_MAX];

    add_plainly(&text, problem->text);
    for (size_t i = 0; i < places->count; i++)
        if (i != places->main)
            text_add(&text, "\n%s [this line](%zu)", places->list[i].heading.text, i + 1);
    dla_suggest_entry(result->problems, problem, entry);
    text_add(&text, "\nto accept it: --allow %s", entry);
    write_message(json, "message", text.bytes);
    free(text.bytes);
}

/* One fault that several programs share is one result. Gives 0 for all of those but the first. */
static uint64_t
count_in_all_programs(const struct dla_problems *problems, size_t index)
{
    uint64_t key = dla_finding_key(problems->list[index]);
    uint64_t count = 0;

    for (size_t i = 0; i < problems->count; i++) {
        if (problems->list[i]->id != problems->list[index]->id ||
            dla_finding_key(problems->list[i]) != key)
            continue;
        if (i < index)
            return 0;
        count += problems->list[i]->count;
    }
    return count;
}

static void
write_results(struct dls_json *json, const struct run_result *result)
{
    static struct places places;
    uint64_t fingerprints[DLS_LEDGER_SLOTS];
    size_t written = 0;

    dls_json_open(json, "results", '[');
    for (size_t i = 0; i < result->problems->count; i++) {
        const struct dls_problem *problem = result->problems->list[i];
        uint64_t count = count_in_all_programs(result->problems, i);

        find_places(problem, &places);
        /* A note that has no line has nothing to annotate. */
        if (!count || (!places.count && !is_failure(result->rules, problem)))
            continue;
        fingerprints[written++] = fingerprint_of(problem, &places);
        dls_json_open(json, NULL, '{');
        dls_json_string(json, "ruleId", dls_messages[problem->id].id);
        dls_json_unsigned(json, "ruleIndex", problem->id);
        dls_json_string(json, "level", level_name(problem->level));
        write_text(json, result, problem, &places);
        write_locations(json, &places, result->program);
        write_stacks(json, &places);
        write_fingerprint(json, fingerprints, written);
        dls_json_unsigned(json, "occurrenceCount", count);
        dls_json_open(json, "properties", '{');
        dls_json_string(json, "program", problem->program);
        dls_json_close(json, '}');
        dls_json_close(json, '}');
    }
    dls_json_close(json, ']');
}

static void
write_invocation(struct dls_json *json, const char *trouble)
{
    struct text text = {0};

    add_plainly(&text, trouble);
    dls_json_open(json, "invocations", '[');
    dls_json_open(json, NULL, '{');
    dls_json_bool(json, "executionSuccessful", !trouble[0]);
    dls_json_open(json, "toolExecutionNotifications", '[');
    if (trouble[0]) {
        dls_json_open(json, NULL, '{');
        dls_json_string(json, "level", "error");
        write_message(json, "message", text.bytes);
        dls_json_close(json, '}');
    }
    dls_json_close(json, ']');
    dls_json_close(json, '}');
    dls_json_close(json, ']');
    free(text.bytes);
}

bool
write_sarif(const struct run_result *result)
{
    struct dls_json json = {.lines = 6};

    dls_json_open(&json, NULL, '{');
    dls_json_string(&json, "$schema", "https://json.schemastore.org/sarif-2.1.0.json");
    dls_json_string(&json, "version", "2.1.0");
    dls_json_open(&json, "runs", '[');
    dls_json_open(&json, NULL, '{');
    write_tool(&json);
    write_invocation(&json, result->trouble);
    write_results(&json, result);
    dls_json_close(&json, '}');
    dls_json_close(&json, ']');
    dls_json_close(&json, '}');
    return write_json_file(result->rules->sarif, &json);
}
