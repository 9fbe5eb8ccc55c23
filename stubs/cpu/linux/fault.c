/*
 * The handler of SIGSEGV.
 *
 * A signal has one handler, and the program, a sanitizer or an interpreter may install its own
 * before or after ours. So ours is put back on top whenever memory is about to be protected, and
 * passes each fault that is not ours to the one that it displaced. That one may pass it on in turn,
 * to an earlier installation of ours. Each installation therefore has a function of its own, a
 * layer, so that a fault only ever travels downwards.
 *
 * A handler may run on an alternate stack of a few kilobytes, and in the middle of the C library.
 * So a fault of ours is judged and reported on a new thread, while the faulting one waits.
 */
#include "cpu/seam.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define LAYERS 8
#define DELIVERY_SECONDS 2

/*
 * The C library's own sigaction(). ThreadSanitizer wraps the usual name, and would then object to
 * all that our handler calls. This way its handler is one more that ours passes faults to.
 */
int __sigaction(int signal, const struct sigaction *action, struct sigaction *previous);

static const struct dlf_fault_handler *handler;
static struct sigaction displaced[LAYERS];
static size_t layer_count;

#if defined(__x86_64__)

static uintptr_t
instruction_of(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

static enum dlf_cpu_kind
kind_of(const ucontext_t *context)
{
    const greg_t was_write = 2;

    return context->uc_mcontext.gregs[REG_ERR] & was_write ? DLF_CPU_WRITES : DLF_CPU_READS;
}

#elif defined(__aarch64__)

static uintptr_t
instruction_of(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

/* The syndrome register is in one of a series of tagged records. */
static enum dlf_cpu_kind
kind_of(const ucontext_t *context)
{
    const uint64_t was_write = 1 << 6;
    const unsigned char *next = context->uc_mcontext.__reserved;
    struct esr_context record;

    do {
        memcpy(&record, next, sizeof(record));
        if (record.head.magic == ESR_MAGIC)
            return record.esr & was_write ? DLF_CPU_WRITES : DLF_CPU_READS;
        next += record.head.size;
    } while (record.head.size);
    return DLF_CPU_TOUCHES;
}

#else

static uintptr_t
instruction_of(const ucontext_t *context)
{
    (void)context;
    return 0;
}

static enum dlf_cpu_kind
kind_of(const ucontext_t *context)
{
    (void)context;
    return DLF_CPU_TOUCHES;
}

#endif

/* It lives on the faulting thread's stack, until `judged` is posted. */
struct request {
    struct dlf_fault fault;
    bool may_repeat;
    sem_t judged;
};

static void *
serve(void *data)
{
    struct request *request = data;

    request->may_repeat = handler->judge(&request->fault);
    sem_post(&request->judged);
    handler->deliver();
    return NULL;
}

/*
 * The message should be out before the program acts on what it has read. But the faulting thread
 * may hold a lock that printing needs, so that wait has a limit.
 */
static void
await_server(pthread_t server, struct request *request)
{
    struct timespec deadline;

    while (sem_wait(&request->judged) != 0)
        continue;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += DELIVERY_SECONDS;
    if (pthread_timedjoin_np(server, NULL, &deadline) != 0)
        pthread_detach(server);
}

/* Returns whether the fault was ours, and the instruction can be done again. */
static bool
handle(const siginfo_t *info, const ucontext_t *context)
{
    uintptr_t address = (uintptr_t)info->si_addr;

    /* No change of ours would let the program execute a buffer. */
    if (info->si_code != SEGV_ACCERR || address == instruction_of(context))
        return false;

    struct request request = {.fault = {.address = address, .thread = handler->claim(address)}};
    pthread_t server;

    if (!request.fault.thread)
        return false;
    request.fault.kind = kind_of(context);
    dlf_stack_capture(&request.fault.stack);
    dlf_stack_start_at(&request.fault.stack, instruction_of(context));
    sem_init(&request.judged, 0, 0);
    dlf_thread()->pauses++; /* The new thread is not the program's. */
    if (pthread_create(&server, NULL, serve, &request) == 0)
        await_server(server, &request);
    else
        serve(&request);
    dlf_thread()->pauses--;
    sem_destroy(&request.judged);
    return request.may_repeat;
}

/* Does what the system would have done with `action` installed. */
static void
pass_on(const struct sigaction *action, siginfo_t *info, ucontext_t *context)
{
    const struct sigaction by_default = {.sa_handler = SIG_DFL};
    bool was_sent = info->si_code <= 0;
    sigset_t mask;

    if (action->sa_handler == SIG_IGN && was_sent)
        return;
    if (action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN) {
        dlf_say_last_words();
        /* A true fault recurs on return, so a core dump shows the program's own instruction. */
        __sigaction(SIGSEGV, &by_default, NULL);
        if (was_sent)
            raise(SIGSEGV);
        return;
    }
    if (action->sa_flags & SA_RESETHAND)
        __sigaction(SIGSEGV, &by_default, NULL);
    sigorset(&mask, &context->uc_sigmask, &action->sa_mask);
    if (!(action->sa_flags & SA_NODEFER))
        sigaddset(&mask, SIGSEGV);
    /* Our wrapper of the C library's function would leave SIGSEGV out. */
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, NSIG / 8);
    if (action->sa_flags & SA_SIGINFO)
        action->sa_sigaction(SIGSEGV, info, context);
    else
        action->sa_handler(SIGSEGV);
}

static void
enter_layer(size_t layer, siginfo_t *info, void *context)
{
    int error = errno;
    bool handled = handle(info, context);

    errno = error;
    if (!handled)
        pass_on(&displaced[layer], info, context);
}

#define LAYER(number)                                                                              \
    static void layer_##number(int signal, siginfo_t *info, void *context)                         \
    {                                                                                              \
        (void)signal;                                                                              \
        enter_layer(number, info, context);                                                        \
    }
LAYER(0)
LAYER(1)
LAYER(2)
LAYER(3)
LAYER(4)
LAYER(5)
LAYER(6)
LAYER(7)
#undef LAYER

static void (*const layers[LAYERS])(int, siginfo_t *, void *) = {
    layer_0, layer_1, layer_2, layer_3, layer_4, layer_5, layer_6, layer_7};

void
dlf_faults_catch(const struct dlf_fault_handler *wanted)
{
    struct sigaction current;
    size_t layer = 0;

    if (!handler)
        handler = wanted;
    __sigaction(SIGSEGV, NULL, &current);
    while (layer < layer_count && current.sa_sigaction != layers[layer] &&
           current.sa_handler != displaced[layer].sa_handler)
        layer++;
    if (layer == LAYERS)
        return;
    /* Whoever saves and restores a handler with signal() loses its flags. */
    if (current.sa_sigaction == layers[layer] && current.sa_flags & SA_SIGINFO)
        return;
    if (layer == layer_count)
        displaced[layer_count++] = current;

    struct sigaction ours = {.sa_sigaction = layers[layer], .sa_flags = SA_SIGINFO | SA_ONSTACK};

    sigfillset(&ours.sa_mask);
    __sigaction(SIGSEGV, &ours, NULL);
}
