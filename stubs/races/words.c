/*
 * A report is one line that names both sides, the bytes and what is missing, and after it come the
 * stacks. Each pair of source lines is reported once.
 */
#include "words.h"

#include "base/map.h"

static struct dls_map reported; /* a set of hashes */

/* ---- Saying each thing once ---- */

bool
add_key(uint64_t key)
{
    key |= 1;
    if (dls_map_get(&reported, key))
        return false;
    if (dls_map_reserve(&reported))
        dls_map_put(&reported, key, &reported);
    return true;
}

bool
is_news(enum dls_message id, struct side one, struct side other)
{
    const struct side sides[] = {one, other};
    uint64_t by_stack = dlf_mix(1, id);
    uint64_t by_line = dlf_mix(2, id);

    if (!dlf_judging())
        return false;
    for (size_t i = 0; i < DLS_COUNT(sides); i++)
        by_stack += dlf_mix_text((uintptr_t)sides[i].site, sides[i].noun);
    if (!add_key(by_stack))
        return false;
    for (size_t i = 0; i < DLS_COUNT(sides); i++) {
        /* A finding that is accepted for its caller's sake must not hide one with another caller.
         */
        uint64_t seed = dlf_is_site_allowed(id, sides[i].site) ? 2 : 1;

        by_line += dlf_mix_text(dlf_mix_text(seed, dlf_site_place(sides[i].site)), sides[i].noun);
    }
    return add_key(by_line);
}

void
dlf_forget_reports(void)
{
    dls_map_clear(&reported);
}

/* ---- Phrases ---- */

struct phrase
phrase(const char *format, ...)
{
    struct phrase made;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(made.text, sizeof(made.text), format, arguments);
    va_end(arguments);
    return made;
}

struct side
side_of(const struct dlf_step *step)
{
    return (struct side){step->noun, step->site};
}

struct phrase
name_of(const struct dlf_step *step)
{
    if (step->number)
        return phrase("%s %" PRIu64, step->noun, step->number);
    return phrase("%s", step->noun);
}

struct phrase
name_again(const struct dlf_step *step)
{
    if (strncmp(step->noun, "a ", 2) == 0)
        return phrase("the %s", step->noun + 2);
    return name_of(step);
}

struct phrase
queue_of(const struct dlf_step *step)
{
    struct phrase name;

    dlf_write_timeline_name(name.text, sizeof(name.text), step->queue);
    return name;
}

struct phrase
introduce(const struct dlf_step *step)
{
    return phrase("%s on %s at %s", name_of(step).text, queue_of(step).text,
                  dlf_site_line(step->site));
}

static bool
find_kernel_line(const struct dlf_past_access *past, uint64_t offset, const char **file,
                 uint32_t *line)
{
    const struct dlf_access *access = &past->access;

    return access->type && access->type->source &&
           access->type->source(access->footprint, offset, file, line);
}

struct phrase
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
    if (find_kernel_line(past, offset, &file, &line))
        dls_append(made.text, sizeof(made.text), " at %s:%" PRIu32, dls_base_name(file), line);
    return made;
}

struct phrase
describe_memory(size_t size, bool on_device, struct dlf_site *site)
{
    return phrase("the %zu-byte %s from %s", size, on_device ? "device buffer" : "buffer",
                  dlf_site_line(site));
}

struct phrase
describe_bytes(const struct dlf_block *block, struct dlf_bytes bytes)
{
    struct phrase memory = describe_memory(block->size, block->on_device, block->site);

    if (bytes.end - bytes.begin == 1)
        return phrase("byte %" PRIu64 " of %s", bytes.begin, memory.text);
    return phrase("bytes %" PRIu64 " to %" PRIu64 " of %s", bytes.begin, bytes.end - 1,
                  memory.text);
}

const char *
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

struct phrase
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

struct phrase
missing_wait(const struct dlf_step *step)
{
    if (step->queue.kind == DLF_DEVICE)
        return phrase("wait for the fence of %s first, and check that the wait succeeds",
                      name_again(step).text);
    if (step->queue.kind == DLF_PRIVATE)
        return phrase("synchronise the stream of the graph's launch first");
    return phrase("synchronise %s first", queue_of(step).text);
}

const char *
moment_of(struct dlf_site *site)
{
    return dlf_site_is_known(site) ? dlf_site_line(site) : "this moment";
}

/* ---- Stacks ---- */

void
add_step(const struct dlf_step *step)
{
    dlf_add_side(step->site, "%s was %s by", name_again(step).text,
                 step->captured ? "captured" : "submitted");
}

void
add_kernel_line(const struct dlf_past_access *past, uint64_t offset)
{
    const char *file;
    uint32_t line;

    if (find_kernel_line(past, offset, &file, &line))
        dlf_add_side(dlf_site_in_kernel(past->name, file, line), "the kernel %s in",
                     dlf_mode_writes(past->access.mode) ? "writes" : "reads");
}

void
add_allocation(struct dlf_site *site)
{
    dlf_add_context(site, "the buffer was allocated by");
}

void
add_cpu_and_step(struct dlf_site *site, const struct dlf_step *step, const struct dlf_block *block)
{
    dlf_add_side(site, CPU " was in");
    add_step(step);
    add_allocation(block->site);
}
