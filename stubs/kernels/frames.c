/*
 * Calls and returns.
 *
 * Each call gets a frame of its own, with the function's rows and its local memory, so recursion
 * needs nothing more. Arguments and results are in local memory, and are copied between frames.
 */
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "checks.h"

#define FRAME_BYTES_MAX ((size_t)1 << 30)

/* `*value` is the same for every lane. */
static bool
constant_value(const struct machine *machine, const struct constant *constant, uint64_t *value)
{
    const struct kernels_launch *launch = machine->launch;

    *value = 0;
    switch (constant->kind) {
    case CONSTANT_NUMBER:
        *value = constant->value;
        break;
    case CONSTANT_VARIABLE:
        if (constant->variable->space == SPACE_SHARED)
            return kernel_shared_address(machine->kernel, constant->variable, value,
                                         machine->result);
        return variable_address(constant->variable, launch->variables, value, machine->result);
    case CONSTANT_PARAMETER:
        memcpy(value, machine->parameters + constant->value, constant->size);
        break;
    case CONSTANT_BLOCK_SIZE:
        *value = launch->block[constant->value];
        break;
    case CONSTANT_GRID_SIZE:
        *value = launch->grid[constant->value];
        break;
    case CONSTANT_DYNAMIC_SHARED:
        *value = launch->dynamic_shared;
        break;
    case CONSTANT_TOTAL_SHARED:
        *value = machine->kernel->shared_size + launch->dynamic_shared;
        break;
    case CONSTANT_LANE:
        break;
    }
    return true;
}

static void
row_fill(const struct frame *frame, uint32_t row, uint32_t size, uint64_t value)
{
    if (size == WIDE_ROW) {
        for (unsigned lane = 0; lane < LANES; lane++)
            wide_row(frame, row)[lane] = value;
    } else {
        for (unsigned i = 0; i < size / sizeof(uint32_t); i++)
            narrow_row(frame, row)[i] = (uint32_t)value;
    }
}

static bool
frame_fill_constants(const struct machine *machine, const struct frame *frame)
{
    const struct code *code = frame->function->code;
    uint8_t *rows = frame->rows;

    row_fill(frame, ROW_AT_ONES, WIDE_ROW, UINT64_MAX);
    for (uint32_t i = 0; i < code->constant_count; i++) {
        const struct constant *constant = &code->constants[i];
        uint64_t value;

        if (!constant_value(machine, constant, &value))
            return false;
        row_fill(frame, constant->row, constant->row_size, value);
        for (unsigned lane = 0; constant->kind == CONSTANT_LANE && lane < LANES; lane++)
            narrow_row(frame, constant->row)[lane] = lane;
    }
    for (uint32_t i = 0; i < code->prologue_count; i++) {
        const struct instruction *step = &code->prologue[i];

        step->row(rows + step->to[0], rows + step->from[0], rows + step->from[1],
                  rows + step->from[2]);
    }
    return true;
}

static struct frame *
frame_make(struct machine *machine, const struct function *function)
{
    const struct code *code = function->code;
    struct pool *pool = &machine->pools[function->index];
    size_t local_size = (size_t)code->local_size * LANES;
    size_t size = sizeof(struct frame) + 64 + code->rows_size + local_size;
    struct frame *frame = NULL;

    if (!pool->sites)
        pool->sites = calloc(code->site_count + 1, sizeof(*pool->sites));
    if (!pool->places)
        pool->places = calloc(code->site_count + 1, sizeof(*pool->places));
    if (pool->sites && pool->places && size <= FRAME_BYTES_MAX - machine->frame_bytes)
        frame = calloc(1, machine->checks ? size + local_size : size);
    if (!frame) {
        result_fail(machine->result, KERNELS_NO_MEMORY,
                    "there is no room for the registers and stacks of a block, or they pass 1 GiB");
        return NULL;
    }
    frame->next_made = machine->frames;
    machine->frames = frame;
    machine->frame_bytes += size;

    uint8_t *after = (uint8_t *)(frame + 1);

    frame->rows = after + (align_up((uintptr_t)after, 64) - (uintptr_t)after);
    frame->local = frame->rows + code->rows_size;
    if (machine->checks)
        frame->local_states = frame->local + local_size;
    frame->function = function;
    frame->sites = pool->sites;
    return frame_fill_constants(machine, frame) ? frame : NULL;
}

/* A frame that is used again must show nothing of its last call. */
static void
frame_clear(struct frame *frame)
{
    const struct code *code = frame->function->code;
    size_t local_size = (size_t)code->local_size * LANES;

    if (local_size > 0)
        memset(frame->local, POISON_BYTE, local_size);
    if (frame->local_states)
        memset(frame->local_states, BYTE_UNWRITTEN, local_size);
    if (frame->has_taint)
        memset(frame->taints, 0, code->rows_size / sizeof(uint32_t) * sizeof(*frame->taints));
    frame->has_taint = false;
}

/* Gives the lanes a frame, and a path at its first instruction. Returns NULL on failure. */
static struct frame *
frame_enter(struct warp *warp, const struct function *function, uint32_t lanes, uint32_t local_base)
{
    struct pool *pool = &warp->machine->pools[function->index];
    struct frame *frame = pool->free;

    if (frame)
        pool->free = frame->next_free;
    else
        frame = frame_make(warp->machine, function);
    if (!frame)
        return NULL;
    frame_clear(frame);
    if (frame->local_base != local_base)
        row_fill(frame, ROW_AT_STACK, WIDE_ROW, local_base);
    frame->local_base = local_base;
    frame->lanes = lanes;
    path_add(warp, frame, function->code->instructions, lanes, PATH_READY);
    return frame;
}

static void
frame_leave(struct warp *warp, struct frame *frame, uint32_t lanes)
{
    struct pool *pool = &warp->machine->pools[frame->function->index];

    assert((frame->lanes & lanes) == lanes);
    frame->lanes &= ~lanes;
    if (frame->lanes == 0) {
        frame->next_free = pool->free;
        pool->free = frame;
    }
}

bool
warp_start(struct warp *warp)
{
    warp->started = true;
    return frame_enter(warp, warp->machine->kernel->function, warp->lanes, 0) != NULL;
}

static void
copy_argument(const struct frame *to, struct kernels_parameter to_place, const struct frame *from,
              struct kernels_parameter from_place, uint32_t lanes)
{
    size_t to_stride = to->function->code->local_size;
    size_t from_stride = from->function->code->local_size;

    assert(to_place.size == from_place.size);
    while (lanes) {
        unsigned lane = lanes_take(&lanes);
        size_t to_offset = lane * to_stride + to_place.offset;
        size_t from_offset = lane * from_stride + from_place.offset;

        memcpy(to->local + to_offset, from->local + from_offset, to_place.size);
        if (to->local_states)
            memcpy(to->local_states + to_offset, from->local_states + from_offset, to_place.size);
    }
}

static bool
call_suits(const struct call *call, const struct signature *signature)
{
    if (call->count != signature->count || call->result_count != signature->result_count)
        return false;
    for (uint32_t i = 0; i < call->count; i++) {
        if (call->arguments[i].size != signature->parameters[i].size)
            return false;
    }
    return true;
}

static bool
call_function(struct warp *warp, const struct instruction *instruction,
              const struct function *callee, uint32_t lanes)
{
    const struct call *call = instruction->call;
    struct frame *caller = warp->frame;
    uint64_t local_end = caller->local_base + caller->function->code->local_size;
    uint64_t local_base = align_up(local_end, callee->code->local_alignment);

    if (!call_suits(call, &callee->signature))
        return warp_fault(warp, instruction, lanes_first(lanes), KERNELS_TRAP,
                          "it calls %s with the wrong arguments", callee->name);
    if (caller->depth == KERNELS_DEPTH_MAX ||
        local_base + callee->code->local_size > KERNELS_STACK_MAX)
        return warp_fault(warp, instruction, lanes_first(lanes), KERNELS_STACK_OVERFLOW,
                          "its stack overflowed, %" PRIu32 " calls deep with %" PRIu64 " bytes",
                          caller->depth, local_end);

    struct frame *frame = frame_enter(warp, callee, lanes, (uint32_t)local_base);

    if (!frame)
        return false;
    frame->caller = caller;
    frame->call = instruction;
    frame->depth = caller->depth + 1;
    for (uint32_t i = call->result_count; i < call->count; i++)
        copy_argument(frame, callee->signature.parameters[i], caller, call->arguments[i], lanes);
    return true;
}

static bool
call_through_pointers(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    struct machine *machine = warp->machine;
    const uint64_t *pointers = wide_row(warp->frame, instruction->from[0]);

    while (lanes) {
        unsigned first = lanes_first(lanes);
        struct function *callee = function_at(machine->kernel->module, pointers[first]);
        uint32_t alike = 0;

        if (!callee) {
            machine->result->address = pointers[first];
            return warp_fault(warp, instruction, first, KERNELS_ILLEGAL_ADDRESS,
                              "it calls 0x%" PRIx64 ", which is no function of its module",
                              pointers[first]);
        }
        for (unsigned lane = first; lane < LANES; lane++)
            alike |= (uint32_t)(pointers[lane] == pointers[first]) << lane;
        if (!function_prepare(machine->kernel->module, callee, machine->result) ||
            !call_function(warp, instruction, callee, alike & lanes))
            return false;
        lanes &= ~alike;
    }
    return true;
}

static void
mark_result(const struct frame *frame, struct kernels_parameter result, uint32_t lanes)
{
    size_t stride = frame->function->code->local_size;

    while (lanes)
        memset(frame->local_states + lanes_take(&lanes) * stride + result.offset, BYTE_WRITTEN,
               result.size);
}

bool
frame_call(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    struct machine *machine = warp->machine;
    const struct call *call = instruction->call;

    if (call->system != SYSTEM_NONE) {
        path_add(warp, warp->frame, instruction + 1, lanes, PATH_READY);
        if (machine->checks && call->result_count > 0)
            mark_result(warp->frame, call->arguments[0], lanes);
        return system_call(warp, instruction, lanes);
    }
    if (!call->callee)
        return call_through_pointers(warp, instruction, lanes);

    /* Linking cannot foresee what is called by a function that was reached through a pointer. */
    bool is_known = machine->pools[call->callee->index].sites != NULL;

    if (!is_known && !function_prepare(machine->kernel->module, call->callee, machine->result))
        return false;
    return call_function(warp, instruction, call->callee, lanes);
}

void
frame_return(struct warp *warp, uint32_t lanes)
{
    struct frame *frame = warp->frame;

    if (!frame->caller) {
        frame_exit(warp, lanes);
        return;
    }

    const struct call *call = frame->call->call;

    for (uint32_t i = 0; i < call->result_count; i++)
        copy_argument(frame->caller, call->arguments[i], frame,
                      frame->function->signature.parameters[i], lanes);
    path_add(warp, frame->caller, frame->call + 1, lanes, PATH_READY);
    frame_leave(warp, frame, lanes);
}

void
frame_exit(struct warp *warp, uint32_t lanes)
{
    for (struct frame *frame = warp->frame; frame; frame = frame->caller)
        frame_leave(warp, frame, lanes);
    warp->lanes &= ~lanes;
    if (warp->lanes == 0)
        warp->machine->live_warps &= ~(UINT32_C(1) << warp->number);
    else
        collectives_release(warp);
    barriers_note_exit(warp);
}

void
frames_free(struct machine *machine)
{
    while (machine->frames) {
        struct frame *frame = machine->frames;

        machine->frames = frame->next_made;
        free(frame->taints);
        free(frame);
    }
    for (uint32_t i = 0; machine->pools && i < machine->kernel->module->function_count; i++) {
        free(machine->pools[i].sites);
        free(machine->pools[i].places);
    }
    free(machine->pools);
}
