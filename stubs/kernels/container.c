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

#include "cubin.h"
#include "libraries.h"

#define WRAPPER_MAGIC UINT32_C(0x466243b1)
#define CONTAINER_MAGIC UINT32_C(0xba55ed50)
#define ELF_MAGIC UINT32_C(0x464c457f)

enum {
    CONTAINER_HEADER_SIZE = 16,
    ENTRY_HEADER_SIZE = 64,
    ENTRY_PTX = 1,
    ENTRY_CUBIN = 2,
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

struct unpacking {
    struct kernels_module *module;
    struct container_contents *contents;
    struct kernels_result *result;
    bool has_machine_code; /* that the GPU could run */
    uint32_t other_gpu;    /* one that some code is for, which it could not; or 0 */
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
is_packed(const struct entry *entry)
{
    return entry->flags & (FLAG_LZ4 | FLAG_ZSTD);
}

static uint64_t
full_size(const struct entry *entry)
{
    return is_packed(entry) ? entry->unpacked_size : entry->size;
}

static bool
has_possible_sizes(const struct entry *entry)
{
    uint64_t ratio = entry->flags & FLAG_LZ4 ? LZ4_RATIO : ZSTD_RATIO;

    return !is_packed(entry) || (entry->packed_size <= entry->size &&
                                 entry->unpacked_size <= entry->packed_size * ratio);
}

/* `to` has room for its full size. */
static bool
unpack_entry(const struct entry *entry, char *to, struct kernels_result *result)
{
    if (entry->flags & FLAG_LZ4)
        return unpack_lz4(entry->payload, entry->packed_size, to, entry->unpacked_size, result);
    if (entry->flags & FLAG_ZSTD)
        return unpack_zstd(entry->payload, entry->packed_size, to, entry->unpacked_size, result);
    memcpy(to, entry->payload, entry->size);
    return true;
}

static bool
add_entry(struct kernels_module *module, const struct entry *entry, struct kernels_result *result)
{
    if (!has_possible_sizes(entry))
        return result_fail(result, KERNELS_BAD_IMAGE, "its compressed PTX has impossible sizes");

    char *text = add_unit(module, full_size(entry), result);

    return text && unpack_entry(entry, text, result);
}

/* The kernels can run without it, so a failure is none of the module's. */
static void
keep_cubin(struct container_contents *contents, const struct entry *entry)
{
    struct kernels_result ignored;

    if (!has_possible_sizes(entry) || full_size(entry) > KERNELS_TEXT_MAX)
        return;
    result_clear(&ignored);
    contents->cubin = malloc(full_size(entry) + 1);
    if (contents->cubin && unpack_entry(entry, (char *)contents->cubin, &ignored))
        contents->cubin_size = full_size(entry);
}

/* Notes what code there is, and returns whether the GPU could run this. */
static bool
note_code(struct unpacking *unpacking, uint32_t architecture, bool is_machine_code)
{
    uint32_t gpu = unpacking->module->gpu;
    bool runs = architecture <= gpu && (!is_machine_code || architecture / 10 == gpu / 10);

    if (!runs)
        unpacking->other_gpu = architecture;
    else if (is_machine_code)
        unpacking->has_machine_code = true;
    return runs;
}

/* As on an Orin, the newest that is not too new is best. Failing that, the oldest is. */
static bool
suits_better(uint32_t architecture, uint32_t than)
{
    if (than > ORIN)
        return architecture < than;
    return architecture > than && architecture <= ORIN;
}

/* A container without PTX adds nothing, and is no failure. Only the first has whole machine code.
 */
static bool
add_container(struct unpacking *unpacking, const uint8_t *bytes, size_t size, bool is_first)
{
    struct kernels_result *result = unpacking->result;

    if (!bytes || size < CONTAINER_HEADER_SIZE || magic_of(bytes, size) != CONTAINER_MAGIC)
        return result_fail(result, KERNELS_BAD_IMAGE, "its fat binary has no header");
    if (field(bytes, 4, 2) != 1)
        return result_fail(result, KERNELS_BAD_IMAGE, "its fat binary has the unknown version %u",
                           (unsigned)field(bytes, 4, 2));

    uint64_t at = field(bytes, 6, 2);
    uint64_t left = field(bytes, 8, 8);
    struct entry best = {0}, cubin = {0};

    if (at < CONTAINER_HEADER_SIZE || at > size || left > size - at)
        return result_fail(result, KERNELS_BAD_IMAGE, "its fat binary is cut short");
    while (left > 0) {
        const uint8_t *header = bytes + at;

        if (left < ENTRY_HEADER_SIZE)
            return result_fail(result, KERNELS_BAD_IMAGE, "its fat binary ends inside an entry");

        uint64_t kind = field(header, 0, 2);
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
        if (kind == ENTRY_PTX && note_code(unpacking, entry.architecture, false) &&
            (!best.payload || suits_better(entry.architecture, best.architecture)))
            best = entry;
        if (kind == ENTRY_CUBIN && note_code(unpacking, entry.architecture, true) &&
            entry.architecture > cubin.architecture)
            cubin = entry;
        at += header_size + entry.size;
        left -= header_size + entry.size;
    }
    if (cubin.payload && is_first)
        keep_cubin(unpacking->contents, &cubin);
    return !best.payload || add_entry(unpacking->module, &best, result);
}

static bool
add_wrapper(struct unpacking *unpacking, const void *image)
{
    struct wrapper wrapper;

    memcpy(&wrapper, image, sizeof(wrapper));
    if (wrapper.version != 1 && wrapper.version != 2)
        return result_fail(unpacking->result, KERNELS_BAD_IMAGE,
                           "its wrapper has the unknown version %u", (unsigned)wrapper.version);
    if (!add_container(unpacking, wrapper.container, SIZE_MAX, true))
        return false;
    if (wrapper.version == 1 || unpacking->module->unit_count > 0 || !wrapper.objects)
        return true;
    for (const void *const *object = wrapper.objects; *object; object++) {
        if (!add_container(unpacking, *object, SIZE_MAX, false))
            return false;
    }
    return true;
}

bool
container_unpack(struct kernels_module *module, const void *image, size_t size,
                 struct container_contents *contents, struct kernels_result *result)
{
    struct unpacking unpacking = {.module = module, .contents = contents, .result = result};
    size_t room = size > 0 ? size : SIZE_MAX;
    bool added = true;

    if (!image)
        return result_fail(result, KERNELS_BAD_IMAGE, "its image is NULL");
    switch (magic_of(image, room)) {
    case WRAPPER_MAGIC:
        if (size > 0)
            return result_fail(result, KERNELS_BAD_IMAGE,
                               "it is a wrapper, whose pointers mean nothing in a file");
        added = add_wrapper(&unpacking, image);
        break;
    case CONTAINER_MAGIC:
        added = add_container(&unpacking, image, room, true);
        break;
    case ELF_MAGIC:
        note_code(&unpacking, cubin_architecture(image, room), true);
        break;
    default:
        contents->is_bare_ptx = true;
        added = add_text(module, image, size > 0 ? size : strlen(image), result);
    }
    if (!added || module->unit_count > 0)
        return added;
    if (unpacking.other_gpu && !unpacking.has_machine_code)
        return result_fail(result, KERNELS_OTHER_GPU,
                           "it was built for sm_%u, and the GPU is sm_%u",
                           (unsigned)unpacking.other_gpu, (unsigned)module->gpu);
    return result_fail(result, KERNELS_NO_PTX,
                       "it was built with machine code (SASS) only, and has no PTX");
}
