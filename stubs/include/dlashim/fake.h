/**
 * @file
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

/** Stands for every engine, in place of one's number. */
#define DLASHIM_FAKE_ALL_ENGINES (-1)
/** Fills outputs from a task's start to its end. It reads as NaN in FP16, and as 127 in INT8. */
#define DLASHIM_FAKE_POISON 0x7f

/**
 * @name Options and resetting
 * @{
 */

/**
 * Adds options to those in force.
 * @param options what the variable `DLASHIM_FAKE` takes; borrowed for the call
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam for a bad option, which draws a message and changes nothing
 * @since 1.0
 */
cudlaStatus dlashim_fake_configure(const char *options);

/**
 * Sets one option.
 * @param key its key
 * @param value its value, which needs no quoting
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam for a bad option, which draws a message and changes nothing
 * @since 1.0
 */
cudlaStatus dlashim_fake_set(const char *key, const char *value);

/**
 * Makes a later call or task fail.
 * @param what a function of cuDLA, NvSci or CUDA, or "task"
 * @param nth which one from now, from 1
 * @param status what it gives; not 0
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam for a bad option, which draws a message and changes nothing
 * @since 1.0
 */
cudlaStatus dlashim_fake_fail(const char *what, uint64_t nth, int status);

/**
 * Goes back to the options of `DLASHIM_FAKE` alone, and forgets faults, holds, counts, the
 * callback, allowed messages, reported races and CUDA's sticky and last errors. Objects that are
 * still live stay so.
 * @since 1.0
 */
void dlashim_fake_reset(void);

/**
 * Releases whatever a test has left behind in cuDLA, CUDA and NvSci, without a message. Pending
 * work ends without running. Owned objects can still be dropped, but no longer used. No other
 * thread may be in a call meanwhile.
 * @since 1.1
 */
void dlashim_fake_destroy_all(void);

/**
 * Until the next reset, has a finding fail no run and abort none. It is still shown and counted.
 * A pattern that has matched nothing by then, or by the process's end, draws a note.
 * @param entry a message's ID; or, since 2.0, `ID:PATTERN` as for `dlashim run --allow`
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if no message has that ID, or the pattern is empty or too long
 * @since 1.1
 */
cudlaStatus dlashim_fake_allow(const char *entry);

/**
 * Does what dlashim_fake_allow() does for each line of a file. A `#` starts a comment.
 * @param path the file
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if it cannot be read or a line is wrong; nothing is allowed then
 * @since 2.0
 */
cudlaStatus dlashim_fake_allow_from(const char *path);

/** @} */

/**
 * @name Outputs
 * @{
 */

/** An input or output, as a callback gets it. */
typedef struct dlashim_fake_tensor {
    const cudlaModuleTensorDescriptor *descriptor; /**< Its shape and layout. */
    void *bytes; /**< `descriptor->size` of them, in that layout. Do not write to an input's. */
} dlashim_fake_tensor;

/** A task, as a callback gets it. Later releases may add members at its end. */
typedef struct dlashim_fake_task {
    uint64_t number;                    /**< Its number in the process, from 1. */
    uint64_t frame;                     /**< Among the tasks of its module that compute, from 0. */
    uint32_t engine;                    /**< The engine that runs it. */
    uint32_t input_count;               /**< The length of `inputs`. */
    uint32_t output_count;              /**< The length of `outputs`. */
    const dlashim_fake_tensor *inputs;  /**< What it reads. */
    const dlashim_fake_tensor *outputs; /**< What the callback writes. */
} dlashim_fake_task;

/**
 * Writes a task's outputs. It may run on any thread, for both engines at once, and must not call
 * cuDLA or CUDA.
 * @param data what was given with the callback
 * @param task the task, borrowed for the call
 * @return the task's status
 * @since 1.0
 */
typedef cudlaStatus (*dlashim_fake_output_fn)(void *data, const dlashim_fake_task *task);

/**
 * Sets a callback, which wins over every other source of outputs.
 * @param callback the function, or NULL to remove it
 * @param data is passed to it
 * @since 1.0
 */
void dlashim_fake_set_outputs(dlashim_fake_output_fn callback, void *data);

/** @} */

/**
 * @name Timing
 * @{
 */

/**
 * From now on tasks start but do not end, until they are let through or their timeout expires.
 * @param engine an engine's number, or #DLASHIM_FAKE_ALL_ENGINES
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if there is no such engine
 * @since 1.0
 */
cudlaStatus dlashim_fake_hold(int engine);

/**
 * Lets held tasks through, and goes on holding.
 * @param engine an engine's number, or #DLASHIM_FAKE_ALL_ENGINES
 * @param count how many more, on each engine
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if there is no such engine
 * @since 1.0
 */
cudlaStatus dlashim_fake_step(int engine, uint64_t count);

/**
 * Stops holding.
 * @param engine an engine's number, or #DLASHIM_FAKE_ALL_ENGINES
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if there is no such engine
 * @since 1.0
 */
cudlaStatus dlashim_fake_release(int engine);

/**
 * Waits until tasks have ended, and lets lazy tasks end until then. For the race checks, this is
 * the program's wait for them.
 * @param engine an engine's number, or #DLASHIM_FAKE_ALL_ENGINES
 * @param count what dlashim_fake_tasks_ended() must reach
 * @param timeout_us in microseconds; a negative one is endless
 * @retval cudlaSuccess on success
 * @retval cudlaErrorInvalidParam if there is no such engine
 * @retval DLASHIM_PENDING if the time or the fakes' patience ran out; dlashim/task.h defines it
 * @since 1.1
 */
cudlaStatus dlashim_fake_wait_ended(int engine, uint64_t count, int64_t timeout_us);

/** @} */

/**
 * @name Assertions
 * @{
 */

/** The kinds of object that the fakes count. */
typedef enum dlashim_fake_object {
    DLASHIM_FAKE_ANY_OBJECT = 0,   /**< All of the kinds together. */
    DLASHIM_FAKE_DEVICE = 1,       /**< cuDLA's handles. */
    DLASHIM_FAKE_MODULE = 2,       /**< cuDLA's modules. */
    DLASHIM_FAKE_REGISTRATION = 3, /**< cuDLA's registrations and imports. */
    DLASHIM_FAKE_CUDA_MEMORY = 4,  /**< CUDA's allocations. */
    DLASHIM_FAKE_CUDA_STREAM = 5,  /**< CUDA's streams. */
    DLASHIM_FAKE_CUDA_EVENT = 6,   /**< CUDA's events. */
    DLASHIM_FAKE_CUDA_OTHER = 7,   /**< Contexts, graphs, and imports from NvSci. */
    DLASHIM_FAKE_NVSCI_BUFFER = 8, /**< NvSciBuf objects. */
    DLASHIM_FAKE_NVSCI_SYNC = 9,   /**< NvSciSync objects. */
    DLASHIM_FAKE_NVSCI_OTHER = 10  /**< NvSci's modules, lists and wait contexts. */
} dlashim_fake_object;

/**
 * Counts objects.
 * @param kind which of them
 * @return how many the program has made and not yet released
 * @since 1.0
 */
uint64_t dlashim_fake_live(dlashim_fake_object kind);

/**
 * Counts submitted tasks.
 * @param engine an engine's number, or #DLASHIM_FAKE_ALL_ENGINES
 * @return their number since the last reset
 * @since 1.0
 */
uint64_t dlashim_fake_tasks_submitted(int engine);

/**
 * Counts tasks that have ended, well or badly.
 * @param engine an engine's number, or #DLASHIM_FAKE_ALL_ENGINES
 * @return their number since the last reset
 * @since 1.0
 */
uint64_t dlashim_fake_tasks_ended(int engine);

/**
 * Copies an input, as the last task to compute read it.
 * @param index the input's number, from 0
 * @param[out] to room for the bytes, or NULL
 * @param size the most bytes to copy
 * @return the input's whole size, or 0 if there is none
 * @since 1.0
 */
size_t dlashim_fake_last_input(uint32_t index, void *to, size_t size);

/**
 * Counts messages, the shim's too, whatever `DLASHIM_LOG` shows.
 * @param id a message's ID, or NULL for every warning and error
 * @return their number since the last reset
 * @since 1.0
 */
uint64_t dlashim_fake_messages(const char *id);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
