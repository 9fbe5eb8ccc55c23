/*
 * A kernel as work on a stream. The interpreter runs it without the lock, and calls back here for
 * the allocation behind each address that it meets. When the kernel has ended, the bytes that it
 * touched go to the race checks, and a fault becomes the context's sticky error.
 */
#include "module.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/run.h"
#include "texture.h"

/* An address that is further than this from every allocation is an overrun of none. */
#define NEAR (UINT64_C(1) << 20)
/* Past this, printed text is written out without waiting for the program to wait. */
#define OUTPUT_MAX ((size_t)8 << 20)

/* An array that grows. */
struct pile {
    void *items;           /* owned */
    size_t size, capacity; /* in bytes */
};

struct execution {
    struct dlf_work work;
    struct launch *launch; /* held */
    bool is_skipped;       /* the context had failed before its turn */
    bool has_footprints;   /* the race checks are on */
    bool is_checked;       /* so are those inside the launch */
    bool is_short_of_memory, has_printed;
    struct pile blocks;     /* of pointers to those that it uses, each held */
    struct pile footprints; /* of pointers, each owned until it is declared */
    struct pile output;     /* of text */
    struct kernels_result result;
    struct kernels_result *stray_read; /* owned; only if it is lenient */
    /* The addresses of the module's variables, and then a copy of the parameters. */
    uint64_t words[];
};

static struct pile unwritten_output;

static bool
pile_add(struct pile *pile, const void *item, size_t size)
{
    if (size > pile->capacity - pile->size) {
        size_t capacity = 2 * (pile->size + size);
        void *grown = realloc(pile->items, capacity);

        if (!grown)
            return false;
        pile->items = grown;
        pile->capacity = capacity;
    }
    if (size)
        memcpy((char *)pile->items + pile->size, item, size);
    pile->size += size;
    return true;
}

/* Needs no lock. */
static void
write_out(struct pile *output)
{
    fwrite(output->items, 1, output->size, stdout);
    fflush(stdout);
    free(output->items);
    *output = (struct pile){0};
}

/* As on a GPU, a kernel's text appears when the program next waits, and so always in one order. */
void
flush_kernel_output(void)
{
    struct pile output = unwritten_output;

    if (!output.size || dlf_thread()->internal)
        return;
    unwritten_output = (struct pile){0};

    struct dlf_pause pause = dlf_pause();

    write_out(&output);
    dlf_resume(pause);
}

/* ---- What the interpreter calls, without the lock ---- */

static void
lock(void)
{
    dlf_resume((struct dlf_pause){.depth = 1, .call = "a kernel"});
}

static const struct dlf_range *
range_nearest(uint64_t address)
{
    const struct dlf_range *before = dlf_range_before(address), *after = dlf_range_after(address);
    uint64_t behind = UINT64_MAX, ahead = after ? dlf_range_start(after) - address : UINT64_MAX;

    if (before && dlf_block_holds(before->block, address, 1))
        return before;
    if (dlf_is_released(address))
        return NULL;
    if (before)
        behind = address - dlf_range_start(before) - before->block->size;
    if (behind > NEAR && ahead > NEAR)
        return NULL;
    /* Indices run past an end more often than before a start, so a tie goes to the former. */
    return behind <= ahead ? before : after;
}

/* Each of a long run of stray reads asks about the same block, which is held only once. */
static bool
hold_block(struct execution *execution, struct dlf_block *block)
{
    struct dlf_block **blocks = execution->blocks.items;
    size_t count = execution->blocks.size / sizeof(void *);

    if (count > 0 && blocks[count - 1] == block)
        return true;
    if (!pile_add(&execution->blocks, &block, sizeof(void *)))
        return false;
    dlf_ref(block);
    block->kernels++;
    return true;
}

static bool
find(void *data, uint64_t address, struct kernels_allocation *allocation)
{
    struct execution *execution = data;

    lock();

    const struct dlf_range *range = range_nearest(address);
    struct dlf_block *block = range ? range->block : NULL;

    /* A footprint counts from the start of the block in whose history it goes. */
    if (block && block->whole)
        block = block->whole;

    bool held = block && hold_block(execution, block);

    if (held) {
        uint64_t base = dlf_range_start(range) - range->block->offset;

        dlf_declare_reach(&execution->work, block);
        dlf_fresh_prepare_near(block, address - base);
        *allocation = (struct kernels_allocation){
            .base = base,
            .size = block->size,
            .bytes = dlf_block_view(range->block, base),
            .writable = !range->is_constant,
            .owner = block,
        };
    } else if (range) {
        execution->is_short_of_memory = true;
    }
    dlf_pause();
    return held;
}

static void
keep_footprint(void *data, struct kernels_footprint *footprint)
{
    struct execution *execution = data;

    if (pile_add(&execution->footprints, &footprint, sizeof(void *)))
        return;
    interpreter->free_footprint(footprint);
    execution->is_short_of_memory = true;
}

static bool
is_still_wanted(void *data)
{
    const struct execution *execution = data;

    lock();

    bool wanted = !execution->work.abandoned;

    dlf_pause();
    return wanted;
}

static void
keep_text(void *data, const char *text, size_t length)
{
    struct execution *execution = data;

    execution->has_printed = true;
    if (!pile_add(&execution->output, text, length))
        execution->is_short_of_memory = true;
    if (execution->output.size > OUTPUT_MAX)
        write_out(&execution->output);
}

static bool
describe_texture(void *data, uint64_t handle, bool is_surface, struct kernels_texture *texture)
{
    (void)data;
    lock();

    bool is_live = texture_describe(handle, is_surface, texture);

    dlf_pause();
    return is_live;
}

static void
report_finding(void *data, const struct kernels_finding *finding)
{
    const struct execution *execution = data;

    lock();
    function_report(execution->launch->function, finding, execution->work.site);
    dlf_pause();
}

/* ---- How the race checks read a footprint ---- */

static bool
next_run(const void *footprint, uint64_t from, struct dlf_bytes *run)
{
    struct kernels_run found;

    if (!interpreter->runs(footprint, from, &found, 1))
        return false;
    *run = (struct dlf_bytes){found.offset, found.offset + found.size};
    return true;
}

static bool
source_of(const void *footprint, uint64_t offset, const char **file, uint32_t *line)
{
    return interpreter->source(footprint, offset, file, line);
}

static void
free_footprint(void *footprint)
{
    interpreter->free_footprint(footprint);
}

/* ---- The work ---- */

static struct context *
context_of(const struct dlf_work *work)
{
    return ((struct stream *)work->queue)->context;
}

static void
begin(struct dlf_work *work)
{
    struct execution *execution = (struct execution *)work;

    execution->is_skipped = context_error(context_of(work)) != 0;
    execution->has_footprints = dlf_state()->options.races != DLF_RACES_OFF;
    if (dlf_state()->options.kernels == DLF_KERNELS_LENIENT) {
        execution->stray_read = calloc(1, sizeof(*execution->stray_read));
        execution->is_short_of_memory = !execution->stray_read;
    }
}

static void
run(struct dlf_work *work)
{
    struct execution *execution = (struct execution *)work;
    struct kernels_launch launch = execution->launch->shape;

    if (execution->is_skipped)
        return;
    launch.variables = execution->words;
    launch.stray_read = execution->stray_read;
    launch.fresh = DLF_FRESH;
    launch.host = (struct kernels_host){
        .data = execution,
        .find = find,
        .touched = execution->has_footprints ? keep_footprint : NULL,
        .progress = is_still_wanted,
        .print = keep_text,
        .texture = describe_texture,
        .found = execution->is_checked ? report_finding : NULL,
    };
    interpreter->launch(execution->launch->function->kernel, &launch, &execution->result);
}

static void
declare_footprints(struct execution *execution)
{
    static const struct dlf_footprint_type type = {next_run, source_of, free_footprint};
    static const enum dlf_mode modes[KERNELS_ACCESS_COUNT] = {
        [KERNELS_READ] = DLF_READ,
        [KERNELS_WRITE] = DLF_WRITE,
        [KERNELS_ATOMIC_READ] = DLF_ATOMIC_READ,
        [KERNELS_ATOMIC_WRITE] = DLF_ATOMIC_WRITE,
        [KERNELS_SYSTEM_WRITE] = DLF_SYSTEM_WRITE,
    };
    struct kernels_footprint **footprints = execution->footprints.items;

    for (size_t i = 0; i < execution->footprints.size / sizeof(void *); i++) {
        const struct dlf_access access = {
            .block = footprints[i]->allocation.owner,
            .mode = modes[footprints[i]->access],
            .offset = footprints[i]->begin,
            .size = footprints[i]->end - footprints[i]->begin,
            .type = &type,
            .footprint = footprints[i],
            .name = execution->launch->function->title,
        };

        dlf_declare(&execution->work, &access);
    }
}

static int
error_for(enum kernels_status status)
{
    switch (status) {
    case KERNELS_ILLEGAL_ADDRESS:
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    case KERNELS_MISALIGNED:
        return CUDA_ERROR_MISALIGNED_ADDRESS;
    case KERNELS_ASSERT:
        return CUDA_ERROR_ASSERT;
    case KERNELS_ENDLESS:
        return CUDA_ERROR_LAUNCH_TIMEOUT;
    case KERNELS_STACK_OVERFLOW:
        return CUDA_ERROR_HARDWARE_STACK_ERROR;
    case KERNELS_TRAP:
        return CUDA_ERROR_LAUNCH_FAILED;
    case KERNELS_NO_MEMORY:
        return CUDA_ERROR_OUT_OF_MEMORY;
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}

/* What the interpreter cannot know of an address that is in no allocation, or "". */
static const char *
advice_on(const struct kernels_result *result)
{
    if (result->status != KERNELS_ILLEGAL_ADDRESS || *result->cure)
        return "";
    if (dlf_is_released(result->address))
        return "; keep the memory until its last use";
    if (dlf_is_token(result->address))
        return "; pass the pointer that CUDA gave, not the one that cuDLA did";
    if (result->is_stray_read && result->nearest.size && !result->went_on)
        return "; check the index; a GPU often lets such a read pass, and so does kernels=lenient";
    return "; check the index, and that the pointer is to live device, pinned or managed memory";
}

static void
explain(const struct execution *execution, const struct kernels_result *result,
        dlashim_log_level level)
{
    const char *title = execution->launch->function->title;
    bool is_stray = result->status == KERNELS_ILLEGAL_ADDRESS;
    const char *release = is_stray ? dlf_line_of_release(result->address) : NULL;
    char text[DLS_MESSAGE_MAX];

    interpreter->explain(result, text, sizeof(text));
    if (release)
        dls_append(text, sizeof(text), " since it was freed at %s", release);
    dls_append(text, sizeof(text), "%s", advice_on(result));
    dlf_add_side(dlf_site_in_kernel(title, result->file, result->line), "the kernel was in");
    say_of_launch(level, is_stray ? MSG_OUT_OF_BOUNDS : MSG_KERNEL, execution->work.site, text);
}

static void
report(const struct dlf_work *work)
{
    struct execution *execution = (struct execution *)work;
    enum kernels_status status = execution->result.status;

    declare_footprints(execution);
    if (execution->is_checked && !execution->is_skipped)
        dlf_run_count_checked_kernel();
    context_of(work)->has_printed |= execution->has_printed;
    if (execution->stray_read && execution->stray_read->status != KERNELS_OK)
        explain(execution, execution->stray_read, DLASHIM_LOG_WARNING);
    if (!pile_add(&unwritten_output, execution->output.items, execution->output.size) ||
        execution->is_short_of_memory) {
        dlf_say(MSG_OUT_OF_MEMORY, "kernel %s ran out of memory; free some and try again",
                execution->launch->function->title);
        context_fail(context_of(work), CUDA_ERROR_OUT_OF_MEMORY);
    } else if (status != KERNELS_OK && status != KERNELS_CANCELLED) {
        explain(execution, &execution->result, DLASHIM_LOG_ERROR);
        context_fail(context_of(work), error_for(status));
    }
}

static void
end(struct dlf_work *work)
{
    struct execution *execution = (struct execution *)work;
    struct dlf_block **blocks = execution->blocks.items;

    for (size_t i = 0; i < execution->blocks.size / sizeof(void *); i++) {
        blocks[i]->kernels--;
        dlf_unref(blocks[i]);
    }
    free(execution->blocks.items);
    free(execution->footprints.items);
    free(execution->output.items);
    free(execution->stray_read);
    dlf_unref(execution->launch);
}

int
queue_kernel(struct launch *launch, const struct storage *storage, struct stream *stream)
{
    static const struct dlf_work_type type = {.noun = "a kernel",
                                              .kind = DLF_KERNEL,
                                              .begin = begin,
                                              .run = run,
                                              .report = report,
                                              .end = end};
    size_t variables = storage->module->variable_count * sizeof(uint64_t);
    size_t size = variables + launch->shape.parameter_size;
    struct execution *execution = calloc(1, sizeof(*execution) + size);

    if (!execution)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    execution->work.type = &type;
    execution->work.any_thread = true;
    execution->launch = dlf_ref(launch);
    execution->is_checked = launch_is_checked(launch);
    memcpy(execution->words, storage->addresses, variables);
    memcpy((char *)execution->words + variables, launch->parameters, launch->shape.parameter_size);
    /* A managed variable is as much within the CPU's reach as what a parameter points to. */
    dlf_declare_later(&execution->work, execution->words, size);
    dlf_push(&stream->queue, &execution->work);
    return 0;
}
