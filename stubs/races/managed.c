/*
 * Managed memory on a GPU that has no concurrent access to it.
 *
 * A kernel HOLDS each managed block that it is allowed to touch, whether it does or not, from when
 * it is cleared until the program has learnt of its end. The CPU may not touch a block that is
 * held. An attachment is a step too, so it takes effect in its stream's order.
 */
#include "internal.h"

struct attachment {
    enum dlf_attachment kind;
    struct dlf_timeline_name stream; /* of DLF_ATTACHED_TO_STREAM */
    uint64_t since;                  /* the serial of its step */
};

struct dlf_managed {
    struct dlf_block *block; /* borrowed: the one that owns this */
    struct dlf_link link;
    enum dlf_attachment usual;
    struct attachment asked;      /* the last that the program has asked for */
    struct dlf_deque attachments; /* the one in force, after any that an open step may need */
    struct dlf_deque holders;     /* held steps, each the latest of its chain */
};

struct attaching {
    struct dlf_work work;
    struct dlf_block *block; /* held */
    struct attachment attachment;
};

static struct dlf_list all;

static struct attachment *
attachment_at(const struct dlf_managed *managed, size_t index)
{
    return dlf_deque_at(&managed->attachments, index, sizeof(struct attachment));
}

static const struct attachment *
attachment_for(const struct dlf_managed *managed, const struct dlf_step *step)
{
    size_t index = managed->attachments.count - 1;

    while (index > 0 && attachment_at(managed, index)->since > step->serial)
        index--;
    return attachment_at(managed, index);
}

static bool
is_attached_to(const struct attachment *attachment, struct dlf_timeline_name stream)
{
    return attachment->kind == DLF_ATTACHED_TO_STREAM && attachment->stream.kind == stream.kind &&
           attachment->stream.number == stream.number;
}

static bool
admits(const struct attachment *attachment, const struct dlf_step *kernel)
{
    return attachment->kind == DLF_ATTACHED_GLOBALLY || is_attached_to(attachment, kernel->queue);
}

/* ---- Holders ---- */

static struct dlf_step **
holder_at(const struct dlf_managed *managed, size_t index)
{
    return dlf_deque_at(&managed->holders, index, sizeof(struct dlf_step *));
}

static void
add_holder(struct dlf_managed *managed, struct dlf_step *kernel)
{
    size_t index = 0;

    while (index < managed->holders.count && (*holder_at(managed, index))->chain != kernel->chain)
        index++;
    if (index == managed->holders.count) {
        if (!dlf_deque_push(&managed->holders, sizeof(struct dlf_step *)))
            return;
        if (index == 0)
            dlf_watcher->block_suspected(managed->block, 1);
    }
    dlf_step_unref(*holder_at(managed, index));
    *holder_at(managed, index) = dlf_step_ref(kernel);
}

/* The last holder takes its place. */
static void
drop_holder(struct dlf_managed *managed, size_t index)
{
    dlf_step_unref(*holder_at(managed, index));
    *holder_at(managed, index) = *holder_at(managed, managed->holders.count - 1);
    if (--managed->holders.count == 0)
        dlf_watcher->block_suspected(managed->block, -1);
}

void
dlf_managed_learnt(void)
{
    for (struct dlf_link *link = all.first; link; link = link->next) {
        struct dlf_managed *managed = DLF_OWNER(link, struct dlf_managed, link);

        for (size_t i = managed->holders.count; i-- > 0;)
            if (dlf_step_is_learnt(*holder_at(managed, i)))
                drop_holder(managed, i);
    }
}

/* ---- Attaching ---- */

static void
end_attaching(struct dlf_work *work)
{
    dlf_unref(((struct attaching *)work)->block);
}

static const struct dlf_work_type attaching_type = {.noun = "an attachment", .end = end_attaching};

DLS_EXPORT bool
dlf_push_attachment(struct dlf_queue *queue, struct dlf_block *block, enum dlf_attachment kind)
{
    if (!block->managed)
        return true;

    struct attaching *attaching = calloc(1, sizeof(*attaching));

    if (!attaching)
        return false;
    attaching->work.type = &attaching_type;
    attaching->block = dlf_ref(block);
    attaching->attachment.kind = kind;
    attaching->attachment.stream = dlf_name_timeline(&queue->timeline);
    block->managed->asked = attaching->attachment;
    dlf_declare_origin(&attaching->work);
    dlf_push(queue, &attaching->work);
    return true;
}

DLS_EXPORT void
dlf_detach_from(struct dlf_queue *queue)
{
    for (struct dlf_link *link = all.first; link; link = link->next) {
        struct dlf_managed *managed = DLF_OWNER(link, struct dlf_managed, link);

        if (is_attached_to(&managed->asked, dlf_name_timeline(&queue->timeline)))
            dlf_push_attachment(queue, managed->block, managed->usual);
    }
}

static void
attach(struct dlf_managed *managed, struct attachment attachment, const struct dlf_step *step)
{
    struct attachment *added = dlf_deque_push(&managed->attachments, sizeof(*added));

    if (!added)
        return;
    *added = attachment;
    added->since = step->serial;
    while (managed->attachments.count > 1 && attachment_at(managed, 1)->since < dlf_oldest_open())
        dlf_deque_drop_first(&managed->attachments);
    /* It has to wait for the kernels before it, but takes the memory from those of other streams.
     */
    for (size_t i = managed->holders.count; i-- > 0;) {
        const struct dlf_step *holder = *holder_at(managed, i);

        if (holder->tick > dlf_chain_before(holder->chain, step) && !admits(&attachment, holder))
            drop_holder(managed, i);
    }
}

void
dlf_managed_clear(struct dlf_work *work)
{
    const struct attaching *attaching = (struct attaching *)work;

    if (work->type == &attaching_type && attaching->block->managed)
        attach(attaching->block->managed, attaching->attachment, work->step);
    if (work->type->kind != DLF_KERNEL)
        return;
    for (struct dlf_link *link = all.first; link; link = link->next) {
        struct dlf_managed *managed = DLF_OWNER(link, struct dlf_managed, link);

        if (admits(attachment_for(managed, work->step), work->step))
            add_holder(managed, work->step);
    }
}

/* ---- Judging ---- */

bool
dlf_managed_forbids(const struct dlf_block *block, struct dlf_cpu_access *cpu)
{
    const struct dlf_managed *managed = block->managed;

    for (size_t i = 0; managed && i < managed->holders.count; i++) {
        if (dlf_step_is_inherited(*holder_at(managed, i)))
            continue;
        dlf_report_busy(block, *holder_at(managed, i), cpu);
        return true;
    }
    return false;
}

void
dlf_managed_judge(const struct dlf_past_access *entering)
{
    const struct dlf_managed *managed = entering->access.block->managed;
    const struct dlf_step *step = entering->step;

    /* Copies and fills may use any managed memory, and only kernels declare their bytes late. */
    if (!managed || !step->late)
        return;

    const struct attachment *attachment = attachment_for(managed, step);
    bool is_streams = attachment->kind == DLF_ATTACHED_TO_STREAM;

    /* A graph's branch has a stream of the driver's own, but counts as that of the launch. */
    if (admits(attachment, step) || (is_streams && step->queue.kind == DLF_PRIVATE))
        return;
    dlf_report_unattached(entering, is_streams ? &attachment->stream : NULL);
}

/* ---- The life of a block ---- */

DLS_EXPORT void
dlf_block_manage(struct dlf_block *block, enum dlf_attachment usual)
{
    struct dlf_managed *managed = dlf_judging() ? dlf_races_allocate(sizeof(*managed)) : NULL;

    if (!managed || !dlf_deque_push(&managed->attachments, sizeof(struct attachment))) {
        free(managed);
        return;
    }
    attachment_at(managed, 0)->kind = usual;
    managed->usual = usual;
    managed->block = block;
    block->managed = managed;
    dlf_append(&all, &managed->link);
}

void
dlf_managed_end(struct dlf_block *block)
{
    struct dlf_managed *managed = block->managed;

    if (!managed)
        return;
    while (managed->holders.count)
        drop_holder(managed, 0);
    dlf_unlink(&managed->link);
    free(managed->holders.items);
    free(managed->attachments.items);
    free(managed);
    block->managed = NULL;
}
