/*
 * Chooses which of the options' models, folders and recordings serves a loadable.
 *
 * A program may load several loadables, so the options may name several sources. Each onnx=,
 * files= or replay= starts an entry, and the for=, scales= and scale= after it belong to that
 * entry. Entries whose for= names this very loadable are tried first, and otherwise those with no
 * for=. Exactly one of those tried must fit. docs/results.md gives the same rules to users.
 */
#include "source_kinds.h"

#include <stdlib.h>
#include <string.h>

#include <dlashim/layout.h>

#include "base/float_state.h"
#include "base/text.h"
#include "formats/abridge.h"
#include "layout/geometry.h"

/* An entry is a source's setting, with those up to the next. */
static bool
starts_entry(const struct dlf_setting *setting)
{
    return setting->key == DLF_KEY_ONNX || setting->key == DLF_KEY_FILES ||
           setting->key == DLF_KEY_REPLAY;
}

const struct dlf_setting *
source_next_entry(const struct dlf_setting *from)
{
    while (from && !starts_entry(from))
        from = from->next;
    return from;
}

/* Walks the settings that come before all entries, and then the entry's own. */
struct walk {
    const struct dlf_setting *entry, *at;
    bool own;
};

static struct walk
walk_of(const struct source_request *request, const struct dlf_setting *entry)
{
    return (struct walk){entry, request->options->settings, false};
}

/* The next value of `key`, or NULL at the end. */
static const char *
next_value(struct walk *walk, enum dlf_key key)
{
    while (walk->at && !(walk->own && starts_entry(walk->at))) {
        const struct dlf_setting *at = walk->at;

        walk->own |= starts_entry(at);
        walk->at = starts_entry(at) ? walk->entry->next : at->next;
        if (at->key == key)
            return at->value;
    }
    return NULL;
}

enum claim {
    CLAIMS_OTHERS,
    CLAIMS_ANY,
    CLAIMS_THIS
};

static bool
read_claim(const struct source_request *request, const struct dlf_setting *entry, enum claim *claim,
           char reason[DLS_REASON_MAX])
{
    struct walk walk = walk_of(request, entry);
    char why[DLS_REASON_MAX];

    *claim = CLAIMS_ANY;
    for (const char *path; *claim != CLAIMS_THIS && (path = next_value(&walk, DLF_KEY_FOR));) {
        size_t size;
        void *bytes = dls_read_file(path, DLS_LOADABLE_MAX, &size, why);
        struct loadable named;

        if (!bytes)
            return dls_because(reason, "%s; for= takes the file of a loadable", why);
        if (size == request->size && memcmp(bytes, request->bytes, size) == 0) {
            *claim = CLAIMS_THIS;
        } else if (loadable_read(bytes, size, &named, why)) {
            loadable_free(&named);
            *claim = CLAIMS_OTHERS;
        } else {
            free(bytes);
            return dls_because(reason, "for=%s must name a loadable, but %s", ABRIDGED_PATH(path),
                               why);
        }
        free(bytes);
    }
    return true;
}

static void
list_loadable(const struct loadable *loadable, char list[TENSOR_LIST_MAX])
{
    char shape[DLS_SHAPE_TEXT_MAX];

    list[0] = '\0';
    for (size_t i = 0; i < loadable->input_count + loadable->output_count; i++) {
        const cudlaModuleTensorDescriptor *tensor = &loadable->tensors[i];

        list_tensor(list, i, loadable->input_count, tensor->name, dlashim_tensor_type_name(tensor),
                    dls_shape_text(tensor, shape));
    }
}

static bool
read_scales(const struct source_request *request, const struct dlf_setting *entry,
            struct scales *scales, char reason[DLS_REASON_MAX])
{
    struct walk walk = walk_of(request, entry);

    for (const char *path; (path = next_value(&walk, DLF_KEY_SCALES));)
        if (!scales_add_file(scales, path, reason))
            return false;
    walk = walk_of(request, entry);
    for (const char *option; (option = next_value(&walk, DLF_KEY_SCALE));)
        scales_add_option(scales, option);
    return true;
}

/* A scale that is for no tensor is taken for a slip, unless other entries share it. */
static bool
check_scale_names(const struct source_request *request, const struct dlf_setting *entry,
                  struct scales *scales, char reason[DLS_REASON_MAX])
{
    struct walk walk = walk_of(request, entry);
    char list[TENSOR_LIST_MAX];

    for (const char *option; (option = next_value(&walk, DLF_KEY_SCALE));) {
        if (walk.own && !scales_add_option(scales, option)) {
            list_loadable(request->loadable, list);
            return dls_because(reason,
                               "scale=%s names no tensor of the loadable, which is %s; correct it",
                               ABRIDGED(option, 200), list);
        }
    }
    return true;
}

static bool
refuse_missing_scale(const struct source_request *request, const struct dlf_setting *entry,
                     const cudlaModuleTensorDescriptor *tensor, char reason[DLS_REASON_MAX])
{
    struct walk walk = walk_of(request, entry);
    char list[TENSOR_LIST_MAX], given[TENSOR_LIST_MAX] = "";

    list_loadable(request->loadable, list);
    for (const char *option; (option = next_value(&walk, DLF_KEY_SCALE));)
        dls_append(given, sizeof(given), "%sscale=%s", given[0] ? ", " : "", option);
    walk = walk_of(request, entry);
    for (const char *path; (path = next_value(&walk, DLF_KEY_SCALES));)
        dls_append(given, sizeof(given), "%sscales=%s", given[0] ? ", " : "", ABRIDGED_PATH(path));
    return dls_because(reason,
                       "the %s tensor \"%s\" has no scale: the loadable is %s, and the options "
                       "give %s; after onnx=, add scales=FILE with its calibration cache, or "
                       "scale=TENSOR:NUMBER (on the command line, --scales or --scale)",
                       dlashim_tensor_type_name(tensor), tensor->name, list,
                       given[0] ? given : "none");
}

static bool
check_scales(const struct source_request *request, const struct dlf_setting *entry,
             struct scales *scales, char reason[DLS_REASON_MAX])
{
    if (!check_scale_names(request, entry, scales, reason))
        return false;
    for (size_t i = 0; i < scales->count; i++) {
        const cudlaModuleTensorDescriptor *tensor = &scales->tensors[i];

        if (!dls_is_quantised(tensor) || scales->of[i].value > 0)
            continue;
        if (!scale_check(&scales->of[i], tensor->name, reason))
            return false;
        return refuse_missing_scale(request, entry, tensor, reason);
    }
    return true;
}

/* The scales are checked last, since those of a model that is for another loadable are no fault. */
static enum fit
open_model_entry(const struct source_request *request, const struct dlf_setting *entry,
                 struct source **source, char reason[DLS_REASON_MAX])
{
    const struct loadable *loadable = request->loadable;
    size_t count = loadable->input_count + loadable->output_count;
    struct scales scales = {loadable->tensors, calloc(count, sizeof(struct scale)), count};
    enum fit fit = BROKEN;

    if (!scales.of)
        dls_because(reason, "there is no memory to open %s", entry->value);
    else if (read_scales(request, entry, &scales, reason))
        fit = source_open_onnx(request, entry->value, &scales, source, reason);
    if (fit == FITS && !check_scales(request, entry, &scales, reason))
        fit = BROKEN;
    free(scales.of);
    return fit;
}

static enum fit
open_entry(const struct source_request *request, const struct dlf_setting *entry,
           struct source **source, char reason[DLS_REASON_MAX])
{
    if (entry->key == DLF_KEY_FILES)
        return source_open_files(request, entry->value, source, reason);
    if (entry->key == DLF_KEY_REPLAY)
        return source_open_replay(request, entry->value, source, reason);
    return open_model_entry(request, entry, source, reason);
}

/* Whether a later entry of the same standing names the same file, and so replaces this one. */
static bool
is_replaced(const struct source_request *request, const struct dlf_setting *entry, enum claim claim)
{
    char path[DLS_PATH_MAX], other[DLS_PATH_MAX], ignored[DLS_REASON_MAX];
    enum claim its;

    if (!dls_real_path(entry->value, path))
        return false;
    for (const struct dlf_setting *at = source_next_entry(entry->next); at;
         at = source_next_entry(at->next))
        if (at->key == entry->key && dls_real_path(at->value, other) && strcmp(path, other) == 0 &&
            read_claim(request, at, &its, ignored) && its == claim)
            return true;
    return false;
}

/* Tries the entries that make this claim. With none, it succeeds and leaves `*source` NULL. */
static bool
choose(const struct source_request *request, enum claim wanted, struct source **source,
       char reason[DLS_REASON_MAX])
{
    const struct dlf_setting *entry = source_next_entry(request->options->settings), *chosen = NULL;
    char misfits[4 * DLS_REASON_MAX] = "", list[TENSOR_LIST_MAX];

    list_loadable(request->loadable, list);
    for (; entry; entry = source_next_entry(entry->next)) {
        struct source *candidate = NULL;
        enum claim claim;

        if (!read_claim(request, entry, &claim, reason))
            return false;
        if (claim != wanted || is_replaced(request, entry, claim))
            continue;

        enum fit fit = open_entry(request, entry, &candidate, reason);

        if (fit == MISFITS) {
            dls_append(misfits, sizeof(misfits), "%s%s does not fit, as %s",
                       misfits[0] ? ", and " : "", ABRIDGED(entry->value, 100), reason);
        } else if (fit == FITS && !chosen) {
            chosen = entry;
            *source = candidate;
        } else {
            if (candidate)
                candidate->destroy(candidate);
            return fit == FITS &&
                   dls_because(reason,
                               "both %s and %s fit the loadable, which is %s; put for=LOADABLE "
                               "after each, to say which is whose",
                               ABRIDGED_PATH(chosen->value), ABRIDGED_PATH(entry->value), list);
        }
    }
    if (chosen || !misfits[0])
        return true;

    static const char cure[] = "; name the model, files or recording of this loadable";
    size_t room = DLS_REASON_MAX - sizeof(cure) - strlen(list) - 32;
    char shorter[DLS_REASON_MAX];

    return dls_because(reason, "the loadable is %s, but %s%s", list,
                       abridge(shorter, room, misfits), cure);
}

const char *
source_stray_option(const struct dlf_setting *settings)
{
    bool any_entry = source_next_entry(settings),
         takes_scales = dlf_last_setting(settings, DLF_KEY_ONNX);

    for (const struct dlf_setting *at = settings; at; at = at->next) {
        if (starts_entry(at))
            takes_scales = at->key == DLF_KEY_ONNX;
        else if (at->key == DLF_KEY_FOR && !any_entry)
            return "for= has no effect without onnx=, files= or replay=";
        else if (at->key == DLF_KEY_SCALES && !takes_scales)
            return "scales= has no effect without onnx=";
        else if (at->key == DLF_KEY_SCALE && !takes_scales)
            return "scale= has no effect without onnx=";
    }
    return NULL;
}

/* The threads that ONNX Runtime starts here inherit the floating-point state. */
bool
source_open(const struct source_request *request, struct source **source,
            char reason[DLS_REASON_MAX])
{
    struct dls_float_state callers = dls_float_state_reset();

    *source = NULL;

    bool opened = choose(request, CLAIMS_THIS, source, reason) &&
                  (*source || choose(request, CLAIMS_ANY, source, reason));

    if (!opened && *source) {
        (*source)->destroy(*source);
        *source = NULL;
    }
    dls_float_state_restore(&callers);
    return opened;
}
