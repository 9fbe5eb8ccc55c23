/*
 * Graphs, and their launches. A launch queues lane 0 on the program's stream, and each other lane
 * on a stream of its own. So branches that the capture left unordered stay unordered.
 */
#include "graph.h"

#include <stdlib.h>

#define INSTANTIATE_FLAGS 0xf
#define AUTO_FREE_ON_LAUNCH 0x1

struct executable {
    struct dlf_object object;
    struct graph *graph;     /* held; it never changes once its capture has ended */
    struct context *context; /* held */
    struct stream **lanes;   /* owned, and each held but the first, which is a launch's stream */
    struct dlf_point end;    /* of its last launch; holds the timeline */
    bool frees_on_launch;
};

static void
destroy_graph(void *object)
{
    struct graph *graph = object;

    for (size_t i = 0; i < graph->step_count; i++) {
        dlf_close(graph->steps[i].operation);
        dlf_unref(graph->steps[i].operation);
    }
    free(graph->steps);
}

struct graph *
graph_new(void)
{
    struct graph *graph = dlf_create(DLF_GRAPH, sizeof(*graph), destroy_graph);

    if (graph)
        graph->lane_count = 1;
    return graph;
}

void
graph_close(struct graph *graph)
{
    for (size_t i = 0; i < graph->step_count; i++)
        dlf_close(graph->steps[i].operation);
    dlf_close(graph);
}

int
graph_add(struct graph *graph, struct step step)
{
    if (graph->step_count == graph->capacity) {
        size_t capacity = 2 * graph->capacity + 8;
        struct step *grown = realloc(graph->steps, capacity * sizeof(*grown));

        if (!grown) {
            dlf_close(step.operation);
            return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
        }
        graph->steps = grown;
        graph->capacity = capacity;
    }
    dlf_ref(step.operation);
    graph->steps[graph->step_count++] = step;
    return 0;
}

int
graph_check_joined(const struct graph *graph)
{
    /* The end of lane 0 follows each lane's steps before this one. */
    size_t *followed = calloc(graph->lane_count, sizeof(*followed));
    bool joined = true;

    if (!followed)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    followed[0] = graph->step_count;
    for (size_t i = graph->step_count; joined && i-- > 0;) {
        const struct step *step = &graph->steps[i];

        if (i >= followed[step->lane])
            joined = step->kind != STEP_OPERATION;
        else if (step->kind == STEP_WAIT && followed[graph->steps[step->mark].lane] < step->mark)
            followed[graph->steps[step->mark].lane] = step->mark;
    }
    free(followed);
    if (joined)
        return 0;
    return dlf_refuse(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, MSG_CAPTURE,
                      "another stream has work in this capture that this one does not wait for, "
                      "so the capture is lost; record an event there, and wait for it here");
}

static struct graph *
require_captured_graph(CUgraph handle, int *status)
{
    struct graph *graph = dlf_require(handle, DLF_GRAPH, CUDA_ERROR_INVALID_VALUE, status);

    if (graph && graph->is_capturing)
        *status = dlf_refuse(CUDA_ERROR_ILLEGAL_STATE, MSG_CAPTURE,
                             "the graph is still being captured; end the capture first");
    return *status ? NULL : graph;
}

DLS_EXPORT CUresult
cuGraphDestroy(CUgraph graph)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    struct graph *found = require_captured_graph(graph, &status);

    if (found)
        graph_close(found);
    return status;
}

DLS_EXPORT CUresult
cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    DLF_SCOPE int status = driver_begin(__func__, count);
    const struct graph *found = dlf_require(graph, DLF_GRAPH, CUDA_ERROR_INVALID_VALUE, &status);
    size_t given = 0;

    if (!found)
        return status;
    for (size_t i = 0; i < found->step_count && !(nodes && given == *count); i++) {
        const struct operation *operation = found->steps[i].operation;

        if (operation && nodes)
            nodes[given] = operation->object.handle;
        if (operation)
            given++;
    }
    for (size_t i = given; nodes && i < *count; i++)
        nodes[i] = NULL;
    *count = given;
    return CUDA_SUCCESS;
}

DLS_EXPORT CUresult
cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    DLF_SCOPE int status = driver_begin(__func__, type);
    const struct operation *operation =
        dlf_require(node, DLF_GRAPH_NODE, CUDA_ERROR_INVALID_VALUE, &status);

    if (operation)
        *type = operation->type->node_type;
    return status;
}

static void
destroy_executable(void *object)
{
    struct executable *executable = object;

    for (size_t i = 1; executable->lanes && i < executable->graph->lane_count; i++)
        dlf_unref(executable->lanes[i]);
    free(executable->lanes);
    dlf_unref(executable->end.timeline);
    executable->graph->executables--;
    dlf_unref(executable->graph);
    dlf_unref(executable->context);
}

static bool
make_lanes(struct executable *executable)
{
    executable->lanes = calloc(executable->graph->lane_count, sizeof(struct stream *));
    if (!executable->lanes)
        return false;
    for (size_t i = 1; i < executable->graph->lane_count; i++) {
        executable->lanes[i] = stream_new(executable->context, false, "a branch of a graph");
        if (!executable->lanes[i])
            return false;
    }
    return true;
}

static bool
has_memory_nodes(const struct graph *graph)
{
    for (size_t i = 0; i < graph->step_count; i++) {
        const struct operation *operation = graph->steps[i].operation;

        if (operation && (operation->type->node_type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
                          operation->type->node_type == CU_GRAPH_NODE_TYPE_MEM_FREE))
            return true;
    }
    return false;
}

DLS_EXPORT CUresult
cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags)
{
    DLF_SCOPE int status = driver_begin(__func__, executable && flags <= INSTANTIATE_FLAGS);
    struct context *context = require_healthy_context(&status);
    struct graph *found = require_captured_graph(graph, &status);

    if (!found || !executable)
        return status;
    if (found->executables && has_memory_nodes(found))
        return dlf_refuse(CUDA_ERROR_NOT_SUPPORTED, MSG_CAPTURE,
                          "a graph that allocates or frees can have only one executable; destroy "
                          "the other first");

    struct executable *made = dlf_create(DLF_GRAPH_EXEC, sizeof(*made), destroy_executable);

    if (made) {
        made->graph = dlf_ref(found);
        made->context = dlf_ref(context);
        made->frees_on_launch = flags & AUTO_FREE_ON_LAUNCH;
        found->executables++;
    }
    if (!made || !make_lanes(made)) {
        dlf_close(made);
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    }
    *executable = made->object.handle;
    return CUDA_SUCCESS;
}

static struct executable *
require_executable(CUgraphExec handle, int *status)
{
    return dlf_require(handle, DLF_GRAPH_EXEC, CUDA_ERROR_INVALID_VALUE, status);
}

/* Launches that are under way go on. */
DLS_EXPORT CUresult
cuGraphExecDestroy(CUgraphExec executable)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    dlf_close(require_executable(executable, &status));
    return status;
}

/* There is nothing to upload. */
DLS_EXPORT CUresult
cuGraphUpload(CUgraphExec executable, CUstream stream)
{
    DLF_SCOPE int status = driver_begin(__func__, true);

    require_executable(executable, &status);
    require_working_stream(stream, &status);
    return status;
}

static int
free_leftovers(const struct graph *graph, struct stream *stream)
{
    int status = 0;

    for (size_t i = 0; i < graph->step_count && !status; i++)
        if (graph->steps[i].operation)
            status = pool_free_leftover(graph->steps[i].operation, stream);
    return status;
}

static int
check_steps(const struct graph *graph, struct context *context)
{
    int status = 0;

    for (size_t i = 0; i < graph->step_count && !status; i++) {
        struct operation *operation = graph->steps[i].operation;

        if (operation && operation->type->check)
            status = operation->type->check(operation, context);
    }
    return status;
}

static int
follow(struct stream *lane, struct dlf_point point)
{
    return dlf_order_after(&lane->queue, point) ? 0 : dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
}

/* Every lane but the first begins with a wait, so each follows what came before the launch. */
static int
queue_steps(const struct graph *graph, struct stream *const *lanes)
{
    struct dlf_point *marks = calloc(graph->step_count + 1, sizeof(*marks));
    int status = 0;

    if (!marks)
        return dlf_no_memory(CUDA_ERROR_OUT_OF_MEMORY);
    for (size_t i = 0; i < graph->step_count && !status; i++) {
        const struct step *step = &graph->steps[i];
        struct stream *lane = lanes[step->lane];

        if (step->kind == STEP_MARK)
            marks[i] = dlf_tail(&lane->queue);
        else if (step->kind == STEP_WAIT)
            status = follow(lane, marks[step->mark]);
        else if (step->operation->type->queue)
            status = operation_replay(step->operation, lane);
    }
    free(marks);
    return status;
}

DLS_EXPORT CUresult
cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    DLF_SCOPE int status = driver_begin(__func__, true);
    struct executable *found = require_executable(executable, &status);
    struct stream *on = require_working_stream(stream, &status);

    if (!found || !on)
        return status;
    if (on->capture)
        return refuse_during(on->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                             "a graph's launch cannot be captured");
    status = stream_order(on);
    /* A graph never runs beside itself, whichever streams it is launched on. */
    if (!status)
        status = follow(on, found->end);
    if (!status && found->frees_on_launch)
        status = free_leftovers(found->graph, on);
    if (!status)
        status = check_steps(found->graph, on->context);
    if (status)
        return status;
    found->lanes[0] = on;
    status = queue_steps(found->graph, found->lanes);
    dlf_unref(found->end.timeline);
    found->end = dlf_tail(&on->queue);
    dlf_ref(found->end.timeline);
    return status;
}
