/*
 * Shows threads that rely on timing, by stopping one for a while.
 *
 * All the program's threads count as one, so a thread that only sleeps until another's wait has
 * returned is never seen to race. Nor can clocks for each thread tell: locks in prebuilt libraries
 * are invisible, and a logger's lock orders threads by chance. But a system may stop any thread at
 * any time. So to stop one only picks a legal schedule, and whatever is found then is proof.
 *
 * Three things are delayed, the first few times at each place in the program:
 *
 * - a wait or a query that is about to teach the program something new;
 * - a host function, which is about to do the same;
 * - a thread's first access to a buffer since work was last submitted or learnt of. It is a TRAP:
 *   work that is cleared for its bytes meanwhile races with it.
 *
 * Only one delay's time runs at once, or two would cancel out.
 */
#include "internal.h"

#include "base/map.h"

#define MILLISECOND UINT64_C(1000000)

/* A thread that relies on timing does so in every frame, so the first few are enough. */
#define DELAYS_AT_EACH_SITE 3
/* This is three frames of a camera. A thread that sleeps or computes for longer lengthens it. */
#define SHORTEST (100 * MILLISECOND)
#define LONGEST (1000 * MILLISECOND)
#define LOOK (10 * MILLISECOND)

/* A shorter sleep is a poll's. A sleeper is given so long to act once it has woken. */
#define SHORTEST_SLEEP (5 * MILLISECOND)
#define AFTER_SLEEP (20 * MILLISECOND)
#define SLEEPERS 32

/* To run for so long between two looks is to compute, and that buys more time. */
#define COMPUTING (2 * MILLISECOND)
#define AFTER_COMPUTING (40 * MILLISECOND)

/* It lives on the stack of the thread that is delayed. */
struct delay {
    struct dlf_link link;
    bool is_wait;
    const struct dlf_clock *clock; /* borrowed: what the program is about to learn, or NULL */
    struct dlf_cpu_access *access; /* borrowed, or NULL */
};

static struct dlf_list delays; /* The first one's time is running. */
static _Atomic uint64_t sleeps_end_at[SLEEPERS];

static bool
is_on(void)
{
    const struct dlf_state *state = dlf_state();

    return state->options.delays && !state->exiting && dlf_judging() && dlf_may_have_threads();
}

/* Counts a delay at the site, unless it has had them all. */
static bool
take_turn(struct dlf_site *site)
{
    static struct dls_map counts; /* a site -> its number of delays */
    static uint64_t epoch;

    if (epoch != dlf_state()->epoch) {
        dls_map_clear(&counts);
        epoch = dlf_state()->epoch;
    }
    if (!site || !dls_map_reserve(&counts))
        return false;

    uintptr_t count = (uintptr_t)dls_map_get(&counts, (uintptr_t)site);

    if (count == DELAYS_AT_EACH_SITE)
        return false;
    dls_map_put(&counts, (uintptr_t)site, (void *)(count + 1));
    return true;
}

/* ---- How long a delay lasts ---- */

DLS_EXPORT void
dlf_cpu_sleeps(uint64_t nanoseconds)
{
    if (nanoseconds < SHORTEST_SLEEP || dlf_is_in_fakes())
        return;

    uint64_t now = dls_now();

    for (size_t i = 0; i < SLEEPERS; i++) {
        uint64_t end = sleeps_end_at[i];

        if (end + AFTER_SLEEP < now &&
            atomic_compare_exchange_strong(&sleeps_end_at[i], &end, now + nanoseconds))
            return;
    }
}

static uint64_t
later_of(uint64_t one, uint64_t other)
{
    return one > other ? one : other;
}

/* When each thread that is asleep now will have had its chance, of those that can before `limit`.
 */
static uint64_t
end_of_sleeps(uint64_t limit)
{
    uint64_t latest = 0;

    for (size_t i = 0; i < SLEEPERS; i++) {
        uint64_t end = sleeps_end_at[i];

        if (end < limit)
            latest = later_of(latest, end + AFTER_SLEEP);
    }
    return latest;
}

static void
stand_still(void)
{
    struct dlf_pause pause = dlf_pause();

    dls_sleep(LOOK);
    dlf_resume(pause);
    dlf_note_progress();
}

static void
let_time_run(void)
{
    uint64_t start = dls_now();
    uint64_t end = start + SHORTEST;

    for (uint64_t now = start; now < end && now < start + LONGEST; now = dls_now()) {
        uint64_t computed = dlf_process_time();

        stand_still();
        /* Later sleeps do not count, or a watchdog's would take every delay to its limit. */
        if (now < start + SHORTEST)
            end = later_of(end, end_of_sleeps(start + LONGEST));
        if (dlf_process_time() - computed > COMPUTING)
            end = later_of(end, dls_now() + AFTER_COMPUTING);
    }
}

static void
serve(struct delay delay)
{
    dlf_append(&delays, &delay.link);
    while (delays.first != &delay.link)
        stand_still();
    let_time_run();
    dlf_unlink(&delay.link);
}

/* ---- What is delayed ---- */

static const struct delay *
delay_of(const struct dlf_link *link)
{
    return DLF_OWNER(link, struct delay, link);
}

static bool
would_spoil_a_delay(const struct dlf_clock *clock)
{
    for (const struct dlf_link *link = delays.first; link; link = link->next)
        if (dlf_clocks_share_news(clock, delay_of(link)->clock))
            return true;
    return false;
}

/* A thread that polls would otherwise teach the program what a delay is keeping from it. */
static void
join_delays(const struct dlf_clock *clock)
{
    while (would_spoil_a_delay(clock))
        stand_still();
}

static bool
is_a_wait_delayed(void)
{
    for (const struct dlf_link *link = delays.first; link; link = link->next)
        if (delay_of(link)->is_wait)
            return true;
    return false;
}

void
dlf_delay_wait(struct dlf_clock *clock)
{
    if (!is_on())
        return;
    join_delays(clock);
    /* The careless thread may have a wait of its own, and must get past it. */
    if (dlf_clocks_share_news(clock, clock) && !is_a_wait_delayed() && take_turn(dlf_site_here()))
        serve((struct delay){.is_wait = true, .clock = clock});
}

void
dlf_delay_host_function(struct dlf_clock *clock, struct dlf_site *site)
{
    dlf_note_thread();
    if (!is_on())
        return;
    join_delays(clock);
    if (take_turn(site))
        serve((struct delay){.clock = clock});
}

bool
dlf_delay_access(struct dlf_cpu_access *access)
{
    struct dlf_bytes addresses = dlf_addresses_of(access);
    struct dlf_bytes bytes;
    struct dlf_block *block = is_on() ? dlf_next_block(&addresses, &bytes) : NULL;

    if (!block)
        return false;

    bool is_first =
        block->last_thread != dlf_thread() || block->last_generation != dlf_cpu_map.generation;

    block->last_thread = dlf_thread();
    block->last_generation = dlf_cpu_map.generation;
    if (!is_first || !take_turn(dlf_cpu_site(access)))
        return false;

    struct dlf_undo hold;

    dlf_hold(&hold, block);
    serve((struct delay){.access = access});
    /* Work may have come and gone meanwhile, which must not make the very next byte a first access.
     */
    block->last_thread = dlf_thread();
    block->last_generation = dlf_cpu_map.generation;
    dlf_undo_now(&hold);
    return true;
}

void
dlf_delays_spring(void)
{
    for (const struct dlf_link *link = delays.first; link; link = link->next)
        if (delay_of(link)->access)
            dlf_judge_cpu(delay_of(link)->access);
}

void
dlf_delays_after_fork(void)
{
    delays = (struct dlf_list){0};
}
