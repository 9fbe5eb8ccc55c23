/* Fails each of the shim's allocations in turn, and then each call that it makes for the program.
 */
#include "scene.h"

#include "base/platform.h"

static int countdown, outstanding;

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void __real_free(void *memory);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *memory, size_t size);
void __wrap_free(void *memory);

static bool
may_allocate(bool is_new)
{
    if (countdown > 0 && --countdown == 0)
        return false;
    outstanding += is_new;
    return true;
}

void *
__wrap_malloc(size_t size)
{
    return may_allocate(true) ? __real_malloc(size) : NULL;
}
void *
__wrap_calloc(size_t count, size_t size)
{
    return may_allocate(true) ? __real_calloc(count, size) : NULL;
}
void *
__wrap_realloc(void *memory, size_t size)
{
    return may_allocate(!memory) ? __real_realloc(memory, size) : NULL;
}

void
__wrap_free(void *memory)
{
    outstanding -= memory != NULL;
    __real_free(memory);
}

/* A whole life on the owned API, abandoned at the first failure. Returns whether it got through. */
static bool
live(struct stand_in loadable, NvSciSyncObj gate)
{
    dlashim_device *device = NULL;
    dlashim_module *module = NULL;
    dlashim_buffer *input = NULL, *output = NULL;
    dlashim_sync *sync = NULL;
    dlashim_task *task = NULL;
    dlashim_job *job = NULL;
    bool done = !dlashim_device_new(0, fixture_mode(), &device) &&
                !dlashim_module_load(device, loadable.bytes, loadable.size, 0, &module) &&
                !dlashim_buffer_new(device, SIZE, 0, &input) &&
                !dlashim_buffer_new(device, SIZE, 0, &output) && !dlashim_task_new(module, &task) &&
                !dlashim_task_set_input(task, 0, input) &&
                !dlashim_task_set_output(task, 0, output) && buffer_fill(input, 4) &&
                (!gate || (!dlashim_sync_import(device, gate, NULL, NULL, &sync) &&
                           !dlashim_task_add_wait(task, sync, &NvSciSyncFenceInitializer))) &&
                !dlashim_task_submit(task, NULL, 0, NULL) &&
                !dlashim_task_submit(task, NULL, 0, &job) &&
                !dlashim_job_wait(job, DLASHIM_FOREVER) && buffer_is_filled(output, 4);

    dlashim_device_unref(device);
    dlashim_module_unref(module);
    dlashim_buffer_unref(input);
    dlashim_buffer_unref(output);
    dlashim_sync_unref(sync);
    dlashim_task_unref(task);
    dlashim_job_unref(job);
    return done;
}

static struct stand_in loadable;
static NvSciSyncModule syncs;
static NvSciSyncObj gate;
static int baseline;
static uint64_t live_baseline;

/* The first life loads libraries and makes a record. Those and the last error's buffer are kept. */
static void
warm_up(void)
{
    loadable = usual_stand_in();
    assert_ok(NvSciSyncModuleOpen(&syncs));
    gate = fixture_mode() == CUDLA_STANDALONE ? rig_new_sync_object(syncs, RIG_CPU_SIGNALS) : NULL;
    assert_true(live(loadable, gate));
    assert_non_null(dlashim_last_error());
    baseline = outstanding;
    live_baseline = dlashim_fake_live(DLASHIM_FAKE_ANY_OBJECT);
}

static void
assert_no_leak(void)
{
    assert_int_equal(outstanding, baseline);
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_ANY_OBJECT), live_baseline);
    assert_int_equal(dlashim_fake_messages("leak") + dlashim_fake_messages("release-in-flight"), 0);
}

static void
cool_down(void)
{
    NvSciSyncObjFree(gate);
    NvSciSyncModuleClose(syncs);
}

TEST(each_allocation_in_turn)
{
    int nth = 0;

    warm_up();
    for (bool failed = true; failed;) {
        countdown = ++nth;

        bool done = live(loadable, gate);

        failed = countdown == 0;
        countdown = 0;
        assert_int_equal(done, !failed);
        if (failed)
            assert_message("out-of-memory", "");
        assert_no_leak();
    }
    assert_true(nth > 12);
    cool_down();
}

TEST(each_call_in_turn)
{
    static const char *const calls[] = {
        "cudlaCreateDevice",
        "cudlaModuleLoadFromMemory",
        "cudlaMemRegister",
        "cudlaImportExternalMemory",
        "cudlaImportExternalSemaphore",
        "cudlaSubmitTask",
        "cuInit",
        "cuCtxGetCurrent",
        "cuMemAlloc",
        "cuMemcpyHtoDAsync",
        "cuMemcpyDtoHAsync",
        "NvSciBufModuleOpen",
        "NvSciBufAttrListCreate",
        "NvSciBufAttrListSetAttrs",
        "NvSciBufAttrListReconcile",
        "NvSciBufObjAlloc",
        "NvSciBufObjGetCpuPtr",
        "NvSciSyncObjDup",
        "NvSciSyncFenceDup",
    };
    int failures = 0;

    warm_up();
    for (size_t i = 0; i < DLS_COUNT(calls); i++) {
        for (uint64_t nth = 1, struck = 1; struck; nth++, failures += (int)struck) {
            dlashim_fake_reset();
            assert_ok(dlashim_fake_configure("outputs=echo"));
            assert_ok(dlashim_fake_fail(calls[i], nth, 2));

            bool done = live(loadable, gate);

            struck = dlashim_fake_messages("fault");
            assert_int_equal(done, !struck);
            assert_no_leak();
        }
    }
    assert_true(failures > 10);
    fixture_forgive();
    cool_down();
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        FAKE_TEST_BOTH(each_allocation_in_turn),
        FAKE_TEST_BOTH(each_call_in_turn),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
