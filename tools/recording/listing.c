/* `dlashim inspect` of a recording. */
#include "walk.h"

#include <inttypes.h>

#include "base/status.h"
#include "inspect.h"

#define SECOND 1e9

/* Of one loadable's tasks. */
struct tally {
    uint64_t tasks, failed, standalone, on_engine[2];
    struct recorded_task first, last, first_failed;
};

struct listing {
    struct tally tallies[RECORDING_MAX_LOADABLES];
    struct dls_json *json; /* borrowed; NULL for text */
};

/* A long recording's tasks would not fit in memory. */
static void
print_so_far(struct dls_json *json)
{
    if (json->failed)
        return;
    fputs(json->text, stdout);
    json->length = 0;
    json->text[0] = '\0';
}

static bool
count_task(void *data, const struct recording *recording)
{
    struct listing *listing = data;
    const struct recorded_task *task = &recording->task;
    struct tally *tally = &listing->tallies[task->loadable];

    if (tally->tasks++ == 0 || task->number < tally->first.number)
        tally->first = *task;
    if (task->number >= tally->last.number)
        tally->last = *task;
    if (task->status != cudlaSuccess && tally->failed++ == 0)
        tally->first_failed = *task;
    tally->standalone += task->is_standalone;
    tally->on_engine[task->engine != 0]++;
    if (listing->json) {
        dls_json_open(listing->json, NULL, '{');
        recorded_task_as_json(listing->json, task);
        dls_json_close(listing->json, '}');
        print_so_far(listing->json);
    }
    return true;
}

static void
print_tally(const struct tally *tally)
{
    const char *mode = tally->standalone ? "both modes" : "hybrid mode";

    if (!tally->tasks) {
        printf("no tasks\n");
        return;
    }
    if (tally->standalone == tally->tasks)
        mode = "standalone mode";
    printf("%" PRIu64 " task%s, from %" PRIu64 " to %" PRIu64 ", over %.3f s, in %s: %" PRIu64
           " on DLA 0 and %" PRIu64 " on DLA 1\n",
           tally->tasks, plural(tally->tasks), tally->first.number, tally->last.number,
           (double)(int64_t)(tally->last.ended - tally->first.submitted) / SECOND, mode,
           tally->on_engine[0], tally->on_engine[1]);
    if (tally->failed)
        printf("%" PRIu64 " failed; the first is task %" PRIu64 ", with %s\n", tally->failed,
               tally->first_failed.number, dls_status_name((int)tally->first_failed.status));
}

static void
print_as_text(const char *path, const struct recording *recording, const struct listing *listing)
{
    uint64_t tasks = 0;

    for (size_t i = 0; i < recording->loadable_count; i++)
        tasks += listing->tallies[i].tasks;
    print_text(path);
    printf(": recording, format 1, of %zu loadable%s and %" PRIu64 " task%s\n",
           recording->loadable_count, plural(recording->loadable_count), tasks, plural(tasks));
    print_caveats(recording);
    for (size_t i = 0; i < recording->loadable_count; i++) {
        const struct recorded_loadable *loadable = &recording->loadables[i];
        uint64_t version = loadable->cudla_version;

        printf("\nloadable %zu: %" PRIu64 " bytes, on cuDLA %" PRIu64 ".%" PRIu64 ".%" PRIu64 "\n",
               i, loadable->size, version / 1000000, version / 1000 % 1000, version % 1000);
        print_tally(&listing->tallies[i]);
        tensors_as_text(loadable->tensors, loadable->input_count, loadable->count);
    }
}

static void
finish_json(struct dls_json *json, const struct recording *recording)
{
    dls_json_close(json, ']');
    dls_json_open(json, "loadables", '[');
    for (size_t i = 0; i < recording->loadable_count; i++) {
        const struct recorded_loadable *loadable = &recording->loadables[i];

        dls_json_open(json, NULL, '{');
        dls_json_unsigned(json, "size", loadable->size);
        dls_json_unsigned(json, "cudla", loadable->cudla_version);
        dls_json_bool(json, "fake", loadable->is_from_fake);
        tensors_as_json(json, loadable->tensors, loadable->input_count, loadable->count);
        dls_json_close(json, '}');
    }
    dls_json_close(json, ']');
    dls_json_unsigned(json, "dropped", recording->dropped);
    dls_json_bool(json, "whole", recording->is_whole);
    dls_json_close(json, '}');
    print_json_document(json);
}

int
list_recording(const char *path, bool as_json)
{
    static struct listing listing;
    struct dls_json json = {.lines = 2};

    listing.json = as_json ? &json : NULL;
    dls_json_open(&json, NULL, '{');
    dls_json_string(&json, "file", path);
    dls_json_unsigned(&json, "format", 1);
    dls_json_open(&json, "tasks", '[');

    struct recording *recording =
        walk_recording(path, (struct task_range){0, UINT64_MAX},
                       &(struct visitor){.on_task = count_task, .data = &listing});

    if (recording && as_json)
        finish_json(&json, recording);
    else if (recording)
        print_as_text(path, recording, &listing);
    listing.json = NULL;
    dls_json_free(&json);
    if (!recording)
        return STATUS_FAILED;
    recording_close(recording);
    return 0;
}
