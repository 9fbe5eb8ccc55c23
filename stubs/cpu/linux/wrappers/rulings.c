/*
 * Keeps each thread's recent rulings, so that a loop over a buffer asks the fakes only once.
 *
 * A ruling holds for a range of addresses, until the generation rises. That happens before the call
 * that submits work returns, and so before any thread can know of the work.
 */
#include "wrappers.h"

#include "cpu/hooks/runtime.h"

_Static_assert(DLF_HOOK_GRANULE_BITS == DLF_GRANULE_BITS, "the hooks index the fakes' flags");

/* Loops seldom read more buffers than this at once, or write more. */
#define RULINGS 4
/* An unrolled loop has several instructions, and each gets a ruling of its own if it is wrong. */
#define CALLERS 8

struct ruling {
    uint64_t begin, end;
    uint64_t generation;
};

struct rulings {
    struct ruling safe[RULINGS]; /* the newest first */
    struct {
        const void *caller;
        struct ruling ruling;
    } others[CALLERS];
    unsigned next_other;
};

/* This library is there from the start of the process, so the quickest kind of variable will do. */
static _Thread_local __attribute__((tls_model("initial-exec"))) struct rulings reads, writes;

static inline bool
covers(const struct ruling *ruling, uintptr_t address, size_t size, uint64_t generation)
{
    return address >= ruling->begin && address + size <= ruling->end &&
           ruling->generation == generation;
}

static inline uint64_t
present_generation(void)
{
    return atomic_load_explicit(&dlf_cpu_map.generation, memory_order_relaxed);
}

static void
keep(struct rulings *kept, struct dlf_cpu_ruling given, const void *caller, uint64_t generation)
{
    struct ruling ruling = {given.alike.begin, given.alike.end, generation};

    if (ruling.begin >= ruling.end)
        return;
    if (given.outcome == DLF_CPU_SAFE) {
        for (size_t i = RULINGS - 1; i > 0; i--)
            kept->safe[i] = kept->safe[i - 1];
        kept->safe[0] = ruling;
        return;
    }

    unsigned index = kept->next_other++ % CALLERS;

    kept->others[index].caller = caller;
    kept->others[index].ruling = ruling;
}

static __attribute__((noinline)) void
ask(const void *address, size_t size, const void *caller, enum dlf_cpu_kind kind)
{
    struct rulings *kept = kind == DLF_CPU_READS ? &reads : &writes;
    uint64_t generation = present_generation();

    for (size_t i = 0; i < CALLERS; i++)
        if (kept->others[i].caller == caller &&
            covers(&kept->others[i].ruling, (uintptr_t)address, size, generation))
            return;

    struct dlf_cpu_access access = access_of(address, size, kind, caller);

    keep(kept, dlf_cpu_sees(&access), caller, generation);
}

static inline bool
is_known_safe(const struct rulings *kept, const void *address, size_t size)
{
    uint64_t generation = present_generation();

    for (size_t i = 0; i < RULINGS; i++)
        if (__builtin_expect(covers(&kept->safe[i], (uintptr_t)address, size, generation), true))
            return true;
    return false;
}

static void
check_read(const void *address, size_t size, const void *caller)
{
    if (!is_known_safe(&reads, address, size))
        ask(address, size, caller, DLF_CPU_READS);
}

static void
check_write(const void *address, size_t size, const void *caller)
{
    if (!is_known_safe(&writes, address, size))
        ask(address, size, caller, DLF_CPU_WRITES);
}

void
see_read(const void *address, size_t size, const void *caller)
{
    if (may_be_watched(address, size))
        check_read(address, size, caller);
}

void
see_write(const void *address, size_t size, const void *caller)
{
    if (may_be_watched(address, size))
        check_write(address, size, caller);
}

DLS_EXPORT const struct dlf_cpu_runtime *
dlashim_cpu_runtime_1(void)
{
    static const struct dlf_cpu_runtime runtime = {
        .flags = (const volatile unsigned char *)dlf_cpu_map.granules,
        .mask = DLF_GRANULES - 1,
        .read = check_read,
        .write = check_write,
        .read_range = see_read,
        .write_range = see_write,
    };

    dlf_cpu_is_instrumented();
    return &runtime;
}
