#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "tool_config.h"

int
main(int count, char **arguments)
{
    return tool_main(count, arguments);
}

bool
system_set_variable(const char *name, const char *value)
{
    return setenv(name, value, 1) == 0;
}

/* Adds to a list, and leaves no empty entry: on a path that would mean the working directory. */
static bool
add_to_variable(const char *name, const char *ours, bool in_front)
{
    const char *theirs = dls_getenv(name);
    char *both;

    if (!theirs)
        return system_set_variable(name, ours);
    if (asprintf(&both, "%s:%s", in_front ? ours : theirs, in_front ? theirs : ours) < 0)
        return false;

    bool set = system_set_variable(name, both);

    free(both);
    return set;
}

/*
 * LD_PRELOAD cannot hold a space, so it gets bare names. A program's DT_RPATH is searched first for
 * those too, so they are links with names that only we have. The user's own preloads stay in front,
 * where sanitizers and tracers need to be.
 */
bool
system_prefer_libraries(const struct system_folders *folders, char reason[DLS_REASON_MAX])
{
    if (strpbrk(folders->shim, ":;"))
        return dls_because(reason,
                           "LD_LIBRARY_PATH cannot hold %s; move dlashim to a folder with no colon "
                           "or semicolon in its path",
                           folders->shim);
    return ((!folders->cuda || add_to_variable("LD_LIBRARY_PATH", folders->cuda, true)) &&
            add_to_variable("LD_LIBRARY_PATH", folders->fakes, true) &&
            add_to_variable("LD_LIBRARY_PATH", folders->shim, true) &&
            add_to_variable("LD_PRELOAD", TOOL_PRELOAD, false) &&
            (!folders->cuda || add_to_variable("LD_PRELOAD", TOOL_PRELOAD_CUDA, false)) &&
            /* GCC's AddressSanitizer refuses to start behind a preload. We wrap nothing of its. */
            add_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0", true)) ||
           dls_because(reason, "there is no memory for the environment");
}

static bool
is_program(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool
system_find_program(const char *name, char path[DLS_PATH_MAX])
{
    const char *at = getenv("PATH");

    if (strchr(name, '/'))
        return dls_format(path, DLS_PATH_MAX, "%s", name) && is_program(path);
    for (at = at ? at : "/bin:/usr/bin";; at++) {
        int length = (int)strcspn(at, ":");

        if (dls_format(path, DLS_PATH_MAX, "%.*s%s%s", length, at, length ? "/" : "", name) &&
            is_program(path))
            return true;
        at += length;
        if (!*at)
            return false;
    }
}

static bool
not_started(const char *name, int error, struct system_outcome *outcome,
            char reason[DLS_REASON_MAX])
{
    *outcome = (struct system_outcome){error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_START, 0};
    return dls_because(reason, "cannot start %s: %s; check its path and permissions", name,
                       strerror(error));
}

/* `signals` are blocked, and SIGCHLD is among them. */
static struct system_outcome
wait_for(pid_t child, const sigset_t *signals)
{
    int status = 0;

    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;

        if (sigwaitinfo(signals, &info) < 0 || info.si_signo == SIGCHLD)
            continue;
        /* What the terminal's keys send has reached the child already. */
        if (info.si_code != SI_KERNEL || (info.si_signo != SIGINT && info.si_signo != SIGQUIT))
            kill(child, info.si_signo);
    }
    return WIFSIGNALED(status) ? (struct system_outcome){128 + WTERMSIG(status), WTERMSIG(status)}
                               : (struct system_outcome){WEXITSTATUS(status), 0};
}

bool
system_run(char **arguments, bool must_return, struct system_outcome *outcome,
           char reason[DLS_REASON_MAX])
{
    static const int awaited[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
                                  SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t signals, before;
    int report[2], error = 0; /* the child's errno comes through the pipe if exec fails */

    if (!must_return)
        execvp(arguments[0], arguments);
    if (!must_return || pipe2(report, O_CLOEXEC) != 0)
        return not_started(arguments[0], errno, outcome, reason);
    sigemptyset(&signals);
    for (size_t i = 0; i < DLS_COUNT(awaited); i++)
        sigaddset(&signals, awaited[i]);
    sigprocmask(SIG_BLOCK, &signals, &before);

    /* If it were ignored, the child's status would be thrown away. */
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();

    if (child == 0) {
        signal(SIGCHLD, inherited);
        sigprocmask(SIG_SETMASK, &before, NULL);
        execvp(arguments[0], arguments);
        error = errno;
        _exit(write(report[1], &error, sizeof(error)) < 0 ? STATUS_CANNOT_START : 0);
    }
    if (child < 0)
        error = errno;
    close(report[1]);
    if (child > 0) {
        if (read(report[0], &error, sizeof(error)) != sizeof(error))
            error = 0;
        *outcome = wait_for(child, &signals);
    }
    close(report[0]);
    return !error || not_started(arguments[0], error, outcome, reason);
}

int
system_end_like(struct system_outcome outcome)
{
    if (outcome.signal) {
        sigset_t one;

        /* A core of ours would overwrite the program's. */
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(outcome.signal, SIG_DFL);
        sigemptyset(&one);
        sigaddset(&one, outcome.signal);
        sigprocmask(SIG_UNBLOCK, &one, NULL);
        raise(outcome.signal);
    }
    return outcome.status;
}
