#include "os.h"

#include <dirent.h>
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

#define HANG_SECONDS 30

const char os_program_suffix[] = "", os_library_suffix[] = ".so";
const char os_dlashim_name[] = "libdlashim.so.1", os_fake_core_name[] = "libdlashim-fake.so.1";
const char os_toolkit_folder[] = "lib64";

void
os_make_folder(const char *path)
{
    mkdir(path, 0755);
}

static int
remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void
os_remove(const char *path)
{
    nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

void
os_make_executable(const char *path)
{
    chmod(path, 0755);
}

void
os_make_foreign(void *library, bool narrow)
{
    Elf64_Ehdr *header = library;

    if (narrow)
        header->e_ident[EI_CLASS] = ELFCLASS32;
    else
        header->e_machine = header->e_machine == EM_X86_64 ? EM_AARCH64 : EM_X86_64;
}

static char **
split(char *text, char **next)
{
    for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
        *next++ = word;
    return next;
}

/* In the child, so it frees nothing. */
static void
become(const char *program, const char *words, const struct os_variable *variables, size_t count)
{
    const char *wrapper = dls_getenv("DLASHIM_TEST_WRAPPER");
    char *arguments[256], **next = wrapper ? split(dls_copy_text(wrapper), arguments) : arguments;

    for (const struct os_variable *at = variables; at < variables + count; at++) {
        if (!at->value[0]) {
            unsetenv(at->name);
        } else if (wrapper && strncmp(at->name, "LD_", 3) == 0) {
            /* In the environment, these would act on qemu itself. */
            *next++ = "-E";
            if (asprintf(next++, "%s=%s", at->name, at->value) < 0)
                return;
        } else {
            setenv(at->name, at->value, 1);
        }
    }
    *next++ = (char *)program;
    *split(dls_copy_text(words), next) = NULL;
    alarm(HANG_SECONDS);
    execvp(arguments[0], arguments);
}

int
os_run(const char *program, const char *words, const char *folder, const char *output,
       const struct os_variable *variables, size_t count)
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        int file = open(output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

        if (file >= 0 && dup2(file, 1) == 1 && dup2(file, 2) == 2 && chdir(folder) == 0)
            become(program, words, variables, count);
        perror(program);
        _exit(127);
    }
    if (child < 0 || waitpid(child, &status, 0) != child)
        return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void
list_section(const char *path, uint32_t type, char *list, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    size_t length = (size_t)lseek(file, 0, SEEK_END);
    char *bytes = mmap(NULL, length, PROT_READ, MAP_PRIVATE, file, 0);

    close(file);
    if (bytes == MAP_FAILED)
        return;
    const Elf64_Ehdr *header = (const void *)bytes;
    const Elf64_Shdr *sections = (const void *)(bytes + header->e_shoff);

    for (const Elf64_Shdr *at = sections; at < sections + header->e_shnum; at++) {
        for (size_t i = 0; at->sh_type == type && i < at->sh_size; i += at->sh_entsize) {
            const char *names = bytes + sections[at->sh_link].sh_offset;
            const Elf64_Sym *symbol = (const void *)(bytes + at->sh_offset + i);
            const Elf64_Dyn *entry = (const void *)symbol;

            if (type == SHT_DYNAMIC && entry->d_tag == DT_NEEDED)
                dls_append(list, size, "%s\n", names + entry->d_un.d_val);
            /* Version nodes are the absolute ones. */
            if (type == SHT_DYNSYM && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
                symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS)
                dls_append(list, size, "%s\n", names + symbol->st_name);
        }
    }
    munmap(bytes, length);
}

void
os_list_exports(const char *path, char *list, size_t size)
{
    list_section(path, SHT_DYNSYM, list, size);
}

void
os_list_needs(const char *path, char *list, size_t size)
{
    list_section(path, SHT_DYNAMIC, list, size);
}

bool
os_is_c_library(const char *name)
{
    static const char *const parts[] = {"libc.so.6", "libdl.so.2", "libpthread.so.0"};

    return dls_find_word(name, parts, DLS_COUNT(parts)) >= 0 || strncmp(name, "ld-linux", 8) == 0;
}

bool
os_checks_imports(void)
{
    return true;
}

/* The volatile rules out a tail call: dlsym goes by the address that it returns to. */
static dls_function
look_up(void *scope, const char *name)
{
    void *volatile address = dlsym(scope, name);

    return (dls_function)(uintptr_t)address;
}

dls_function
os_shim_function(const char *name)
{
    return look_up(RTLD_DEFAULT, name);
}

dls_function
os_next_function(const char *name)
{
    return look_up(RTLD_NEXT, name);
}

unsigned
os_thread_count(void)
{
    DIR *folder = opendir("/proc/self/task");
    unsigned count = 0;

    if (!folder)
        abort();
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}
