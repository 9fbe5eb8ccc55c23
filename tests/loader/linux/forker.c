/* Forks on the fakes. Usage: forker plain|owned hybrid|standalone first|idle|pending */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <dlashim/task.h>

#include "base/platform.h"
#include "fixture.h"

static bool owned;
static cudlaMode mode;
static struct rig rig;
static dlashim_task *task;
static dlashim_job *job;

static void
open_owned(void)
{
    dlashim_device *device;
    dlashim_module *module;
    dlashim_buffer *input, *output;

    assert_ok(dlashim_device_new(0, mode, &device));
    assert_ok(dlashim_module_load_file(device, "net", &module));
    assert_ok(dlashim_task_new(module, &task));
    assert_ok(dlashim_buffer_new(device, 4096, 0, &input));
    assert_ok(dlashim_buffer_new(device, 4096, 0, &output));
    assert_ok(dlashim_task_set_input(task, 0, input));
    assert_ok(dlashim_task_set_output(task, 0, output));
    dlashim_buffer_unref(input);
    dlashim_buffer_unref(output);
    dlashim_module_unref(module);
    dlashim_device_unref(device);
}

static void
set_up(void)
{
    if (owned)
        open_owned();
    else
        rig_open_usual(&rig, mode);
}

static int
submit(void)
{
    dlashim_job_unref(job);
    job = NULL;
    return (int)(owned ? dlashim_task_submit(task, NULL, 0, &job) : rig_submit(&rig, 0));
}

static int
await(void)
{
    return owned ? (int)dlashim_job_wait(job, DLASHIM_FOREVER) : rig_wait(&rig);
}

static void
tear_down(void)
{
    dlashim_job_unref(job);
    dlashim_task_unref(task);
    job = NULL;
    task = NULL;
    rig_close(&rig);
}

static void
run_one(const char *who)
{
    set_up();
    assert_ok(submit());
    printf("%s's task gives %d\n", who, await());
    tear_down();
}

static void
be_child(bool pending)
{
    alarm(20);
    if (pending) {
        printf("child's wait gives %d\n", await());
        printf("child's submit gives %d\n", submit());
        tear_down();
    } else {
        run_one("child");
    }
    fflush(stdout);
}

int
main(int argc, char **argv)
{
    int status;

    if (argc != 4)
        return 2;
    bool pending = strcmp(argv[3], "pending") == 0;

    owned = strcmp(argv[1], "owned") == 0;
    mode = strcmp(argv[2], "hybrid") == 0 ? CUDLA_CUDA_DLA : CUDLA_STANDALONE;
    if (strcmp(argv[3], "idle") == 0)
        run_one("parent");
    if (pending) {
        set_up();
        assert_ok(dlashim_fake_hold(DLASHIM_FAKE_ALL_ENGINES));
        assert_ok(submit());
    }
    fflush(stdout);

    pid_t child = fork();

    if (child == 0) {
        be_child(pending);
        /* What the parent owned is lost to the child, and a leak checker would say so. */
        if (dls_getenv("TEST_SANITISED"))
            _exit(0);
        return 0;
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    printf("child ends with %d\n", status);
    if (pending) {
        assert_ok(dlashim_fake_release(DLASHIM_FAKE_ALL_ENGINES));
        printf("parent's task gives %d\n", await());
        tear_down();
    } else {
        run_one("parent");
    }
    return 0;
}
