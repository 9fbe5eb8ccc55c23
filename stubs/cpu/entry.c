/* Where every access by the CPU comes in, whether a hook, a wrapper or a fault has shown it. */
#include "internal.h"

#include <errno.h>

/* A write that has been reported must not be reported again when a checksum or a pattern shows it.
 */
static void
forget_traces(const struct dlf_cpu_access *access)
{
    const struct dlf_slot *slot = dlf_slot_at(access->address);
    struct dlf_bytes addresses = dlf_addresses_of(access);
    struct dlf_block *block = slot ? slot->block : NULL;
    struct dlf_bytes bytes;

    if (block && !dlf_block_holds(block, access->address, access->size))
        block->overrun_is_known = true;
    while ((block = dlf_next_block(&addresses, &bytes)))
        dlf_checksum_forget(block, bytes);
}

struct dlf_cpu_ruling
dlf_cpu_admit(struct dlf_cpu_access *access)
{
    struct dlf_cpu_ruling ruling = dlf_judge_cpu(access);

    if (ruling.outcome == DLF_CPU_WRONG && access->kind != DLF_CPU_READS)
        forget_traces(access);
    dlf_watch_let_through(access);
    return ruling;
}

/* For an access that its own thread tells of beforehand, which can therefore be delayed. */
static struct dlf_cpu_ruling
admit_in_time(struct dlf_cpu_access *access)
{
    if (!dlf_watching())
        return (struct dlf_cpu_ruling){DLF_CPU_SAFE, {0, UINT64_MAX}};

    struct dlf_cpu_ruling ruling = dlf_cpu_admit(access);

    if (ruling.outcome != DLF_CPU_WRONG && dlf_delay_access(access))
        ruling = dlf_cpu_admit(access);
    return ruling;
}

/* Returns the program's errno, for leave(). */
static int
enter(void)
{
    int error = errno;

    dlf_begin("the CPU", DLF_CONTROL);
    return error;
}

static void
leave(int error)
{
    dlf_end(NULL);
    errno = error;
}

static bool
is_programs_access_to_watched_memory(const struct dlf_cpu_access *access)
{
    struct dlf_bytes gap;

    return dlf_regions_overlap(dlf_addresses_of(access), &gap) && !dlf_is_in_fakes();
}

DLS_EXPORT struct dlf_cpu_ruling
dlf_cpu_sees(struct dlf_cpu_access *access)
{
    struct dlf_cpu_ruling ruling = {.outcome = DLF_CPU_SAFE};

    if (!dlf_regions_overlap(dlf_addresses_of(access), &ruling.alike))
        return ruling;
    if (dlf_is_in_fakes())
        return (struct dlf_cpu_ruling){.outcome = DLF_CPU_UNDECIDED};

    int error = enter();

    ruling = admit_in_time(access);
    leave(error);
    return ruling;
}

static void
change_passes(const struct dlf_cpu_access *access, int change)
{
    enum dlf_claim claim = dlf_cpu_writes(access->kind) ? DLF_WRITES_PASS : DLF_READS_PASS;
    struct dlf_bytes addresses = dlf_addresses_of(access);
    struct dlf_block *block;
    struct dlf_bytes bytes;

    while ((block = dlf_next_block(&addresses, &bytes)))
        if (dlf_protection_prepare(block))
            dlf_protection_claim(block, dlf_addresses_in(block, bytes), claim, change);
}

DLS_EXPORT bool
dlf_cpu_lend(struct dlf_cpu_access *access, bool is_judged)
{
    if (!is_programs_access_to_watched_memory(access))
        return false;

    int error = enter();

    if (is_judged)
        admit_in_time(access);
    /* Nothing may be protected now, but another thread may launch a kernel during the call. */
    change_passes(access, 1);
    leave(error);
    return true;
}

DLS_EXPORT void
dlf_cpu_take_back(const struct dlf_cpu_access *access)
{
    int error = enter();

    change_passes(access, -1);
    leave(error);
}

DLS_EXPORT bool
dlf_cpu_may_free(struct dlf_cpu_access *access)
{
    if (!is_programs_access_to_watched_memory(access) || dlf_slot_at(access->address))
        return true;

    int error = enter();
    bool is_unused = dlf_cpu_admit(access).outcome == DLF_CPU_SAFE;
    struct dlf_bytes addresses = dlf_addresses_of(access);
    struct dlf_block *block;
    struct dlf_bytes bytes;

    /* CUDA still knows the addresses, but whatever the program puts there next is not to be
     * watched. */
    while (is_unused && (block = dlf_next_block(&addresses, &bytes)))
        dlf_cpu_unlist(block);
    leave(error);
    return is_unused;
}
