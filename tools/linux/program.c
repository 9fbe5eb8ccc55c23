#include "system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "start.h"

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
    *outcome =
        (struct system_outcome){.status = error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_START};
    explain_start(name, error, reason);
    return false;
}

/* The parent of a process, which is named as in /proc. 0 if that cannot be told. */
static pid_t
parent_of(const char *process)
{
    char path[DLS_PATH_MAX], reason[DLS_REASON_MAX];
    size_t size;

    dls_format(path, sizeof(path), "/proc/%s/stat", process);

    char *text = dls_read_file(path, DLS_PATH_MAX, &size, reason);
    /* The name, in brackets, is followed by a letter for the state and then by the parent. */
    const char *name_end = text ? strrchr(text, ')') : NULL;
    long parent = name_end ? strtol(name_end + strlen(") S"), NULL, 10) : 0;

    free(text);
    return (pid_t)parent;
}

/* Returns whether there was any. Their own children then become ours. */
static bool
kill_children(void)
{
    DIR *processes = opendir("/proc");
    bool any = false;

    if (!processes)
        return false;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);

        if (process > 0 && parent_of(entry->d_name) == getpid() && kill(process, SIGKILL) == 0) {
            waitpid(process, NULL, 0);
            any = true;
        }
    }
    closedir(processes);
    return any;
}

/* `signals` are blocked, and SIGCHLD is among them. `stop` may be NULL. */
static struct system_outcome
wait_for(pid_t child, const sigset_t *signals, const atomic_bool *stop)
{
    const struct timespec between_looks = {.tv_nsec = 10000000};
    struct system_outcome outcome = {0};
    int status = 0;

    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;

        if (stop && *stop) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            while (kill_children())
                continue;
            return outcome;
        }
        if (sigtimedwait(signals, &info, stop ? &between_looks : NULL) < 0 ||
            info.si_signo == SIGCHLD)
            continue;
        outcome.was_interrupted = true;
        /* What the terminal's keys send has reached the child already. */
        if (info.si_code != SI_KERNEL || (info.si_signo != SIGINT && info.si_signo != SIGQUIT))
            kill(child, info.si_signo);
    }
    outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    outcome.status = outcome.signal ? 128 + outcome.signal : WEXITSTATUS(status);
    return outcome;
}

bool
system_run_until(char **arguments, const atomic_bool *stop, struct system_outcome *outcome,
                 char reason[DLS_REASON_MAX])
{
    static const int awaited[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
                                  SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t signals, before;
    int report[2], error = 0; /* the child's errno comes through the pipe if exec fails */

    /* Orphans then become our children, where they can be found and ended. */
    if (stop)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (pipe2(report, O_CLOEXEC) != 0)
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
        error = start_program(arguments);
        _exit(write(report[1], &error, sizeof(error)) < 0 ? STATUS_CANNOT_START : 0);
    }
    if (child < 0)
        error = errno;
    close(report[1]);
    if (child > 0) {
        if (read(report[0], &error, sizeof(error)) != sizeof(error))
            error = 0;
        *outcome = wait_for(child, &signals, stop);
    }
    close(report[0]);
    return !error || not_started(arguments[0], error, outcome, reason);
}

bool
system_run(char **arguments, bool must_return, struct system_outcome *outcome,
           char reason[DLS_REASON_MAX])
{
    if (must_return)
        return system_run_until(arguments, NULL, outcome, reason);
    return not_started(arguments[0], start_program(arguments), outcome, reason);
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
