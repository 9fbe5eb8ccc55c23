/*
 * `dlashim check` reads a model, has ONNX Runtime work out its shapes, and holds each node to the
 * rules. What breaks a rule is an obstacle. The worst of a node's obstacles is its verdict.
 */
#pragma once

#include "formats/onnx/net.h"
#include "plans.h"

enum rule_id {
#define SOURCE(name, basis, words)
#define RULE(name, id, verdicts, kind, source, most, limit, cure) RULE_##name,
#include "rules.def"
#undef RULE
#undef SOURCE
    RULE_COUNT
};

enum release {
    TENSORRT_8_5,
    TENSORRT_8_6,
    TENSORRT_10,
    TENSORRT_11,
    RELEASE_COUNT
};

/* From the best to the worst. */
enum verdict {
    SKIPPED, /* TensorRT folds the node, or no output needs it */
    NO_OBSTACLE,
    DOUBTFUL,
    REFUSED
};

struct rule {
    const char *id, *verdicts;
    bool may_echo;
    const char *basis, *source;
    int most;
    const char *limit, *cure;
};

extern const struct rule rules[RULE_COUNT];
extern const char *const release_names[RELEASE_COUNT];
extern const char *const verdict_names[];

struct obstacle {
    enum rule_id rule;
    enum verdict verdict;
    const struct net_node *node;     /* NULL if it is about a tensor, or the whole model */
    const struct net_tensor *tensor; /* an input or an output; or NULL */
    const struct net_node *cause;    /* of which it is only an echo, or NULL */
    const char *cure;                /* static */
    char value[256];
};

struct node_result {
    bool is_needed; /* by an output */
    enum verdict verdict;
    size_t first_obstacle, obstacle_count;
    const struct net_node *cause; /* if all its obstacles are echoes: the node that they follow */
    size_t echoes;                /* the nodes that follow from it */
    bool is_off_dla;              /* it or a node before it is refused */
    enum placement {
        UNPLACED,
        ON_DLA,
        ON_GPU
    } placement; /* by a log */
};

struct tensor_result {
    const struct plan *plan; /* of an input, or of an output that is kept; else NULL */
    const struct net_node
        *cause; /* if its shape or type is odd: the refused node that began that */
    bool is_cut;
    bool feeds_cut;
};

/* It owns its arrays, the file's bytes, the net and the plans. */
struct check {
    const struct arguments *arguments;
    const char *path;
    enum release release;
    bool allowed[RULE_COUNT];
    uint64_t batch;
    bool omits_odd_outputs; /* those of a type that no DLA has, as synth does */

    void *bytes;
    struct net net;
    struct onnx_tensor *ends; /* what the plans are of */
    struct plans plans;
    bool is_int8;
    char shapeless[DLS_REASON_MAX]; /* why the inner tensors' shapes are unknown, or empty */

    struct node_result *nodes;     /* one for each of the net's */
    struct tensor_result *tensors; /* likewise */
    struct obstacle *obstacles;
    size_t obstacle_count;
    size_t counts[REFUSED + 1]; /* of nodes, by verdict */
    enum verdict verdict;

    const char *log;       /* the path that --against gave, or NULL */
    size_t foreign_layers; /* on the GPU in that log, that are no node of the model */
};

static inline struct node_result *
result_of(const struct check *check, const struct net_node *node)
{
    return &check->nodes[node - check->net.nodes];
}

static inline struct tensor_result *
state_of(const struct check *check, const struct net_tensor *tensor)
{
    return &check->tensors[tensor - check->net.tensors];
}

/* Whether the tensor is there, and its every dimension is known. */
bool has_shape(const struct net_tensor *tensor);

/* ---- shapes.c ---- */

/* Gives each tensor its type and shape, as far as they can be known. Reports a bad option. */
bool find_shapes(struct check *check);

/* ---- judge.c ---- */

void judge(struct check *check);
/* Adds an obstacle, unless the rule is allowed or is not this release's. `node` may be NULL. */
struct obstacle *add_obstacle(struct check *check, enum rule_id rule, const struct net_node *node,
                              const char *format, ...) DLS_PRINTF(4, 5);
/* Whether the node has one of the operators in `kinds`, which has a space on each side of each. */
bool is_one_of(const struct net_node *node, const char *kinds);

/* ---- limits.c ---- */

/* Holds a node to the rules of its operator. */
void judge_operator(struct check *check, const struct net_node *node);

/* ---- cut.c ---- */

/* Marks the last tensors that the DLA can produce. */
void find_cut(struct check *check);
/* Writes the names of that part's inputs or outputs as a list, and returns their number. */
size_t list_cut(const struct check *check, struct dls_json *json, const char *key, enum side side);
/* The line of Python that extracts that part, for the caller to free. NULL if there is no cut. */
char *cut_line(const struct check *check);

/* ---- against.c ---- */

/* Gives the nodes their placements. Reports a failure. */
bool read_log(struct check *check);
bool disagrees(const struct node_result *result);

/* ---- print.c and json.c ---- */

#define LIMIT_MAX 160
const char *limit_of(enum rule_id rule, char text[LIMIT_MAX]);
void print_report(const struct check *check);
void print_json(const struct check *check);
