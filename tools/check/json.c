/* The report for programs. docs/models.md describes it. */
#include "internal.h"

#include <stdlib.h>

static void
write_obstacles(struct dls_json *json, const struct check *check, const struct net_node *node)
{
    size_t first = node ? result_of(check, node)->first_obstacle : 0;
    size_t end = first + (node ? result_of(check, node)->obstacle_count : check->obstacle_count);
    char limit[LIMIT_MAX];

    dls_json_open(json, "obstacles", '[');
    for (size_t i = first; i < end; i++) {
        const struct obstacle *obstacle = &check->obstacles[i];
        const struct rule *rule = &rules[obstacle->rule];

        if (obstacle->node != node)
            continue;
        dls_json_open(json, NULL, '{');
        dls_json_string(json, "rule", rule->id);
        dls_json_string(json, "verdict", verdict_names[obstacle->verdict]);
        if (obstacle->tensor)
            dls_json_string(json, "tensor", obstacle->tensor->name);
        dls_json_string(json, "limit", limit_of(obstacle->rule, limit));
        dls_json_string(json, "value", obstacle->value);
        dls_json_string(json, "cure", obstacle->cure);
        dls_json_string(json, "echo_of", obstacle->cause ? obstacle->cause->name : NULL);
        dls_json_string(json, "basis", rule->basis);
        dls_json_string(json, "source", rule->source);
        dls_json_close(json, '}');
    }
    dls_json_close(json, ']');
}

static void
write_nodes(struct dls_json *json, const struct check *check)
{
    static const char *const placements[] = {[ON_DLA] = "dla", [ON_GPU] = "gpu"};

    dls_json_open(json, "nodes", '[');
    for (size_t i = 0; i < check->net.node_count; i++) {
        const struct node_result *result = &check->nodes[i];

        dls_json_open(json, NULL, '{');
        dls_json_string(json, "name", check->net.nodes[i].name);
        dls_json_string(json, "operator", check->net.nodes[i].kind);
        dls_json_string(json, "verdict", verdict_names[result->verdict]);
        write_obstacles(json, check, &check->net.nodes[i]);
        if (check->log) {
            dls_json_string(json, "log", placements[result->placement]);
            dls_json_bool(json, "disagrees", disagrees(result));
        }
        dls_json_close(json, '}');
    }
    dls_json_close(json, ']');
}

static void
write_cut(struct dls_json *json, const struct check *check)
{
    char *line = cut_line(check);

    if (!line) {
        dls_json_string(json, "cut", NULL);
        return;
    }
    dls_json_open(json, "cut", '{');
    list_cut(check, json, "inputs", SIDE_INPUTS);
    list_cut(check, json, "outputs", SIDE_OUTPUTS);
    dls_json_string(json, "extract", line);
    dls_json_close(json, '}');
    free(line);
}

void
print_json(const struct check *check)
{
    struct dls_json json = {.lines = 2};

    dls_json_open(&json, NULL, '{');
    dls_json_string(&json, "model", check->path);
    dls_json_string(&json, "tensorrt", release_names[check->release]);
    dls_json_string(&json, "verdict", verdict_names[check->verdict ? check->verdict : NO_OBSTACLE]);
    dls_json_string(&json, "no_shapes", check->shapeless[0] ? check->shapeless : NULL);
    write_obstacles(&json, check, NULL);
    write_cut(&json, check);
    write_nodes(&json, check);
    dls_json_close(&json, '}');
    print_json_document(&json);
}
