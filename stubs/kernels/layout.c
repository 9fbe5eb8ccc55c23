/*
 * Gives each register of a decoded function its row in the frame.
 *
 * Two cheap steps come first, which together make most kernels a good deal faster. Operations on
 * constants, such as all the arithmetic on a kernel's parameters, move to a prologue that runs
 * once.
 *
 * Then the code is cut into stretches, inside which a warp never switches to other lanes. Most
 * registers are written and read within one stretch. No waiting lane can need what they hold, so
 * writing them takes no mask, and their rows are used again, which keeps a frame in the CPU's
 * cache.
 */
#include "decoder.h"

enum {
    ROW_SIZES = 3
};

struct layout {
    struct register_facts *registers;
    uint32_t size;           /* of the frame's rows so far */
    uint32_t next_predicate; /* predicates are packed into a row of their own */
    uint32_t *free_rows[ROW_SIZES];
    uint32_t free_counts[ROW_SIZES];
};

static bool
is_row_operation(const struct instruction *instruction)
{
    return instruction->kind <= KIND_ROW_PREDICATE;
}

static bool
is_invariant(const struct register_facts *registers, const struct instruction *instruction)
{
    if (!is_row_operation(instruction) || instruction->guard != NO_REGISTER ||
        registers[instruction->to[0]].writes != 1)
        return false;
    for (size_t i = 0; i < DLS_COUNT(instruction->from); i++) {
        if (!registers[instruction->from[i]].is_constant)
            return false;
    }
    return true;
}

/* Moves instructions to `prologue`. Both arrays have room for as many as there are. */
static void
hoist_invariants(struct decoder *decoder, struct instruction *prologue, uint32_t *new_indexes)
{
    struct register_facts *registers = decoder->registers;
    struct instruction *instructions = decoder->instructions;
    struct code *code = &decoder->code;
    uint32_t kept = 0;

    registers[NO_REGISTER].is_constant = true;
    for (uint32_t i = 0; i < code->constant_count; i++)
        registers[decoder->constants[i].row].is_constant = true;
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        for (size_t j = 0; j < DLS_COUNT(instructions[i].to); j++)
            registers[instructions[i].to[j]].writes++;
    }
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        new_indexes[i] = kept;
        if (is_invariant(registers, &instructions[i])) {
            registers[instructions[i].to[0]].is_constant = true;
            prologue[code->prologue_count++] = instructions[i];
        } else {
            instructions[kept++] = instructions[i];
        }
    }
    code->instruction_count = kept;
    for (uint32_t i = 0; i < kept; i++) {
        if (instructions[i].kind == KIND_BRANCH)
            instructions[i].index = new_indexes[instructions[i].index];
    }
}

/* `is_definition` says that the instruction gives all running lanes a new value. */
static void
note_use(struct register_facts *facts, uint32_t stretch, uint32_t index, bool is_definition)
{
    if (facts->stretch == 0 && is_definition)
        facts->stretch = stretch;
    if (facts->stretch != stretch || facts->is_constant)
        facts->is_lasting = true;
    facts->last_use = index;
}

static void
find_lasting_registers(struct decoder *decoder, bool *starts_stretch)
{
    struct register_facts *registers = decoder->registers;
    uint32_t count = decoder->code.instruction_count;
    uint32_t stretch = 1;

    for (uint32_t i = 0; i < count; i++) {
        const struct instruction *instruction = &decoder->instructions[i];

        if (instruction->kind == KIND_BRANCH)
            starts_stretch[instruction->index] = true;
        if (instruction->kind >= KIND_BRANCH)
            starts_stretch[i + 1] = true;
        /* Lanes may wait in these, and read their operands only later. */
        if (instruction->kind >= KIND_BARRIER)
            starts_stretch[i] = true;
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct instruction *instruction = &decoder->instructions[i];

        stretch += starts_stretch[i];
        note_use(&registers[instruction->guard], stretch, i, false);
        for (size_t j = 0; j < DLS_COUNT(instruction->from); j++)
            note_use(&registers[instruction->from[j]], stretch, i, false);
        for (size_t j = 0; j < DLS_COUNT(instruction->to); j++) {
            struct register_facts *facts = &registers[instruction->to[j]];

            note_use(facts, stretch, i, instruction->guard == NO_REGISTER || facts->is_temporary);
        }
    }
}

static size_t
size_class(uint32_t row_size)
{
    return row_size / NARROW_ROW;
}

static uint32_t
new_row(struct layout *layout, uint32_t size)
{
    if (size != PREDICATE_ROW) {
        layout->size += size;
        return layout->size - size;
    }
    if (layout->next_predicate % NARROW_ROW == 0)
        layout->next_predicate = new_row(layout, NARROW_ROW);
    layout->next_predicate += PREDICATE_ROW;
    return layout->next_predicate - PREDICATE_ROW;
}

static uint32_t
row_of(struct layout *layout, reg number)
{
    struct register_facts *facts = &layout->registers[number];
    size_t class = size_class(facts->row_size);

    if (facts->has_row)
        return facts->row;
    if (!facts->is_lasting && !facts->is_constant && layout->free_counts[class] > 0)
        facts->row = layout->free_rows[class][--layout->free_counts[class]];
    else
        facts->row = new_row(layout, facts->row_size);
    facts->has_row = true;
    return facts->row;
}

static void
free_row_after(struct layout *layout, reg number, uint32_t index)
{
    struct register_facts *facts = &layout->registers[number];
    size_t class = size_class(facts->row_size);

    if (facts->is_lasting || facts->is_constant || facts->last_use != index || !facts->has_row)
        return;
    layout->free_rows[class][layout->free_counts[class]++] = facts->row;
    facts->has_row = false;
}

static void
place_operands(struct layout *layout, struct instruction *instruction, uint32_t index)
{
    const struct instruction numbered = *instruction;

    if (is_row_operation(instruction) && numbered.guard == NO_REGISTER &&
        !layout->registers[numbered.to[0]].is_lasting)
        instruction->kind = KIND_ROW_ALL;

    instruction->guard = row_of(layout, numbered.guard);
    for (size_t i = 0; i < DLS_COUNT(numbered.from); i++)
        instruction->from[i] = row_of(layout, numbered.from[i]);
    for (size_t i = 0; i < DLS_COUNT(numbered.to); i++)
        instruction->to[i] = row_of(layout, numbered.to[i]);

    free_row_after(layout, numbered.guard, index);
    for (size_t i = 0; i < DLS_COUNT(numbered.from); i++)
        free_row_after(layout, numbered.from[i], index);
    for (size_t i = 0; i < DLS_COUNT(numbered.to); i++)
        free_row_after(layout, numbered.to[i], index);
}

static bool
place_registers(struct decoder *decoder, struct instruction *prologue)
{
    struct layout layout = {.registers = decoder->registers, .size = ROW_AT_FIRST};
    struct code *code = &decoder->code;

    for (size_t i = 0; i < ROW_SIZES; i++) {
        layout.free_rows[i] =
            arena_allocate(&decoder->scratch, decoder->register_count * sizeof(uint32_t));
        if (!layout.free_rows[i])
            return false;
    }
    for (reg fixed = NO_REGISTER; fixed < FIRST_REGISTER; fixed++) {
        layout.registers[fixed].has_row = true;
        layout.registers[fixed].is_lasting = true;
    }
    layout.registers[NO_REGISTER].row = ROW_AT_ONES;
    layout.registers[STACK_REGISTER].row = ROW_AT_STACK;

    /* The rows that the body uses come first, so that they lie close together. */
    for (uint32_t i = 0; i < code->instruction_count; i++)
        place_operands(&layout, &decoder->instructions[i], i);
    for (uint32_t i = 0; i < code->prologue_count; i++)
        place_operands(&layout, &prologue[i], i);
    for (uint32_t i = 0; i < code->constant_count; i++)
        decoder->constants[i].row = row_of(&layout, decoder->constants[i].row);
    for (reg i = FIRST_REGISTER; i < decoder->register_count; i++)
        code->registers += layout.registers[i].is_lasting && !layout.registers[i].is_constant;
    code->rows_size = layout.size;
    return true;
}

const struct code *
layout_finish(struct decoder *decoder)
{
    struct arena *arena = &decoder->module->arena;
    struct code *code = &decoder->code;
    size_t count = code->instruction_count;
    struct instruction *prologue = arena_allocate(&decoder->scratch, count * sizeof(*prologue));
    uint32_t *new_indexes = arena_allocate(&decoder->scratch, count * sizeof(*new_indexes));
    bool *starts_stretch = arena_allocate(&decoder->scratch, count + 1);

    if (!prologue || !new_indexes || !starts_stretch)
        return NULL;
    hoist_invariants(decoder, prologue, new_indexes);
    find_lasting_registers(decoder, starts_stretch);
    if (!place_registers(decoder, prologue))
        return NULL;

    code->instructions =
        arena_copy(arena, decoder->instructions, code->instruction_count * sizeof(*prologue));
    code->prologue = arena_copy(arena, prologue, code->prologue_count * sizeof(*prologue));
    code->constants =
        arena_copy(arena, decoder->constants, code->constant_count * sizeof(*code->constants));
    code->callees = arena_copy(arena, decoder->callees, code->callee_count * sizeof(void *));
    if (!code->instructions || !code->prologue || !code->constants || !code->callees)
        return NULL;
    return arena_copy(arena, code, sizeof(*code));
}
