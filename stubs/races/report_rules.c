/* The reports of an Orin's rules for fresh, managed and cached memory. */
#include "words.h"

DLS_EXPORT void
dlf_report_unwritten(const struct dlf_work *task, const struct dlf_block *block, const char *name,
                     const char *problem, bool is_certain)
{
    const struct dlf_step *step = task->step;

    /* What a task finds beside a writer depends on timing, and the race itself is reported. */
    if (!step || !block || step->has_raced || (block->whole ? block->whole : block)->kernels)
        return;

    /* A warm-up's note must not use up the one report of the line that later submits frames. */
    struct side submission = {is_certain ? "warning" : "note", step->site};

    if (!is_news(MSG_UNWRITTEN_INPUT, submission, (struct side){name, block->site}))
        return;
    add_step(step);
    add_allocation(block->site);

    struct phrase reading =
        phrase("%s reads input \"%.160s\" from %s", introduce(step).text, name,
               describe_memory(block->size, block->on_device, block->site).text);

    dlf_say_as(is_certain ? DLASHIM_LOG_WARNING : DLASHIM_LOG_NOTE, MSG_UNWRITTEN_INPUT,
               "%s, but %s", reading.text, problem);
}

/* ---- Managed memory ---- */

void
dlf_report_busy(const struct dlf_block *block, const struct dlf_step *kernel,
                struct dlf_cpu_access *cpu)
{
    struct dlf_site *site = dlf_cpu_site(cpu);

    if (!is_news(MSG_MANAGED_ACCESS, (struct side){CPU, site}, side_of(kernel)))
        return;
    add_cpu_and_step(site, kernel, block);
    dlf_say(
        MSG_MANAGED_ACCESS,
        "the CPU at %s %s %s, which is managed memory, while %s is outstanding, and on an Orin "
        "that is a segmentation fault; %s, or attach the memory to the host, or use pinned memory",
        dlf_site_line(site), verb_of(cpu->kind),
        describe_memory(block->size, false, block->site).text, introduce(kernel).text,
        missing_wait(kernel).text);
}

void
dlf_report_unattached(const struct dlf_past_access *past, const struct dlf_timeline_name *stream)
{
    const struct dlf_block *block = past->access.block;
    const struct dlf_step *step = past->step;
    struct phrase owner = phrase("the host");

    if (!is_news(MSG_MANAGED_ACCESS, side_of(step), (struct side){"", block->site}))
        return;
    if (stream)
        dlf_write_timeline_name(owner.text, sizeof(owner.text), *stream);
    add_step(step);
    add_kernel_line(past, past->access.offset);
    add_allocation(block->site);

    struct phrase memory = describe_memory(block->size, false, block->site);

    dlf_say(MSG_MANAGED_ACCESS,
            "%s, but that managed memory is attached to %s alone, so on an Orin the result is "
            "undefined; attach it to %s with cudaStreamAttachMemAsync first",
            describe_access(past, step, past->access.offset, memory.text).text, owner.text,
            queue_of(step).text);
}

/* ---- Caches ---- */

void
dlf_report_unflushed_write(const struct dlf_past_access *past, uint64_t offset)
{
    const struct dlf_block *block = past->access.block;
    const struct dlf_step *step = past->step;

    if (!is_news(MSG_INCOHERENT, side_of(step), (struct side){"", block->site}))
        return;
    add_step(step);
    add_allocation(block->site);

    struct phrase byte = describe_bytes(block, (struct dlf_bytes){offset, offset + 1});

    dlf_say(MSG_INCOHERENT,
            "%s, but what the CPU wrote there is still in its cache; call "
            "NvSciBufObjFlushCpuCacheRange on all that was written, after the last write",
            describe_access(past, step, offset, byte.text).text);
}

void
dlf_report_stale_read(const struct dlf_block *block, uint64_t offset, const struct dlf_step *writer,
                      struct dlf_site *site)
{
    if (!is_news(MSG_INCOHERENT, (struct side){CPU, site}, side_of(writer)))
        return;
    add_cpu_and_step(site, writer, block);
    dlf_say(MSG_INCOHERENT,
            "the CPU at %s reads %s from its cache, which is stale since %s wrote the buffer; call "
            "NvSciBufObjFlushCpuCacheRange on all that is read, after the wait",
            dlf_site_line(site), describe_bytes(block, (struct dlf_bytes){offset, offset + 1}).text,
            introduce(writer).text);
}

void
dlf_report_no_barrier(const struct dlf_block *block, const struct dlf_step *writer,
                      const struct dlf_step *reader)
{
    if (!is_news(MSG_INCOHERENT, side_of(writer), side_of(reader)))
        return;
    add_step(reader);
    add_step(writer);
    add_allocation(block->site);
    dlf_say_as(
        DLASHIM_LOG_NOTE, MSG_INCOHERENT,
        "%s reads what %s wrote to %s, and CUDA promises that for an NvSciBuf only across an "
        "external semaphore; signal or wait for one between the two, without the flag "
        "SKIP_NVSCIBUF_MEMSYNC",
        introduce(reader).text, introduce(writer).text,
        describe_memory(block->size, false, block->site).text);
}
