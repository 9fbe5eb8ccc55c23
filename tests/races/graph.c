#include "graph.h"

#include <string.h>

#include "rig.h"

#define NODES_MAX 1024
#define EDGES_MAX 32

static struct node {
    int from[EDGES_MAX];
    size_t edge_count;
    bool is_future;
} nodes[NODES_MAX];

static int node_count, now;

void
graph_reset(void)
{
    node_count = 0;
    now = graph_node();
}

int
graph_node(void)
{
    assert_true(node_count < NODES_MAX);
    nodes[node_count] = (struct node){0};
    return node_count++;
}

void
graph_edge(int from, int to)
{
    if (from == NO_NODE)
        return;
    assert_true(nodes[to].edge_count < EDGES_MAX);
    nodes[to].from[nodes[to].edge_count++] = from;
}

int
graph_now(void)
{
    return now;
}

int
graph_future(void)
{
    int moment = graph_node();

    nodes[moment].is_future = true;
    return moment;
}

void
graph_arrive(int moment)
{
    nodes[moment].is_future = false;
    graph_edge(now, moment);
    now = moment;
}

void
graph_learn(int node)
{
    graph_arrive(graph_node());
    graph_edge(node, now);
}

static void
mark_past(int node, bool *past)
{
    if (past[node])
        return;
    past[node] = true;
    for (size_t i = 0; i < nodes[node].edge_count; i++)
        mark_past(nodes[node].from[i], past);
}

bool
graph_is_before(int node, int later)
{
    bool past[NODES_MAX] = {false};

    mark_past(later, past);
    return past[node];
}

bool
graph_is_gated(int node)
{
    bool past[NODES_MAX] = {false};

    if (node == NO_NODE)
        return false;
    mark_past(node, past);
    for (int i = 0; i < node_count; i++)
        if (past[i] && nodes[i].is_future)
            return true;
    return false;
}
