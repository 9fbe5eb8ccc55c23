/* The ways in which one thread reaches a buffer too early, and ends without saying so. */
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cuda.h>

#include "program.h"

static volatile size_t slice = 100; /* The compiler must not expand a copy of this size. */

/* One thread adds up `rounds` numbers, and then stores a page of bytes at `to`. */
static void
launch(unsigned char *to, unsigned rounds)
{
    static const char text[] =
        ".version 7.4\n.target sm_87\n.address_size 64\n"
        ".visible .entry slow(.param .u64 to, .param .u32 rounds) {\n"
        ".reg .b64 %at<2>; .reg .b32 %r<3>; .reg .pred %more;\n"
        "ld.param.u64 %at0, [to]; ld.param.u32 %r0, [rounds];\n"
        "add.u64 %at1, %at0, 4096; mov.u32 %r1, 0;\n"
        "ADD: add.u32 %r1, %r1, 1; setp.lt.u32 %more, %r1, %r0; @%more bra ADD;\n"
        "STORE: st.u32 [%at0], %r1; add.u64 %at0, %at0, 4;\n"
        "setp.lt.u64 %more, %at0, %at1; @%more bra STORE;\n"
        "ret; }\n";
    void *parameters[] = {(void *)&to, &rounds};
    CUmodule module;
    CUfunction function;

    CHECK(cuModuleLoadData(&module, text));
    CHECK(cuModuleGetFunction(&function, module, "slow"));
    CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, (CUstream)stream, parameters, NULL));
}

#define SLOW 2000000 /* rounds, which outlast the next few lines of the program */

/* ---- Loads and stores ---- */

static void
slice_read(void)
{
    download(pinned + 200, slice);
    CHECK(peek(pinned + 199) + peek(pinned + 300));
    wait_unless_buggy();
    printf("%d\n", *(volatile unsigned char *)(pinned + 299)); /* SLICE */
}

static void
slice_again(void)
{
    /* The first round leaves this thread with a ruling that the buffer is safe. */
    for (int round = 0; round < 2; round++) {
        peek(pinned);
        if (round == 0)
            download(pinned, slice);
        wait_unless_buggy();
    }
}

static void
slice_atomic(void)
{
    download(pinned, slice);
    wait_unless_buggy();
    __atomic_fetch_add((unsigned *)(void *)pinned, 1, __ATOMIC_RELAXED);
}

static void
slack_read(void)
{
    unsigned char *small;

    CHECK(cudaMallocHost((void **)&small, 1000));
    peek(small + (has_bug ? 1000 : 999));
}

static void
slow_kernel(void)
{
    launch(pinned, SLOW);
    CHECK(cudaStreamQuery(stream) != cudaErrorNotReady);
    peek(pinned + PAGE);
    wait_unless_buggy();
    peek(pinned);
}

/* ---- The C library ---- */

static void
slice_memcpy(void)
{
    char copy[100];

    download(pinned, slice);
    wait_unless_buggy();
    memcpy(copy, pinned, slice); /* MEMCPY */
    printf("%d\n", copy[0]);
}

static void
slice_memset(void)
{
    download(pinned, slice);
    wait_unless_buggy();
    memset(pinned, 0, slice);
}

static int
new_file(void)
{
    int file = memfd_create("frame", 0);

    CHECK(ftruncate(file, SIZE));
    return file;
}

static void
file_write(void)
{
    download(pinned, SIZE);
    wait_unless_buggy();
    CHECK(write(new_file(), pinned, SIZE) != SIZE); /* WRITE */
}

static void
file_pread(void)
{
    upload(pinned, SIZE);
    CHECK(pwrite(new_file(), pinned, SIZE, 0) != SIZE);
    wait_unless_buggy();
    CHECK(pread(new_file(), pinned, SIZE, 0) != SIZE);
}

static void
file_fread(void)
{
    FILE *file = fdopen(new_file(), "r");

    upload(pinned + 2 * PAGE, PAGE);
    wait_unless_buggy();
    CHECK(fread(pinned, PAGE, 4, file) != 4);
    CHECK(fclose(file));
}

static void
datagram(void)
{
    struct iovec parts[] = {{pinned, 1}, {pinned + PAGE, 1}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    int ends[2];

    CHECK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    CHECK(send(ends[0], "ab", 2, 0) != 2);
    upload(pinned + PAGE, PAGE);
    wait_unless_buggy();
    CHECK(recvmsg(ends[1], &message, 0) != 2);
}

static void *
receive_frame(void *file)
{
    CHECK(read(*(int *)file, pinned + PAGE, PAGE) != PAGE);
    return NULL;
}

/* It is right either way. The call is under way when the launch closes the buffer. */
static void
read_beside_kernel(void)
{
    static const char frame[PAGE];
    pthread_t camera;
    int ends[2];

    CHECK(pipe(ends));
    CHECK(pthread_create(&camera, NULL, receive_frame, &ends[0]));
    usleep(20000);
    launch(pinned, SLOW);
    CHECK(write(ends[1], frame, PAGE) != PAGE);
    CHECK(pthread_join(camera, NULL));
    wait_for_stream();
}

/* It is right either way. */
static void
lock(void)
{
    download(pinned, SIZE);
    CHECK(mlock(pinned, SIZE));
    /* Stack walkers try an address so. That failure has nothing to do with the copy. */
    CHECK(write(new_file(), (void *)(uintptr_t)slice, 1) != -1);
    wait_for_stream();
}

static void
print_peak_mebibytes(void)
{
    struct rusage usage;

    CHECK(getrusage(RUSAGE_SELF, &usage));
    printf("%ld\n", usage.ru_maxrss / 1024);
}

static void
lock_all(void)
{
    void *memory;

    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
        exit(77);
    for (size_t size = PAGE; size < 64 * PAGE; size *= 2)
        CHECK(cudaMallocHost(&memory, size));
    print_peak_mebibytes();
}

/* Each launch touches one page of a large buffer, and none is waited for until the end. */
static void
crops(void)
{
    unsigned char *frame;

    CHECK(cudaMalloc((void **)&frame, (size_t)24 << 20));
    for (size_t round = 0; round < 3; round++) {
        for (size_t crop = 0; crop < 100; crop++)
            launch(frame + crop * PAGE, 1);
        wait_for_stream();
    }
    print_peak_mebibytes();
}

static void
registered_free(void)
{
    unsigned char *memory = malloc(SIZE);

    CHECK(cudaHostRegister(memory + 64, SIZE - 64, 0));
    download(memory + 64, SIZE - 64);
    wait_unless_buggy();
    free(memory);
    wait_for_stream();
}

static void
registered_munmap(void)
{
    void *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, new_file(), 0);

    CHECK(cudaHostRegister(memory, SIZE, 0));
    download(memory, SIZE);
    wait_unless_buggy();
    CHECK(munmap(memory, SIZE));
    wait_for_stream();
}

/* ---- Threads and signals ---- */

static void *
read_result(void *unused)
{
    download(pinned, SIZE);
    wait_unless_buggy();
    peek(pinned); /* THREAD */
    return unused;
}

static void
signals_blocked(void)
{
    sigset_t all;

    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL));
    read_result(NULL);
}

/* It has as little as Linux on Arm allows. */
static void
small_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    CHECK(pthread_attr_init(&attributes));
    CHECK(pthread_attr_setstacksize(&attributes, (size_t)128 << 10));
    CHECK(pthread_create(&thread, &attributes, read_result, NULL));
    CHECK(pthread_join(thread, NULL));
}

static void *
launch_and_read(void *unused)
{
    CHECK(cudaSetDevice(0));
    launch(pinned, 1);
    wait_unless_buggy();
    peek(pinned);
    return unused;
}

static void
tiny_stack(void)
{
    const size_t least = (size_t)PTHREAD_STACK_MIN;
    pthread_attr_t attributes;
    pthread_t thread;

    CHECK(pthread_attr_init(&attributes));
    CHECK(pthread_attr_setstacksize(&attributes, least > 32768 ? least : 32768));
    CHECK(pthread_create(&thread, &attributes, launch_and_read, NULL));
    CHECK(pthread_join(thread, NULL));
}

/* Without instrumentation, only a checksum shows this. */
static void
leave_a_trace(void)
{
    upload(pinned, slice);
    wait_unless_buggy();
    *(volatile unsigned char *)pinned = 1;
}

static void
then_exit(void)
{
    leave_a_trace();
    _exit(0);
}

static void
then_exec(void)
{
    leave_a_trace();
    execlp("test", "test", "a", "=", "a", (char *)NULL);
    exit(2);
}

static void
then_abort(void)
{
    leave_a_trace();
    abort();
}

static void
then_terminate(void)
{
    leave_a_trace();
    raise(SIGTERM);
}

static void
then_crash(void)
{
    leave_a_trace();
    peek(mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static void (*displaced)(int);

static void
pass_signal_on(int number)
{
    if (displaced != SIG_DFL)
        displaced(number);
}

/* It is right either way. ROS handles its signals so. */
static void
chained_handler(void)
{
    displaced = signal(SIGTERM, pass_signal_on);
    raise(SIGTERM);
}

int
main(int argc, char **argv)
{
    static const struct scene scenes[] = {
        {"slice_read", slice_read},
        {"slice_again", slice_again},
        {"slice_atomic", slice_atomic},
        {"slack_read", slack_read},
        {"slow_kernel", slow_kernel},
        {"slice_memcpy", slice_memcpy},
        {"slice_memset", slice_memset},
        {"file_write", file_write},
        {"file_pread", file_pread},
        {"file_fread", file_fread},
        {"datagram", datagram},
        {"read_beside_kernel", read_beside_kernel},
        {"lock", lock},
        {"lock_all", lock_all},
        {"crops", crops},
        {"registered_free", registered_free},
        {"registered_munmap", registered_munmap},
        {"signals_blocked", signals_blocked},
        {"small_stack", small_stack},
        {"tiny_stack", tiny_stack},
        {"then_exit", then_exit},
        {"then_exec", then_exec},
        {"then_abort", then_abort},
        {"then_terminate", then_terminate},
        {"then_crash", then_crash},
        {"chained_handler", chained_handler},
        {NULL, NULL},
    };

    return play(scenes, argc, argv);
}
