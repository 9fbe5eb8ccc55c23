/*
 * Copies and fills as work on a stream. A transfer's plan holds the program's addresses. When it is
 * queued, at the call or at each launch of its graph, they are resolved to places in blocks. Only
 * run() touches the memory.
 */
#include "transfer.h"

#include <stdlib.h>
#include <string.h>

/* On a real GPU, other streams saw the old bytes after a larger upload, and never after a smaller.
 */
#define SMALL_UPLOAD ((size_t)64 << 10)

/* One end of a transfer, resolved. */
struct place {
    struct dlf_block *block; /* NULL for pageable memory; held once the transfer is queued */
    uintptr_t offset;        /* in the block, or else the address itself */
    size_t pitch;
    enum dlf_memory_type type; /* of the block */
    bool is_pageable;          /* to CUDA, though it may have a block */
};

struct transfer {
    struct dlf_work work;
    struct place to, from;
    size_t width, rows;
    bool is_fill;
    uint32_t pattern;
    uint8_t staged[]; /* a pageable source, as it was at the call */
};

struct transfer_operation {
    struct operation operation;
    struct transfer_plan plan;
};

static uint8_t *
row_of(const struct place *place, size_t row)
{
    uintptr_t address = place->offset + row * place->pitch;

    if (place->block)
        address += (uintptr_t)place->block->bytes;
    return dlf_block_view(place->block, address);
}

static void
fill_row(uint8_t *row, size_t width, uint32_t pattern)
{
    if (pattern == (pattern & 0xff) * 0x01010101U) {
        memset(row, (uint8_t)pattern, width);
        return;
    }

    size_t whole = width / 4 * 4;

    for (size_t at = 0; at < whole; at += 4)
        memcpy(row + at, &pattern, 4);
    memcpy(row + whole, &pattern, width - whole);
}

static void
run(struct dlf_work *work)
{
    const struct transfer *transfer = (struct transfer *)work;

    for (size_t row = 0; row < transfer->rows; row++) {
        if (transfer->is_fill)
            fill_row(row_of(&transfer->to, row), transfer->width, transfer->pattern);
        else
            memmove(row_of(&transfer->to, row), row_of(&transfer->from, row), transfer->width);
    }
}

static void
end(struct dlf_work *work)
{
    dlf_unref(((struct transfer *)work)->to.block);
    dlf_unref(((struct transfer *)work)->from.block);
}

static const struct dlf_work_type copy_type = {
    .noun = "a copy", .kind = DLF_TRANSFER, .run = run, .end = end};
static const struct dlf_work_type fill_type = {
    .noun = "a fill", .kind = DLF_TRANSFER, .run = run, .end = end};

/* From the first byte to the last. SIZE_MAX if that is more than there can be. */
static size_t
span_of(const struct transfer_plan *plan, const struct side *side)
{
    size_t span;

    if (__builtin_mul_overflow(plan->rows - 1, side->pitch, &span) ||
        __builtin_add_overflow(span, plan->width, &span))
        return SIZE_MAX;
    return span;
}

static int
resolve_side(const struct transfer_plan *plan, const struct side *side, const char *role,
             struct place *place)
{
    uintptr_t address = side->address;
    const struct dlf_range *range = dlf_range_at(address);
    size_t span = span_of(plan, side);

    /* What a graph allocates is there by the time that its copies run. */
    if (range && !range->is_live && !(range->graph && plan->is_in_graph))
        range = NULL;
    if (!range && dlf_is_token(address))
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_UNKNOWN_POINTER,
                          "the %s, %p, is not live CUDA memory; pass the pointer that CUDA gave, "
                          "not the one that cuDLA did",
                          role, (void *)address);
    if (!range && (side->must_be_cuda || !address || dlf_range_at(address)))
        return dlf_refuse(CUDA_ERROR_INVALID_VALUE, MSG_UNKNOWN_POINTER,
                          "the %s, %p, is not live CUDA memory; check the copy's direction, and "
                          "that it has not been freed",
                          role, (void *)address);
    if (range && !dlf_block_holds(range->block, address, span))
        return dlf_refuse(
            CUDA_ERROR_INVALID_VALUE, MSG_BUFFER_TOO_SMALL,
            "the %s needs %zu bytes, but its allocation has %zu from there; allocate more", role,
            span, (size_t)(dlf_range_start(range) + range->block->size - address));
    *place = (struct place){.offset = address, .pitch = side->pitch, .is_pageable = !range};
    if (range) {
        place->block = range->block;
        place->offset -= dlf_range_start(range);
        place->type = range->type;
    }
    return 0;
}

/* Fills in `transfer`, which does not yet hold its blocks. */
static int
resolve(const struct transfer_plan *plan, struct transfer *transfer)
{
    *transfer = (struct transfer){.work.type = plan->is_fill ? &fill_type : &copy_type,
                                  .width = plan->width,
                                  .rows = plan->rows,
                                  .is_fill = plan->is_fill,
                                  .pattern = plan->pattern};

    int status = resolve_side(plan, &plan->to, "target", &transfer->to);

    if (!status && !plan->is_fill)
        status = resolve_side(plan, &plan->from, "source", &transfer->from);
    return status;
}

/* What is pageable to CUDA may be an NvSci buffer, whose pages the race checks protect. */
static void
find_block_behind(const struct transfer *transfer, struct place *place)
{
    size_t span = (transfer->rows - 1) * place->pitch + transfer->width;

    if (place->block)
        return;
    place->block = dlf_block_around(place->offset, span);
    if (place->block)
        place->offset -= (uintptr_t)place->block->bytes;
}

/* A copy of `resolved` for the scheduler, or NULL. With `stages`, it has its source inside it. */
static struct transfer *
transfer_new(const struct transfer *resolved, bool stages)
{
    size_t staged = 0;

    if (stages && __builtin_mul_overflow(resolved->width, resolved->rows, &staged))
        return NULL;

    struct transfer *transfer =
        staged <= DLF_MEMORY_MAX ? malloc(sizeof(*transfer) + staged) : NULL;

    if (!transfer)
        return NULL;
    *transfer = *resolved;
    find_block_behind(transfer, &transfer->to);
    /* Staging is the CPU's own read, at the call. */
    if (!stages)
        find_block_behind(transfer, &transfer->from);
    dlf_ref(transfer->to.block);
    dlf_ref(transfer->from.block);
    if (stages) {
        transfer->from =
            (struct place){.offset = (uintptr_t)transfer->staged, .pitch = transfer->width};
        for (size_t row = 0; row < transfer->rows; row++)
            memcpy(row_of(&transfer->from, row), row_of(&resolved->from, row), transfer->width);
    }
    return transfer;
}

static void
declare(struct transfer *transfer, const struct place *place, enum dlf_mode mode)
{
    struct dlf_access access = {
        .block = place->block,
        .mode = mode,
        .offset = place->offset,
        .size = (transfer->rows - 1) * place->pitch + transfer->width,
        .width = transfer->width,
        .pitch = place->pitch,
        .is_by_cpu = place->is_pageable,
    };

    dlf_declare(&transfer->work, &access);
}

/*
 * The one place where a transfer is queued. If `here`, and the stream is idle, the caller does the
 * work, and gives up the lock meanwhile.
 */
static void
push(struct stream *stream, struct transfer *transfer, bool here)
{
    declare(transfer, &transfer->from, DLF_READ);
    declare(transfer, &transfer->to, DLF_WRITE);
    if (here && !stream->queue.head)
        dlf_run_here(&stream->queue, &transfer->work);
    else
        dlf_push(&stream->queue, &transfer->work);
}

struct awaited {
    struct transfer *transfer; /* gone once `done` has been reached */
    struct dlf_point done;     /* holds the stream */
};

/* A transfer that outlives a failed or cancelled wait must not touch memory that has been left. */
static void
end_wait(void *data)
{
    const struct awaited *awaited = data;

    if (!dlf_reached(awaited->done))
        awaited->transfer->rows = 0;
    dlf_unref(awaited->done.timeline);
}

static int
push_and_wait(struct stream *stream, struct transfer *transfer)
{
    struct awaited awaited = {transfer, dlf_tail(&stream->queue)};
    struct dlf_undo undo;

    awaited.done.value++;
    dlf_ref(stream);
    dlf_undo_begin(&undo, end_wait, &awaited);
    push(stream, transfer, true);

    int status = host_wait(stream->context, awaited.done, WAIT_BLOCK);

    dlf_undo_now(&undo);
    return status;
}

static bool
is_host_memory(const struct place *place)
{
    return !place->block || place->type == DLF_PINNED || place->type == DLF_HOST_REGISTERED;
}

static bool
is_visible_to_host(const struct place *place)
{
    return is_host_memory(place) || place->type == DLF_MANAGED;
}

/* Whether the call returns only once the transfer has ended. */
static bool
must_wait(const struct transfer *transfer, bool asynchronous)
{
    const struct place *to = &transfer->to, *from = &transfer->from;

    if (transfer->is_fill)
        return !asynchronous && is_visible_to_host(to);
    if (!to->block || (is_host_memory(to) && is_host_memory(from)))
        return true;
    return !asynchronous && (is_visible_to_host(to) || is_visible_to_host(from));
}

/* A freed address is not to be taken for pageable memory. */
static int
check_not_freed(const struct operation *operation, const struct side *side, const char *role)
{
    const char *release = dlf_line_of_release(side->address);

    if (!release && !(side->must_be_cuda && !dlf_range_at(side->address)))
        return 0;
    dlf_add_side(dlf_site_here(), "the graph was launched by");
    dlf_add_side(operation->site, "its node was captured by");
    return dlf_refuse(
        CUDA_ERROR_INVALID_VALUE, MSG_STALE_POINTER,
        "the %s of the %s that was captured at %s has been freed%s%s; keep it for as "
        "long as the graph is launched",
        role, operation->type->node_type == CU_GRAPH_NODE_TYPE_MEMSET ? "fill" : "copy",
        dlf_site_line(operation->site), release ? " at " : "", release ? release : "");
}

static int
check_in_graph(struct operation *operation, struct context *context)
{
    const struct transfer_plan *plan = &((struct transfer_operation *)operation)->plan;
    struct transfer resolved;
    int status = check_not_freed(operation, &plan->to, "target");

    (void)context;
    if (!status && !plan->is_fill)
        status = check_not_freed(operation, &plan->from, "source");
    return status ? status : resolve(plan, &resolved);
}

/* In a graph even pageable memory is touched only in the transfer's turn. */
static int
queue_in_graph(struct operation *operation, struct stream *stream)
{
    struct transfer resolved;
    int status = resolve(&((struct transfer_operation *)operation)->plan, &resolved);

    if (status)
        return status;

    struct transfer *transfer = transfer_new(&resolved, false);

    if (!transfer)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    push(stream, transfer, false);
    return 0;
}

static int
capture(const struct transfer_plan *plan, struct stream *stream)
{
    static const struct operation_type copy = {CU_GRAPH_NODE_TYPE_MEMCPY, check_in_graph,
                                               queue_in_graph};
    static const struct operation_type fill = {CU_GRAPH_NODE_TYPE_MEMSET, check_in_graph,
                                               queue_in_graph};
    struct transfer_plan kept = *plan;
    struct transfer resolved;

    kept.is_in_graph = true;

    int status = resolve(&kept, &resolved);
    struct transfer_operation *made =
        operation_new(plan->is_fill ? &fill : &copy, sizeof(*made), NULL, &status);

    if (!made)
        return status;
    made->plan = kept;
    made->plan.to.must_be_cuda = resolved.to.block;
    made->plan.from.must_be_cuda = resolved.from.block;
    return stream_submit(stream, &made->operation);
}

static int
submit(const struct transfer_plan *plan, struct stream *stream, bool asynchronous)
{
    struct transfer resolved;
    int status = resolve(plan, &resolved);

    if (!status)
        status = stream_order(stream);
    if (status)
        return status;

    bool waits = must_wait(&resolved, asynchronous);
    /* As in CUDA, the program may reuse a pageable source as soon as the call returns. */
    struct transfer *transfer =
        transfer_new(&resolved, !waits && !plan->is_fill && !resolved.from.block);

    if (!transfer)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    if (waits)
        return push_and_wait(stream, transfer);
    /* Doing it here lets a lazy task that comes next begin, and poison its outputs, at once. */
    push(stream, transfer, dlf_state()->options.lazy);
    return 0;
}

static bool
is_large_upload(const struct transfer *transfer)
{
    return !transfer->is_fill && !transfer->from.block && !is_visible_to_host(&transfer->to) &&
           transfer->width > SMALL_UPLOAD / transfer->rows;
}

/* It waits for what came before it, but returns once its source has been staged. */
static int
submit_large_upload(const struct transfer_plan *plan, struct stream *stream)
{
    struct dlf_undo hold;
    int status = stream_order(stream);

    dlf_hold(&hold, stream);
    if (!status)
        status = host_wait(stream->context, dlf_tail(&stream->queue), WAIT_BLOCK);
    /* Another thread may have reset the device meanwhile, which frees the target too. */
    if (!status && memory_at(plan->to.address))
        status = submit(plan, stream, true);
    dlf_undo_now(&hold);
    return status;
}

int
transfer_submit(const struct transfer_plan *plan, CUstream handle, bool asynchronous)
{
    int status = 0;
    struct stream *stream = require_working_stream(handle, &status);
    struct transfer resolved;

    if (!stream || !plan->width || !plan->rows)
        return status;
    if (stream->capture && !asynchronous)
        return refuse_during(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                             "this thread's default stream is capturing");
    if (stream->capture)
        return capture(plan, stream);
    if (asynchronous)
        return submit(plan, stream, true);
    status = resolve(plan, &resolved);
    if (status)
        return status;
    return is_large_upload(&resolved) ? submit_large_upload(plan, stream)
                                      : submit(plan, stream, false);
}
