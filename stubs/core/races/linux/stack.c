#include "core/races/system.h"

#include <execinfo.h>
#include <link.h>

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

/* dladdr() would wait for any library's constructor, which may be waiting for the fakes' lock. */
bool
dlf_module_at(const void *address, char path[DLS_PATH_MAX], uintptr_t *offset)
{
    struct module_search search = {.address = (uintptr_t)address, .path = path};

    if (!dl_iterate_phdr(match_module, &search))
        return false;
    *offset = search.address - search.base;
    return path[0] || dls_real_path("/proc/self/exe", path);
}
