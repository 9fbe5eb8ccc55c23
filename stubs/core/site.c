/*
 * A site is a stack of the program's. One is taken at every submission, so that is cheap: addresses
 * alone, kept once however often they recur. Lines are looked up only for a report.
 */
#include "site.h"

#include <stdlib.h>

#include "base/map.h"
#include "core.h"
#include "frames.h"
#include "plumbing.h"

#define SHOWN_FRAMES 12
/* Of one stack. Two frames of the largest size fit, and DLS_STACKS_MAX has room for five stacks. */
#define FRAMES_SIZE 1500
#define PLACE_MAX (2 * DLF_FILE_MAX + 64)
#define UNKNOWN "an unknown line"

struct dlf_site {
    char *frames; /* owned, as are the next two; NULL until the lines have been looked up */
    char *place, *line;
    size_t depth;
    void *addresses[];
};

/* A function in a stack. An address has several if calls were inlined, the innermost first. */
struct frame {
    struct frame *caller;
    bool is_plumbing; /* it is dlashim's, the system's or the toolkit's, not the program's */
    bool is_launcher; /* nvcc made it, and so also the function that calls it */
    bool in_header;
    char text[]; /* the three fields of a message's frame */
};

static struct dls_map sites;   /* a stack's hash -> its site, owned */
static struct dls_map frames;  /* an address -> its first frame, owned */
static struct dls_map sources; /* a hash of a kernel's line -> its site, borrowed */

static struct dlf_site *
site_of_addresses(void *const *addresses, size_t depth)
{
    size_t size = depth * sizeof(*addresses);
    uint64_t key = 1;
    struct dlf_site *site;

    for (size_t i = 0; i < depth; i++)
        key = dlf_mix(key, (uintptr_t)addresses[i]);
    for (key |= 1; (site = dls_map_get(&sites, key)); key += 2)
        if (site->depth == depth && memcmp(site->addresses, addresses, size) == 0)
            return site;
    site = dls_map_reserve(&sites) ? calloc(1, sizeof(*site) + size) : NULL;
    if (site) {
        site->depth = depth;
        memcpy(site->addresses, addresses, size);
        dls_map_put(&sites, key, site);
    }
    return site;
}

struct dlf_site *
dlf_site_of(const struct dlf_stack *stack)
{
    return site_of_addresses(stack->addresses, stack->depth);
}

DLS_EXPORT struct dlf_site *
dlf_site_here(void)
{
    static struct dlf_stack stack; /* The caller's own may be small. */

    dlf_stack_capture(&stack);
    return dlf_site_of(&stack);
}

/* ---- Frames ---- */

/* A template's arguments would make a name too long to read, and hard to write a pattern for. */
static void
drop_template_arguments(const char *function, char name[DLF_FUNCTION_MAX])
{
    const char *symbol = strstr(function, "operator");
    size_t length = 0;
    unsigned depth = 0;

    for (const char *at = function; *at && length + 1 < DLF_FUNCTION_MAX; at++) {
        if (*at == '<' && (depth || !symbol || at < symbol))
            depth++;
        else if (*at == '>' && depth)
            depth--;
        else if (!depth)
            name[length++] = *at;
    }
    name[length] = '\0';
}

/* `function` may be NULL, and `ending` is ":LINE" or "+OFFSET". The caller owns the result. */
static struct frame *
make_frame(const char *function, const char *file, const char *ending)
{
    char plain[DLF_FUNCTION_MAX];
    char name[DLF_FUNCTION_MAX - 8];
    char path[DLF_FILE_MAX - 8];
    size_t excess = strlen(file) > sizeof(path) - 8 ? strlen(file) - (sizeof(path) - 8) : 0;

    drop_template_arguments(function ? function : "", plain);
    dls_escape(name, sizeof(name), plain, DLS_FOR_TERMINAL);
    dls_escape(path, sizeof(path), file + excess, DLS_FOR_TERMINAL);

    size_t size = strlen(name) + strlen(path) + strlen(ending) + sizeof("\t\t");
    struct frame *frame = dls_map_reserve(&frames) ? calloc(1, sizeof(*frame) + size) : NULL;

    if (frame)
        dls_format(frame->text, size, "%s\t%s\t%s", name, path, ending);
    return frame;
}

/* Writes FILE:LINE, with the file's folder or without. */
static void
append_place(char *to, size_t size, const struct frame *frame, bool with_folder)
{
    const char *file = strchr(frame->text, '\t') + 1;

    if (!with_folder)
        file = dls_base_name(file);

    const char *ending = strchr(file, '\t');

    dls_append(to, size, "%.*s%s", (int)(ending - file), file, ending + 1);
}

/* A frame that no address has is listed under its own, which stands for it in a stack. */
static void *
list_frame(struct frame *frame)
{
    if (frame)
        dls_map_put(&frames, (uintptr_t)frame, frame);
    return frame;
}

/* A kernel's title is a whole declaration. Returns the part of `room` that a host's frame has. */
static const char *
name_in_title(const char *title, char room[DLF_FUNCTION_MAX])
{
    static const char anonymous[] = "(anonymous namespace)::";
    char *name = room;

    drop_template_arguments(title, room);

    char *mark = strstr(room, anonymous);

    if (mark && mark == strchr(room, '('))
        name = mark + strlen(anonymous);
    name[strcspn(name, "(")] = '\0';
    return strchr(name, ' ') ? strrchr(name, ' ') + 1 : name;
}

DLS_EXPORT struct dlf_site *
dlf_site_in_kernel(const char *kernel, const char *file, uint32_t line)
{
    char name[DLF_FUNCTION_MAX];
    char ending[24];

    if (!file || !file[0] || dlf_is_plumbing_source(file))
        return NULL;

    uint64_t key = dlf_mix_text(dlf_mix_text(line, kernel), file) | 1;
    struct dlf_site *site = dls_map_get(&sources, key);

    if (site || !dls_map_reserve(&sources))
        return site;
    dls_format(ending, sizeof(ending), ":%" PRIu32, line);

    void *frame = list_frame(make_frame(name_in_title(kernel, name), file, ending));

    site = frame ? site_of_addresses(&frame, 1) : NULL;
    if (site)
        dls_map_put(&sources, key, site);
    return site;
}

/*
 * ---- Lines of a script ----
 *
 * An interpreter's own stack says nothing of the program, so the Python package names its caller.
 */

void *dlf_add_script_line(const char *place);
void dlf_set_script_line(void *line);

static DLS_THREAD_LOCAL void *script_line;

/* `place` is FILE:LINE, and is copied. The result is never freed; it is NULL without memory. */
DLS_EXPORT void *
dlf_add_script_line(const char *place)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    char file[DLS_PATH_MAX];
    const char *colon = strrchr(place, ':');

    if (!colon)
        return NULL;
    dls_format(file, sizeof(file), "%.*s", (int)(colon - place), place);
    return list_frame(make_frame(NULL, file, colon));
}

/* This thread is at `line` until it says otherwise. NULL goes back to its own stack. */
DLS_EXPORT void
dlf_set_script_line(void *line)
{
    script_line = line;
}

bool
dlf_stack_of_script(struct dlf_stack *stack)
{
    if (!script_line)
        return false;
    stack->depth = 1;
    stack->addresses[0] = script_line;
    return true;
}

/* ---- Looking up ---- */

/* The addresses of one stack that lie in one module, and have no frames yet. */
struct lookup {
    char module[DLS_PATH_MAX];
    size_t count;
    const void *addresses[DLF_STACK_DEPTH];
    uintptr_t offsets[DLF_STACK_DEPTH];
};

static void
add_frame(void *data, size_t index, const char *function, const char *file, unsigned long line)
{
    const struct lookup *lookup = data;
    uintptr_t key = (uintptr_t)lookup->addresses[index];
    char ending[24];

    if (file)
        dls_format(ending, sizeof(ending), ":%lu", line);
    else
        dls_format(ending, sizeof(ending), "+%#" PRIxPTR, lookup->offsets[index]);

    struct frame *frame = make_frame(function, file ? file : lookup->module, ending);
    struct frame *inner = dls_map_get(&frames, key);

    if (!frame)
        return;
    frame->is_plumbing =
        (file && dlf_is_plumbing_source(file)) || (function && dlf_is_plumbing_function(function));
    frame->in_header = file && dlf_is_header(file);
    frame->is_launcher = function && strstr(function, "__device_stub_");
    while (inner && inner->caller)
        inner = inner->caller;
    if (inner)
        inner->caller = frame;
    else
        dls_map_put(&frames, key, frame);
}

/* Gathers from the site's frame `first` on. It gathers none if that one needs no lookup. */
static void
gather(const struct dlf_site *site, size_t first, struct lookup *lookup)
{
    char module[DLS_PATH_MAX];

    lookup->count = 0;
    for (size_t i = first; i < site->depth && (i == first || lookup->count); i++) {
        const char *address = site->addresses[i];
        bool is_wanted = address && !dls_map_get(&frames, (uintptr_t)address);

        for (size_t other = 0; other < lookup->count; other++)
            is_wanted &= lookup->addresses[other] != address;
        /* The byte before a return address is in the call. */
        if (!is_wanted || !dlf_module_at(address - 1, module, &lookup->offsets[lookup->count]) ||
            dlf_is_plumbing_module(module))
            continue;
        if (i == first)
            memcpy(lookup->module, module, sizeof(module));
        if (strcmp(lookup->module, module) == 0)
            lookup->addresses[lookup->count++] = address;
    }
}

static void
look_up_frames(const struct dlf_site *site)
{
    static struct lookup lookup; /* The caller's stack may be small. */

    for (size_t first = 0; first < site->depth; first++) {
        gather(site, first, &lookup);
        /* This starts a thread, which qemu and ThreadSanitizer do not let such a child do. */
        if (lookup.count && !dlf_state()->forked_while_busy)
            dlf_find_lines(lookup.module, lookup.offsets, lookup.count, add_frame, &lookup);
        for (size_t i = 0; i < lookup.count; i++)
            if (!dls_map_get(&frames, (uintptr_t)lookup.addresses[i]))
                add_frame(&lookup, i, NULL, NULL, 0);
    }
}

/* The program's own frames, the innermost first. */
struct choice {
    const struct frame *frames[SHOWN_FRAMES];
    size_t count;
    size_t nearest; /* the first that is in no header, since a helper's own line says little */
};

static void
choose_frames(const struct dlf_site *site, struct choice *choice)
{
    bool follows_launcher = false;
    bool has_left_headers = false;

    for (size_t i = 0; i < site->depth; i++) {
        const struct frame *frame = dls_map_get(&frames, (uintptr_t)site->addresses[i]);

        for (; frame; frame = frame->caller) {
            bool is_own = !frame->is_plumbing && !follows_launcher;

            follows_launcher = frame->is_launcher;
            if (is_own && !has_left_headers && !frame->in_header) {
                /* However many helpers there are, they leave room for their callers. */
                if (choice->count > SHOWN_FRAMES / 2)
                    choice->count = SHOWN_FRAMES / 2;
                choice->nearest = choice->count;
                has_left_headers = true;
            }
            if (is_own && choice->count < SHOWN_FRAMES)
                choice->frames[choice->count++] = frame;
        }
    }
}

/* The caller frees the text. */
static char *
name_line(const struct choice *choice, bool with_folder)
{
    char text[PLACE_MAX] = "";

    append_place(text, sizeof(text), choice->frames[0], with_folder);
    if (choice->nearest > 0) {
        dls_append(text, sizeof(text), " via ");
        append_place(text, sizeof(text), choice->frames[choice->nearest], with_folder);
    }
    return dls_copy_text(text);
}

/* The caller frees the text. Frames for which there is no room are left out, but not the nearest.
 */
static char *
list_frames(const struct choice *choice)
{
    char text[FRAMES_SIZE] = "";

    for (size_t i = 0; i < choice->count; i++) {
        size_t needed = strlen(text) + strlen(choice->frames[i]->text) + sizeof("F\n");

        if (i < choice->nearest)
            needed += strlen(choice->frames[choice->nearest]->text) + sizeof("N\n");
        if (needed <= sizeof(text))
            dls_append(text, sizeof(text), "%c%s\n",
                       i == choice->nearest ? DLS_TAG_NEAREST : DLS_TAG_FRAME,
                       choice->frames[i]->text);
    }
    return dls_copy_text(text);
}

static void
describe(struct dlf_site *site)
{
    struct choice choice = {0};

    if (!site || site->frames)
        return;
    look_up_frames(site);
    choose_frames(site, &choice);
    site->frames = list_frames(&choice);
    if (site->frames && choice.count) {
        site->place = name_line(&choice, true);
        site->line = name_line(&choice, false);
    }
}

const char *
dlf_site_frames(struct dlf_site *site)
{
    describe(site);
    return site && site->frames ? site->frames : "";
}

DLS_EXPORT const char *
dlf_site_place(struct dlf_site *site)
{
    describe(site);
    return site && site->place ? site->place : UNKNOWN;
}

DLS_EXPORT const char *
dlf_site_line(struct dlf_site *site)
{
    describe(site);
    return site && site->line ? site->line : UNKNOWN;
}

DLS_EXPORT bool
dlf_site_is_known(struct dlf_site *site)
{
    describe(site);
    return site && site->line;
}
