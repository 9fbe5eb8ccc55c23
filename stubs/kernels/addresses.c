/*
 * Finds the memory behind an address, and explains why there is none.
 *
 * Global and constant addresses are the host's, and it is asked about each allocation once. Shared
 * and local addresses are small offsets, and their generic forms lie in windows far above any
 * address of the host's.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "checks.h"

/* An address as one state space knows it. */
struct place {
    enum space space; /* never generic or constant */
    uint64_t window;  /* what the instruction's address has in addition */
    uint64_t address;
};

static struct place
place_of(const struct instruction *instruction, uint64_t address)
{
    struct place place = {instruction->space, 0, address};

    if (place.space == SPACE_GENERIC) {
        place.window = address & WINDOW_MASK;
        if (place.window == WINDOW_SHARED)
            place.space = SPACE_SHARED;
        else if (place.window == WINDOW_LOCAL)
            place.space = SPACE_LOCAL;
        else if (place.window == WINDOW_PARAM)
            place.space = SPACE_PARAM;
        else
            place.window = 0;
        place.address -= place.window;
    }
    if (place.space == SPACE_GENERIC || place.space == SPACE_CONST)
        place.space = SPACE_GLOBAL;
    if (place.space == SPACE_PARAM && place.address < PARAMETER_BASE)
        place.space = SPACE_LOCAL;
    return place;
}

static bool
is_write(const struct instruction *instruction)
{
    return instruction->access != KERNELS_READ && instruction->access != KERNELS_ATOMIC_READ;
}

static bool
holds(const struct kernels_allocation *allocation, uint64_t address)
{
    return address - allocation->base < allocation->size;
}

/* Returns how many regions start at or below the address. */
static size_t
regions_up_to(const struct machine *machine, uint64_t address)
{
    size_t low = 0;
    size_t high = machine->region_count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (machine->regions[middle].allocation.base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The result moves when another region is added. */
static struct region *
region_find(struct machine *machine, uint64_t address)
{
    const struct kernels_host *host = &machine->launch->host;
    size_t at = regions_up_to(machine, address);
    struct kernels_allocation allocation;

    if (at > 0 && holds(&machine->regions[at - 1].allocation, address))
        return &machine->regions[at - 1];
    if (!host->find(host->data, address, &allocation) || !holds(&allocation, address))
        return NULL;
    if (machine->region_count == machine->region_capacity) {
        size_t capacity = 2 * machine->region_capacity + 8;
        struct region *regions = realloc(machine->regions, capacity * sizeof(*regions));

        if (!regions) {
            result_no_memory(machine->result);
            return NULL;
        }
        machine->regions = regions;
        machine->region_capacity = capacity;
    }

    struct region *region = &machine->regions[at];

    memmove(region + 1, region, (machine->region_count - at) * sizeof(*region));
    machine->region_count++;
    *region = (struct region){.allocation = allocation};
    return region;
}

static bool
find_global(struct machine *machine, const struct instruction *instruction, uint64_t address,
            struct site *site)
{
    struct region *region = region_find(machine, address);

    if (!region || (is_write(instruction) && !region->allocation.writable))
        return false;
    site->base = region->allocation.base;
    site->size = region->allocation.size;
    site->bytes = region->allocation.bytes;
    if (machine->checks && !region->shadow)
        region->shadow = shadow_new(site->size);
    if (machine->checks && !region->shadow)
        return result_no_memory(machine->result);
    site->shadow = region->shadow;
    if (machine->launch->host.touched && !footprint_attach(region, instruction, site))
        return result_no_memory(machine->result);
    return true;
}

static void
find_shared(const struct machine *machine, struct site *site)
{
    site->base = machine->kernel->uses_reserved_shared ? 0 : SHARED_RESERVED;
    site->size = machine->shared_end - site->base;
    site->bytes = machine->shared + site->base;
    if (machine->checks)
        site->states = machine->checks->shared_states + site->base;
}

static void
find_local(const struct frame *frame, uint64_t address, struct site *site)
{
    while (frame->caller && address < frame->local_base)
        frame = frame->caller;
    site->base = frame->local_base;
    site->size = frame->function->code->local_size;
    site->bytes = frame->local;
    site->states = frame->local_states;
    site->lane_stride = frame->function->code->local_size;
}

bool
site_find(struct warp *warp, const struct instruction *instruction, uint64_t address,
          struct site *site)
{
    struct machine *machine = warp->machine;
    struct place place = place_of(instruction, address);
    struct site found = {0};

    if (place.space == SPACE_SHARED) {
        find_shared(machine, &found);
    } else if (place.space == SPACE_LOCAL) {
        find_local(warp->frame, place.address, &found);
    } else if (place.space == SPACE_PARAM) {
        if (is_write(instruction))
            return false;
        found.base = PARAMETER_BASE;
        found.size = machine->kernel->function->signature.size;
        found.bytes = machine->parameters;
    } else if (!find_global(machine, instruction, address, &found)) {
        return false;
    }
    found.base += place.window;
    if (address - found.base >= found.size)
        return false;
    *site = found;
    return true;
}

static void
explain_global(struct machine *machine, const struct instruction *instruction, uint64_t address,
               char *to, size_t size)
{
    const struct kernels_host *host = &machine->launch->host;
    struct kernels_allocation nearest;

    if (!host->find(host->data, address, &nearest)) {
        dls_append(to, size, ", which is in no allocation");
        return;
    }
    machine->result->nearest = nearest;

    uint64_t offset = address - nearest.base;

    if (address < nearest.base)
        dls_append(to, size, ", %" PRIu64 " bytes before", nearest.base - address);
    else if (offset >= nearest.size)
        dls_append(to, size, ", %" PRIu64 " bytes after", offset - nearest.size);
    else
        dls_append(to, size, ", at offset %" PRIu64 " of", offset);
    dls_append(to, size, " the allocation of %" PRIu64 " bytes at 0x%" PRIx64, nearest.size,
               nearest.base);
    if (holds(&nearest, address) && is_write(instruction) && !nearest.writable)
        dls_append(to, size, ", which is read-only");
}

static void
fault_at(struct warp *warp, const struct instruction *instruction, unsigned lane, uint64_t address,
         enum kernels_status status)
{
    struct machine *machine = warp->machine;
    struct place place = place_of(instruction, address);
    const char *cure = "";
    char where[256];

    if (place.space == SPACE_SHARED) {
        /* The gaps between arrays are ours, and are left out. */
        uint32_t size = machine->kernel->shared_size + machine->launch->dynamic_shared;

        dls_format(where, sizeof(where),
                   "offset %" PRId64 " of shared memory, of which the block has %" PRIu32 " bytes",
                   (int64_t)(place.address - machine->shared_end) + size, size);
        cure = "check the index, and the bytes of dynamic shared memory that the launch asks for";
    } else if (place.space == SPACE_LOCAL) {
        dls_format(where, sizeof(where),
                   "offset %" PRId64 " of local memory, of which the thread has %" PRIu32 " bytes",
                   (int64_t)place.address,
                   warp->frame->local_base + warp->frame->function->code->local_size);
        cure = "check the index into the thread's own array";
    } else if (place.space == SPACE_PARAM) {
        dls_format(where, sizeof(where),
                   "offset %" PRIu64 " of the kernel's parameters, which are %" PRIu32
                   " read-only bytes",
                   place.address - PARAMETER_BASE, machine->kernel->function->signature.size);
        cure = "check the index into the parameter, and copy it before writing to it";
    } else {
        dls_format(where, sizeof(where), "0x%" PRIx64, address);
        explain_global(machine, instruction, address, where, sizeof(where));
    }
    if (status == KERNELS_ILLEGAL_ADDRESS && machine->result->status == KERNELS_OK)
        machine->result->cure = cure;
    machine->result->address = address;
    warp_fault(warp, instruction, lane, status, "%s %u-byte %s at %s",
               status == KERNELS_MISALIGNED ? "a misaligned" : "an illegal",
               (unsigned)(instruction->size * instruction->count),
               is_write(instruction) ? "write" : "read", where);
}

/* Returns zeros to read instead, if the launch goes on after such an access, and else NULL. */
static uint8_t *
reach_nothing(struct warp *warp, const struct instruction *instruction, unsigned lane,
              uint64_t address)
{
    static _Alignas(16) uint8_t zeros[16]; /* No instruction reads more at once. */
    struct machine *machine = warp->machine;
    struct kernels_result *own = machine->result;
    struct kernels_result *stray = machine->launch->stray_read;
    bool is_stray_read =
        !is_write(instruction) && place_of(instruction, address).space == SPACE_GLOBAL;

    if (!is_stray_read || !stray || own->status != KERNELS_OK) {
        own->is_stray_read = is_stray_read;
        fault_at(warp, instruction, lane, address, KERNELS_ILLEGAL_ADDRESS);
        return NULL;
    }
    if (stray->status == KERNELS_OK) {
        *stray = *own;
        stray->is_stray_read = true;
        stray->went_on = true;
        machine->result = stray;
        fault_at(warp, instruction, lane, address, KERNELS_ILLEGAL_ADDRESS);
        machine->result = own;
    }
    return zeros;
}

/*
 * A GPU has no atomics for single bytes, so libcu++ reads and swaps the whole word around them. At
 * the end of an allocation, the rest of that word lies outside, and is put back as it was.
 */
static bool
may_overhang(const struct instruction *instruction, uint64_t address)
{
    bool swaps =
        instruction->effect == effect_atomic && instruction->variant == ATOMIC_COMPARE_AND_SWAP;

    return instruction->size == 4 && instruction->count == 1 &&
           place_of(instruction, address).space != SPACE_PARAM &&
           (swaps || instruction->access == KERNELS_ATOMIC_READ);
}

uint8_t *
site_reach(struct warp *warp, const struct instruction *instruction, unsigned lane,
           uint64_t address, struct site *site)
{
    uint64_t size = (uint64_t)instruction->size * instruction->count;
    bool found = address - site->base < site->size && site->lane_stride == 0;

    /* Parameters are not in a GPU's memory, and nvcc does not align a packed struct's members. */
    if (address % size != 0 && instruction->space != SPACE_PARAM) {
        fault_at(warp, instruction, lane, address, KERNELS_MISALIGNED);
        return NULL;
    }
    if (!found)
        found = site_find(warp, instruction, address, site);

    uint64_t offset = address - site->base;

    if (found && size > site->size - offset && may_overhang(instruction, address))
        size = site->size - offset;
    if (!found || size > site->size - offset)
        return reach_nothing(warp, instruction, lane, address);
    if (site->marks)
        site_mark(site, offset, size);
    return site->bytes + (size_t)lane * site->lane_stride + offset;
}
