/*
 * execvp() hands any file that the kernel refuses to /bin/sh, which is right only for a script.
 *
 * A program for another processor is refused even where the kernel would start an emulator for it,
 * since it could not load our libraries, and would run unchecked. The way round is a dlashim for
 * that processor, under qemu-user. The kernel may then refuse a program for our own processor, and
 * in that case we start qemu-user for it.
 */
#include "start.h"

#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/binary.h"
#include "base/text.h"
#include "command.h"
#include "system.h"

#ifdef __aarch64__
#define OWN_MACHINE EM_AARCH64
#define EMULATOR "qemu-aarch64"
#else
#define OWN_MACHINE EM_X86_64
#define EMULATOR "qemu-x86_64"
#endif

enum program_kind {
    SCRIPT,
    OWN_BINARY,
    FOREIGN_BINARY, /* a 64-bit program for another processor */
    OTHER_BINARY
};

static enum program_kind
kind_of(const char *path, uint16_t *machine)
{
    Elf64_Ehdr header = {0};
    FILE *file = dls_fopen(path, 'r');
    size_t size = file ? fread(&header, 1, sizeof(header), file) : 0;

    if (file)
        fclose(file);
    *machine = header.e_machine;
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64 &&
        size == sizeof(header))
        return header.e_machine == OWN_MACHINE ? OWN_BINARY : FOREIGN_BINARY;

    /* As shells do, this takes a file for a script unless its first line has a zero byte. */
    const char *line_end = memchr(&header, '\n', size);

    if (line_end)
        size = (size_t)(line_end - (const char *)&header);
    return memchr(&header, 0, size) ? OTHER_BINARY : SCRIPT;
}

/* The emulator is a program of the host's, so the preloads must reach only its guest. */
static void
start_emulator(char *path, char **arguments)
{
    const char *preloads = dls_getenv("LD_PRELOAD");
    struct text setting = {0};
    size_t count = 0;

    while (arguments[count])
        count++;
    text_add(&setting, "LD_PRELOAD=%s", preloads ? preloads : "");
    unsetenv("LD_PRELOAD");

    char *first[] = {EMULATOR, "-E", setting.bytes, "-0", arguments[0], path};
    char **words = (char **)allocate(DLS_COUNT(first) + count, sizeof(*words));

    memcpy((void *)words, (void *)first, sizeof(first));
    memcpy((void *)(words + DLS_COUNT(first)), (void *)(arguments + 1), count * sizeof(*words));
    execvp(words[0], words);
    free((void *)words);
    free(setting.bytes);
}

/* Whether the kernel's own programs are for another processor than ours. */
static bool
is_emulated(void)
{
    uint16_t machine;
    char path[DLS_PATH_MAX];

    return system_find_program(EMULATOR, path) && kind_of(path, &machine) == FOREIGN_BINARY;
}

int
start_program(char **arguments)
{
    char path[DLS_PATH_MAX];
    uint16_t machine;
    enum program_kind kind =
        system_find_program(arguments[0], path) ? kind_of(path, &machine) : SCRIPT;

    if (kind == FOREIGN_BINARY)
        return ENOEXEC;
    if (kind == SCRIPT) {
        execvp(arguments[0], arguments);
        return errno;
    }
    execv(path, arguments);

    int error = errno;

    if (error == ENOEXEC && kind == OWN_BINARY && is_emulated())
        start_emulator(path, arguments);
    return error;
}

void
explain_start(const char *name, int error, char reason[DLS_REASON_MAX])
{
    char path[DLS_PATH_MAX];
    uint16_t machine;

    if (error != ENOEXEC || !system_find_program(name, path))
        dls_because(reason, "cannot start %s: %s; check its path and permissions", name,
                    strerror(error));
    else if (kind_of(path, &machine) == FOREIGN_BINARY)
        dls_because(reason,
                    "cannot start %s: it is built for %s, and this dlashim for %s; build it for "
                    "this processor, or use a dlashim for its own under qemu-user, as "
                    "docs/ci.md shows",
                    name, dls_elf_machine_name(machine), dls_elf_machine_name(OWN_MACHINE));
    else
        dls_because(reason,
                    "cannot start %s: it is not a whole program for this system; build it again",
                    name);
}
