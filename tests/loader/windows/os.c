#include "os.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "windows/wide.h"

#include <tlhelp32.h>

#define HANG_MILLISECONDS 30000

const char os_program_suffix[] = ".exe", os_library_suffix[] = ".dll";
const char os_dlashim_name[] = "dlashim.dll", os_fake_core_name[] = "dlashim-fake.dll";
const char os_toolkit_folder[] = "bin";

/* The result lasts for a few more calls. */
static wchar_t *
wide(const char *text)
{
    static wchar_t ring[4][DLS_PATH_MAX];
    static size_t next;
    wchar_t *result = ring[next++ % DLS_COUNT(ring)];

    if (!dls_widen(text, result))
        abort();
    return result;
}

void
os_make_folder(const char *path)
{
    CreateDirectoryW(wide(path), NULL);
}

void
os_remove(const char *path)
{
    char inner[DLS_PATH_MAX], name[DLS_PATH_MAX];
    WIN32_FIND_DATAW entry;

    dls_format(inner, sizeof(inner), "%s/*", path);
    HANDLE search =
        DeleteFileW(wide(path)) ? INVALID_HANDLE_VALUE : FindFirstFileW(wide(inner), &entry);

    if (search == INVALID_HANDLE_VALUE)
        return;
    do {
        if (entry.cFileName[0] != L'.' && dls_narrow(entry.cFileName, name) &&
            dls_format(inner, sizeof(inner), "%s/%s", path, name))
            os_remove(inner);
    } while (FindNextFileW(search, &entry));
    FindClose(search);
    RemoveDirectoryW(wide(path));
}

void
os_make_executable(const char *path)
{
    (void)path; /* its suffix does that */
}

void
os_make_foreign(void *library, bool narrow)
{
    IMAGE_NT_HEADERS *headers = (void *)((char *)library + ((IMAGE_DOS_HEADER *)library)->e_lfanew);
    WORD *machine = &headers->FileHeader.Machine;

    *machine = narrow                                 ? IMAGE_FILE_MACHINE_I386
               : *machine == IMAGE_FILE_MACHINE_AMD64 ? IMAGE_FILE_MACHINE_ARM64
                                                      : IMAGE_FILE_MACHINE_AMD64;
}

/* The suite's own environment has no use for these, so they are simply changed and taken away. */
static void
set_variables(const struct os_variable *variables, size_t count, bool set)
{
    for (const struct os_variable *at = variables; at < variables + count; at++)
        SetEnvironmentVariableW(wide(at->name), set && at->value[0] ? wide(at->value) : NULL);
}

/* Copies what the child prints until it ends. Returns false if it hangs. */
static bool
relay(HANDLE child, HANDLE pipe, FILE *to)
{
    for (ULONGLONG start = GetTickCount64(); GetTickCount64() - start < HANG_MILLISECONDS;) {
        bool ended = WaitForSingleObject(child, 5) == WAIT_OBJECT_0;
        char bytes[4096];
        DWORD size;

        while (PeekNamedPipe(pipe, NULL, 0, NULL, &size, NULL) && size &&
               ReadFile(pipe, bytes, sizeof(bytes), &size, NULL))
            fwrite(bytes, 1, size, to);
        if (ended)
            return true;
    }
    return false;
}

/* Under load, Wine now and then fails to start a process, before any of the program has run. */
static bool
start_program(const char *command, const char *folder, STARTUPINFOW *start,
              PROCESS_INFORMATION *child)
{
    for (int tries = 0; tries < 3; tries++) {
        if (CreateProcessW(NULL, wide(command), NULL, NULL, TRUE, DETACHED_PROCESS, NULL,
                           wide(folder), start, child))
            return true;
        if (GetLastError() != ERROR_INTERNAL_ERROR)
            break;
    }
    return false;
}

/* Through a pipe, since in a file one thread's stdout can overwrite another's stderr. */
int
os_run(const char *program, const char *words, const char *folder, const char *output,
       const struct os_variable *variables, size_t count)
{
    SECURITY_ATTRIBUTES inherit = {sizeof(inherit), NULL, TRUE};
    HANDLE reading, writing;
    FILE *file = CreatePipe(&reading, &writing, &inherit, 65536) ? dls_fopen(output, 'w') : NULL;

    if (!file)
        return -1;

    STARTUPINFOW start = {.cb = sizeof(start),
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdOutput = writing,
                          .hStdError = writing};
    PROCESS_INFORMATION child;
    char command[DLS_PATH_MAX];
    DWORD status = (DWORD)-1;

    dls_format(command, sizeof(command), "\"%s\" %s", program, words);
    set_variables(variables, count, true);
    if (start_program(command, folder, &start, &child)) {
        if (relay(child.hProcess, reading, file))
            GetExitCodeProcess(child.hProcess, &status);
        else
            TerminateProcess(child.hProcess, status);
        CloseHandle(child.hThread);
        CloseHandle(child.hProcess);
    } else {
        fprintf(file, "it could not be started: Windows error %lu\n", GetLastError());
    }
    set_variables(variables, count, false);
    CloseHandle(reading);
    CloseHandle(writing);
    fclose(file);
    return (int)status;
}

static void
list_table(const char *path, unsigned table, char *list, size_t size)
{
    HMODULE mapping = LoadLibraryExW(wide(path), NULL, LOAD_LIBRARY_AS_IMAGE_RESOURCE);
    const char *base = (const char *)((uintptr_t)mapping & ~(uintptr_t)3);

    if (!mapping)
        return;
    const IMAGE_NT_HEADERS *headers =
        (const void *)(base + ((const IMAGE_DOS_HEADER *)base)->e_lfanew);
    const void *start = base + headers->OptionalHeader.DataDirectory[table].VirtualAddress;

    if (table == IMAGE_DIRECTORY_ENTRY_EXPORT) {
        const IMAGE_EXPORT_DIRECTORY *exports = start;
        const DWORD *names = (const void *)(base + exports->AddressOfNames);

        for (DWORD i = 0; i < exports->NumberOfNames; i++)
            dls_append(list, size, "%s\n", base + names[i]);
    } else {
        for (const IMAGE_IMPORT_DESCRIPTOR *import = start; import->Name; import++)
            dls_append(list, size, "%s\n", base + import->Name);
    }
    FreeLibrary(mapping);
}

void
os_list_exports(const char *path, char *list, size_t size)
{
    list_table(path, IMAGE_DIRECTORY_ENTRY_EXPORT, list, size);
}

void
os_list_needs(const char *path, char *list, size_t size)
{
    list_table(path, IMAGE_DIRECTORY_ENTRY_IMPORT, list, size);
}

bool
os_is_c_library(const char *name)
{
    return _stricmp(name, "kernel32.dll") == 0 || _stricmp(name, "advapi32.dll") == 0 ||
           _stricmp(name, "msvcrt.dll") == 0 || _stricmp(name, "ucrtbase.dll") == 0 ||
           strncmp(name, "api-ms-win-crt-", 15) == 0;
}

bool
os_checks_imports(void)
{
    return !GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version");
}

dls_function
os_shim_function(const char *name)
{
    return (dls_function)GetProcAddress(GetModuleHandleW(L"cudla.dll"), name);
}

dls_function
os_next_function(const char *name)
{
    return os_shim_function(name);
}

unsigned
os_thread_count(void)
{
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 entry = {.dwSize = sizeof(entry)};
    unsigned count = 0;

    for (BOOL more = Thread32First(snapshot, &entry); more; more = Thread32Next(snapshot, &entry))
        count += entry.th32OwnerProcessID == GetCurrentProcessId();
    CloseHandle(snapshot);
    return count;
}
