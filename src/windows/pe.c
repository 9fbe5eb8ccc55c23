/* SPDX-License-Identifier: MIT */
/* Includes nothing of Windows, so that it can be fuzzed anywhere. */
#include "base/binary.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

struct pe_header {
    char signature[4];
    uint16_t machine, sections;
    uint32_t unused[3];
    uint16_t optional_size, characteristics;
};

struct pe_section {
    uint32_t unused_before[4], size, offset, unused_after[4];
};

enum {
    HEADER_POINTER = 0x3c,
    IS_DLL = 0x2000
};

static const char *
machine_name(uint16_t machine)
{
    switch (machine) {
    case 0x8664:
        return "x86-64";
    case 0xaa64:
        return "Arm64";
    case 0x14c:
        return "32-bit x86";
    default:
        return "another processor";
    }
}

static bool
sections_are_whole(const struct dls_binary *binary, uint64_t table, size_t count)
{
    struct pe_section section;

    for (size_t i = 0; i < count; i++)
        if (!dls_binary_read(binary, table + i * sizeof(section), &section, sizeof(section)) ||
            (section.size && !dls_binary_holds(binary, section.offset, section.size)))
            return false;
    return true;
}

bool
dls_pe_examine(const struct dls_binary *binary, uint16_t machine, char reason[DLS_REASON_MAX])
{
    struct pe_header header;
    char magic[2];
    uint32_t at;

    if (binary->size == 0)
        return dls_because(reason, "the file is empty");
    if (!dls_binary_read(binary, 0, magic, 2) || memcmp(magic, "MZ", 2) != 0)
        return dls_because(reason, "the file is not a Windows library");
    if (dls_binary_read(binary, HEADER_POINTER, &at, sizeof(at)) &&
        dls_binary_read(binary, at, &header, sizeof(header))) {
        if (memcmp(header.signature, "PE\0", 4) != 0 || !(header.characteristics & IS_DLL))
            return dls_because(reason, "it is a Windows file, but not a DLL");
        if (header.machine != machine)
            return dls_because(reason, "it is built for %s, and this process is %s",
                               machine_name(header.machine), machine_name(machine));
        if (sections_are_whole(binary, at + sizeof(header) + header.optional_size, header.sections))
            return true;
    }
    return dls_because(reason, "the file is cut short, at %" PRIu64 " bytes", binary->size);
}
