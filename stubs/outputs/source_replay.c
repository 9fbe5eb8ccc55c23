/* Outputs from a recording, for a task whose inputs agree with those that were recorded. */
#include "source_kinds.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <dlashim/layout.h>

#include "base/float_state.h"
#include "base/text.h"
#include "formats/abridge.h"
#include "formats/difference.h"
#include "formats/recording/recording.h"
#include "layout/geometry.h"

/* Bytes are compared in parts that stay in the processor's cache. */
#define PART ((size_t)128 << 10)

/* One recorded task of the loadable. */
struct answer {
    uint64_t number;
    cudlaStatus status;
    size_t first_offset; /* its place in `offsets` */
};

/* It owns all that it points to, but for `known`. */
struct replay {
    struct source source;
    struct recording *recording;
    const struct recorded_loadable *loadable; /* within the recording */
    const struct known_tensor *known;
    enum dlf_match match;
    char name[256]; /* of the file, for messages */

    struct answer *answers; /* in the order of submission */
    size_t count, capacity;
    uint64_t *offsets; /* of each answer's tensors */
    bool is_uneven;    /* tasks are missing, or came from several processes */
    uint64_t shift;    /* from a task's turn to its answer, when one was last searched for */

    uint8_t *bytes;           /* room for the largest input */
    float *actual, *expected; /* likewise, as dense values */
};

/* ---- Comparing inputs. A false result has a reason. ---- */

enum agreement {
    AGREES,
    DIFFERS,
    UNREADABLE
};

static enum agreement
compare_bytes(struct replay *replay, const dlashim_fake_tensor *input, uint64_t offset,
              char reason[DLS_REASON_MAX])
{
    for (size_t at = 0; at < input->descriptor->size; at += PART) {
        size_t size = input->descriptor->size - at < PART ? input->descriptor->size - at : PART;

        if (!recording_read(replay->recording, offset + at, replay->bytes, size, reason))
            return UNREADABLE;
        if (memcmp(replay->bytes, (const uint8_t *)input->bytes + at, size) != 0)
            return DIFFERS;
    }
    return AGREES;
}

/* The same picture may be rounded otherwise, as by a fused multiply-add or another resize. */
static enum agreement
compare_values(struct replay *replay, const cudlaModuleTensorDescriptor *tensor, const void *bytes,
               char reason[DLS_REASON_MAX])
{
    struct tolerance tolerance = {USUAL_TOLERANCE, USUAL_TOLERANCE};
    struct dls_geometry geometry;
    char place[PLACE_TEXT_MAX];

    if (!dls_geometry_of(tensor, &geometry)) {
        dls_because(reason, "input \"%s\", whose layout is unknown, has other bytes", tensor->name);
        return DIFFERS;
    }
    if (dls_is_quantised(tensor))
        tolerance = (struct tolerance){.absolute = 1};
    dlashim_layout_unpack(tensor, 1, bytes, tensor->size, replay->actual, geometry.count);
    dlashim_layout_unpack(tensor, 1, replay->bytes, tensor->size, replay->expected, geometry.count);

    struct difference difference =
        find_difference(replay->actual, replay->expected, geometry.count, tolerance);

    if (!difference.wrong)
        return AGREES;
    dls_because(reason,
                "input \"%s\" differs in %zu of its %zu values, and most at %s, where it is %g and "
                "the recording has %g",
                tensor->name, difference.wrong, geometry.count,
                place_text(tensor, difference.worst, place), replay->actual[difference.worst],
                replay->expected[difference.worst]);
    return DIFFERS;
}

static enum agreement
compare_inputs(struct replay *replay, const dlashim_fake_task *task, const struct answer *answer,
               char reason[DLS_REASON_MAX])
{
    for (size_t i = 0; i < task->input_count; i++) {
        const cudlaModuleTensorDescriptor *tensor = &replay->known[i].descriptor;
        uint64_t offset = replay->offsets[answer->first_offset + i];
        enum agreement agreement = compare_bytes(replay, &task->inputs[i], offset, reason);

        if (agreement == DIFFERS)
            agreement =
                recording_read(replay->recording, offset, replay->bytes, tensor->size, reason)
                    ? compare_values(replay, tensor, task->inputs[i].bytes, reason)
                    : UNREADABLE;
        if (agreement != AGREES)
            return agreement;
    }
    return AGREES;
}

/* ---- Choosing an answer. Each gives NULL after filling in the failure. ---- */

static const struct answer *
refuse_unreadable(const struct replay *replay, const char *why, struct task_failure *failure)
{
    dls_because(failure->reason, "%s: %s", replay->name, why);
    return NULL;
}

static const struct answer *
refuse_end(const struct replay *replay, struct task_failure *failure)
{
    failure->id = MSG_REPLAY_ENDED;
    dls_because(failure->reason,
                "%s has no more tasks of this loadable than %zu%s; stop the program there, as "
                "--stop-after-tasks does, or record for longer",
                replay->name, replay->count,
                replay->recording->is_whole ? "" : ", being cut short");
    return NULL;
}

static const struct answer *
refuse_mismatch(const struct replay *replay, const struct answer *nearest, const char *why,
                struct task_failure *failure)
{
    bool may_be_elsewhere = replay->match == DLF_MATCH_ORDER && replay->is_uneven;

    failure->id = MSG_REPLAY_MISMATCH;
    failure->status = cudlaErrorDlaErrDataMismatch;
    dls_because(failure->reason, "%sagainst task %" PRIu64 " of %s, %s; %s",
                replay->match == DLF_MATCH_INPUTS ? "no recorded task has its inputs, and " : "",
                nearest->number, replay->name, why,
                may_be_elsewhere
                    ? "the recording has gaps or several processes, so try --match inputs"
                    : "mend the pre-processing, or record again if the change is meant");
    return NULL;
}

static const struct answer *
answer_in_order(struct replay *replay, const dlashim_fake_task *task, uint64_t turn,
                struct task_failure *failure)
{
    char why[DLS_REASON_MAX];

    if (turn >= replay->count)
        return refuse_end(replay, failure);

    const struct answer *answer = &replay->answers[turn];
    enum agreement agreement =
        replay->match == DLF_MATCH_NONE ? AGREES : compare_inputs(replay, task, answer, why);

    if (agreement == UNREADABLE)
        return refuse_unreadable(replay, why, failure);
    return agreement == AGREES ? answer : refuse_mismatch(replay, answer, why, failure);
}

/* Neighbouring frames may both agree, so the search spreads from the one that is due. */
static const struct answer *
answer_by_inputs(struct replay *replay, const dlashim_fake_task *task, uint64_t turn,
                 struct task_failure *failure)
{
    char first_why[DLS_REASON_MAX] = "", why[DLS_REASON_MAX];
    size_t due = turn + replay->shift < replay->count ? turn + replay->shift : replay->count - 1;

    if (!replay->count)
        return refuse_end(replay, failure);
    for (size_t step = 0; step < 2 * replay->count; step++) {
        /* This goes 0, +1, -1, +2 and so on. What falls below 0 wraps to beyond the end. */
        size_t at = step % 2 ? due + (step + 1) / 2 : due - step / 2;

        if (at >= replay->count)
            continue;

        enum agreement agreement = compare_inputs(replay, task, &replay->answers[at], why);

        if (agreement == UNREADABLE)
            return refuse_unreadable(replay, why, failure);
        if (agreement == AGREES) {
            replay->shift = at - turn;
            return &replay->answers[at];
        }
        if (step == 0)
            dls_because(first_why, "%s", why);
    }
    return refuse_mismatch(replay, &replay->answers[due], first_why, failure);
}

static bool
compute(struct source *source, const dlashim_fake_task *task, uint64_t turn,
        struct task_failure *failure)
{
    struct replay *replay = (struct replay *)source;
    struct dls_float_state callers = dls_float_state_reset();
    const struct answer *answer = replay->match == DLF_MATCH_INPUTS
                                      ? answer_by_inputs(replay, task, turn, failure)
                                      : answer_in_order(replay, task, turn, failure);
    char why[DLS_REASON_MAX];

    dls_float_state_restore(&callers);
    if (!answer)
        return false;
    if (answer->status != cudlaSuccess) {
        failure->id = MSG_FAULT;
        failure->status = answer->status;
        return dls_because(failure->reason, "so did task %" PRIu64 " of %s", answer->number,
                           replay->name);
    }
    for (size_t i = 0; i < task->output_count; i++) {
        uint64_t offset = replay->offsets[answer->first_offset + task->input_count + i];

        if (!recording_read(replay->recording, offset, task->outputs[i].bytes,
                            task->outputs[i].descriptor->size, why))
            return refuse_unreadable(replay, why, failure);
    }
    return true;
}

/* ---- Opening. A `reason` here names no file. ---- */

static void
destroy(struct source *source)
{
    struct replay *replay = (struct replay *)source;

    recording_close(replay->recording);
    free(replay->answers);
    free(replay->offsets);
    free(replay->bytes);
    free(replay->actual);
    free(replay->expected);
    free(replay);
}

static bool
no_memory(char reason[DLS_REASON_MAX])
{
    return dls_because(reason, "there is no memory to replay it; free some");
}

static bool
make_room_for_inputs(struct replay *replay, const struct loadable *loadable,
                     char reason[DLS_REASON_MAX])
{
    size_t size = PART, count = 1;

    for (size_t i = 0; i < loadable->input_count; i++) {
        struct dls_geometry geometry;

        if (loadable->tensors[i].size > size)
            size = loadable->tensors[i].size;
        if (dls_geometry_of(&loadable->tensors[i], &geometry) && geometry.count > count)
            count = geometry.count;
    }
    replay->bytes = malloc(size);
    replay->actual = malloc(count * sizeof(float));
    replay->expected = malloc(count * sizeof(float));
    return (replay->bytes && replay->actual && replay->expected) || no_memory(reason);
}

static bool
has_same_sizes(const struct recorded_loadable *recorded, const struct loadable *loadable)
{
    if (recorded->input_count != loadable->input_count ||
        recorded->count != loadable->input_count + loadable->output_count)
        return false;
    for (size_t i = 0; i < recorded->count; i++)
        if (recorded->tensors[i].size != loadable->tensors[i].size)
            return false;
    return true;
}

/* Takes the loadable that was read last, if it is the request's. */
static bool
consider_loadable(struct replay *replay, const struct source_request *request,
                  char reason[DLS_REASON_MAX])
{
    const struct recording *recording = replay->recording;
    const struct recorded_loadable *recorded = &recording->loadables[recording->loadable_count - 1];
    const dlashim_fake_tensor whole = {&(cudlaModuleTensorDescriptor){.size = request->size},
                                       (void *)request->bytes};

    if (replay->loadable || recorded->size != request->size)
        return true;

    enum agreement agreement = compare_bytes(replay, &whole, recorded->offset, reason);

    if (agreement != AGREES)
        return agreement == DIFFERS;
    replay->loadable = recorded;
    return has_same_sizes(recorded, request->loadable) ||
           dls_because(reason,
                       "its backend gave this loadable other tensors than the fake reads in "
                       "it; compare `dlashim inspect` of the two, and report that");
}

static bool
add_answer(struct replay *replay, char reason[DLS_REASON_MAX])
{
    const struct recording *recording = replay->recording;
    size_t tensors = replay->loadable->count;

    if (replay->count == replay->capacity) {
        replay->capacity = 2 * replay->capacity + 64;

        struct answer *answers = realloc(replay->answers, replay->capacity * sizeof(*answers));

        if (!answers)
            return no_memory(reason);
        replay->answers = answers;

        uint64_t *offsets = realloc(replay->offsets, replay->capacity * tensors * sizeof(*offsets));

        if (!offsets)
            return no_memory(reason);
        replay->offsets = offsets;
    }
    memcpy(replay->offsets + replay->count * tensors, recording->offsets,
           tensors * sizeof(uint64_t));
    replay->answers[replay->count] =
        (struct answer){recording->task.number, recording->task.status, replay->count * tensors};
    replay->count++;
    return true;
}

static int
by_number(const void *one, const void *other)
{
    uint64_t first = ((const struct answer *)one)->number;
    uint64_t second = ((const struct answer *)other)->number;

    return (first > second) - (first < second);
}

static bool
find_answers(struct replay *replay, const struct source_request *request,
             char reason[DLS_REASON_MAX])
{
    const struct recording *recording = replay->recording;
    uint64_t process = 0, tasks = 0, last = 0;

    for (enum recording_step step;
         (step = recording_next(replay->recording, reason)) != RECORDING_END;) {
        if (step == RECORDING_BROKEN ||
            (step == RECORDING_LOADABLE && !consider_loadable(replay, request, reason)))
            return false;
        if (step != RECORDING_TASK)
            continue;
        replay->is_uneven |= tasks++ && recording->task.process != process;
        process = recording->task.process;
        last = recording->task.number > last ? recording->task.number : last;
        if (&recording->loadables[recording->task.loadable] == replay->loadable &&
            !add_answer(replay, reason))
            return false;
    }
    replay->is_uneven |= last != tasks;
    /* Tasks were written as they ended, which on two engines is not as they were submitted. */
    if (replay->count)
        qsort(replay->answers, replay->count, sizeof(*replay->answers), by_number);
    return true;
}

static const char *
caveat_of(const struct replay *replay)
{
    if (replay->match == DLF_MATCH_NONE)
        return "with match=none the recording answers whatever the inputs are, so nothing before "
               "the "
               "network is tested";
    if (replay->loadable->is_from_fake)
        return "the recording was made over the fakes, so its numbers are not a DLA's";
    return NULL;
}

enum fit
source_open_replay(const struct source_request *request, const char *path, struct source **source,
                   char reason[DLS_REASON_MAX])
{
    struct replay *replay = calloc(1, sizeof(*replay));
    char why[DLS_REASON_MAX];

    if (!replay) {
        no_memory(reason);
        return BROKEN;
    }
    replay->known = request->tensors;
    replay->match = request->options->match;
    dls_format(replay->name, sizeof(replay->name), "%s", ABRIDGED(path, sizeof(replay->name)));
    replay->recording = recording_open(path, why);

    bool is_sound = replay->recording && make_room_for_inputs(replay, request->loadable, why) &&
                    find_answers(replay, request, why);

    if (is_sound && replay->loadable) {
        replay->source = (struct source){compute, destroy, caveat_of(replay)};
        *source = &replay->source;
        return FITS;
    }
    if (is_sound)
        dls_because(reason,
                    "it holds no loadable with these very bytes, and `dlashim extract` gives "
                    "those that it holds");
    else
        dls_because(reason, "cannot replay %s: %s", replay->name, why);
    destroy(&replay->source);
    return is_sound ? MISFITS : BROKEN;
}
