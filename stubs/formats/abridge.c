#include "abridge.h"

#include <string.h>

#include "base/text.h"

static bool
is_inside_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

const char *
abridge(char *to, size_t size, const char *text)
{
    size_t length = strlen(text);

    if (length < size)
        return text;

    size_t room = size - sizeof("...");
    size_t head = room / 3;
    size_t tail = length - (room - head);

    while (head > 0 && is_inside_character(text[head]))
        head--;
    while (is_inside_character(text[tail]))
        tail++;
    dls_format(to, size, "%.*s...%s", (int)head, text, text + tail);
    return to;
}
