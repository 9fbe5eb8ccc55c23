/* SPDX-License-Identifier: MIT */
#include "search.h"

#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "text.h"

/* Every fake is linked to the library that exports this. */
#define FAKE_MARKER "dlashim_fake_reset"

void
dls_search_init(struct dls_search *search, const char *name, dls_judge_fn judge, void *data)
{
    *search = (struct dls_search){.name = name, .judge = judge, .data = data};
    search->result.missing = search->missing;
}

void
dls_search_discard(struct dls_search *search)
{
    for (const dlashim_candidate *next, *at = search->result.candidates; at; at = next) {
        next = at->next;
        free((void *)at);
    }
    if (search->library)
        dls_library_close(search->library);
}

void
dls_search_record(struct dls_search *search, const char *path, const char *origin,
                  dlashim_fate fate, const char *reason)
{
    size_t path_size = strlen(path) + 1, reason_size = strlen(reason) + 1;
    dlashim_candidate *candidate = malloc(sizeof(*candidate) + path_size + reason_size);

    if (!candidate) {
        search->out_of_memory = true;
        return;
    }
    char *strings = (char *)(candidate + 1);

    *candidate = (dlashim_candidate){
        .path = memcpy(strings, path, path_size),
        .reason = memcpy(strings + path_size, reason, reason_size),
        .origin = origin,
        .fate = fate,
    };
    *(search->last ? &search->last->next : &search->result.candidates) = candidate;
    search->last = candidate;
    if (fate == DLASHIM_FATE_CHOSEN)
        search->result.path = candidate->path;
}

void
dls_search_note_missing(struct dls_search *search, const char *name)
{
    if (search->missing_count < DLS_MISSING_MAX)
        search->missing[search->missing_count++] = name;
}

dls_function
dls_search_symbol(struct dls_search *search, const char *name)
{
    dls_function function = search->library ? dls_library_symbol(search->library, name) : NULL;

    if (search->library && !function)
        dls_search_note_missing(search, name);
    return function;
}

static bool
judge(struct dls_search *search, void *library, const char *path, const char *origin)
{
    const char *reason = "chosen";
    dlashim_fate fate = DLASHIM_FATE_WRONG_LIBRARY;

    if (!DLASHIM_WITH_FAKES && dls_library_reaches(library, FAKE_MARKER))
        reason = "it is a fake, which this build of dlashim never uses";
    else
        fate = search->judge(search, library, &reason);
    dls_search_record(search, path, origin, fate, reason);
    if (fate == DLASHIM_FATE_CHOSEN)
        search->library = library;
    else
        dls_library_close(library);
    return fate == DLASHIM_FATE_CHOSEN;
}

static bool
was_tried(const struct dls_search *search, const char *path)
{
    for (const dlashim_candidate *tried = search->result.candidates; tried; tried = tried->next)
        if (strcmp(tried->path, path) == 0)
            return true;
    return false;
}

/* A library may have been loaded through a link to its folder, which need not last. */
static void
resolve_folder(char path[DLS_PATH_MAX])
{
    const char *name = dls_base_name(path);
    char folder[DLS_PATH_MAX], real[DLS_PATH_MAX];

    dls_format(folder, sizeof(folder), "%.*s.", (int)(name - path), path);
    if (dls_real_path(folder, real) &&
        dls_append(real, sizeof(real), "%c%s", DLS_SEPARATORS[0], name))
        memcpy(path, real, DLS_PATH_MAX);
}

bool
dls_search_loaded(struct dls_search *search, void *library, const char *origin)
{
    char path[DLS_PATH_MAX];

    if (!library)
        return false;
    if (!dls_library_path(library, path))
        return judge(search, library, search->name, origin);
    resolve_folder(path);
    if (!was_tried(search, path))
        return judge(search, library, path, origin);
    dls_library_close(library);
    return false;
}

bool
dls_search_process(struct dls_search *search, const char *unless)
{
    void *library;

    for (size_t i = 0; (library = dls_library_loaded_nth(search->name, i)); i++) {
        if (unless && dls_library_symbol(library, unless))
            dls_library_close(library);
        else if (dls_search_loaded(search, library, "loaded already"))
            return true;
    }
    return false;
}

bool
dls_search_file(struct dls_search *search, const char *path, const char *origin)
{
    char reason[DLS_REASON_MAX];
    void *library = NULL;

    if (was_tried(search, path))
        return false;

    dlashim_fate fate = dls_library_open(path, &library, reason);

    if (fate == DLASHIM_FATE_CHOSEN)
        return judge(search, library, path, origin);
    dls_search_record(search, path, origin, fate,
                      fate == DLASHIM_FATE_ABSENT ? "no such file" : reason);
    return false;
}

bool
dls_search_folder(void *data, const char *folder, const char *origin)
{
    struct dls_search *search = data;
    char path[DLS_PATH_MAX];

    if (dls_format(path, sizeof(path), "%s%c%s", folder, DLS_SEPARATORS[0], search->name))
        return dls_search_file(search, path, origin);
    dls_search_record(search, folder, origin, DLASHIM_FATE_UNUSABLE, "the path is too long");
    return false;
}

/*
 * Only the loader knows its cache, which in a container may be all that leads to the right driver.
 * The program's own dlopen gets whatever we load first, so we must choose as it would have.
 */
static bool
ask_loader(struct dls_search *search)
{
    const char *origin = "the system's loader";
    char reason[DLS_REASON_MAX];
    void *library = dls_library_loaded(search->name);

    /* It would answer with that library, which is dlashim or has been turned down. */
    if (library) {
        dls_library_close(library);
        return false;
    }

    dlashim_fate fate = dls_library_open_by_name(search->name, &library, reason);

    if (fate == DLASHIM_FATE_CHOSEN)
        return dls_search_loaded(search, library, origin);
    if (fate != DLASHIM_FATE_ABSENT)
        dls_search_record(search, search->name, origin, fate, reason);
    return false;
}

bool
dls_search_system(struct dls_search *search, const struct dls_place *places, bool use_variables)
{
    /* A dlopen from here would not follow the program's run path, so those folders come first. */
    if (dls_program_folders(search->name, dls_search_folder, search) || ask_loader(search) ||
        dls_machine_folders(dls_search_folder, search))
        return true;
    for (; places->folder; places++) {
        const char *root = !places->variable ? ""
                           : use_variables   ? dls_getenv(places->variable)
                                             : NULL;

        if (root && dls_expand_folder(root, places->folder,
                                      places->variable ? places->variable : "usual place",
                                      dls_search_folder, search))
            return true;
    }
    return false;
}

void
dls_search_explain(const struct dls_search *search, char text[DLS_REASON_MAX])
{
    const dlashim_candidate *first = search->result.candidates;
    size_t count = 0;

    text[0] = '\0';
    for (const dlashim_candidate *at = first; at; at = at->next, count++) {
        bool routine = at->fate == DLASHIM_FATE_ABSENT || at->fate == DLASHIM_FATE_SHIM;

        if (!routine || !first->next)
            dls_append(text, DLS_REASON_MAX, "%s%s (from %s): %s", text[0] ? ", and " : "",
                       at->path, at->origin, at->reason);
    }
    if (!text[0])
        dls_format(text, DLS_REASON_MAX, "%s is in none of the %zu places tried", search->name,
                   count);
}
