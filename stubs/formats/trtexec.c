#include "trtexec.h"

#include <string.h>

#include "base/text.h"
#include "text_file.h"

/* The warnings that name a layer which falls back, each as the words before and after the name. */
static const char *const fallbacks[][2] = {
    {"Layer '", "' ("},
    {"DLA is enabled but layer ", " is not "},
    {"Validation failed for DLA layer: ", ". Switching"},
    {"Splitting DLA subgraph at: ", " because"},
};

/* Ends `text` at the first `mark`, and returns what followed that, or NULL. */
static char *
split(char *text, const char *mark)
{
    char *found = strstr(text, mark);

    if (!found)
        return NULL;
    *found = '\0';
    return found + strlen(mark);
}

/* Takes the first name from a layer that was fused of several: "A + B", "A || B" or "PWN(A, B)". */
static const char *
next_name(char **at)
{
    char *name = *at;
    char *end = name;

    while (*end && strncmp(end, " + ", 3) != 0 && strncmp(end, " || ", 4) != 0 &&
           strncmp(end, ", ", 2) != 0)
        end++;
    *at = *end ? strchr(end + 1, ' ') + 1 : NULL;
    *end = '\0';
    while (strncmp(name, "PWN(", strlen("PWN(")) == 0)
        name += strlen("PWN(");
    while (end > name && end[-1] == ')' && !strchr(name, '('))
        *--end = '\0';
    return dls_trim(name);
}

static void
read_gpu_layer(char *layer, const struct trtexec_visitor *visitor)
{
    size_t kind_length = strspn(layer, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");

    if (strncmp(layer + kind_length, ": ", 2) == 0)
        layer += kind_length + 2;
    while (layer)
        visitor->on_gpu(visitor->data, next_name(&layer));
}

static void
read_dla_layer(char *layer, const struct trtexec_visitor *visitor)
{
    char *inside = split(layer, "{ForeignNode[");

    if (inside)
        split(inside, "]}");
    else
        inside = layer;

    char *lasts = split(inside, "...");
    const char *first = NULL;

    /* Either end may be fused with layers of TensorRT's own, so each name is tried. */
    for (char *at = inside; at;) {
        const char *name = next_name(&at);

        visitor->on_dla(visitor->data, name, name);
        if (!first || name[0] != '(')
            first = name;
    }
    while (lasts) {
        const char *last = next_name(&lasts);

        visitor->on_dla(visitor->data, last, last);
        visitor->on_dla(visitor->data, first, last);
    }
}

static bool
read_line(char *line, const struct trtexec_visitor *visitor)
{
    char *layer = split(line, "[GpuLayer] ");

    if (layer) {
        read_gpu_layer(layer, visitor);
        return true;
    }
    layer = split(line, "[DlaLayer] ");
    if (layer) {
        read_dla_layer(layer, visitor);
        return true;
    }
    for (size_t i = 0; strstr(line, "DLA") && i < DLS_COUNT(fallbacks); i++) {
        layer = strstr(line, fallbacks[i][0]);
        if (layer && split(layer + strlen(fallbacks[i][0]), fallbacks[i][1])) {
            visitor->on_gpu(visitor->data, layer + strlen(fallbacks[i][0]));
            return true;
        }
    }
    return false;
}

bool
trtexec_read(char *text, const struct trtexec_visitor *visitor)
{
    bool places_any = false;

    while (*text)
        places_any |= read_line(text_next_line(&text), visitor);
    return places_any;
}
