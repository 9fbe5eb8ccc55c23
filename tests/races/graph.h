/*
 * The brute-force model of a program's order: a graph with a node for everything that happens, in
 * which one thing is before another if a path leads from it to the other. It has no clocks, forgets
 * nothing, and shares no code with the fakes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define NO_NODE (-1)

/* Starts afresh, with the program's first moment. */
void graph_reset(void);
/* A new node with no edges. */
int graph_node(void);
/* Does nothing if `from` is NO_NODE. */
void graph_edge(int from, int to);

/* The program's present moment. */
int graph_now(void);
/* A moment of the program's that has yet to come, such as a signal that it has promised. */
int graph_future(void);
/* Makes `moment`, which is new or from graph_future(), the present one. */
void graph_arrive(int moment);
/* The program goes on to a new moment, at which it knows that `node` has happened. */
void graph_learn(int node);

bool graph_is_before(int node, int later);
/* Whether `node` follows a moment that has yet to come, so that a wait for it would hang. */
bool graph_is_gated(int node);
