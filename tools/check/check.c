/* `dlashim check`: its options, and the order of its steps. */
#include "check.h"

#include <stdlib.h>
#include <string.h>

#include "formats/abridge.h"
#include "formats/identify.h"
#include "internal.h"

enum {
    TENSORRT = PLAN_OPTIONS,
    ALLOW,
    AGAINST,
    JSON
};

static const struct option options[] = {
    PLAN_OPTION_TABLE,
    [TENSORRT] = {"tensorrt", "RELEASE", "The check\n8.5, 8.6, 10 or 11 (default 10)"},
    [ALLOW] = {"allow", "RULE", "Do not apply this rule (may repeat)"},
    [AGAINST] = {"against", "LOG", "Compare the verdicts with a log of trtexec on a board"},
    [JSON] = {"json", NULL, "Print one JSON object"},
};

const char *const release_names[RELEASE_COUNT] = {"8.5", "8.6", "10", "11"};
const char *const verdict_names[] = {"skipped", "no known obstacle", "doubtful", "refused"};

static bool
allow_rule(struct check *check, const char *id)
{
    for (enum rule_id rule = 0; rule < RULE_COUNT; rule++) {
        if (dls_same_keyword(id, rules[rule].id)) {
            check->allowed[rule] = true;
            return true;
        }
    }
    return fail(MSG_BAD_OPTION,
                "--allow cannot be \"%.200s\"; use a rule from the report, or from docs/models.md",
                id);
}

static bool
read_options(struct check *check)
{
    const struct arguments *arguments = check->arguments;
    const char *release = last_value(arguments, TENSORRT);
    int found = release ? dls_find_word(release, release_names, RELEASE_COUNT) : TENSORRT_10;

    if (found < 0)
        return fail(MSG_BAD_OPTION, "--tensorrt cannot be \"%.200s\"; use 8.5, 8.6, 10 or 11",
                    release);
    check->release = (enum release)found;
    check->log = last_value(arguments, AGAINST);
    for (size_t i = 0; i < arguments->count; i++)
        if (arguments->given[i].option == ALLOW && !allow_rule(check, arguments->given[i].value))
            return false;
    return whole_value(arguments, PLAN_BATCH, 1, INT32_MAX, &check->batch);
}

/* A large file of another kind is refused before it is read. */
static bool
starts_well(const char *path, char why[DLS_REASON_MAX])
{
    struct file_start start = peek_at_file(path);

    if (!start.size)
        return true;
    /* The first byte of a message holds the number of a field, which is never 0. */
    if (start.bytes[0] >> 3 == 0)
        return dls_because(why, "it is not an ONNX model; name one");
    return !explain_wrong_file(start.bytes, start.size, FILE_ONNX, "name an ONNX model", why);
}

static bool
read_model(struct check *check, char reason[DLS_REASON_MAX])
{
    char why[DLS_REASON_MAX];
    size_t size;

    if (!starts_well(check->path, why))
        return dls_because(reason, "cannot check %s: %s", ABRIDGED_PATH(check->path), why);
    check->bytes = dls_read_file(check->path, ONNX_MAX_SIZE, &size, why);
    if (!check->bytes)
        return dls_because(reason, "%s; name an ONNX model", why);
    if (!net_read(&check->net, check->bytes, size, why)) {
        explain_wrong_file(check->bytes, size, FILE_ONNX, "name an ONNX model", why);
        return dls_because(reason, "cannot check %s: %s", ABRIDGED_PATH(check->path), why);
    }
    check->nodes = allocate(check->net.node_count, sizeof(*check->nodes));
    check->tensors = allocate(check->net.tensor_count, sizeof(*check->tensors));
    return true;
}

static void
free_check(struct check *check)
{
    free(check->obstacles);
    free(check->tensors);
    free(check->nodes);
    free(check->plans.of);
    free(check->ends);
    net_free(&check->net);
    free(check->bytes);
}

/* Returns the exit status. */
static int
check_model(struct check *check)
{
    char reason[DLS_REASON_MAX];

    if (!read_model(check, reason)) {
        fail(MSG_FILE_ERROR, "%s", reason);
        return STATUS_FAILED;
    }
    if (!find_shapes(check))
        return STATUS_USAGE;
    judge(check);
    /* Without shapes most rules are blind, so only a refusal can be trusted. */
    if (check->shapeless[0] && check->verdict != REFUSED) {
        fail(MSG_FILE_ERROR, "%s", check->shapeless);
        return STATUS_FAILED;
    }
    if (check->log && !read_log(check))
        return STATUS_FAILED;
    find_cut(check);
    if (last_value(check->arguments, JSON))
        print_json(check);
    else
        print_report(check);
    return check->verdict == REFUSED ? STATUS_MISMATCH : 0;
}

static int
run_check(const struct arguments *arguments)
{
    struct check check = {.arguments = arguments, .path = arguments->operands[0], .batch = 1};
    int status = read_options(&check) ? check_model(&check) : STATUS_USAGE;

    free_check(&check);
    return status;
}

static void
note_first_refusal(const struct check *check)
{
    const struct obstacle *first = check->obstacles;
    char limit[LIMIT_MAX];

    while (first->verdict != REFUSED)
        first++;
    note(
        MSG_UNBUILDABLE,
        "the stand-in is written, but TensorRT %s could build no loadable from %s. %s: \"%s\", %s; "
        "`dlashim check` lists the obstacles",
        release_names[check->release], ABRIDGED_PATH(check->path), limit_of(first->rule, limit),
        ABRIDGED(first->node ? first->node->name : first->tensor->name, 200), first->value);
}

void
check_note_obstacles(const struct arguments *arguments, const char *path, uint64_t batch)
{
    /* synth has spoken of the formats and the types of the model's ends already. */
    struct check check = {
        .arguments = arguments,
        .path = path,
        .release = TENSORRT_10,
        .batch = batch,
        .allowed[RULE_FORMAT] = true,
        .omits_odd_outputs = true,
    };
    char reason[DLS_REASON_MAX];

    if (read_model(&check, reason) && find_shapes(&check)) {
        /* No earlier release takes such a model, so its user must have this one. */
        for (size_t i = 0; i < check.net.node_count; i++)
            if (is_one_of(&check.net.nodes[i], " QuantizeLinear DequantizeLinear "))
                check.release = TENSORRT_11;
        judge(&check);
    }
    if (check.verdict == REFUSED)
        note_first_refusal(&check);
    free_check(&check);
}

const struct command check_command = {
    .name = "check",
    .usage = "MODEL [OPTION...]",
    .summary = "Say what keeps an ONNX model off the DLA",
    .details =
        "SPEC and FORMATS are as for synth. It knows of obstacles, and cannot promise a build.\n"
        "The exit status is 3 if anything is refused, and 1 if the model cannot be read.\n",
    .examples = "  dlashim check model.onnx --input-format int8:dla_hwc4\n"
                "  dlashim check model.onnx --tensorrt 8.5 --against trtexec.log\n",
    .options = options,
    .option_count = DLS_COUNT(options),
    .takes = TAKES_FILE,
    .usage_status = STATUS_USAGE,
    .run = run_check,
};
