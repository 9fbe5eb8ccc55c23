/*
 * Programs whose verdict is easily lost, or easily false. The arguments name steps, which run in
 * order; test_runs.py says what `dlashim run` must make of them.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <dlashim/task.h>

#include "base/text.h"
#include "fixture.h"

#define NOBODY 65534
#define MILLISECOND UINT64_C(1000000)

static struct rig rig;

static void *
built_symbol(const char *library, const char *name)
{
    char path[DLS_PATH_MAX];

    dls_format(path, sizeof(path), "%s/%s", getenv("DLASHIM_TEST_BUILD"), library);

    void *symbol = dlsym(dlopen(path, RTLD_NOW | RTLD_LOCAL), name);

    assert_non_null(symbol);
    return symbol;
}

static void
open_hybrid(void)
{
    rig_open_usual(&rig, CUDLA_CUDA_DLA);
    rig_fill(rig.input, 1);
}

static void
open_standalone(void)
{
    rig_open_usual(&rig, CUDLA_STANDALONE);
    rig_fill(rig.input, 1);
}

static void
close_rig(void)
{
    rig_close(&rig);
}

static void
submit(void)
{
    rig_submit(&rig, 0);
}

static void
run_frame(void)
{
    submit();
    rig_wait(&rig);
}

static void
run_for_ever(void)
{
    printf("serving\n");
    for (;;)
        run_frame();
}

static void
misuse(void)
{
    cudlaMemUnregister(rig.device, rig.input->memory);
}

static void
misuse_often(void)
{
    for (int i = 0; i < 10000; i++)
        misuse();
}

static void
misuse_in_many_ways(void)
{
    char key[32];

    for (int i = 0; i < 600; i++) {
        dls_format(key, sizeof(key), "key%d", i);
        dlashim_fake_set(key, "value");
    }
    misuse();
}

static void
misuse_owned(void)
{
    dlashim_device *device = NULL;
    dlashim_buffer *buffer = NULL;
    char bytes[64] = "";

    assert_ok(dlashim_device_new(0, CUDLA_STANDALONE, &device));
    assert_ok(dlashim_buffer_new(device, 32, 0, &buffer));
    dlashim_buffer_write(buffer, bytes, sizeof(bytes));
    dlashim_buffer_unref(buffer);
    dlashim_device_unref(device);
}

static void
free_input(void)
{
    cudaFree(rig.input->memory);
}

static void
allow_misuse(void)
{
    assert_ok(dlashim_fake_allow("unknown-pointer"));
}

static void
swallow(void *data, dlashim_log_level level, const char *id, const char *text)
{
    (void)data, (void)level, (void)id, (void)text;
}

static void
set_callback(void)
{
    dlashim_set_log_callback(swallow, NULL);
}

static void
switch_checks_off(void)
{
    assert_ok(dlashim_set_check_mode(DLASHIM_CHECK_OFF));
}

/* The plug-in's handle has no record in the program's shim, and yet is not dead. */
static void
use_plugin(void)
{
    cudlaDevHandle (*open_device)(void);

    *(void **)&open_device = built_symbol("tests/verdict/libplugin.so", "plugin_open_device");

    cudlaDevHandle device = open_device();

    assert_ok(cudlaGetLastError(device));
    assert_ok(cudlaDestroyDevice(device));
}

/* The rig was made through libcudla. */
static void
unregister_through_twin(void)
{
    cudlaStatus (*unregister)(cudlaDevHandle, const uint64_t *);

    *(void **)&unregister = built_symbol("src/libdlashim.so.1", "cudlaMemUnregister");
    assert_true(unregister != cudlaMemUnregister);
    assert_ok(unregister(rig.device, rig.input->address));
    rig.input->address = NULL;
}

static void
use_up_descriptors(void)
{
    assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}));
    while (dup(STDERR_FILENO) >= 0)
        continue;
}

static void
close_descriptors(void)
{
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        close(descriptor);
}

static void
open_own_files(void)
{
    char name[16];

    for (int descriptor = STDERR_FILENO + 1; descriptor < 1024; descriptor++)
        close(descriptor);
    for (int i = 0; i < 4; i++) {
        dls_format(name, sizeof(name), "own%d", i);
        assert_int_equal(write(open(name, O_RDWR | O_CREAT, 0644), "own", 3), 3);
    }
    assert_ok(chdir("/"));
}

static void
close_standard_streams(void)
{
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
}

static void
print_something(void)
{
    printf("something\n");
    fprintf(stderr, "something\n");
    fflush(stdout);
}

static void
limit_file_size(void)
{
    assert_ok(setrlimit(RLIMIT_FSIZE, &(struct rlimit){20000, 20000}));
}

static void
run_many_frames(void)
{
    for (int i = 0; i < 200; i++)
        run_frame();
}

static void
clear_environment(void)
{
    clearenv();
}

static void
drop_privileges(void)
{
    assert_ok(setuid(NOBODY));
}

static void
fork_a_child(void (*step)(void))
{
    int status = 1;
    pid_t child = fork();

    if (child == 0) {
        if (step)
            step();
        exit(0);
    }
    waitpid(child, &status, 0);
    assert_ok(status);
}

static void
fork_idle_child(void)
{
    fork_a_child(NULL);
}

static void
use_a_new_rig(void)
{
    open_standalone();
    run_frame();
    close_rig();
}

static void
fork_busy_child(void)
{
    fork_a_child(use_a_new_rig);
}

static void
fork_leaking_child(void)
{
    fork_a_child(open_standalone);
}

static void *
wait_for_rig(void *unused)
{
    assert_ok(rig_wait(&rig));
    return unused;
}

/* Submits a task behind a fence, and has another thread wait for it. Returns the fence's object. */
static struct rig_sync *
wait_behind_gate(pthread_t *waiter)
{
    struct rig_sync *gate = rig_add_sync(&rig, RIG_CPU_SIGNALS);
    CudlaFence fence = {&gate->fence, CUDLA_NVSCISYNC_FENCE};

    assert_ok(NvSciSyncObjGenerateFence(gate->object, &gate->fence));
    rig.task.waitEvents = &(cudlaWaitEvents){&fence, 1};
    submit();
    rig.task.waitEvents = NULL;
    assert_ok(pthread_create(waiter, NULL, wait_for_rig, NULL));
    dls_sleep(20 * MILLISECOND);
    return gate;
}

/* As a debugger does, this stops the whole process for longer than the fakes' patience. */
static void
stop_at_breakpoint(void)
{
    pthread_t waiter;
    struct rig_sync *gate = wait_behind_gate(&waiter);
    pid_t stopped = getpid();

    if (fork() == 0) {
        kill(stopped, SIGSTOP);
        dls_sleep(1500 * MILLISECOND);
        _exit(kill(stopped, SIGCONT));
    }
    wait(NULL);
    dls_sleep(20 * MILLISECOND);
    assert_ok(NvSciSyncObjSignal(gate->object));
    pthread_join(waiter, NULL);
}

static void
cancel_a_wait(void)
{
    pthread_t waiter;
    struct rig_sync *gate = wait_behind_gate(&waiter);
    void *result = NULL;

    pthread_cancel(waiter);
    pthread_join(waiter, &result);
    assert_ptr_equal(result, PTHREAD_CANCELED);
    assert_ok(NvSciSyncObjSignal(gate->object));
    assert_ok(rig_wait(&rig));
}

static void *
misuse_until_cancelled(void *unused)
{
    for (;;) {
        misuse();
        pthread_testcancel();
    }
    return unused;
}

static void
cancel_a_message(void)
{
    pthread_t thread;

    assert_ok(pthread_create(&thread, NULL, misuse_until_cancelled, NULL));
    pthread_cancel(thread);
    pthread_join(thread, NULL);
}

static void
end_main_thread(void)
{
    pthread_exit(NULL);
}

static void
end_abruptly(void)
{
    _exit(0);
}

static void
ask_for_error(void)
{
    cudlaGetLastError(rig.device);
}

static void
lock_output(void)
{
    flockfile(stdout);
}

static void
overrun(void)
{
    char *bytes;

    assert_ok(cudaMallocHost((void **)&bytes, 100));
    bytes[100] = 0;
}

static const struct {
    const char *name;
    void (*run)(void);
} steps[] = {
    {"_exit", end_abruptly},
    {"allow", allow_misuse},
    {"ask", ask_for_error},
    {"breakpoint", stop_at_breakpoint},
    {"callback", set_callback},
    {"cancel-message", cancel_a_message},
    {"cancel-wait", cancel_a_wait},
    {"checks-off", switch_checks_off},
    {"clearenv", clear_environment},
    {"close", close_rig},
    {"close-descriptors", close_descriptors},
    {"close-standard", close_standard_streams},
    {"drop-privileges", drop_privileges},
    {"forever", run_for_ever},
    {"fork", fork_idle_child},
    {"fork-busy", fork_busy_child},
    {"fork-leaking", fork_leaking_child},
    {"frame", run_frame},
    {"frames", run_many_frames},
    {"free-input", free_input},
    {"hybrid", open_hybrid},
    {"little-room", limit_file_size},
    {"lock-output", lock_output},
    {"misuse", misuse},
    {"misuse-often", misuse_often},
    {"misuse-owned", misuse_owned},
    {"misuse-variously", misuse_in_many_ways},
    {"no-descriptors", use_up_descriptors},
    {"overrun", overrun},
    {"own-files", open_own_files},
    {"plugin", use_plugin},
    {"print", print_something},
    {"pthread-exit", end_main_thread},
    {"reset", dlashim_fake_reset},
    {"standalone", open_standalone},
    {"submit", submit},
    {"twin", unregister_through_twin},
};

int
main(int count, char **arguments)
{
    for (int i = 1; i < count; i++) {
        size_t step = 0;

        while (strcmp(arguments[i], steps[step].name) != 0)
            assert_true(++step < DLS_COUNT(steps));
        steps[step].run();
    }
    return 0;
}
