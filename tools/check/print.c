/* The report for people: the causes, rule by rule, then the cut, and last the verdict. */
#include "internal.h"

#include <stdlib.h>
#include <string.h>

/* A model may break one rule in each of a hundred blocks. */
#define LISTED_MAX 8

const char *
limit_of(enum rule_id rule, char text[LIMIT_MAX])
{
    const char *limit = rules[rule].limit;
    const char *mark = strstr(limit, "%d");

    if (mark)
        dls_format(text, LIMIT_MAX, "%.*s%d%s", (int)(mark - limit), limit, rules[rule].most,
                   mark + strlen("%d"));
    else
        dls_format(text, LIMIT_MAX, "%s", limit);
    return text;
}

static void
print_name(const char *kind, const char *name)
{
    printf("  ");
    print_text(kind);
    printf(" \"");
    print_text(name);
    printf("\"");
}

static void
print_obstacle(const struct check *check, const struct obstacle *obstacle)
{
    size_t echoes = obstacle->node ? result_of(check, obstacle->node)->echoes : 0;

    if (obstacle->node)
        print_name(obstacle->node->kind, obstacle->node->name);
    else if (obstacle->tensor)
        print_name(obstacle->tensor->is_input ? "input" : "output", obstacle->tensor->name);
    else
        printf("  the model");
    printf(": ");
    print_text(obstacle->value);
    if (echoes)
        printf(" (%zu later node%s)", echoes,
               echoes == 1 ? " follows from it" : "s follow from it");
    printf("\n");
}

static bool
is_alike(const struct obstacle *one, const struct obstacle *other)
{
    return !one->cause && one->rule == other->rule && one->cure == other->cure;
}

/* Prints `first` and the causes after it that are like it, and marks them in `is_done`. */
static void
print_group(const struct check *check, size_t first, bool *is_done)
{
    const struct obstacle *leader = &check->obstacles[first];
    char limit[LIMIT_MAX];
    size_t count = 0;

    printf("%s [%s] %s.\n", verdict_names[leader->verdict], rules[leader->rule].id,
           limit_of(leader->rule, limit));
    for (size_t i = first; i < check->obstacle_count; i++) {
        if (!is_alike(&check->obstacles[i], leader))
            continue;
        is_done[i] = true;
        if (count++ < LISTED_MAX)
            print_obstacle(check, &check->obstacles[i]);
    }
    if (count > LISTED_MAX)
        printf("  and %zu more, which --json lists\n", count - LISTED_MAX);
    printf("  Cure: %s.\n\n", leader->cure);
}

static void
print_causes(const struct check *check)
{
    bool *is_done = allocate(check->obstacle_count, sizeof(*is_done));

    for (enum verdict verdict = REFUSED; verdict >= DOUBTFUL; verdict--)
        for (size_t i = 0; i < check->obstacle_count; i++)
            if (!is_done[i] && !check->obstacles[i].cause && check->obstacles[i].verdict == verdict)
                print_group(check, i, is_done);
    free(is_done);
}

static void
print_cut(const struct check *check)
{
    char *line = cut_line(check);
    char shape[ONNX_SHAPE_TEXT_MAX];

    if (!line) {
        printf("There is no cut: the first nodes are refused already.\n\n");
        return;
    }
    printf("The last tensors that the DLA can produce:\n");
    for (size_t i = 0; i < check->net.node_count; i++) {
        for (size_t j = 0; j < check->net.nodes[i].output_count; j++) {
            const struct net_tensor *tensor = check->net.nodes[i].outputs[j];

            if (!tensor || !state_of(check, tensor)->is_cut)
                continue;
            print_name("tensor", tensor->name);
            printf(" %s\n", has_shape(tensor) ? onnx_shape_text(&tensor->shape, shape) : "");
        }
    }
    printf("To extract that part, in Python after `import onnx`:\n  %s\n\n", line);
    free(line);
}

static void
print_comparison(const struct check *check)
{
    size_t placed = 0, differing = 0;

    for (size_t i = 0; i < check->net.node_count; i++) {
        const struct node_result *result = &check->nodes[i];

        placed += result->placement != UNPLACED;
        differing += disagrees(result);
    }
    printf("The log places %zu node%s, and disagrees on %zu.\n", placed, plural(placed), differing);
    for (size_t i = 0; i < check->net.node_count; i++) {
        const struct node_result *result = &check->nodes[i];

        if (!disagrees(result) && !(result->placement && result->verdict == DOUBTFUL))
            continue;
        print_name(check->net.nodes[i].kind, check->net.nodes[i].name);
        printf(": %s; %s on the %s\n", verdict_names[result->verdict],
               disagrees(result) ? "but it ran" : "it ran",
               result->placement == ON_DLA ? "DLA" : "GPU");
    }
    if (check->foreign_layers)
        printf("It also names %zu layer%s on the GPU that TensorRT made itself.\n",
               check->foreign_layers, plural(check->foreign_layers));
    printf("\n");
}

void
print_report(const struct check *check)
{
    const size_t *counts = check->counts;

    print_causes(check);
    if (counts[REFUSED])
        print_cut(check);
    if (check->log)
        print_comparison(check);
    if (check->shapeless[0]) {
        printf("The rules on shapes were not applied. ");
        print_text(check->shapeless);
        printf(".\n\n");
    }
    print_text(check->path);
    printf(
        ", for TensorRT %s: %zu node%s refused, %zu doubtful, %zu with no known obstacle, and %zu "
        "skipped.\n",
        release_names[check->release], counts[REFUSED], plural(counts[REFUSED]), counts[DOUBTFUL],
        counts[NO_OBSTACLE], counts[SKIPPED]);
    if (check->verdict == REFUSED)
        printf("By the known rules, no loadable can be built from it.\n");
    else
        printf("Nothing is known to stop a build, but only a board can promise one.\n");
}
