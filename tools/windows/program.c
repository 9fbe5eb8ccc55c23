#include "system.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "windows/wide.h"

int wmain(int count, wchar_t **wide);

int
wmain(int count, wchar_t **wide)
{
    /* The arguments last as long as the process. */
    char **arguments = calloc((size_t)count + 1, sizeof(*arguments));
    UINT code_page = GetConsoleOutputCP();

    for (int i = 0; i < count; i++) {
        int size = WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, NULL, 0, NULL, NULL);

        if (!arguments || !(arguments[i] = malloc((size_t)size)))
            abort();
        WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, arguments[i], size, NULL, NULL);
    }
    SetConsoleOutputCP(CP_UTF8);

    int status = tool_main(count, arguments);

    SetConsoleOutputCP(code_page);
    return status;
}

/* Of any length. The caller frees the result. */
static wchar_t *
widen(const char *text)
{
    int count = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    wchar_t *wide = calloc((size_t)count + 1, sizeof(*wide));

    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
    return wide;
}

bool
system_set_variable(const char *name, const char *value)
{
    wchar_t wide_name[DLS_PATH_MAX], *wide = widen(value);
    bool set = wide && dls_widen(name, wide_name) && SetEnvironmentVariableW(wide_name, wide);

    free(wide);
    return set;
}

static bool
prepend_to_path(const char *folder)
{
    const char *rest = dls_getenv("PATH");
    size_t size = strlen(folder) + (rest ? strlen(rest) : 0) + 2;
    char *both = malloc(size);
    bool set = both &&
               dls_format(both, size, "%s%s%s", folder, rest ? ";" : "", rest ? rest : "") &&
               system_set_variable("PATH", both);

    free(both);
    return set;
}

bool
system_needs_temporary(const struct system_folders *folders)
{
    (void)folders;
    return false;
}

bool
system_prefer_libraries(const struct system_folders *folders, const char *temporary,
                        char reason[DLS_REASON_MAX])
{
    char own[DLS_PATH_MAX]; /* dlashim.dll is beside the command */

    (void)temporary;
    if (strchr(folders->shim, ';'))
        return dls_because(
            reason, "PATH cannot hold %s; move dlashim to a folder with no semicolon in its path",
            folders->shim);
    return (dls_own_folder(own) && prepend_to_path(own) &&
            (!folders->cuda || prepend_to_path(folders->cuda)) && prepend_to_path(folders->fakes) &&
            prepend_to_path(folders->shim)) ||
           dls_because(reason, "PATH cannot be made longer; shorten it");
}

bool
system_find_program(const char *name, char path[DLS_PATH_MAX])
{
    wchar_t wide[DLS_PATH_MAX], found[DLS_PATH_MAX];

    return dls_widen(name, wide) &&
           dls_fits(SearchPathW(NULL, wide, L".exe", DLS_PATH_MAX, found, NULL)) &&
           dls_narrow(found, path);
}

/* As the C runtime will read it back: backslashes are special only before a quote. */
static char *
quote(char *to, const char *argument)
{
    bool plain = *argument && !strpbrk(argument, " \t\n\v\"");
    size_t backslashes = 0;

    if (!plain)
        *to++ = '"';
    for (const char *at = argument;; at++) {
        if (*at == '"' || (!*at && !plain))
            for (backslashes += *at == '"'; backslashes > 0; backslashes--)
                *to++ = '\\';
        if (!*at)
            break;
        backslashes = *at == '\\' ? backslashes + 1 : 0;
        *to++ = *at;
    }
    if (!plain)
        *to++ = '"';
    return to;
}

/* The caller frees the result. */
static wchar_t *
command_line(char **arguments)
{
    size_t size = 1;

    for (char **at = arguments; *at; at++)
        size += 2 * strlen(*at) + 3;

    char *line = calloc(size, 1), *to = line;

    for (char **at = arguments; line && *at; at++) {
        if (at > arguments)
            *to++ = ' ';
        to = quote(to, *at);
    }

    wchar_t *wide = line ? widen(line) : NULL;

    free(line);
    return wide;
}

/* The console sends Ctrl+C to the program as well, and that decides what happens. */
static BOOL WINAPI
leave_to_the_program(DWORD event)
{
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

static bool
is_batch_file(const char *path)
{
    const char *dot = strrchr(path, '.');

    return dot && (_stricmp(dot, ".bat") == 0 || _stricmp(dot, ".cmd") == 0);
}

/* The process is suspended until it is in a job, through which its own children can be ended. */
static DWORD
wait_for(const PROCESS_INFORMATION *process, const atomic_bool *stop)
{
    HANDLE job = stop ? CreateJobObjectW(NULL, NULL) : NULL;
    bool in_job = job && AssignProcessToJobObject(job, process->hProcess);
    DWORD status = STATUS_CANNOT_START;

    ResumeThread(process->hThread);
    while (WaitForSingleObject(process->hProcess, stop ? 10 : INFINITE) == WAIT_TIMEOUT) {
        if (stop && *stop && !(in_job && TerminateJobObject(job, 0)))
            TerminateProcess(process->hProcess, 0);
    }
    GetExitCodeProcess(process->hProcess, &status);
    if (job)
        CloseHandle(job);
    return status;
}

bool
system_run_until(char **arguments, const atomic_bool *stop, struct system_outcome *outcome,
                 char reason[DLS_REASON_MAX])
{
    char path[DLS_PATH_MAX];
    wchar_t wide[DLS_PATH_MAX];
    STARTUPINFOW startup = {.cb = sizeof(startup)};
    PROCESS_INFORMATION process;

    *outcome = (struct system_outcome){.status = STATUS_NOT_FOUND};
    if (!system_find_program(arguments[0], path) || !dls_widen(path, wide))
        return dls_because(reason, "cannot find %s; check its path", arguments[0]);
    outcome->status = STATUS_CANNOT_START;
    /* cmd.exe would take parts of the arguments for commands. */
    if (is_batch_file(path))
        return dls_because(reason, "%s is a batch file; start it with `cmd /c`", path);

    wchar_t *line = command_line(arguments);
    bool started = line && CreateProcessW(wide, line, NULL, NULL, TRUE, CREATE_SUSPENDED, NULL,
                                          NULL, &startup, &process);
    DWORD error = GetLastError();

    free(line);
    if (!started)
        return dls_because(reason, "cannot start %s: Windows error %lu; check that it is a program",
                           path, (unsigned long)error);
    SetConsoleCtrlHandler(leave_to_the_program, TRUE);
    outcome->status = (int)wait_for(&process, stop);
    CloseHandle(process.hThread);
    CloseHandle(process.hProcess);
    return true;
}

bool
system_run(char **arguments, bool must_return, struct system_outcome *outcome,
           char reason[DLS_REASON_MAX])
{
    (void)must_return; /* Windows has no exec. */
    return system_run_until(arguments, NULL, outcome, reason);
}

int
system_end_like(struct system_outcome outcome)
{
    return outcome.status;
}
