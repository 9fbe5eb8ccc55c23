/* The headers of ELF and PE libraries. */
#include "base/binary.h"

#include <elf.h>

#include "target.h"

#define PE_X86_64 0x8664

static bool
read_memory(const struct dls_binary *binary, uint64_t offset, void *to, size_t size)
{
    REQUIRE(offset <= binary->size && size <= binary->size - offset);
    memcpy(to, (const uint8_t *)binary->data + offset, size);
    return true;
}

static bool
run_elf(const uint8_t *bytes, size_t size)
{
    struct dls_binary binary = {size, read_memory, (void *)bytes};
    char reason[DLS_REASON_MAX] = "";

    return explained(dls_elf_examine(&binary, EM_X86_64, reason), reason);
}

static void
elf_seeds(seed_fn sound, seed_fn unsound)
{
    struct {
        Elf64_Ehdr header;
        Elf64_Phdr segments[18]; /* more than are read at once */
    } file = {.header = {
                  .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                  .e_type = ET_DYN,
                  .e_machine = EM_X86_64,
                  .e_phoff = sizeof(Elf64_Ehdr),
                  .e_phentsize = sizeof(Elf64_Phdr),
                  .e_phnum = DLS_COUNT(file.segments),
              }};

    file.segments[17] = (Elf64_Phdr){.p_type = PT_LOAD, .p_filesz = sizeof(file)};
    sound(&file, sizeof(file));
    file.segments[17].p_offset = UINT64_MAX;
    unsound(&file, sizeof(file));
}

static bool
run_pe(const uint8_t *bytes, size_t size)
{
    struct dls_binary binary = {size, read_memory, (void *)bytes};
    char reason[DLS_REASON_MAX] = "";

    return explained(dls_pe_examine(&binary, PE_X86_64, reason), reason);
}

static void
pe_seeds(seed_fn sound, seed_fn unsound)
{
    struct {
        char stub[60];
        uint32_t header_at;
        char signature[4];
        uint16_t machine, sections, unused[7], characteristics;
        uint32_t section[10];
    } file = {"MZ", 64, "PE", PE_X86_64, 1, {0}, 0x2000, {[4] = 128}};

    sound(&file, sizeof(file));
    file.section[5] = UINT32_MAX;
    unsound(&file, sizeof(file));
}

const struct target elf_target = {"elf", run_elf, elf_seeds};
const struct target pe_target = {"pe", run_pe, pe_seeds};
