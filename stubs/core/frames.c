#include "frames.h"

#include <string.h>

#include "base/number.h"
#include "base/text.h"

/* Any process of a run can write to its ledger, so a field is escaped again. */
static const char *
read_field(const char *at, char *to, size_t size)
{
    char raw[DLF_FILE_MAX];
    size_t length = strcspn(at, "\t\n");

    dls_format(raw, sizeof(raw), "%.*s", (int)length, at);
    dls_escape(to, size, raw, DLS_FOR_TERMINAL);
    return at + length + (at[length] == '\t');
}

static void
skip_line(const char **at)
{
    *at += strcspn(*at, "\n");
    if (**at)
        (*at)++;
}

bool
dlf_next_stack(const char **at, struct dlf_heading *heading)
{
    while (**at && **at != DLS_TAG_SIDE && **at != DLS_TAG_CONTEXT)
        skip_line(at);
    if (!**at)
        return false;
    heading->is_side = **at == DLS_TAG_SIDE;
    read_field(*at + 1, heading->text, sizeof(heading->text));
    skip_line(at);
    return true;
}

bool
dlf_next_frame(const char **at, struct dlf_frame *frame)
{
    uint64_t line = 0;

    if (**at != DLS_TAG_NEAREST && **at != DLS_TAG_FRAME)
        return false;
    frame->is_nearest = **at == DLS_TAG_NEAREST;
    *at = read_field(*at + 1, frame->function, sizeof(frame->function));
    *at = read_field(*at, frame->file, sizeof(frame->file));
    if (**at == ':')
        dls_parse_digits(*at + 1, 10, INT32_MAX, &line);
    frame->line = (uint32_t)line;
    skip_line(at);
    return true;
}

bool
dlf_nearest_frame(const char *frames, struct dlf_frame *frame)
{
    while (dlf_next_frame(&frames, frame))
        if (frame->is_nearest)
            return true;
    return false;
}
