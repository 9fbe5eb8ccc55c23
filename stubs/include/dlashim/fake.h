/*
 * Control the fakes from a unit test, and assert on what they saw. docs/testing.md has recipes.
 * This does not select the fake: that takes DLASHIM_BACKEND=fake, `dlashim run`, or
 * dlashim_set_backend_path("fake"). Every function is thread safe.
 */
#ifndef DLASHIM_FAKE_H
#define DLASHIM_FAKE_H

#include <stddef.h>
#include <stdint.h>

#include <cudla.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DLASHIM_FAKE_ALL_ENGINES (-1)
/* Fills outputs from a task's start to its end. It reads as NaN in FP16, and as 127 in INT8. */
#define DLASHIM_FAKE_POISON 0x7f

/* ---- Options. A bad one gives cudlaErrorInvalidParam and a message, and changes nothing. ---- */

/* Takes what DLASHIM_FAKE takes, and adds it to what is in force. */
cudlaStatus dlashim_fake_configure(const char *options);
/* One option, whose value needs no quoting. */
cudlaStatus dlashim_fake_set(const char *key, const char *value);
/* The `nth` call from now of the function `what`, or the `nth` "task", fails with `status`. */
cudlaStatus dlashim_fake_fail(const char *what, uint64_t nth, int status);

/*
 * Goes back to DLASHIM_FAKE alone, and forgets holds, counts, the callback, allowed messages and
 * CUDA's sticky error. Objects that are still live stay so.
 */
void dlashim_fake_reset(void);

/*
 * Releases whatever a test has left behind in cuDLA, CUDA and NvSci, without a message. Pending
 * work ends without running. Owned objects can still be dropped, but no longer used. No other
 * thread may be in a call meanwhile. Since 1.1.
 */
void dlashim_fake_destroy_all(void);

/*
 * Until the next reset, the message with this ID fails no run and aborts none. It is still shown
 * and counted. An unknown ID gives cudlaErrorInvalidParam. Since 1.1.
 */
cudlaStatus dlashim_fake_allow(const char *id);

/* ---- Outputs ---- */

typedef struct dlashim_fake_tensor {
    const cudlaModuleTensorDescriptor *descriptor;
    void *bytes; /* `descriptor->size` of them, in the DLA's layout; do not write to an input's */
} dlashim_fake_tensor;

/* Borrowed for the call. Later releases may add members at its end. */
typedef struct dlashim_fake_task {
    uint64_t number; /* in the process, from 1 */
    uint64_t frame;  /* among the tasks of its module that compute, from 0 */
    uint32_t engine;
    uint32_t input_count, output_count;
    const dlashim_fake_tensor *inputs, *outputs;
} dlashim_fake_task;

/*
 * Writes a task's outputs and returns the task's status. It runs on a thread of the fake's, for
 * both engines at once, and must not call cuDLA or CUDA.
 */
typedef cudlaStatus (*dlashim_fake_output_fn)(void *data, const dlashim_fake_task *task);

/* Wins over every other source of outputs. NULL removes it. */
void dlashim_fake_set_outputs(dlashim_fake_output_fn callback, void *data);

/* ---- Timing. `engine` is an index, or DLASHIM_FAKE_ALL_ENGINES. ---- */

/* From now on tasks start but do not end, until they are let through or their timeout expires. */
cudlaStatus dlashim_fake_hold(int engine);
/* Lets `count` more tasks through on each engine named, and goes on holding. */
cudlaStatus dlashim_fake_step(int engine, uint64_t count);
/* Stops holding. */
cudlaStatus dlashim_fake_release(int engine);
/*
 * Waits until dlashim_fake_tasks_ended() would give at least `count`, and lets lazy tasks end until
 * then. A negative timeout is endless. Returns cudlaSuccess, or DLASHIM_PENDING of dlashim/task.h
 * if the time or the fakes' patience ran out. Since 1.1.
 */
cudlaStatus dlashim_fake_wait_ended(int engine, uint64_t count, int64_t timeout_us);

/* ---- Assertions ---- */

typedef enum dlashim_fake_object {
    DLASHIM_FAKE_ANY_OBJECT = 0,
    DLASHIM_FAKE_DEVICE = 1,
    DLASHIM_FAKE_MODULE = 2,
    DLASHIM_FAKE_REGISTRATION = 3, /* imports too */
    DLASHIM_FAKE_CUDA_MEMORY = 4,
    DLASHIM_FAKE_CUDA_STREAM = 5,
    DLASHIM_FAKE_CUDA_EVENT = 6,
    DLASHIM_FAKE_CUDA_OTHER = 7, /* contexts, graphs, and imports from NvSci */
    DLASHIM_FAKE_NVSCI_BUFFER = 8,
    DLASHIM_FAKE_NVSCI_SYNC = 9,
    DLASHIM_FAKE_NVSCI_OTHER = 10 /* modules, lists and wait contexts */
} dlashim_fake_object;

/* How many the program has made and not yet released. */
uint64_t dlashim_fake_live(dlashim_fake_object kind);
uint64_t dlashim_fake_tasks_submitted(int engine);
uint64_t dlashim_fake_tasks_ended(int engine);

/*
 * Copies at most `size` bytes of an input, as the last task to compute read it.
 * Returns the input's whole size, or 0 if there is none.
 */
size_t dlashim_fake_last_input(uint32_t index, void *to, size_t size);

/*
 * Counts messages, the shim's too, whatever DLASHIM_LOG shows. A NULL `id` counts every warning and
 * error.
 */
uint64_t dlashim_fake_messages(const char *id);

#ifdef __cplusplus
}
#endif

#endif
