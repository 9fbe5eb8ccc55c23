/* Where a board's TensorRT put each node, by its log. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

#include "formats/text_file.h"
#include "formats/trtexec.h"

#define LOG_MAX ((size_t)256 << 20)

struct reading {
    struct check *check;
    const struct net_node **by_name; /* owned */
    bool *is_after_first;            /* owned, as is the next; one for each node */
    bool *is_before_last;
    size_t placed;
};

static int
compare_names(const void *one, const void *other)
{
    return strcmp((*(const struct net_node *const *)one)->name,
                  (*(const struct net_node *const *)other)->name);
}

static const struct net_node *
find_node(const struct reading *reading, const char *name)
{
    const struct net_node *wanted = &(struct net_node){.name = name};
    const struct net_node **found = (const struct net_node **)bsearch(
        (const void *)&wanted, (const void *)reading->by_name, reading->check->net.node_count,
        sizeof(void *), compare_names);

    return found ? *found : NULL;
}

/* A layer that falls back is named first among the DLA's, so the GPU has the last word. */
static void
place(struct reading *reading, const struct net_node *node, enum placement placement)
{
    struct node_result *result = result_of(reading->check, node);

    reading->placed++;
    if (result->verdict != SKIPPED && result->placement != ON_GPU)
        result->placement = placement;
}

static void
on_gpu(void *data, const char *layer)
{
    struct reading *reading = data;
    const struct net_node *node = find_node(reading, layer);

    if (node)
        place(reading, node, ON_GPU);
    else
        reading->check->foreign_layers++;
}

/* A part that the DLA runs holds every node that lies on a path from its first to its last. */
static void
on_dla(void *data, const char *first_name, const char *last_name)
{
    struct reading *reading = data;
    const struct net_node *nodes = reading->check->net.nodes;
    const struct net_node *first = find_node(reading, first_name);
    const struct net_node *last = find_node(reading, last_name);

    if (!first || !last)
        return;
    for (const struct net_node *node = first; node <= last; node++) {
        bool is_after = node == first;

        for (size_t i = 0; i < node->input_count; i++) {
            const struct net_node *before = node->inputs[i] ? node->inputs[i]->producer : NULL;

            is_after |= before && before >= first && reading->is_after_first[before - nodes];
        }
        reading->is_after_first[node - nodes] = is_after;
        reading->is_before_last[node - nodes] = node == last;
    }
    for (ptrdiff_t at = last - nodes; at >= first - nodes; at--) {
        if (!reading->is_after_first[at] || !reading->is_before_last[at])
            continue;
        place(reading, &nodes[at], ON_DLA);
        for (size_t i = 0; i < nodes[at].input_count; i++)
            if (nodes[at].inputs[i] && nodes[at].inputs[i]->producer)
                reading->is_before_last[nodes[at].inputs[i]->producer - nodes] = true;
    }
}

static bool
place_nodes(struct check *check, char *text)
{
    size_t count = check->net.node_count;
    struct reading reading = {
        .check = check,
        .by_name = (const struct net_node **)allocate(count, sizeof(void *)),
        .is_after_first = allocate(count, sizeof(bool)),
        .is_before_last = allocate(count, sizeof(bool)),
    };

    for (size_t i = 0; i < count; i++)
        reading.by_name[i] = &check->net.nodes[i];
    qsort((void *)reading.by_name, count, sizeof(void *), compare_names);

    bool has_layers = trtexec_read(text, &(struct trtexec_visitor){on_gpu, on_dla, &reading});

    free((void *)reading.by_name);
    free(reading.is_after_first);
    free(reading.is_before_last);
    if (!has_layers)
        return fail(MSG_FILE_ERROR,
                    "%s does not say where any layer runs; keep both streams of `trtexec --verbose "
                    "--useDLACore=0 --allowGPUFallback`",
                    check->log);
    return reading.placed ||
           fail(MSG_FILE_ERROR,
                "%s names none of the model's nodes; give the log of this very file", check->log);
}

bool
read_log(struct check *check)
{
    char reason[DLS_REASON_MAX];
    size_t size;
    char *bytes = dls_read_file(check->log, LOG_MAX, &size, reason);

    if (!bytes)
        return fail(MSG_FILE_ERROR, "%s; --against takes a log of trtexec", reason);

    char *text = text_decode(bytes, size);
    bool sound =
        text ? place_nodes(check, text)
             : fail(MSG_FILE_ERROR, "%s is not a text file; give a log of trtexec", check->log);

    free(text);
    free(bytes);
    return sound;
}

bool
disagrees(const struct node_result *result)
{
    return (result->placement == ON_DLA && result->verdict == REFUSED) ||
           (result->placement == ON_GPU && result->verdict == NO_OBSTACLE);
}
