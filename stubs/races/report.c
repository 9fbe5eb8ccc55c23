/* The reports of races, and of memory that the CPU may never touch. */
#include "words.h"

#include "core/run.h"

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
    add_kernel_line(accesses[later], bytes.begin);
    add_kernel_line(accesses[first], bytes.begin);
    add_allocation(entering->access.block->site);
    dlf_trace_race(steps[first]->queue, dlf_site_line(steps[later]->site));
    dlf_trace_race(steps[later]->queue, dlf_site_line(steps[first]->site));

    struct phrase where = describe_bytes(entering->access.block, bytes);
    const char *again = bytes.end - bytes.begin == 1 ? "it" : "them";

    dlf_say(id, "%s, and %s, with no order between the two; %s",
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

    add_cpu_and_step(site, step, block);
    add_kernel_line(past, bytes.begin);
    dlf_trace_race(step->queue, dlf_site_line(site));
    dlf_say(id, "the CPU at %s %s %s, and %s, with no wait between the two; %s",
            dlf_site_line(site), verb_of(kind), describe_bytes(block, bytes).text,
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
    add_step(step);
    dlf_add_context(past->noticed, "the change was found in");
    add_allocation(access->block->site);
    dlf_trace_race(step->queue, dlf_site_line(past->noticed));
    dlf_say(id_for_cpu(past),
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
    dlf_add_side(site, "the release was made by");
    add_step(task);
    dlf_say(MSG_RELEASE_IN_FLIGHT, "%s: %s is released at %s, but is in use by %s, which %s; %s",
            dlf_thread()->call, noun, dlf_site_line(site), introduce(task).text,
            task->ended ? "the program has not waited for" : "has not ended",
            missing_wait(task).text);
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

    dlf_add_side(site, CPU " was in");
    dlf_add_side(slot->release_site, "the buffer was freed by");
    add_allocation(slot->site);
    if (slot->released)
        dlf_say(id, "%s, which was freed at %s; keep it until its last use", access.text,
                dlf_site_line(slot->release_site));
    else if (slot->block->whole)
        dlf_say(id, "%s, which is the GPU's mapping of an NvSciBuf; use NvSciBufObjGetCpuPtr",
                access.text);
    else if (slot->on_device)
        dlf_say(id,
                "%s, which only the device can reach; copy it with cudaMemcpy, or "
                "allocate it with cudaMallocHost",
                access.text);
    else
        dlf_say(id, "%s, which is outside it; correct the index, or allocate more", access.text);
}

void
dlf_report_lost(const struct dlf_slot *slot, struct dlf_cpu_access *cpu)
{
    dlf_add_side(dlf_cpu_site(cpu), CPU " was in");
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

    /* The write itself was not seen, so the buffer is all that names this finding. */
    dlf_add_side(block->site, "the buffer was allocated by");
    dlf_add_context(site, "the overrun was found in");
    dlf_say(MSG_OUT_OF_BOUNDS,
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

static void
report_blindness(dlashim_log_level level, const char *reason)
{
    if (!dlf_judging() || !add_key(dlf_mix_text(MSG_UNTRACKED, reason)))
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
