/*
 * A graph is the record of a capture: a list of steps, in the order in which the program made them.
 * Each stream that took part is a lane, and the one that began the capture is lane 0. A lane's
 * steps are in order, and lanes are ordered only where one waits for a mark of another.
 */
#pragma once

#include "driver.h"

struct step {
    enum {
        STEP_OPERATION,
        STEP_MARK,
        STEP_WAIT
    } kind;
    size_t lane;
    struct operation *operation; /* held; NULL in a mark or a wait */
    size_t mark;                 /* the earlier step that a wait is for */
};

struct graph {
    struct dlf_object object;
    struct step *steps; /* owned */
    size_t step_count, capacity, lane_count;
    bool is_capturing;
    unsigned executables; /* that the program has not destroyed */
};

/* An empty graph with one lane, or NULL. */
struct graph *graph_new(void);
/* Takes over the step's operation, even if it fails. */
int graph_add(struct graph *graph, struct step step);
/* Returns 0 if the end of lane 0 follows every operation. */
int graph_check_joined(const struct graph *graph);
/* Withdraws its handle, and those of its nodes. */
void graph_close(struct graph *graph);
