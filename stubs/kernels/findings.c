/* The words of the checks inside a launch. Each pair of lines is reported once. */
#include "checks.h"

#include <inttypes.h>
#include <stdlib.h>

#define PHRASE_MAX 200
#define FINDING_MAX 900
/* A smaller tail of a buffer is not taken for an unused batch item. */
#define ITEM_MIN 4096

struct phrase {
    char text[PHRASE_MAX];
};

uint16_t
place_number(struct machine *machine, const struct frame *frame,
             const struct instruction *instruction)
{
    struct checks *checks = machine->checks;
    uint32_t count = checks->place_count;

    instruction = own_instruction(frame, instruction);
    for (uint32_t i = 1; i < count; i++)
        if (checks->places[i].instruction == instruction)
            return (uint16_t)i;

    struct source_place *grown =
        count < PLACES_MAX ? realloc(checks->places, (count + 1) * sizeof(*grown)) : NULL;

    if (!grown)
        return 0;
    grown[count] = (struct source_place){.instruction = instruction};
    checks->places = grown;
    checks->place_count++;
    return (uint16_t)count;
}

/* `instruction` may be NULL. */
static struct phrase
line_of(const struct instruction *instruction)
{
    struct phrase phrase = {"an unknown line"};

    if (instruction && instruction->file)
        dls_format(phrase.text, PHRASE_MAX, "%s:%" PRIu32, dls_base_name(instruction->file->path),
                   instruction->line);
    return phrase;
}

static const struct instruction *
instruction_at(const struct machine *machine, unsigned place)
{
    return machine->checks->places[place].instruction;
}

static uint64_t
hash_of(const struct instruction *instruction)
{
    if (!instruction || !instruction->file)
        return 1;
    return ((uintptr_t)instruction->file * 31 + instruction->line) * UINT64_C(0x9e3779b97f4a7c15) >>
           8;
}

/* Returns whether it is new to this launch, and within the limit. */
static bool
begin_finding(struct machine *machine, struct kernels_finding *finding,
              const struct instruction *one, const struct instruction *other)
{
    struct checks *checks = machine->checks;

    finding->key = (hash_of(one) + hash_of(other)) << 3 | finding->kind << 1 | finding->is_certain;
    for (uint32_t i = 0; i < checks->finding_count; i++)
        if (checks->findings[i] == finding->key)
            return false;
    if (checks->finding_count == FINDINGS_MAX)
        return false;
    checks->findings[checks->finding_count++] = finding->key;

    const struct instruction *both[] = {one, other};

    for (size_t i = 0; i < DLS_COUNT(both); i++) {
        if (both[i] && both[i]->file) {
            finding->places[i].file = both[i]->file->path;
            finding->places[i].line = both[i]->line;
        }
    }
    return true;
}

static void DLS_PRINTF(3, 4)
    deliver(const struct machine *machine, struct kernels_finding finding, const char *format, ...)
{
    const struct kernels_host *host = &machine->launch->host;
    char text[FINDING_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    finding.text = text;
    host->found(host->data, &finding);
}

/* The thread of that number, in the block that was running at `time`. */
static struct phrase
thread_at(const struct machine *machine, unsigned thread, uint32_t time)
{
    const struct checks *checks = machine->checks;
    const uint32_t *grid = machine->launch->grid;
    const struct warp *warp = &machine->warps[thread / LANES];
    unsigned lane = thread % LANES;
    uint64_t block = checks->block_count - 1;
    struct phrase phrase;

    while (block > 0 && checks->block_starts[block] > time)
        block--;
    dls_format(phrase.text, PHRASE_MAX,
               "thread (%" PRIu32 ",%" PRIu32 ",%" PRIu32 ") of block (%" PRIu64 ",%" PRIu64
               ",%" PRIu64 ")",
               warp->thread[0][lane], warp->thread[1][lane], warp->thread[2][lane], block % grid[0],
               block / grid[0] % grid[1], block / grid[0] / grid[1]);
    return phrase;
}

static struct phrase
running_thread(const struct warp *warp, unsigned lane)
{
    return thread_at(warp->machine, warp->number * LANES + lane, UINT32_MAX);
}

/* Counts from the start of the shared array that the byte is in, or comes after. */
static struct phrase
byte_of(const struct machine *machine, const struct site *site, uint64_t offset)
{
    const struct kernels_kernel *kernel = machine->kernel;
    struct phrase phrase = {"the thread's local memory"};

    if (site->shadow)
        dls_format(phrase.text, PHRASE_MAX,
                   "byte %" PRIu64 " of the allocation of %" PRIu64 " bytes", offset, site->size);
    if (site->shadow || site->lane_stride)
        return phrase;

    uint64_t address = (uint64_t)(site->bytes - machine->shared) + offset;
    uint64_t start = kernel->dynamic_address;
    uint64_t size = machine->launch->dynamic_shared;

    for (uint32_t i = kernel->shared_count; i-- > 0 && (address < start || size == 0);) {
        start = kernel->shared[i].address;
        size = kernel->shared[i].variable->facts.size;
    }
    dls_format(phrase.text, PHRASE_MAX, "byte %" PRId64 " of a shared array of %" PRIu64 " bytes",
               (int64_t)(address - start), size);
    return phrase;
}

static struct phrase
byte_of_access(const struct access *access)
{
    return byte_of(access->warp->machine, access->site, access->offset);
}

static const char *
missing_order(const struct access *access, struct cell other)
{
    if (other.time < access->warp->machine->checks->block_start)
        return "use an atomic operation, or a second launch, since blocks run in any order";
    if (other.thread / LANES == access->warp->number)
        return "put __syncwarp or __syncthreads between them, or use an atomic operation";
    return "put __syncthreads between them, or use an atomic operation";
}

void
report_race(const struct access *access, struct cell other, bool other_writes)
{
    struct machine *machine = access->warp->machine;
    const struct instruction *own = instruction_at(machine, access->cell.place);
    const struct instruction *others = instruction_at(machine, other.place);
    struct kernels_finding finding = {.kind = KERNELS_RACE, .is_certain = true};
    unsigned kind = access->instruction->access;

    if (!begin_finding(machine, &finding, own, others))
        return;
    deliver(machine, finding,
            "%s %s %s at %s, and %s %s it at %s, with no order between the two; %s",
            running_thread(access->warp, access->lane).text,
            kind == KERNELS_READ || kind == KERNELS_ATOMIC_READ ? "reads" : "writes",
            byte_of_access(access).text, line_of(own).text,
            thread_at(machine, other.thread, other.time).text, other_writes ? "writes" : "reads",
            line_of(others).text, missing_order(access, other));
}

void
report_pending(const struct access *access)
{
    struct machine *machine = access->warp->machine;
    size_t word = (size_t)(access->site->bytes + access->offset - machine->shared) / 4;
    struct cell copy = machine->checks->shared_writes[word];
    const struct instruction *own = instruction_at(machine, access->cell.place);
    const struct instruction *others = instruction_at(machine, copy.place);
    struct kernels_finding finding = {.kind = KERNELS_RACE, .is_certain = true};

    if (!begin_finding(machine, &finding, own, others))
        return;
    deliver(machine, finding,
            "%s reads %s at %s, and %s has not waited for its asynchronous copy to it at %s; wait "
            "for the copy first",
            running_thread(access->warp, access->lane).text, byte_of_access(access).text,
            line_of(own).text, thread_at(machine, copy.thread, UINT32_MAX).text,
            line_of(others).text);
}

void
report_overrun(const struct access *access)
{
    struct machine *machine = access->warp->machine;
    const struct instruction *own = instruction_at(machine, access->cell.place);
    struct kernels_finding finding = {.kind = KERNELS_OVERRUN, .is_certain = true};

    if (!begin_finding(machine, &finding, own, NULL))
        return;
    deliver(
        machine, finding,
        "%s writes %s at %s, where a GPU has another array; correct the index, or make it larger",
        running_thread(access->warp, access->lane).text, byte_of_access(access).text,
        line_of(own).text);
}

/* Whether the unwritten part is a whole buffer, or its last items of several alike. */
static bool
is_left_unused(const struct machine *machine, const struct source_place *origin)
{
    const struct site *memory = &origin->memory;
    uint64_t start = origin->offset;

    if (memory->size < 8 || !is_fresh_memory(machine, memory, memory->size - 8, 8))
        return false;
    while (start > 0 && machine->checks->fresh_places[memory->bytes[start - 1]])
        start--;
    /* The last written bytes may happen to be among those of the pattern. */
    start = align_up(start, 8);
    return start == 0 ||
           (start >= ITEM_MIN && start < memory->size &&
            (memory->size % start == 0 || memory->size % (memory->size - start) == 0));
}

/* Thrust and CUB look one item past a tile on purpose, and their shared memory is their own. */
static bool
is_library_kernel(const struct kernels_kernel *kernel)
{
    const char *name = kernel->function->name;

    return strstr(name, "_ZN6thrust") == name || strstr(name, "_ZN3cub") == name;
}

void
report_unwritten(struct warp *warp, const struct instruction *instruction, unsigned lane,
                 uint16_t origin, enum use use, const struct site *target)
{
    static const char *const uses[] = {
        [USE_BRANCH] = "makes a choice by it",
        [USE_ADDRESS] = "makes an address from it",
        [USE_ATOMIC] = "changes it atomically",
        [USE_RESULT] = "stores a result that it computed from it",
        [USE_COPY] = "copies it to global memory, which is no fault if it is padding,",
    };
    struct machine *machine = warp->machine;
    struct source_place *load = &machine->checks->places[origin];
    const struct instruction *own = own_instruction(warp->frame, instruction);
    struct kernels_finding finding = {.kind = KERNELS_UNWRITTEN_READ,
                                      .is_certain = use != USE_COPY};

    /* A copy of the pattern still shows as unwritten wherever it is used. */
    if (load->is_reported || (use == USE_COPY && load->origin == ORIGIN_GLOBAL))
        return;
    load->is_reported = use != USE_COPY;
    if (load->origin == ORIGIN_GAP) {
        finding.kind = KERNELS_OVERRUN;
    } else if (load->origin == ORIGIN_GLOBAL && !(target && target->bytes == load->memory.bytes)) {
        /* A warm-up, and a batch that is not full, compute with what nothing wrote. */
        finding.is_certain = !is_left_unused(machine, load);
    } else if (load->origin == ORIGIN_SHARED && use == USE_BRANCH) {
        finding.is_certain = !is_library_kernel(machine->kernel);
    }
    if (!begin_finding(machine, &finding, load->instruction, NULL))
        return;
    deliver(machine, finding, "it reads %s at %s, which %s, and %s %s at %s; %s",
            byte_of(machine, &load->memory, load->offset).text, line_of(load->instruction).text,
            load->origin == ORIGIN_GAP ? "is outside that array" : "nothing has written",
            running_thread(warp, lane).text, uses[use], line_of(own).text,
            load->origin == ORIGIN_GAP ? "correct the index, or make the array larger"
                                       : "write it first, since memory does not start as zeros");
}

void
report_barrier(struct warp *warp, const struct path *path, const struct path *other)
{
    struct machine *machine = warp->machine;
    const struct instruction *own = own_instruction(path->frame, path->at);
    const struct instruction *others = other ? own_instruction(other->frame, other->at) : NULL;
    struct kernels_finding finding = {.kind = KERNELS_UNEVEN_BARRIER};

    if (!begin_finding(machine, &finding, own, others))
        return;

    struct phrase thread = running_thread(warp, lanes_first(path->lanes));

    if (other)
        deliver(machine, finding,
                "%s waits at the barrier at %s, and others of its block at the one at %s; let all "
                "threads reach the same one",
                thread.text, line_of(own).text, line_of(others).text);
    else
        deliver(machine, finding,
                "%s waits at the barrier at %s, and others of its block have left without it; let "
                "all threads reach it",
                thread.text, line_of(own).text);
}
