/*
 * Finds the PTX in what a program hands to CUDA.
 *
 * nvcc embeds a fat binary for each source file: a header, then an entry for each architecture,
 * which holds machine code or PTX and may be compressed. A program registers a small wrapper that
 * points to it. With -rdc the linked fat binary holds machine code alone, but its wrapper also
 * lists the fat binary of each object, and those have the PTX. All numbers are little-endian.
 */
#include "container.h"

#include <stdlib.h>

#include "libraries.h"

#define WRAPPER_MAGIC UINT32_C(0x466243b1)
#define CONTAINER_MAGIC UINT32_C(0xba55ed50)
#define ELF_MAGIC UINT32_C(0x464c457f)

enum {
    CONTAINER_HEADER_SIZE = 16,
    ENTRY_HEADER_SIZE = 64,
    ENTRY_PTX = 1,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    ORIN = 87,
    /* The most that one packed byte can stand for, so that a false size is not allocated. */
    LZ4_RATIO = 255,
    ZSTD_RATIO = 1 << 15
};

struct wrapper {
    uint32_t magic;
    uint32_t version;
    const void *container;
    const void *const *objects; /* in version 2; ends with NULL */
};

struct entry {
    const uint8_t *payload; /* borrowed from the image */
    uint64_t size;
    uint64_t packed_size;
    uint64_t unpacked_size;
    uint64_t flags;
    uint32_t architecture;
};

static uint64_t
field(const uint8_t *bytes, size_t offset, size_t size)
{
    uint64_t value = 0;

    memcpy(&value, bytes + offset, size);
    return value;
}

/* Reads no further than a zero byte, since the image may be short text of unknown size. */
static uint32_t
magic_of(const uint8_t *bytes, size_t size)
{
    uint32_t magic = 0;

    for (size_t i = 0; i < 4 && i < size && bytes[i]; i++)
        magic |= (uint32_t)bytes[i] << 8 * i;
    return magic;
}

/* Returns room for `size` bytes of text and a zero, which the module owns, or NULL. */
static char *
add_unit(struct kernels_module *module, uint64_t size, struct kernels_result *result)
{
    if (size > KERNELS_TEXT_MAX - module->text_size) {
        result_fail(result, KERNELS_BAD_IMAGE, "it has more than %zu MiB of PTX",
                    KERNELS_TEXT_MAX >> 20);
        return NULL;
    }

    struct unit *units =
        arena_grow(&module->arena, module->units, module->unit_count, sizeof(*units));
    char *text = malloc(size + 1);

    if (!units || !text) {
        free(text);
        result_no_memory(result);
        return NULL;
    }
    text[size] = '\0';
    units[module->unit_count] = (struct unit){.text = text, .scope = module->unit_count + 1};
    module->units = units;
    module->unit_count++;
    module->text_size += size;
    return text;
}

static bool
add_text(struct kernels_module *module, const void *bytes, size_t size,
         struct kernels_result *result)
{
    char *text = add_unit(module, size, result);

    if (text)
        memcpy(text, bytes, size);
    return text != NULL;
}

static bool
add_entry(struct kernels_module *module, const struct entry *entry, struct kernels_result *result)
{
    if (!(entry->flags & (FLAG_LZ4 | FLAG_ZSTD)))
        return add_text(module, entry->payload, entry->size, result);

    bool is_lz4 = entry->flags & FLAG_LZ4;
    uint64_t ratio = is_lz4 ? LZ4_RATIO : ZSTD_RATIO;

    if (entry->packed_size > entry->size || entry->unpacked_size > entry->packed_size * ratio)
        return result_fail(result, KERNELS_BAD_IMAGE, "its compressed PTX has impossible sizes");

    char *text = add_unit(module, entry->unpacked_size, result);

    if (!text)
        return false;
    if (is_lz4)
        return unpack_lz4(entry->payload, entry->packed_size, text, entry->unpacked_size, result);
    return unpack_zstd(entry->payload, entry->packed_size, text, entry->unpacked_size, result);
}

/* As on an Orin, the newest that is not too new is best. Failing that, the oldest is. */
static bool
suits_better(uint32_t architecture, uint32_t than)
{
    if (than > ORIN)
        return architecture < than;
    return architecture > than && architecture <= ORIN;
}

/* A container without PTX adds nothing, and is no failure. */
static bool
add_container(struct kernels_module *module, const uint8_t *bytes, size_t size,
              struct kernels_result *result)
{
    if (!bytes || size < CONTAINER_HEADER_SIZE || magic_of(bytes, size) != CONTAINER_MAGIC)
        return result_fail(result, KERNELS_BAD_IMAGE, "its fat binary has no header");
    if (field(bytes, 4, 2) != 1)
        return result_fail(result, KERNELS_BAD_IMAGE, "its fat binary has the unknown version %u",
                           (unsigned)field(bytes, 4, 2));

    uint64_t at = field(bytes, 6, 2);
    uint64_t left = field(bytes, 8, 8);
    struct entry best = {0};

    if (at < CONTAINER_HEADER_SIZE || at > size || left > size - at)
        return result_fail(result, KERNELS_BAD_IMAGE, "its fat binary is cut short");
    while (left > 0) {
        const uint8_t *header = bytes + at;

        if (left < ENTRY_HEADER_SIZE)
            return result_fail(result, KERNELS_BAD_IMAGE, "its fat binary ends inside an entry");

        uint64_t header_size = field(header, 4, 4);
        struct entry entry = {
            .size = field(header, 8, 8),
            .packed_size = field(header, 16, 4),
            .architecture = (uint32_t)field(header, 28, 4),
            .flags = field(header, 40, 8),
            .unpacked_size = field(header, 56, 8),
        };

        if (header_size < ENTRY_HEADER_SIZE || header_size > left ||
            entry.size > left - header_size)
            return result_fail(result, KERNELS_BAD_IMAGE, "an entry overruns its fat binary");
        entry.payload = header + header_size;
        if (field(header, 0, 2) == ENTRY_PTX &&
            (!best.payload || suits_better(entry.architecture, best.architecture)))
            best = entry;
        at += header_size + entry.size;
        left -= header_size + entry.size;
    }
    return !best.payload || add_entry(module, &best, result);
}

static bool
add_wrapper(struct kernels_module *module, const void *image, struct kernels_result *result)
{
    struct wrapper wrapper;

    memcpy(&wrapper, image, sizeof(wrapper));
    if (wrapper.version != 1 && wrapper.version != 2)
        return result_fail(result, KERNELS_BAD_IMAGE, "its wrapper has the unknown version %u",
                           (unsigned)wrapper.version);
    if (!add_container(module, wrapper.container, SIZE_MAX, result))
        return false;
    if (wrapper.version == 1 || module->unit_count > 0 || !wrapper.objects)
        return true;
    for (const void *const *object = wrapper.objects; *object; object++) {
        if (!add_container(module, *object, SIZE_MAX, result))
            return false;
    }
    return true;
}

bool
container_unpack(struct kernels_module *module, const void *image, size_t size,
                 struct kernels_result *result)
{
    size_t room = size > 0 ? size : SIZE_MAX;
    bool added = true;

    if (!image)
        return result_fail(result, KERNELS_BAD_IMAGE, "its image is NULL");
    switch (magic_of(image, room)) {
    case WRAPPER_MAGIC:
        if (size > 0)
            return result_fail(result, KERNELS_BAD_IMAGE,
                               "it is a wrapper, whose pointers mean nothing in a file");
        added = add_wrapper(module, image, result);
        break;
    case CONTAINER_MAGIC:
        added = add_container(module, image, room, result);
        break;
    case ELF_MAGIC:
        break;
    default:
        added = add_text(module, image, size > 0 ? size : strlen(image), result);
    }
    if (added && module->unit_count == 0)
        return result_fail(result, KERNELS_NO_PTX,
                           "it was built with machine code (SASS) only, and has no PTX");
    return added;
}
