#include "text_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Windows PowerShell and Notepad save UTF-16. Returns UTF-8 for the caller to free, or NULL. */
static char *
from_utf16(const uint8_t *bytes, size_t size, size_t *length)
{
    size_t high = bytes[0] == 0xff;
    char *text = malloc(size / 2 * 3 + 1), *to = text;

    for (size_t at = 2; text && at + 1 < size; at += 2) {
        uint32_t code = (uint32_t)bytes[at + high] << 8 | bytes[at + 1 - high];

        if ((code & 0xfc00) == 0xd800 && at + 3 < size) {
            at += 2;
            code = 0x10000 +
                   ((code & 0x3ff) << 10 | (bytes[at + high] & 3U) << 8 | bytes[at + 1 - high]);
        }

        int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;

        *to++ = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
        while (more--)
            *to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    if (text) {
        *to = '\0';
        *length = (size_t)(to - text);
    }
    return text;
}

char *
text_decode(const char *bytes, size_t size)
{
    bool is_utf16 = strncmp(bytes, "\xff\xfe", 2) == 0 || strncmp(bytes, "\xfe\xff", 2) == 0;
    char *text = is_utf16 ? from_utf16((const uint8_t *)bytes, size, &size) : dls_copy_text(bytes);

    /* Some programs save the zero that ends their string. */
    if (text && strlen(text) + 1 >= size)
        return text;
    free(text);
    return NULL;
}

char *
text_next_line(char **at)
{
    char *line = *at;
    char *end = line + strcspn(line, "\r\n");

    *at = end;
    if (end[0] == '\r' && end[1] == '\n')
        *at += 2;
    else if (end[0])
        *at += 1;
    *end = '\0';
    /* Files that were joined together have a mark in the middle too. */
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    return dls_trim(line);
}
