/* Checks a launch, runs its blocks one after another, and reports how it ended. */
#include <inttypes.h>
#include <stdlib.h>

#include "checks.h"

#define STEPS_BETWEEN_CHECKS (UINT64_C(1) << 18)

static uint64_t
volume(const uint32_t size[3])
{
    return (uint64_t)size[0] * size[1] * size[2];
}

static bool
fits(const uint32_t size[3], uint32_t x, uint32_t y, uint32_t z)
{
    return size[0] <= x && size[1] <= y && size[2] <= z && volume(size) > 0;
}

#define SHAPE "%" PRIu32 "x%" PRIu32 "x%" PRIu32

bool
launch_check(struct kernels_kernel *kernel, const struct kernels_launch *launch,
             struct kernels_result *result)
{
    const struct signature *signature = &kernel->function->signature;
    const uint32_t *required = signature->required_block;
    const uint32_t *grid = launch->grid;
    const uint32_t *block = launch->block;

    if (!kernel_link(kernel, result))
        return false;
    if (!fits(grid, INT32_MAX, 65535, 65535))
        return result_fail(result, KERNELS_BAD_LAUNCH, "no grid can have " SHAPE " blocks", grid[0],
                           grid[1], grid[2]);
    if (!fits(block, 1024, 1024, 64) || volume(block) > signature->max_threads)
        return result_fail(result, KERNELS_BAD_LAUNCH,
                           "its blocks have from 1 to %" PRIu32 " threads, and cannot have " SHAPE,
                           signature->max_threads, block[0], block[1], block[2]);
    if (required[0] && memcmp(required, block, sizeof(launch->block)) != 0)
        return result_fail(result, KERNELS_BAD_LAUNCH, "its blocks must have " SHAPE " threads",
                           required[0], required[1], required[2]);
    if (launch->dynamic_shared > KERNELS_SHARED_MAX - kernel->shared_size)
        return result_fail(result, KERNELS_BAD_LAUNCH,
                           "it asks for more than %u bytes of shared memory", KERNELS_SHARED_MAX);
    if (launch->parameter_size < signature->size)
        return result_fail(result, KERNELS_BAD_LAUNCH,
                           "it takes %" PRIu32 " bytes of parameters, and was given %zu",
                           signature->size, launch->parameter_size);
    return true;
}

/* With -G even atomicAdd() is a call, and the line that matters is its caller's. */
const struct instruction *
own_instruction(const struct frame *frame, const struct instruction *instruction)
{
    for (; frame->caller && (!instruction->file || instruction->file->in_toolkit);
         frame = frame->caller)
        instruction = frame->call;
    return instruction;
}

bool
warp_fault(struct warp *warp, const struct instruction *instruction, unsigned lane,
           enum kernels_status status, const char *format, ...)
{
    struct kernels_result *result = warp->machine->result;
    va_list arguments;

    if (result->status != KERNELS_OK)
        return false;
    va_start(arguments, format);
    result_fail_list(result, status, format, arguments);
    va_end(arguments);
    instruction = own_instruction(warp->frame, instruction);
    if (instruction->file) {
        dls_format(result->file, sizeof(result->file), "%s", instruction->file->path);
        result->line = instruction->line;
    }
    for (size_t i = 0; i < 3; i++) {
        result->block[i] = warp->machine->block[i];
        result->thread[i] = warp->thread[i][lane];
    }
    return false;
}

bool
warp_check_progress(struct warp *warp, const struct path *path)
{
    struct machine *machine = warp->machine;
    const struct kernels_host *host = &machine->launch->host;
    uint64_t limit = machine->launch->step_limit;

    if (limit == 0)
        limit = KERNELS_STEPS_DEFAULT;
    if (machine->steps - machine->block_start > limit) {
        warp_fault(warp, path->at, lanes_first(path->lanes), KERNELS_ENDLESS,
                   "its block has not ended after %" PRIu64 " instructions", limit);
        machine->result->cure = "blocks run one at a time and in order, so none can wait for a "
                                "later one; otherwise look for a loop that never ends";
        return false;
    }
    machine->next_check = machine->steps;
    machine->next_check += limit < STEPS_BETWEEN_CHECKS ? limit : STEPS_BETWEEN_CHECKS;
    if (host->progress && !host->progress(host->data))
        return result_fail(machine->result, KERNELS_CANCELLED, "it was cancelled");
    return true;
}

/* A warp operation is the likelier mistake, so one is named if there is any. */
static bool
report_deadlock(struct machine *machine)
{
    for (uint32_t live = machine->live_warps; live;) {
        struct warp *warp = &machine->warps[lanes_take(&live)];

        for (const struct path *path = warp->paths; path < warp->paths + warp->path_count; path++) {
            if (path->state != PATH_AT_COLLECTIVE)
                continue;
            warp->frame = path->frame;
            return warp_fault(warp, path->at, lanes_first(path->lanes), KERNELS_ENDLESS,
                              "it waits in a warp operation for lanes of its mask that never come");
        }
    }

    struct warp *warp = &machine->warps[lanes_first(machine->live_warps)];
    const struct path *path = &warp->paths[0];

    warp->frame = path->frame;
    return warp_fault(warp, path->at, lanes_first(path->lanes), KERNELS_ENDLESS,
                      "it waits at barrier %u for threads that never come", path->barrier);
}

static void
block_start(struct machine *machine)
{
    const struct kernels_kernel *kernel = machine->kernel;
    uint32_t threads = (uint32_t)volume(machine->launch->block);

    machine->block_start = machine->steps;
    machine->live_warps = (uint32_t)low_bits(machine->warp_count);
    for (uint32_t i = 0; i < machine->warp_count; i++) {
        struct warp *warp = &machine->warps[i];

        warp->lanes = (uint32_t)low_bits(threads - i * LANES);
        warp->started = false;
        warp->polled = false;
        warp->turns = 0;
    }
    while (machine->busy_barriers)
        machine->barriers[lanes_take(&machine->busy_barriers)] = (struct barrier){0};
    if (machine->kernel->uses_reserved_shared)
        memset(machine->shared, 0, SHARED_RESERVED);
    for (uint32_t i = 0; i < kernel->shared_count; i++)
        memset(machine->shared + kernel->shared[i].address, POISON_BYTE,
               kernel->shared[i].variable->facts.size);
    if (machine->launch->dynamic_shared)
        memset(machine->shared + kernel->dynamic_address, POISON_BYTE,
               machine->launch->dynamic_shared);
}

static bool
block_run(struct machine *machine)
{
    block_start(machine);
    if (machine->checks && !checks_begin_block(machine))
        return false;
    while (machine->live_warps) {
        bool ran = false;

        for (uint32_t live = machine->live_warps; live;) {
            if (!warp_run(&machine->warps[lanes_take(&live)], &ran))
                return false;
        }
        if (!ran)
            return report_deadlock(machine);
    }
    return true;
}

static void
grid_run(struct machine *machine)
{
    const uint32_t *grid = machine->launch->grid;
    uint32_t *block = machine->block;

    for (block[2] = 0; block[2] < grid[2]; block[2]++) {
        for (block[1] = 0; block[1] < grid[1]; block[1]++) {
            for (block[0] = 0; block[0] < grid[0]; block[0]++) {
                if (!block_run(machine))
                    return;
            }
        }
    }
}

static bool
machine_set_up(struct machine *machine)
{
    const struct kernels_kernel *kernel = machine->kernel;
    const struct kernels_launch *launch = machine->launch;
    uint32_t parameter_size = kernel->function->signature.size;

    machine->warp_count = (uint32_t)(volume(launch->block) + LANES - 1) / LANES;
    machine->shared_end = kernel->static_end;
    if (launch->dynamic_shared > 0)
        machine->shared_end = kernel->dynamic_address + launch->dynamic_shared;
    machine->warps = calloc(machine->warp_count, sizeof(*machine->warps));
    machine->pools = calloc(kernel->module->function_count, sizeof(*machine->pools));
    /* An atomic on the last bytes reaches the whole word around them. */
    machine->shared = calloc(1, align_up(machine->shared_end, 4));
    machine->parameters = malloc(parameter_size + 1);
    if (!machine->warps || !machine->pools || !machine->shared || !machine->parameters)
        return result_no_memory(machine->result);
    memset(machine->shared, POISON_BYTE, machine->shared_end);
    if (parameter_size > 0)
        memcpy(machine->parameters, launch->parameters, parameter_size);

    for (uint32_t thread = 0; thread < machine->warp_count * LANES; thread++) {
        struct warp *warp = &machine->warps[thread / LANES];

        warp->machine = machine;
        warp->number = thread / LANES;
        warp->thread[0][thread % LANES] = thread % launch->block[0];
        warp->thread[1][thread % LANES] = thread / launch->block[0] % launch->block[1];
        warp->thread[2][thread % LANES] = thread / launch->block[0] / launch->block[1];
    }
    return !launch->host.found || checks_begin(machine);
}

bool
launch_run(struct kernels_kernel *kernel, const struct kernels_launch *launch,
           struct kernels_result *result)
{
    struct machine machine = {.kernel = kernel, .launch = launch, .result = result};

    if (!launch_check(kernel, launch, result))
        return false;
    if (machine_set_up(&machine))
        grid_run(&machine);
    result->started = machine.steps > 0 || kernels_is_fault(result->status);

    for (size_t i = 0; i < machine.region_count; i++) {
        shadow_free(machine.regions[i].shadow);
        if (!footprints_hand_over(&machine.regions[i], &launch->host))
            result_no_memory(result);
    }
    checks_end(&machine);
    frames_free(&machine);
    free(machine.regions);
    free(machine.warps);
    free(machine.shared);
    free(machine.parameters);
    return result->status == KERNELS_OK;
}
