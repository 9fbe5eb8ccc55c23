#include "images.h"

#include <assert.h>
#include <string.h>

static void
put(struct image *image, size_t offset, uint64_t value, size_t size)
{
    memcpy(image->bytes + offset, &value, size);
}

static void
append(struct image *image, uint64_t value, size_t size)
{
    put(image, image->size, value, size);
    image->size += size;
}

/* Either format can hold text as it is, after a header that gives its length. */
static void
append_packing(struct image *image, enum packing packing, size_t length)
{
    if (packing == PACKING_LZ4) {
        assert(length >= 15);
        append(image, 0xf0, 1);
        for (length -= 15; length >= 255; length -= 255)
            append(image, 255, 1);
        append(image, length, 1);
    } else if (packing == PACKING_ZSTD) {
        append(image, 0xfd2fb528, 4);
        append(image, 0xa0, 1);
        append(image, length, 4);
        append(image, length << 3 | 1, 3);
    }
}

void
image_add(struct image *image, enum entry_kind kind, uint32_t architecture, enum packing packing,
          const char *text)
{
    size_t length = strlen(text) + 1;

    assert(image->size + length + 128 < sizeof(image->bytes));
    if (image->size == 0) {
        append(image, 0xba55ed50, 4);
        append(image, 1, 2);
        append(image, 16, 2);
        append(image, 0, 8);
    }

    size_t entry = image->size;
    size_t payload = entry + 64;

    image->size = payload;
    append_packing(image, packing, length);
    memcpy(image->bytes + image->size, text, length);
    image->size += length;
    put(image, entry, kind, 2);
    put(image, entry + 4, 64, 4);
    put(image, entry + 16, image->size - payload, 4);
    put(image, entry + 28, architecture, 4);
    put(image, entry + 40, packing, 8);
    put(image, entry + 56, length, 8);
    image->size = (image->size + 7) / 8 * 8;
    put(image, entry + 8, image->size - payload, 8);
    put(image, 8, image->size - 16, 8);
}
