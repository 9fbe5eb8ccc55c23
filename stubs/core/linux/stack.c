#include "core/stack.h"

#include <execinfo.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

void
dlf_stack_capture(struct dlf_stack *stack)
{
    if (!dlf_stack_of_script(stack))
        stack->depth = (size_t)backtrace(stack->addresses, DLF_STACK_DEPTH);
}

/* The first backtrace() loads a library, which is safe neither under the lock nor at a fault. */
static __attribute__((constructor)) void
load_unwinder(void)
{
    struct dlf_stack stack;

    dlf_stack_capture(&stack);
}

struct module_search {
    uintptr_t address;
    char *path;
    uintptr_t base;
};

static int
match_module(struct dl_phdr_info *module, size_t size, void *data)
{
    struct module_search *search = data;

    (void)size;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];

        if (segment->p_type == PT_LOAD &&
            search->address - module->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            search->base = module->dlpi_addr;
            dls_format(search->path, DLS_PATH_MAX, "%s", module->dlpi_name);
            return 1;
        }
    }
    return 0;
}

/* Gives the path of the file that is mapped at `address`. Leaves `path` alone on failure. */
static void
find_mapped_file(uintptr_t address, char path[DLS_PATH_MAX])
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[DLS_PATH_MAX + 128];

    if (!maps)
        return;
    while (fgets(line, sizeof(line), maps)) {
        char *rest;
        uintptr_t begin = strtoull(line, &rest, 16);
        uintptr_t end = strtoull(rest + 1, NULL, 16);
        const char *file = strchr(line, '/');

        if (file && address >= begin && address < end) {
            dls_format(path, DLS_PATH_MAX, "%.*s", (int)strcspn(file, "\n"), file);
            break;
        }
    }
    fclose(maps);
}

/* dladdr() would wait for any library's constructor, which may be waiting for the fakes' lock. */
bool
dlf_module_at(const void *address, char path[DLS_PATH_MAX], uintptr_t *offset)
{
    struct module_search search = {.address = (uintptr_t)address, .path = path};

    if (!dl_iterate_phdr(match_module, &search))
        return false;
    *offset = search.address - search.base;
    /* The loader keeps a relative path as it was given, and the program may have moved since. */
    if (path[0] && path[0] != '/')
        find_mapped_file(search.address, path);
    return path[0] || dls_real_path("/proc/self/exe", path);
}
