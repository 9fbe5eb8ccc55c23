/* SPDX-License-Identifier: MIT */
#include "base/platform.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/binary.h"
#include "base/text.h"
#include "folders.h"

/* NOW finds a broken import at load rather than mid-frame. DEEPBIND would upset sanitizers. */
#define OPEN_FLAGS (RTLD_NOW | RTLD_LOCAL)

static const char anchor; /* an address inside this library */

static struct link_map *
map_of(const void *address)
{
    struct link_map *map = NULL;
    Dl_info info;

    return dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP) ? map : NULL;
}

/*
 * Like any call into the loader that succeeds, this clears the last error, and for far less than
 * dlerror(). So it follows each look-up: our misses are no business of the program's.
 */
static struct link_map *
map_of_handle(void *library)
{
    struct link_map *map = NULL;

    return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map : NULL;
}

/*
 * Another thread may have made a link map and its name, under a lock of the loader's that
 * ThreadSanitizer cannot see. So only functions with this mark read them, and they pass none of it
 * to a function that it intercepts.
 */
#define UNDER_LOADERS_LOCK __attribute__((no_sanitize("thread")))

UNDER_LOADERS_LOCK bool
dls_copy_loaded_name(const volatile char *from, char name[DLS_PATH_MAX])
{
    size_t length = 0;

    for (; from[length] && length < DLS_PATH_MAX - 1; length++)
        name[length] = from[length];
    name[length] = '\0';
    return length > 0 && !from[length];
}

static UNDER_LOADERS_LOCK bool
copy_name(const struct link_map *map, char name[DLS_PATH_MAX])
{
    return dls_copy_loaded_name(map ? map->l_name : "", name);
}

static UNDER_LOADERS_LOCK bool
holds(const struct link_map *map, uintptr_t address)
{
    /* Code nearly always lies before the dynamic section, and dladdr reads every symbol. */
    return (map->l_addr && address > map->l_addr && address < (uintptr_t)map->l_ld) ||
           map == map_of((void *)address);
}

/* The linker puts the ELF header at the start of the object that holds this code. */
extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden"))); /* NOLINT */

static bool
read_at(const struct dls_binary *binary, uint64_t offset, void *to, size_t size)
{
    return pread(*(int *)binary->data, to, size, (off_t)offset) == (ssize_t)size;
}

static dlashim_fate
examine(const char *path, char reason[DLS_REASON_MAX])
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;

    if (file < 0) {
        int error = errno;
        bool absent = error == ENOENT || error == ENOTDIR;

        if (error == ENOENT && lstat(path, &status) == 0)
            dls_because(reason, "it is a link to a file that does not exist");
        else if (!absent)
            dls_because(reason, "it cannot be read: %s", strerror(error));
        else
            return DLASHIM_FATE_ABSENT;
        return DLASHIM_FATE_UNUSABLE;
    }
    bool usable =
        fstat(file, &status) == 0 && S_ISREG(status.st_mode)
            ? dls_elf_examine(&(struct dls_binary){(uint64_t)status.st_size, read_at, &file},
                              __ehdr_start.e_machine, reason)
            : dls_because(reason, "it is a folder or a device, not a file");
    close(file);
    return usable ? DLASHIM_FATE_CHOSEN : DLASHIM_FATE_UNUSABLE;
}

static void *
open_relative(const char *path)
{
    char real[DLS_PATH_MAX];

    return dlopen(dls_real_path(path, real) ? real : path, OPEN_FLAGS);
}

/* Puts the failure of the last dlopen into words. `name` is what that was asked for. */
static dlashim_fate
explain_failure(const char *name, char reason[DLS_REASON_MAX])
{
    const char *words = dlerror();
    const char *colon = words ? strstr(words, ": ") : NULL;
    size_t length = colon ? (size_t)(colon - words) : 0;

    /* The message starts with the path of a file that was found, or else with a bare name. */
    if (!colon || memchr(words, '/', length)) {
        dls_because(reason, "%s", words ? words : "the loader refused it");
        return DLASHIM_FATE_LOAD_FAILED;
    }
    if (length == strlen(name) && strncmp(words, name, length) == 0)
        return DLASHIM_FATE_ABSENT;
    dls_because(reason, "it needs %.*s, which is missing (%s)", (int)length, words, words);
    return DLASHIM_FATE_MISSING_DEPENDENCY;
}

dlashim_fate
dls_library_open(const char *path, void **library, char reason[DLS_REASON_MAX])
{
    dlashim_fate fate = examine(path, reason);

    if (fate != DLASHIM_FATE_CHOSEN)
        return fate;
    *library = path[0] == '/' ? dlopen(path, OPEN_FLAGS) : open_relative(path);
    return *library ? DLASHIM_FATE_CHOSEN : explain_failure(path, reason);
}

/* The loader hangs on a pipe, and crashes on a library that is cut short. */
static bool
would_harm_loader(void *name, const char *folder, const char *origin)
{
    char path[DLS_PATH_MAX];
    struct stat status;

    (void)origin;
    if (!dls_format(path, sizeof(path), "%s/%s", folder, (const char *)name))
        return false;

    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (file < 0)
        return false;

    bool harms =
        fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
        dls_elf_is_cut_short(&(struct dls_binary){(uint64_t)status.st_size, read_at, &file});

    close(file);
    return harms;
}

dlashim_fate
dls_library_open_by_name(const char *name, void **library, char reason[DLS_REASON_MAX])
{
    if (access(name, F_OK) == 0 && dls_loader_searches_working_directory())
        return DLASHIM_FATE_ABSENT;
    if (dls_loader_folders(name, would_harm_loader, (void *)name))
        return DLASHIM_FATE_ABSENT;
    *library = dlopen(name, OPEN_FLAGS);
    return *library ? DLASHIM_FATE_CHOSEN : explain_failure(name, reason);
}

struct lookup {
    const char *name; /* borrowed */
    size_t to_skip;
    char path[DLS_PATH_MAX];
};

static int
match_name(struct dl_phdr_info *object, size_t size, void *data)
{
    struct lookup *lookup = data;
    /* libcuda.so, libcuda.so.1 and libcuda.so.580.1 are all names for one library. */
    size_t stem = strcspn(lookup->name, ".") + strlen(".so");

    (void)size;
    if (!dls_copy_loaded_name(object->dlpi_name, lookup->path))
        return false;
    if (strncmp(dls_base_name(lookup->path), lookup->name, stem) != 0 &&
        !dls_object_names(object, DT_SONAME, lookup->name))
        return false;
    return lookup->to_skip-- == 0;
}

void *
dls_library_loaded_nth(const char *name, size_t index)
{
    struct lookup lookup = {.name = name, .to_skip = index};

    /* Not dlopen(name): on a miss that searches the disk, and may read a damaged file. */
    if (!dl_iterate_phdr(match_name, &lookup))
        return NULL;
    return dlopen(lookup.path, OPEN_FLAGS | RTLD_NOLOAD);
}

void *
dls_library_preloaded(const char *symbol, bool after_this_one)
{
    /* The program's handle is the global scope. RTLD_DEFAULT starts with us, under -Bsymbolic. */
    void *program = dlopen(NULL, RTLD_LAZY);
    void *address = dlsym(after_this_one ? RTLD_NEXT : program, symbol);
    char name[DLS_PATH_MAX];

    if (program)
        dlclose(program); /* which clears the error of a miss */
    return address && copy_name(map_of(address), name) ? dlopen(name, OPEN_FLAGS | RTLD_NOLOAD)
                                                       : NULL;
}

void
dls_library_close(void *library)
{
    dlclose(library);
}

dls_function
dls_library_symbol(void *library, const char *name)
{
    uintptr_t address = (uintptr_t)dlsym(library, name);
    const struct link_map *map = map_of_handle(library);

    return address && map && holds(map, address) ? (dls_function)address : NULL;
}

bool
dls_library_reaches(void *library, const char *name)
{
    void *address = dlsym(library, name);

    return map_of_handle(library) && address;
}

bool
dls_library_path(void *library, char path[DLS_PATH_MAX])
{
    return copy_name(map_of_handle(library), path);
}

bool
dls_library_holding(uintptr_t address, char path[DLS_PATH_MAX])
{
    return copy_name(map_of((const void *)address), path);
}

bool
dls_own_name(char name[DLS_PATH_MAX])
{
    return copy_name(map_of(&anchor), name);
}

bool
dls_own_folder(char folder[DLS_PATH_MAX])
{
    char name[DLS_PATH_MAX];

    if (!dls_real_path(dls_own_name(name) ? name : "/proc/self/exe", folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return true;
}

void
dls_pin_self(void)
{
    char name[DLS_PATH_MAX];

    if (dls_own_name(name))
        dlopen(name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}
