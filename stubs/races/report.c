/*
 * The words of the race checks. A report is one line that names both sides, the bytes and the
 * missing wait, and after it come the stacks. Each pair of source lines is reported once.
 */
#include "internal.h"

#include "base/map.h"
#include "core/run.h"

#define PHRASE_MAX 768
#define CPU "the CPU"

/* One of the two sides of a report. */
struct side {
    const char *noun;      /* static */
    struct dlf_site *site; /* may be NULL */
};

struct phrase {
    char text[PHRASE_MAX];
};

static struct dls_map reported; /* a set of hashes */

/* ---- Saying each thing once ---- */

/* Adds the key, and returns whether it was new. */
static bool
add_key(uint64_t key)
{
    key |= 1;
    if (dls_map_get(&reported, key))
        return false;
    if (dls_map_reserve(&reported))
        dls_map_put(&reported, key, &reported);
    return true;
}

static uint64_t
hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = dlf_mix(hash, (unsigned char)*text);
    return hash;
}

/* The sum of the sides' hashes is the same whichever came first. */
static bool
is_news(enum dls_message id, struct side one, struct side other)
{
    const struct side sides[] = {one, other};
    uint64_t by_stack = dlf_mix(1, id);
    uint64_t by_line = dlf_mix(2, id);

    if (!dlf_judging())
        return false;
    for (size_t i = 0; i < DLS_COUNT(sides); i++)
        by_stack += hash_text((uintptr_t)sides[i].site, sides[i].noun);
    if (!add_key(by_stack))
        return false;
    for (size_t i = 0; i < DLS_COUNT(sides); i++)
        by_line += hash_text(hash_text(1, dlf_site_place(sides[i].site)), sides[i].noun);
    return add_key(by_line);
}

void
dlf_forget_reports(void)
{
    dls_map_clear(&reported);
}

/* ---- Phrases ---- */

static struct phrase DLS_PRINTF(1, 2) phrase(const char *format, ...)
{
    struct phrase made;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(made.text, sizeof(made.text), format, arguments);
    va_end(arguments);
    return made;
}

static struct side
side_of(const struct dlf_step *step)
{
    return (struct side){step->noun, step->site};
}

/* "task 3", or "a copy". */
static struct phrase
name_of(const struct dlf_step *step)
{
    if (step->number)
        return phrase("%s %" PRIu64, step->noun, step->number);
    return phrase("%s", step->noun);
}

/* "task 3", or "the copy". */
static struct phrase
name_again(const struct dlf_step *step)
{
    if (strncmp(step->noun, "a ", 2) == 0)
        return phrase("the %s", step->noun + 2);
    return name_of(step);
}

static struct phrase
queue_of(const struct dlf_step *step)
{
    struct phrase name;

    dlf_write_timeline_name(name.text, sizeof(name.text), step->queue);
    return name;
}

/* "task 3 on stream 2 at main.c:40". */
static struct phrase
introduce(const struct dlf_step *step)
{
    return phrase("%s on %s at %s", name_of(step).text, queue_of(step).text,
                  dlf_site_line(step->site));
}

/* The same, and then "reads BYTES as input "images"". For a kernel its own line follows. */
static struct phrase
describe_access(const struct dlf_past_access *past, const struct dlf_step *step, uint64_t offset,
                const char *bytes)
{
    const struct dlf_access *access = &past->access;
    bool writes = dlf_mode_writes(access->mode);
    const char *verb = writes ? "writes" : "reads";
    struct phrase made =
        phrase("%s %s %s", introduce(step).text, access->frees ? "releases" : verb, bytes);
    const char *file;
    uint32_t line;

    if (step->number)
        dls_append(made.text, sizeof(made.text), " as %s \"%.160s\"", writes ? "output" : "input",
                   past->name);
    else if (past->name[0])
        dls_append(made.text, sizeof(made.text), " in %.160s", past->name);
    if (access->type && access->type->source &&
        access->type->source(access->footprint, offset, &file, &line))
        dls_append(made.text, sizeof(made.text), " at %s:%" PRIu32, dls_base_name(file), line);
    return made;
}

static struct phrase
describe_memory(size_t size, bool on_device, struct dlf_site *site)
{
    return phrase("the %zu-byte %s from %s", size, on_device ? "device buffer" : "buffer",
                  dlf_site_line(site));
}

static struct phrase
describe_bytes(const struct dlf_block *block, struct dlf_bytes bytes)
{
    struct phrase memory = describe_memory(block->size, block->on_device, block->site);

    if (bytes.end - bytes.begin == 1)
        return phrase("byte %" PRIu64 " of %s", bytes.begin, memory.text);
    return phrase("bytes %" PRIu64 " to %" PRIu64 " of %s", bytes.begin, bytes.end - 1,
                  memory.text);
}

static const char *
verb_of(enum dlf_cpu_kind kind)
{
    static const char *const verbs[] = {
        [DLF_CPU_READS] = "reads",
        [DLF_CPU_WRITES] = "writes",
        [DLF_CPU_TOUCHES] = "touches",
        [DLF_CPU_FREES] = "frees",
    };

    return verbs[kind];
}

/* The wait that would put `later` after `first`. */
static struct phrase
missing_order(const struct dlf_step *first, const struct dlf_step *later)
{
    bool from_stream = first->queue.kind != DLF_DEVICE;
    bool to_stream = later->queue.kind != DLF_DEVICE;

    if (first->captured && later->captured &&
        (first->queue.kind == DLF_PRIVATE || later->queue.kind == DLF_PRIVATE))
        return phrase("when capturing, record an event after %s, and wait for it before %s",
                      name_again(first).text, name_again(later).text);
    if (from_stream && to_stream)
        return phrase("record an event on %s after %s, and make %s wait for it first",
                      queue_of(first).text, name_again(first).text, queue_of(later).text);
    if (from_stream)
        return phrase("signal a fence on %s after %s, and make %s wait for it",
                      queue_of(first).text, name_again(first).text, name_again(later).text);
    return phrase("make %s wait for a fence that %s signals at its end",
                  to_stream ? queue_of(later).text : name_again(later).text,
                  name_again(first).text);
}

/* The wait by which the program would learn that `step` has ended. */
static struct phrase
missing_wait(const struct dlf_step *step)
{
    if (step->queue.kind == DLF_DEVICE)
        return phrase("wait for the fence of %s first, and check that the wait succeeds",
                      name_again(step).text);
    if (step->queue.kind == DLF_PRIVATE)
        return phrase("synchronise the stream of the graph's launch first");
    return phrase("synchronise %s first", queue_of(step).text);
}

/* For what is found after the event. At exit the program is at no line. */
static const char *
moment_of(struct dlf_site *site)
{
    return dlf_site_stack(site)[0] ? dlf_site_line(site) : "this moment";
}

/* ---- Stacks ---- */

/* The stacks of the report that is being made. They are too large for a thread's own stack. */
static char details[8 * DLS_MESSAGE_MAX];

static void
add_stack(const char *subject, const char *verb, struct dlf_site *site)
{
    const char *stack = dlf_site_stack(site);
    size_t length = strlen(details);

    /* A stack that would be cut short is left out. */
    if (stack[0] && !dls_append(details, sizeof(details), "    %s %s\n%s", subject, verb, stack))
        details[length] = '\0';
}

static void
add_step(const struct dlf_step *step)
{
    add_stack(name_again(step).text, step->captured ? "was captured by" : "was submitted by",
              step->site);
}

static void
add_allocation(struct dlf_site *site)
{
    add_stack("the buffer", "was allocated by", site);
}

/* Says it with the stacks that have been added since the last time. */
static void DLS_PRINTF(2, 3) say(enum dls_message id, const char *format, ...)
{
    static char text[DLS_MESSAGE_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    dlf_say_with_details(id, details, "%s", text);
    details[0] = '\0';
}

/* ---- Races ---- */

void
dlf_report_race(const struct dlf_past_access *entering, const struct dlf_hazard *hazard)
{
    const struct dlf_past_access *accesses[] = {hazard->past, entering};
    const struct dlf_step *steps[] = {hazard->step, entering->step};
    bool frees = accesses[0]->access.frees || accesses[1]->access.frees;
    enum dls_message id = frees ? MSG_RELEASE_IN_FLIGHT : MSG_RACE;

    if (!is_news(id, side_of(steps[0]), side_of(steps[1])))
        return;

    size_t first = steps[0]->submission > steps[1]->submission;
    size_t later = !first;
    struct dlf_bytes bytes = hazard->bytes;

    add_step(steps[later]);
    add_step(steps[first]);
    add_allocation(entering->access.block->site);
    dlf_trace_race(steps[first]->queue, dlf_site_line(steps[later]->site));
    dlf_trace_race(steps[later]->queue, dlf_site_line(steps[first]->site));

    struct phrase where = describe_bytes(entering->access.block, bytes);
    const char *again = bytes.end - bytes.begin == 1 ? "it" : "them";

    say(id, "%s, and %s, with no order between the two; %s",
        describe_access(accesses[later], steps[later], bytes.begin, where.text).text,
        describe_access(accesses[first], steps[first], bytes.begin, again).text,
        missing_order(steps[first], steps[later]).text);
}

/* The ID for a write by the CPU, or for any access if the past access is a write itself. */
static enum dls_message
id_for_cpu(const struct dlf_past_access *past)
{
    bool is_input = past->step->number && past->access.mode == DLF_READ;

    return is_input ? MSG_INPUT_OVERWRITTEN : MSG_RACE;
}

void
dlf_report_cpu_race(const struct dlf_hazard *hazard, enum dlf_cpu_kind kind, struct dlf_site *site)
{
    const struct dlf_past_access *past = hazard->past;
    const struct dlf_block *block = past->access.block;
    const struct dlf_step *step = hazard->step;
    enum dls_message id = kind == DLF_CPU_FREES ? MSG_RELEASE_IN_FLIGHT : id_for_cpu(past);
    struct dlf_bytes bytes = hazard->bytes;

    if (!dlf_watching() || !is_news(id, (struct side){CPU, site}, side_of(step)))
        return;

    const char *again = bytes.end - bytes.begin == 1 ? "it" : "them";

    add_stack(CPU, "was in", site);
    add_step(step);
    add_allocation(block->site);
    dlf_trace_race(step->queue, dlf_site_line(site));
    say(id, "the CPU at %s %s %s, and %s, with no wait between the two; %s", dlf_site_line(site),
        verb_of(kind), describe_bytes(block, bytes).text,
        describe_access(past, step, bytes.begin, again).text, missing_wait(step).text);
}

void
dlf_report_change(const struct dlf_past_access *past)
{
    const struct dlf_access *access = &past->access;
    const struct dlf_step *step = past->step;
    struct dlf_bytes bytes = {access->offset, access->offset + access->size};

    if (!dlf_watching() || dlf_step_is_inherited(step) ||
        !is_news(id_for_cpu(past), (struct side){CPU, NULL}, side_of(step)))
        return;
    add_stack("the change", "was found in", past->noticed);
    add_step(step);
    add_allocation(access->block->site);
    dlf_trace_race(step->queue, dlf_site_line(past->noticed));
    say(id_for_cpu(past),
        "the CPU, at some line before %s, wrote within %s, and %s, with no wait "
        "between the two; %s",
        moment_of(past->noticed), describe_bytes(access->block, bytes).text,
        describe_access(past, step, access->offset, "them").text, missing_wait(step).text);
}

bool
dlf_report_release(const struct dlf_step *task, const char *noun)
{
    if (dlf_thread()->internal || dlf_thread()->explained || dlf_step_is_inherited(task))
        return false;

    struct dlf_site *site = dlf_site_here();
    bool refuses = dlf_check_mode() > DLASHIM_CHECK_WARN;

    /* A refusal always explains itself. */
    if (!is_news(MSG_RELEASE_IN_FLIGHT, (struct side){dlf_thread()->call, site}, side_of(task)) &&
        !refuses)
        return false;
    add_stack("the release", "was made by", site);
    add_step(task);
    say(MSG_RELEASE_IN_FLIGHT, "%s: %s is released at %s, but is in use by %s, which %s; %s",
        dlf_thread()->call, noun, dlf_site_line(site), introduce(task).text,
        task->ended ? "the program has not waited for" : "has not ended", missing_wait(task).text);
    return refuses;
}

/* ---- Memory ---- */

void
dlf_report_stray(const struct dlf_slot *slot, struct dlf_cpu_access *cpu, uintptr_t address)
{
    struct dlf_site *site = dlf_cpu_site(cpu);
    enum dls_message id = MSG_OUT_OF_BOUNDS;

    if (slot->released)
        id = MSG_STALE_POINTER;
    else if (slot->on_device)
        id = MSG_DEVICE_MEMORY;
    if (!dlf_watching() || !is_news(id, (struct side){CPU, site}, (struct side){"", slot->site}))
        return;

    struct phrase access = phrase("the CPU at %s %s byte %" PRId64 " of %s", dlf_site_line(site),
                                  verb_of(cpu->kind), (int64_t)(address - (uintptr_t)slot->bytes),
                                  describe_memory(slot->size, slot->on_device, slot->site).text);

    add_stack(CPU, "was in", site);
    add_stack("the buffer", "was freed by", slot->release_site);
    add_allocation(slot->site);
    if (slot->released)
        say(id, "%s, which was freed at %s; keep it until its last use", access.text,
            dlf_site_line(slot->release_site));
    else if (slot->on_device)
        say(id,
            "%s, which only the device can reach; copy it with cudaMemcpy, or "
            "allocate it with cudaMallocHost",
            access.text);
    else
        say(id, "%s, which is outside it; correct the index, or allocate more", access.text);
}

void
dlf_report_lost(const struct dlf_slot *slot, struct dlf_cpu_access *cpu)
{
    dlf_say(MSG_FORKED,
            "the CPU at %s %s %s, which holds zeros, since this process was forked with no memory "
            "or descriptor to spare for a copy of it; free some before forking",
            dlf_site_line(dlf_cpu_site(cpu)), verb_of(cpu->kind),
            describe_memory(slot->size, slot->on_device, slot->site).text);
}

static void
report_spoiled_pattern(const struct dlf_block *block, const char *bytes, const char *side)
{
    if (!dlf_watching() ||
        !is_news(MSG_OUT_OF_BOUNDS, (struct side){CPU, NULL}, (struct side){"", block->site}))
        return;

    struct dlf_site *site = dlf_site_here();

    add_stack("the overrun", "was found in", site);
    add_allocation(block->site);
    say(MSG_OUT_OF_BOUNDS,
        "the CPU, at some line before %s, wrote %s, %s; correct the index, or allocate more",
        moment_of(site), bytes, side);
}

void
dlf_report_overrun(const struct dlf_block *block, struct dlf_bytes bytes)
{
    struct dlf_bytes from_start = {block->size + bytes.begin, block->size + bytes.end};

    report_spoiled_pattern(block, describe_bytes(block, from_start).text, "past its end");
}

void
dlf_report_underrun(const struct dlf_block *block, size_t distance)
{
    struct phrase memory = describe_memory(block->size, block->on_device, block->site);

    report_spoiled_pattern(block, phrase("byte -%zu of %s", distance, memory.text).text,
                           "before its start");
}

DLS_EXPORT void
dlf_report_unwritten(const struct dlf_work *task, const struct dlf_block *block, const char *name,
                     const char *problem)
{
    const struct dlf_step *step = task->step;

    if (!step || !is_news(MSG_UNWRITTEN_INPUT, side_of(step), (struct side){name, block->site}))
        return;
    add_step(step);
    add_allocation(block->site);
    say(MSG_UNWRITTEN_INPUT, "%s reads input \"%s\" from %s, but %s", introduce(step).text, name,
        describe_memory(block->size, block->on_device, block->site).text, problem);
}

static void
report_blindness(dlashim_log_level level, const char *reason)
{
    if (!dlf_judging() || !add_key(hash_text(MSG_UNTRACKED, reason)))
        return;
    if (dlf_run())
        dlf_run()->coverage |= DLF_CPU_UNSEEN;
    dlf_say_as(level, MSG_UNTRACKED,
               "the CPU's own accesses are not watched %s, so a missing wait may go unseen; "
               "docs/races.md says what is still checked",
               reason);
}

DLS_EXPORT void
dlf_report_unwatched(const char *reason)
{
    report_blindness(DLASHIM_LOG_INFO, reason);
}

void
dlf_report_limit(const char *reason)
{
    report_blindness(DLASHIM_LOG_WARNING, reason);
}
