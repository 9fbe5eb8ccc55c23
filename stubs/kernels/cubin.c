#include "cubin.h"

/* The places of ELF's fields in its header, in a section's header and in a symbol. */
enum {
    ELF_ABI_VERSION = 8,
    ELF_SECTIONS = 40,
    ELF_FLAGS = 48,
    ELF_SECTION_COUNT = 60,
    SECTION_TYPE = 4,
    SECTION_OFFSET = 24,
    SECTION_SIZE = 32,
    SECTION_LINK = 40,
    SECTION_HEADER_SIZE = 64,
    SYMBOL_SIZE = 24
};

/* A section of this type is a list of records: a format, a kind, and two bytes of size or value. */
#define CUDA_INFO 0x70000000
#define FORMAT_SIZED 4
#define KIND_REGISTERS 0x2f /* It has the index of a symbol, and then the count. */
#define REGISTERS_MAX 255

struct view {
    const uint8_t *bytes; /* borrowed */
    uint64_t size;
};

/* What lies outside the view is 0. */
static uint64_t
read_field(struct view view, uint64_t offset, size_t size)
{
    uint64_t value = 0;

    if (offset <= view.size && size <= view.size - offset)
        memcpy(&value, view.bytes + offset, size);
    return value;
}

/* It is empty unless all of it is inside. */
static struct view
part_of(struct view view, uint64_t offset, uint64_t size)
{
    if (offset > view.size || size > view.size - offset)
        return (struct view){view.bytes, 0};
    return (struct view){view.bytes + offset, size};
}

static struct view
header_of(struct view file, uint64_t section)
{
    return part_of(file, read_field(file, ELF_SECTIONS, 8) + section * SECTION_HEADER_SIZE,
                   SECTION_HEADER_SIZE);
}

static struct view
contents_of(struct view file, struct view header)
{
    return part_of(file, read_field(header, SECTION_OFFSET, 8),
                   read_field(header, SECTION_SIZE, 8));
}

static struct view
linked_header(struct view file, struct view header)
{
    return header_of(file, read_field(header, SECTION_LINK, 4));
}

uint32_t
cubin_architecture(const uint8_t *bytes, size_t size)
{
    struct view file = {bytes, size};
    bool is_second_byte = read_field(file, ELF_ABI_VERSION, 1) >= 8;

    return (uint32_t)read_field(file, ELF_FLAGS + is_second_byte, 1);
}

/* The kernel that a symbol names, or NULL. `symbols` is the header of their table. */
static struct kernels_kernel *
kernel_of(const struct kernels_module *module, struct view file, struct view symbols,
          uint64_t index)
{
    struct view names = contents_of(file, linked_header(file, symbols));
    uint64_t start = read_field(contents_of(file, symbols), index * SYMBOL_SIZE, 4);

    if (start >= names.size || !memchr(names.bytes + start, 0, names.size - start))
        return NULL;

    const struct symbol *symbol =
        symbol_find(module, NULL, slice_of((const char *)names.bytes + start));

    return symbol && symbol->function ? symbol->function->kernel : NULL;
}

static void
read_records(struct kernels_module *module, struct view file, struct view header)
{
    struct view records = contents_of(file, header);
    uint64_t size;

    for (uint64_t at = 0; at < records.size; at += 4 + size) {
        size = read_field(records, at, 1) == FORMAT_SIZED ? read_field(records, at + 2, 2) : 0;
        if (size != 8 || read_field(records, at + 1, 1) != KIND_REGISTERS)
            continue;

        struct kernels_kernel *kernel =
            kernel_of(module, file, linked_header(file, header), read_field(records, at + 4, 4));
        uint64_t count = read_field(records, at + 8, 4);

        if (kernel && count <= REGISTERS_MAX)
            kernel->registers = (uint32_t)count;
    }
}

void
cubin_count_registers(struct kernels_module *module, const uint8_t *bytes, size_t size)
{
    struct view file = {bytes, size};

    for (uint64_t i = 0; i < read_field(file, ELF_SECTION_COUNT, 2); i++)
        if (read_field(header_of(file, i), SECTION_TYPE, 4) == CUDA_INFO)
            read_records(module, file, header_of(file, i));
}
