/*
 * `dlashim synth --onnx`: from a model to the SPECs of its stand-in.
 *
 * Each tensor of the model gets a plan, which the options then change: its type and format, its
 * place in the order, or whether it is left out. The inputs' shapes come from the model, --batch or
 * a SPEC. An output's shape may depend on those, and is then found by running the model once.
 */
#include "model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"
#include "formats/abridge.h"
#include "formats/onnx/onnx.h"

#define NAMES_MAX 900 /* bytes of a list of names in a message */

static const char *const side_names[] = {"input", "output"};

struct plan {
    const struct onnx_tensor *tensor; /* borrowed from the model */
    enum side side;
    struct onnx_shape shape;        /* the model's, as far as it is settled */
    char format[LOADABLE_SPEC_MAX]; /* TYPE:FORMAT; empty until it is chosen */
    const char *given_shape;        /* NxCxHxW, borrowed from a SPEC; or NULL */
    size_t place;                   /* lower ones come first */
    bool omitted;
};

struct plans {
    struct plan *of; /* owned; the inputs, then the outputs */
    size_t inputs, count;
};

/* The plan from `first` to before `end` whose name, as a loadable may spell it, is `name`. */
static struct plan *
find_plan(const struct plans *plans, size_t first, size_t end, const char *name)
{
    enum dls_name_match best = DLS_NAME_DIFFERS;
    struct plan *found = NULL;

    for (size_t i = first; i < end; i++) {
        enum dls_name_match match = dls_match_name(plans->of[i].tensor->name, name);

        if (match > best) {
            best = match;
            found = &plans->of[i];
        }
    }
    return found;
}

static const char *
list_names(const struct plans *plans, size_t first, size_t end, char list[NAMES_MAX])
{
    list[0] = '\0';
    for (size_t i = first; i < end; i++)
        dls_append(list, NAMES_MAX, "%s\"%s\"", i > first ? ", " : "", plans->of[i].tensor->name);
    return list;
}

/* Cuts the text at its last colon, and returns what followed, or NULL. */
static char *
cut_last_field(char *text)
{
    char *colon = strrchr(text, ':');

    if (!colon)
        return NULL;
    *colon = '\0';
    return colon + 1;
}

static bool
apply_spec(struct plans *plans, enum side side, const char *spec)
{
    size_t first = side == SIDE_INPUTS ? 0 : plans->inputs;
    size_t end = side == SIDE_INPUTS ? plans->inputs : plans->count;
    char name[DLS_PATH_MAX], list[NAMES_MAX];
    const char *shape = NULL;

    dls_format(name, sizeof(name), "%s", spec);

    const char *format = cut_last_field(name);

    if (format && *format >= '0' && *format <= '9') {
        shape = spec + (format - name);
        format = cut_last_field(name);
    }

    const char *type = cut_last_field(name);
    struct plan *plan = type ? find_plan(plans, first, end, name) : NULL;

    if (!plan)
        return fail(MSG_BAD_OPTION,
                    "--%s cannot be \"%s\"; write NAME:TYPE:FORMAT, with fp16 or int8 and one of "
                    "the model's names: %s",
                    side_names[side], ABRIDGED(spec, 200), list_names(plans, first, end, list));
    dls_format(plan->format, sizeof(plan->format), "%s:%s", type, format);
    plan->given_shape = shape;
    return true;
}

/* Takes the next name from a list with commas. The whole list is tried first, as one name. */
static struct plan *
take_name(const struct plans *plans, size_t first, const char *option, const char **names)
{
    struct plan *plan = find_plan(plans, first, plans->count, *names);
    size_t length = plan ? strlen(*names) : strcspn(*names, ",");
    char name[DLS_PATH_MAX], list[NAMES_MAX];

    dls_format(name, sizeof(name), "%.*s", (int)length, *names);
    *names += length + ((*names)[length] == ',');
    plan = find_plan(plans, first, plans->count, name);
    if (!plan)
        fail(MSG_BAD_OPTION, "--%s cannot name \"%s\"; use one of the model's %s: %s", option,
             ABRIDGED(name, 200), first ? "outputs" : "tensors",
             list_names(plans, first, plans->count, list));
    return plan;
}

static bool
apply_omissions(struct plans *plans, const char **values)
{
    for (; *values; values++) {
        for (const char *names = *values; *names;) {
            struct plan *plan = take_name(plans, plans->inputs, "omit", &names);

            if (!plan)
                return false;
            plan->omitted = true;
        }
    }
    return true;
}

static bool
apply_order(struct plans *plans, const char **values)
{
    size_t place = 0;

    for (; *values; values++) {
        for (const char *names = *values; *names;) {
            struct plan *plan = take_name(plans, 0, "order", &names);

            if (!plan)
                return false;
            if (plan->place < place)
                return fail(MSG_BAD_OPTION, "--order names \"%s\" twice; name it once",
                            plan->tensor->name);
            plan->place = place++;
        }
    }
    return true;
}

/* A network on a DLA often ends before the model does, so such an output is no reason to stop. */
static bool
check_type(struct plan *plan)
{
    const struct onnx_tensor *tensor = plan->tensor;

    if (plan->omitted || onnx_dla_type(tensor->type) != CUDLA_DATA_TYPE_UNKNOWN)
        return true;
    if (plan->side == SIDE_INPUTS || plan->format[0])
        return fail(MSG_BAD_ARGUMENT,
                    "the model's %s \"%s\" is of type %s; export it as " ONNX_DLA_TYPES,
                    side_names[plan->side], tensor->name, onnx_type_name(tensor->type));
    note(MSG_UNBUILDABLE,
         "the model's output \"%s\" is left out, since a DLA has no %s tensors; say so with "
         "--omit, or export it as " ONNX_DLA_TYPES,
         tensor->name, onnx_type_name(tensor->type));
    plan->omitted = true;
    return true;
}

/* For a format that comes with no type: the model's integers, or else what the format holds. */
static const char *
default_type(const struct plan *plan, const char *format)
{
    if (plan->tensor->type == ONNX_INT8 || plan->tensor->type == ONNX_UINT8)
        return onnx_type_name(plan->tensor->type);
    if (dls_same_keyword(format, "chw32") || dls_same_keyword(format, "chw8"))
        return "int8";
    return "fp16";
}

/* As in trtexec, `list` has one entry for all the tensors, or one for each. */
static bool
apply_formats(struct plan *plans, size_t count, enum side side, const char *list)
{
    size_t entries = 1;

    for (const char *at = list; *at; at++)
        entries += *at == ',';
    if (entries != 1 && entries != count)
        return fail(MSG_BAD_OPTION,
                    "--%s-format has %zu entries for %zu %ss; give one for all, or one for each",
                    side_names[side], entries, count, side_names[side]);
    for (struct plan *plan = plans; plan < plans + count; plan++) {
        size_t length = strcspn(list, ",");
        char entry[LOADABLE_SPEC_MAX];

        dls_format(entry, sizeof(entry), "%.*s", (int)length, list);
        if (list[length] == ',')
            list += length + 1;
        if (plan->format[0])
            continue;
        if (!strchr(entry, ':'))
            dls_format(plan->format, sizeof(plan->format), "%s:", default_type(plan, entry));
        dls_append(plan->format, sizeof(plan->format), "%s", entry);
    }
    return true;
}

static int
by_place(const void *one, const void *other)
{
    const struct plan *a = one, *b = other;

    if (a->omitted != b->omitted)
        return a->omitted - b->omitted;
    if (a->side != b->side)
        return (int)a->side - (int)b->side;
    return (a->place > b->place) - (a->place < b->place);
}

/* Afterwards the plans are those of the stand-in's tensors, in its order. */
static bool
apply_options(struct plans *plans, const struct model_request *request)
{
    for (enum side side = SIDE_INPUTS; side < SIDE_COUNT; side++)
        for (const char **spec = request->specs[side]; *spec; spec++)
            if (!apply_spec(plans, side, *spec))
                return false;
    if (!apply_omissions(plans, request->omit) || !apply_order(plans, request->order))
        return false;
    for (size_t i = 0; i < plans->count; i++)
        if (!check_type(&plans->of[i]))
            return false;
    qsort(plans->of, plans->count, sizeof(*plans->of), by_place);
    while (plans->count > 0 && plans->of[plans->count - 1].omitted)
        plans->count--;
    return apply_formats(plans->of, plans->inputs, SIDE_INPUTS, request->formats[SIDE_INPUTS]) &&
           apply_formats(plans->of + plans->inputs, plans->count - plans->inputs, SIDE_OUTPUTS,
                         request->formats[SIDE_OUTPUTS]);
}

static bool
has_open_dimension(const struct onnx_shape *shape)
{
    for (size_t i = 0; i < shape->rank && i < ONNX_MAX_RANK; i++)
        if (shape->dims[i] == ONNX_SYMBOLIC)
            return true;
    return shape->rank == 0;
}

static bool
is_open(const struct plan *plan)
{
    return !plan->given_shape && has_open_dimension(&plan->shape);
}

static void
spell_spec(const struct plan *plan, char spec[LOADABLE_SPEC_MAX])
{
    int64_t dims[DLS_RANK] = {1, 1, 1, 1};
    size_t first = plan->shape.rank == 1; /* a lone dimension counts channels */

    /* TensorRT appends an apostrophe, and cuDLA cuts what is too long. */
    dls_format(spec, CUDLA_RUNTIME_TENSOR_DESC_NAME_MAX_LEN + 1, "%s'", plan->tensor->name);
    dls_append(spec, LOADABLE_SPEC_MAX, ":%s:", plan->format);
    if (plan->given_shape) {
        dls_append(spec, LOADABLE_SPEC_MAX, "%s", plan->given_shape);
        return;
    }
    memcpy(dims + first, plan->shape.dims, plan->shape.rank * sizeof(*dims));
    for (size_t i = 0; i < DLS_RANK; i++)
        dls_append(spec, LOADABLE_SPEC_MAX, "%s%" PRId64, i ? "x" : "", dims[i]);
}

/* Writes the tensor's SPEC, and settles its shape by that. */
static bool
describe(struct plan *plan, char spec[LOADABLE_SPEC_MAX], cudlaModuleTensorDescriptor *tensor)
{
    const char *name = plan->tensor->name, *side = side_names[plan->side];
    char shape[ONNX_SHAPE_TEXT_MAX], reason[DLS_REASON_MAX];

    onnx_shape_text(&plan->shape, shape);
    if (plan->shape.rank > DLS_RANK)
        return fail(MSG_BAD_ARGUMENT,
                    "the model's %s \"%s\" is %s, but a DLA tensor has at most four dimensions; %s",
                    side, name, shape,
                    plan->side == SIDE_INPUTS
                        ? "export it with four"
                        : "end the model before the reshape that adds more, or use --omit");
    if (plan->side == SIDE_INPUTS && is_open(plan))
        return fail(MSG_BAD_ARGUMENT,
                    "the shape of the model's input \"%s\" is open (%s); give it with --input "
                    "NAME:TYPE:FORMAT:NxCxHxW",
                    name, shape);
    spell_spec(plan, spec);
    if (!loadable_parse_spec(spec, tensor, reason))
        return fail(MSG_BAD_OPTION, "the model's %s \"%s\": %s", side, name, reason);
    if (!onnx_match_shape(&plan->shape, tensor))
        return fail(MSG_BAD_ARGUMENT,
                    "the model's %s \"%s\" is %s, which %s does not fit; correct it", side, name,
                    shape, spec);
    return true;
}

static bool
describe_inputs(struct plans *plans, uint64_t batch, struct model_specs *specs)
{
    bool has_batch = batch == 1;

    for (size_t i = 0; i < plans->inputs; i++) {
        struct plan *plan = &plans->of[i];
        cudlaModuleTensorDescriptor tensor = {0};

        if (!plan->given_shape && plan->shape.dims[0] == ONNX_SYMBOLIC)
            plan->shape.dims[0] = (int64_t)batch;
        if (!describe(plan, specs->text[i], &tensor))
            return false;
        has_batch |= tensor.n == batch;
    }
    if (!has_batch)
        return fail(MSG_BAD_OPTION,
                    "--batch is %" PRIu64 ", but the batch size of the inputs is fixed otherwise; "
                    "leave it out",
                    batch);
    return true;
}

/* Only a run shows what an output's symbolic dimensions come to. The inputs are settled. */
static bool
measure_outputs(struct onnx_model *model, struct plans *plans)
{
    struct onnx_value *values = allocate(plans->count, sizeof(*values));
    size_t inputs = plans->inputs;
    char reason[DLS_REASON_MAX];

    for (size_t i = 0; i < plans->count; i++)
        values[i] = (struct onnx_value){plans->of[i].tensor, plans->of[i].shape, NULL};
    for (size_t i = 0; i < inputs; i++) {
        size_t count = 1;

        for (size_t axis = 0; axis < values[i].shape.rank; axis++)
            count *= (size_t)values[i].shape.dims[axis];
        values[i].data = allocate(count, sizeof(float));
    }

    bool ran = onnx_run(model, values, values + inputs, plans->count - inputs, reason);

    for (size_t i = 0; i < inputs; i++)
        free(values[i].data);
    for (size_t i = inputs; i < plans->count; i++)
        plans->of[i].shape = values[i].shape;
    free(values);
    return ran || fail(MSG_BAD_ARGUMENT, "%s; check the shapes of the inputs", reason);
}

/* The fake holds a loadable to the shape that the model declares, as well as to what it gives. */
static bool
check_declared_shape(const struct plan *plan, cudlaModuleTensorDescriptor *tensor)
{
    struct onnx_shape declared = plan->tensor->shape;
    char said[ONNX_SHAPE_TEXT_MAX], given[ONNX_SHAPE_TEXT_MAX];

    onnx_shape_text(&declared, said);
    onnx_shape_text(&plan->shape, given);
    return onnx_match_shape(&declared, tensor) ||
           fail(MSG_BAD_ARGUMENT,
                "the model declares its output \"%s\" as %s, but gives %s; export it with that "
                "output's dimensions dynamic too",
                plan->tensor->name, said, given);
}

static bool
describe_outputs(struct onnx_model *model, struct plans *plans, struct model_specs *specs)
{
    cudlaModuleTensorDescriptor tensor;
    bool any_open = false;

    for (size_t i = plans->inputs; i < plans->count; i++)
        any_open |= is_open(&plans->of[i]);
    /* A model whose inputs were made dynamic by hand often keeps its outputs' old shapes. */
    for (size_t i = 0; i < plans->inputs; i++)
        any_open |= has_open_dimension(&plans->of[i].tensor->shape);
    if (any_open && !measure_outputs(model, plans))
        return false;
    for (size_t i = plans->inputs; i < plans->count; i++)
        if (!describe(&plans->of[i], specs->text[i], &tensor) ||
            !check_declared_shape(&plans->of[i], &tensor))
            return false;
    return true;
}

bool
model_describe(const struct model_request *request, struct model_specs *specs)
{
    char reason[DLS_REASON_MAX];
    struct onnx_model *model =
        onnx_open(&(struct onnx_request){request->path, request->runtime, 0}, reason);

    if (!model)
        return fail(MSG_FILE_ERROR, "%s", reason);

    size_t count = model->input_count + model->output_count;
    struct plans plans = {allocate(count, sizeof(struct plan)), model->input_count, count};

    for (size_t i = 0; i < count; i++)
        plans.of[i] = (struct plan){
            .tensor = &model->inputs[i],
            .side = i < plans.inputs ? SIDE_INPUTS : SIDE_OUTPUTS,
            .shape = model->inputs[i].shape,
            .place = count + i, /* after any that --order names */
        };
    specs->text = allocate(count, sizeof(*specs->text));

    bool sound = apply_options(&plans, request) && describe_inputs(&plans, request->batch, specs) &&
                 describe_outputs(model, &plans, specs);

    specs->counts[SIDE_INPUTS] = plans.inputs;
    specs->counts[SIDE_OUTPUTS] = plans.count - plans.inputs;
    if (!sound)
        free(specs->text);
    free(plans.of);
    onnx_close(model);
    return sound;
}
