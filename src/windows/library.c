/* SPDX-License-Identifier: MIT */
#include "wide.h"

#include <psapi.h>
#include <string.h>

#include "base/binary.h"
#include "base/text.h"

/* The library's own folder, the program's and the system's. Never the working directory. */
#define OPEN_FLAGS (LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)

static const char anchor; /* an address inside this library */

static HMODULE
module_of(const void *address, DWORD flags)
{
    HMODULE module = NULL;

    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, address, &module);
    return module;
}

static HMODULE
own_module(void)
{
    return module_of(&anchor, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);
}

static const IMAGE_NT_HEADERS *
headers_of(const void *module)
{
    return (const void *)((const char *)module + ((const IMAGE_DOS_HEADER *)module)->e_lfanew);
}

static bool
read_at(const struct dls_binary *binary, uint64_t offset, void *to, size_t size)
{
    OVERLAPPED position = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    DWORD done;

    return ReadFile(binary->data, to, (DWORD)size, &done, &position) && done == size;
}

static dlashim_fate
examine(const wchar_t *path, char reason[DLS_REASON_MAX])
{
    HANDLE file = CreateFileW(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, NULL,
                              OPEN_EXISTING, 0, NULL);
    LARGE_INTEGER size = {0};

    if (file == INVALID_HANDLE_VALUE) {
        DWORD error = GetLastError(), attributes = GetFileAttributesW(path);

        /* The last two come from junk in PATH, and from an empty drive. */
        if (error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND ||
            error == ERROR_INVALID_NAME || error == ERROR_NOT_READY)
            return DLASHIM_FATE_ABSENT;
        if (attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_DIRECTORY)
            dls_because(reason, "it is a folder or a device, not a file");
        else
            dls_because(reason, "it cannot be read: Windows error %lu", error);
        return DLASHIM_FATE_UNUSABLE;
    }
    GetFileSizeEx(file, &size);
    bool usable = dls_pe_examine(&(struct dls_binary){(uint64_t)size.QuadPart, read_at, file},
                                 headers_of(own_module())->FileHeader.Machine, reason);
    CloseHandle(file);
    return usable ? DLASHIM_FATE_CHOSEN : DLASHIM_FATE_UNUSABLE;
}

static bool
lies_beside(const char *neighbour, const char *name)
{
    char path[DLS_PATH_MAX];
    wchar_t wide[DLS_PATH_MAX];

    return dls_format(path, sizeof(path), "%.*s%s", (int)(dls_base_name(neighbour) - neighbour),
                      neighbour, name) &&
           dls_widen(path, wide) && GetFileAttributesW(wide) != INVALID_FILE_ATTRIBUTES;
}

/* Whether OPEN_FLAGS would find the DLL `name` for the library at `user`. Loads nothing. */
static bool
is_reachable(const char *user, const char *name)
{
    char path[DLS_PATH_MAX];

    return strncmp(name, "api-ms-", 7) == 0 || GetModuleHandleA(name) || lies_beside(user, name) ||
           (dls_library_path(NULL, path) && lies_beside(path, name)) ||
           (dls_library_path(GetModuleHandleW(L"ntdll.dll"), path) && lies_beside(path, name));
}

/* Windows gives one error for a missing file and a missing import, and names neither. */
static void
name_missing_import(const wchar_t *wide, char reason[DLS_REASON_MAX])
{
    HMODULE mapping = LoadLibraryExW(wide, NULL, LOAD_LIBRARY_AS_IMAGE_RESOURCE);
    char path[DLS_PATH_MAX];

    dls_because(reason, "something that its imports need is missing (Windows error 126)");
    if (!mapping)
        return;
    /* The low bits of the handle tell how it was mapped. */
    const char *base = (const char *)((uintptr_t)mapping & ~(uintptr_t)3);
    const IMAGE_OPTIONAL_HEADER *image = &headers_of(base)->OptionalHeader;
    size_t at = image->DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
    IMAGE_IMPORT_DESCRIPTOR import;

    for (; at && at + sizeof(import) <= image->SizeOfImage; at += sizeof(import)) {
        memcpy(&import, base + at, sizeof(import));
        if (!import.Name || import.Name >= image->SizeOfImage ||
            !memchr(base + import.Name, '\0', image->SizeOfImage - import.Name))
            break;
        if (dls_narrow(wide, path) && !is_reachable(path, base + import.Name)) {
            dls_because(reason, "it needs %s, which is missing", base + import.Name);
            break;
        }
    }
    FreeLibrary(mapping);
}

dlashim_fate
dls_library_open(const char *path, void **library, char reason[DLS_REASON_MAX])
{
    wchar_t wide[DLS_PATH_MAX], full[DLS_PATH_MAX];
    DWORD mode = 0;

    if (!dls_widen(path, wide) || !dls_fits(GetFullPathNameW(wide, DLS_PATH_MAX, full, NULL))) {
        dls_because(reason, "the path is too long, or is not UTF-8");
        return DLASHIM_FATE_UNUSABLE;
    }
    dlashim_fate fate = examine(full, reason);
    if (fate != DLASHIM_FATE_CHOSEN)
        return fate;

    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode); /* no dialog box */
    *library = LoadLibraryExW(full, NULL, OPEN_FLAGS);
    DWORD error = GetLastError();
    SetThreadErrorMode(mode, NULL);
    if (*library)
        return DLASHIM_FATE_CHOSEN;
    if (error == ERROR_MOD_NOT_FOUND) {
        name_missing_import(full, reason);
        return DLASHIM_FATE_MISSING_DEPENDENCY;
    }
    dls_because(reason, "%s (Windows error %lu)",
                error == ERROR_PROC_NOT_FOUND ? "it imports a function that no library has"
                                              : "the loader refused it",
                error);
    return DLASHIM_FATE_LOAD_FAILED;
}

/* Windows has no cache, and its own search would take in the working directory. */
dlashim_fate
dls_library_open_by_name(const char *name, void **library, char reason[DLS_REASON_MAX])
{
    (void)name;
    *library = NULL;
    reason[0] = '\0';
    return DLASHIM_FATE_ABSENT;
}

/* GetModuleHandle gives only the first of a name, which for cudla.dll may be the drop-in. */
void *
dls_library_loaded_nth(const char *name, size_t index)
{
    HMODULE modules[1024], module = NULL;
    char path[DLS_PATH_MAX];
    DWORD size;

    if (!EnumProcessModules(GetCurrentProcess(), modules, sizeof(modules), &size))
        return NULL;
    for (size_t i = 0; i < DLS_COUNT(modules) && i < size / sizeof(void *); i++) {
        if (!dls_library_path(modules[i], path) || !dls_same_keyword(dls_base_name(path), name))
            continue;
        if (index-- == 0) {
            GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (LPCWSTR)modules[i],
                               &module);
            break;
        }
    }
    return module;
}

void *
dls_library_preloaded(const char *symbol, bool after_this_one)
{
    /* There is no global scope here. The nearest thing is a DLA driver that is loaded already. */
    void *library = after_this_one ? NULL : dls_library_loaded(DLS_DLA_DRIVER_NAME);

    if (library && !dls_library_symbol(library, symbol)) {
        dls_library_close(library);
        return NULL;
    }
    return library;
}

void
dls_library_close(void *library)
{
    FreeLibrary(library);
}

dls_function
dls_library_symbol(void *library, const char *name)
{
    uintptr_t address = (uintptr_t)GetProcAddress(library, name);

    /* An export may be forwarded to another DLL, which could be us. */
    return address - (uintptr_t)library < headers_of(library)->OptionalHeader.SizeOfImage
               ? (dls_function)address
               : NULL;
}

bool
dls_library_reaches(void *library, const char *name)
{
    const char *base = library;
    const IMAGE_DATA_DIRECTORY *tables = headers_of(library)->OptionalHeader.DataDirectory;
    DWORD at = tables[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;

    for (const IMAGE_IMPORT_DESCRIPTOR *import = (const void *)(base + at); at && import->Name;
         import++) {
        void *needed = dls_library_loaded(base + import->Name);
        bool found = needed && GetProcAddress(needed, name);

        if (needed)
            dls_library_close(needed);
        if (found)
            return true;
    }
    return GetProcAddress(library, name) != NULL;
}

bool
dls_library_path(void *library, char path[DLS_PATH_MAX])
{
    wchar_t wide[DLS_PATH_MAX];

    return dls_fits(GetModuleFileNameW(library, wide, DLS_PATH_MAX)) && dls_narrow(wide, path);
}

bool
dls_library_holding(uintptr_t address, char path[DLS_PATH_MAX])
{
    HMODULE module = module_of((const void *)address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);

    return module && module != GetModuleHandleW(NULL) && dls_library_path(module, path);
}

bool
dls_own_folder(char folder[DLS_PATH_MAX])
{
    if (!dls_library_path(own_module(), folder) || dls_base_name(folder) == folder)
        return false;
    folder[dls_base_name(folder) - folder - 1] = '\0';
    return true;
}

void
dls_pin_self(void)
{
    module_of(&anchor, GET_MODULE_HANDLE_EX_FLAG_PIN);
}
