#include "plans.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/abridge.h"

#define NAMES_MAX 900 /* bytes of a list of names in a message */

const char *const side_names[SIDE_COUNT] = {"input", "output"};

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
apply_omission(struct plans *plans, const char *names)
{
    while (*names) {
        struct plan *plan = take_name(plans, plans->inputs, "omit", &names);

        if (!plan)
            return false;
        plan->omitted = true;
    }
    return true;
}

/* `*place` is the next one to give. */
static bool
apply_order(struct plans *plans, const char *names, size_t *place)
{
    while (*names) {
        struct plan *plan = take_name(plans, 0, "order", &names);

        if (!plan)
            return false;
        if (plan->place < *place)
            return fail(MSG_BAD_OPTION, "--order names \"%s\" twice; name it once",
                        plan->tensor->name);
        plan->place = (*place)++;
    }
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

bool
plans_read(struct plans *plans, const struct arguments *arguments,
           const struct onnx_tensor *tensors, size_t inputs, size_t count)
{
    size_t place = 0;
    bool sound = true;

    *plans = (struct plans){allocate(count, sizeof(struct plan)), inputs, count};
    for (size_t i = 0; i < count; i++)
        plans->of[i] = (struct plan){
            .tensor = &tensors[i],
            .side = i < inputs ? SIDE_INPUTS : SIDE_OUTPUTS,
            .shape = tensors[i].shape,
            .place = count + i, /* after any that --order names */
        };
    for (size_t i = 0; sound && i < arguments->count; i++) {
        const struct given *given = &arguments->given[i];

        if (given->option == PLAN_INPUT)
            sound = apply_spec(plans, SIDE_INPUTS, given->value);
        else if (given->option == PLAN_OUTPUT)
            sound = apply_spec(plans, SIDE_OUTPUTS, given->value);
        else if (given->option == PLAN_OMIT)
            sound = apply_omission(plans, given->value);
        else if (given->option == PLAN_ORDER)
            sound = apply_order(plans, given->value, &place);
    }
    return sound;
}

bool
plans_settle(struct plans *plans, const struct arguments *arguments)
{
    const char *inputs = last_value(arguments, PLAN_INPUT_FORMAT);
    const char *outputs = last_value(arguments, PLAN_OUTPUT_FORMAT);

    qsort(plans->of, plans->count, sizeof(*plans->of), by_place);
    while (plans->count > 0 && plans->of[plans->count - 1].omitted)
        plans->count--;
    return apply_formats(plans->of, plans->inputs, SIDE_INPUTS, inputs ? inputs : "dla_linear") &&
           apply_formats(plans->of + plans->inputs, plans->count - plans->inputs, SIDE_OUTPUTS,
                         outputs ? outputs : "dla_linear");
}

void
plan_spell(const struct plan *plan, char spec[LOADABLE_SPEC_MAX])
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
