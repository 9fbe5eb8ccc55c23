/*
 * What cuDLA does, asked through the vendor's API alone, so that a board can answer too. A case
 * knows nothing of the loadable, and releases nothing that a task may be using.
 */
#pragma once

#include <stdlib.h>

#include "rig.h"

enum basis {
    DOCUMENTED,
    OBSERVED, /* by others, on hardware or in programs that work there */
    ASSUMED
};

/* The modes in which a case runs, with `rig` open. */
enum modes {
    NO_HANDLE = 1,
    HYBRID = 2,
    STANDALONE = 4,
    BOTH = HYBRID | STANDALONE
};

struct behaviour {
    struct behaviour *next;
    const char *file, *text;
    int line;
    enum basis basis;
    enum modes modes;
    void (*check)(void);
};

void behaviour_add(struct behaviour *behaviour);

#define BEHAVIOUR(basis, modes, text) BEHAVIOUR_AT(__LINE__, basis, modes, text)
#define BEHAVIOUR_AT(line, ...) BEHAVIOUR_NUMBERED(line, __VA_ARGS__)
#define BEHAVIOUR_NUMBERED(line, basis, modes, text)                                               \
    static void check_##line(void);                                                                \
    static __attribute__((constructor)) void add_##line(void)                                      \
    {                                                                                              \
        static struct behaviour it = {NULL, __FILE__, text, line, basis, modes, check_##line};     \
                                                                                                   \
        behaviour_add(&it);                                                                        \
    }                                                                                              \
    static void check_##line(void)

/* ---- main.c ---- */

extern struct rig rig;
extern uint8_t *loadable;
extern size_t loadable_size;

/* ---- stand_in.c, which a board's build leaves out ---- */

/* The caller frees it. */
uint8_t *stand_in_loadable(size_t *size);

/* ---- linux/memory.c and windows/memory.c ---- */

/* Whether the CPU could read the byte without a fault. */
bool can_read(const void *byte);

/* ---- helpers.c ---- */

#define expect(call, status) expect_at((int)(call), (int)(status), #call, __FILE__, __LINE__)
#define expect_ok(call) expect(call, 0)
void expect_at(int actual, int expected, const char *call, const char *file, int line);
/* Ends the case as one that this board or loadable cannot answer. */
void cannot_tell(const char *reason);

cudlaMode rig_mode(void);
/* A handle on engine 0, in the rig's mode and with no module. */
cudlaDevHandle new_device(void);
/* Fills every input with `seed`, and every output with a mark. */
void prepare(struct rig *on, uint8_t seed);
bool outputs_are_untouched(const struct rig *on);
uint64_t digest_of_outputs(const struct rig *on);
/* Waits for the tasks, and expects that none has failed. */
void finish(struct rig *on);
/* Runs a plain task, and returns the digest of its outputs. */
uint64_t run_once(struct rig *on, uint8_t seed);

/* A gate holds back the rig's next task: a wait fence, or a host function on its stream. */
void close_gate(void);
void open_gate(void);

/* Long enough for a task that was wrongly let go to show itself. No case needs a wait to be short.
 */
#define GLANCE_US 10000
#define expect_pending(fence)                                                                      \
    expect(NvSciSyncFenceWait(fence, rig.waiter, GLANCE_US), NvSciError_Timeout)
#define expect_reached(fence) expect_ok(NvSciSyncFenceWait(fence, rig.waiter, -1))
