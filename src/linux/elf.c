/* SPDX-License-Identifier: MIT */
#include "base/binary.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"

const char *
dls_elf_machine_name(uint16_t machine)
{
    return machine == EM_X86_64    ? "x86-64"
           : machine == EM_AARCH64 ? "AArch64"
                                   : "another processor";
}

static bool
segments_are_whole(const struct dls_binary *binary, const Elf64_Ehdr *header)
{
    Elf64_Phdr segments[16];

    if (!dls_binary_holds(binary, header->e_phoff, header->e_phnum * sizeof(segments[0])))
        return false;
    for (size_t i = 0; i < header->e_phnum; i++) {
        const Elf64_Phdr *segment = &segments[i % DLS_COUNT(segments)];
        size_t left = (header->e_phnum - i) * sizeof(*segment);

        if (segment == segments &&
            !dls_binary_read(binary, header->e_phoff + i * sizeof(*segment), segments,
                             left < sizeof(segments) ? left : sizeof(segments)))
            return false;
        if (segment->p_type == PT_LOAD && segment->p_filesz &&
            !dls_binary_holds(binary, segment->p_offset, segment->p_filesz))
            return false;
    }
    return true;
}

bool
dls_elf_is_cut_short(const struct dls_binary *binary)
{
    Elf64_Ehdr header;

    return dls_binary_read(binary, 0, &header, sizeof(header)) &&
           memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ident[EI_CLASS] == ELFCLASS64 &&
           !segments_are_whole(binary, &header);
}

bool
dls_elf_examine(const struct dls_binary *binary, uint16_t machine, char reason[DLS_REASON_MAX])
{
    Elf64_Ehdr header = {0};
    size_t size = binary->size < sizeof(header) ? (size_t)binary->size : sizeof(header);

    if (size == 0)
        return dls_because(reason, "the file is empty");
    if (!dls_binary_read(binary, 0, &header, size) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return dls_because(reason, "the file is not an ELF library");
    if (size == sizeof(header)) {
        if (header.e_ident[EI_CLASS] != ELFCLASS64)
            return dls_because(reason, "it is a 32-bit file, and this process is 64-bit");
        if (header.e_machine != machine)
            return dls_because(reason, "it is built for %s, and this process is %s",
                               dls_elf_machine_name(header.e_machine),
                               dls_elf_machine_name(machine));
        if (header.e_type != ET_DYN || header.e_phentsize != sizeof(Elf64_Phdr))
            return dls_because(reason, "it is an ELF file, but not a shared library");
        if (segments_are_whole(binary, &header))
            return true;
    }
    return dls_because(reason, "the file is cut short, at %" PRIu64 " bytes", binary->size);
}
