/*
 * An ordinary CUDA program, for the tests of how the race checks live in a process. It does each of
 * its arguments in turn. The tests build it themselves, with various compilers and flags.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cuda_runtime_api.h>
#include <cudla.h>

#define SIZE 8192
#define CHECK(call) check((int)(call), #call)

static volatile unsigned char *pinned;
static void *device;
static cudaStream_t stream;
static struct sigaction displaced;

static void
check(int status, const char *call)
{
    if (status) {
        printf("%s gave %d\n", call, status);
        exit(2);
    }
}

static void
open_cuda(void)
{
    cudlaDevHandle engine;

    CHECK(cudaFree(NULL));
    CHECK(cudlaCreateDevice(0, &engine, CUDLA_CUDA_DLA));
    CHECK(cudlaDestroyDevice(engine));
    CHECK(cudaMallocHost((void **)&pinned, SIZE));
    CHECK(cudaMalloc(&device, SIZE));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMemset(device, 7, SIZE));
}

static void
open_standalone(void)
{
    cudlaDevHandle engine;

    CHECK(cudlaCreateDevice(0, &engine, CUDLA_STANDALONE));
    CHECK(cudlaDestroyDevice(engine));
}

static void
misuse(void)
{
    cudlaDevHandle engine;

    CHECK(cudlaCreateDevice(0, &engine, CUDLA_CUDA_DLA));
    CHECK(!cudlaMemUnregister(engine, device)); /* MISUSE */
    CHECK(cudlaDestroyDevice(engine));
}

/* It reads the pinned memory, with the network that LOADABLE names. */
static void
run_task(void)
{
    static uint8_t loadable[65536];
    const char *path = getenv("LOADABLE");
    FILE *file = path ? fopen(path, "rb") : NULL;
    cudlaDevHandle engine;
    uint64_t *input, *output;
    cudlaTask task = {NULL, &output, 1, 1, (const uint64_t *const *)&input, NULL, NULL};

    CHECK(!file);

    size_t size = fread(loadable, 1, sizeof(loadable), file);

    CHECK(fclose(file));
    CHECK(cudlaCreateDevice(0, &engine, CUDLA_CUDA_DLA));
    CHECK(cudlaModuleLoadFromMemory(engine, loadable, size, &task.moduleHandle, 0));
    CHECK(cudlaMemRegister(engine, (void *)pinned, SIZE, &input, 0));
    CHECK(cudlaMemRegister(engine, device, SIZE, &output, 0));
    CHECK(cudlaSubmitTask(engine, &task, 1, stream, 0));
    CHECK(cudaStreamSynchronize(stream));
}

static void
zero(void)
{
    memset((void *)pinned, 0, SIZE);
}

static void
download(void)
{
    CHECK(cudaMemcpyAsync((void *)pinned, device, SIZE, cudaMemcpyDeviceToHost, stream)); /* COPY */
}

static void
upload(void)
{
    CHECK(cudaMemcpyAsync(device, (void *)pinned, SIZE, cudaMemcpyHostToDevice, stream));
}

/* Part of a page cannot be protected, so only a checksum sees a write to it. */
static void
upload_part(void)
{
    CHECK(cudaMemcpyAsync(device, (void *)pinned, 100, cudaMemcpyHostToDevice, stream));
}

static void
pause_briefly(void)
{
    usleep(200000);
}

static void
leave_folder(void)
{
    CHECK(chdir("/"));
}

static void
synchronise(void)
{
    CHECK(cudaStreamSynchronize(stream));
}

static void
peek(void)
{
    printf("byte %d\n", pinned[0]); /* PEEK */
}

static void
poke(void)
{
    pinned[0] = 9;
}

static void
overrun(void)
{
    unsigned char *small;

    CHECK(cudaMallocHost((void **)&small, 100));
    small[100] = 0;
}

/* The C library has the stream locked when it faults, so no other thread can print to it. */
static void
print_to_stderr(void)
{
    flockfile(stderr);
    peek();
    funlockfile(stderr);
}

static void
crash(void)
{
    volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    *page = 1; /* CRASH */
}

static void
execute_buffer(void)
{
    ((void (*)(void))(uintptr_t)device)();
}

static void
send_signal(void)
{
    raise(SIGSEGV);
}

static void
on_crash(int number)
{
    _exit(number == SIGSEGV ? 77 : 1);
}

/* It runs on a small stack of its own, as crash reporters do. */
static void
install_handler(void)
{
    static char stack[24 * 1024];
    const struct sigaction action = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK};

    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL));
    CHECK(sigaction(SIGSEGV, &action, NULL));
}

static void
pass_crash_on(int number, siginfo_t *info, void *context)
{
    CHECK(write(STDOUT_FILENO, "passed on\n", 10) != 10);
    displaced.sa_sigaction(number, info, context);
}

static void
install_chaining_handler(void)
{
    const struct sigaction action = {.sa_sigaction = pass_crash_on, .sa_flags = SA_SIGINFO};

    CHECK(sigaction(SIGSEGV, &action, &displaced));
}

/* The child does the rest of the arguments, and then the parent shows its own byte. */
static void
fork_child(void)
{
    int status;

    if (fork() == 0)
        return;
    CHECK(wait(&status) < 0 || status);
    printf("parent's byte %d\n", pinned[0]);
    exit(0);
}

static void
use_up_descriptors(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}));
}

static void
allocate_many(void)
{
    void *memory;

    for (int i = 0; i < 40000; i++)
        CHECK(cudaMallocHost(&memory, 4096));
    CHECK(mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
}

static void
allocate_again(void)
{
    CHECK(cudaMallocHost((void **)&pinned, 100 * SIZE));
}

int
main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*function)(void);
    } steps[] = {
        {"open", open_cuda},
        {"standalone", open_standalone},
        {"misuse", misuse},
        {"task", run_task},
        {"zero", zero},
        {"download", download},
        {"upload", upload},
        {"upload-part", upload_part},
        {"pause", pause_briefly},
        {"chdir", leave_folder},
        {"wait", synchronise},
        {"peek", peek},
        {"poke", poke},
        {"overrun", overrun},
        {"peek-locked", print_to_stderr},
        {"crash", crash},
        {"execute", execute_buffer},
        {"raise", send_signal},
        {"handler", install_handler},
        {"chain", install_chaining_handler},
        {"fork", fork_child},
        {"no-descriptors", use_up_descriptors},
        {"many", allocate_many},
        {"allocate", allocate_again},
    };

    setvbuf(stdout, NULL, _IONBF, 0);
    for (int i = 1; i < argc; i++) {
        size_t step = 0;

        while (strcmp(steps[step].name, argv[i]) != 0)
            CHECK(++step == sizeof(steps) / sizeof(*steps));
        steps[step].function();
    }
    return 0;
}
