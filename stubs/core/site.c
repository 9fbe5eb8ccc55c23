/*
 * A site is a stack of the program's. One is taken at every submission, so that is cheap: addresses
 * alone, kept once however often they recur. Lines are looked up only for a report.
 */
#include "site.h"

#include <stdlib.h>

#include "base/map.h"
#include "core.h"
#include "core/shim_files.h"

#define SHOWN_FRAMES 8
#define UNKNOWN "an unknown line"

struct dlf_site {
    struct dlf_stack stack;
    char *frames; /* owned, as are the next two; NULL until the lines have been looked up */
    char *place, *line;
};

/* A function in a stack. An address has several if calls were inlined, the innermost first. */
struct frame {
    struct frame *caller;
    bool is_plumbing; /* it is dlashim's, the system's or the toolkit's, not the program's */
    bool is_launcher; /* nvcc made it, and so also the function that calls it */
    bool in_header;
    const char *place; /* the end of `text`, without the function */
    char text[];
};

static struct dls_map sites;  /* a stack's hash -> its site, owned */
static struct dls_map frames; /* an address -> its first frame, owned */

struct dlf_site *
dlf_site_of(const struct dlf_stack *stack)
{
    size_t size = stack->depth * sizeof(*stack->addresses);
    uint64_t key = 1;
    struct dlf_site *site;

    for (size_t i = 0; i < stack->depth; i++)
        key = dlf_mix(key, (uintptr_t)stack->addresses[i]);
    for (key |= 1; (site = dls_map_get(&sites, key)); key += 2)
        if (site->stack.depth == stack->depth &&
            memcmp(site->stack.addresses, stack->addresses, size) == 0)
            return site;
    site = dls_map_reserve(&sites) ? calloc(1, sizeof(*site)) : NULL;
    if (site) {
        site->stack = *stack;
        dls_map_put(&sites, key, site);
    }
    return site;
}

struct dlf_site *
dlf_site_here(void)
{
    struct dlf_stack stack;

    dlf_stack_capture(&stack);
    return dlf_site_of(&stack);
}

/*
 * ---- Lines of a script ----
 *
 * An interpreter's own stack says nothing of the program, so the Python package names its caller.
 * Such a line is a frame that is listed under its own address, which stands for it in a stack.
 */

void *dlf_add_script_line(const char *place);
void dlf_set_script_line(void *line);

static DLS_THREAD_LOCAL void *script_line;

/* `place` is FILE:LINE, and is copied. The result is never freed; it is NULL without memory. */
DLS_EXPORT void *
dlf_add_script_line(const char *place)
{
    DLF_SCOPE int scope = dlf_begin(__func__, DLF_CONTROL);
    char escaped[DLS_REASON_MAX];
    size_t size = strlen(dls_escape(escaped, sizeof(escaped), place, DLS_FOR_TERMINAL)) + 1;
    struct frame *frame = dls_map_reserve(&frames) ? calloc(1, sizeof(*frame) + size) : NULL;

    if (!frame)
        return NULL;
    frame->place = memcpy(frame->text, escaped, size);
    dls_map_put(&frames, (uintptr_t)frame, frame);
    return frame;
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

/* ---- Telling the program's frames from the rest ---- */

static bool
starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strncmp(text, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static bool
ends_with_any(const char *text, const char *const *endings, size_t count)
{
    size_t length = strlen(text);

    for (size_t i = 0; i < count; i++)
        if (length >= strlen(endings[i]) &&
            strcmp(text + length - strlen(endings[i]), endings[i]) == 0)
            return true;
    return false;
}

static bool
is_plumbing_module(const char *path)
{
    /* These are followed by .so or .dll, since a program may well be called cuda.test. */
    static const char *const libraries[] = {
        /* Ours. */
        "cuda", "cudart", "cudla", "dlashim", "dlashim-cpu", "dlashim-fake", "dlashim-kernels",
        "dlashim-onnx", "dlashim-cuda", "dlashim-cudart", "nvcuda", "nvcudla", "nvscibuf",
        "nvscisync",
        /* The system's and the sanitizers'. */
        "c", "gcc_s", "pthread", "stdc++", "kernel32", "KERNEL32", "msvcrt", "ntdll", "ucrtbase",
        "asan", "tsan"};
    static const char *const families[] = {"cudart64_",  "stdc++-",   "ld-linux",
                                           "linux-vdso", "clang_rt.", "vgpreload_"};
    static const char *const endings[] = {".so", ".dll", ".DLL"};
    const char *name = dls_base_name(path);

    if (strncmp(name, "lib", 3) == 0)
        name += 3;
    for (size_t i = 0; i < DLS_COUNT(libraries); i++)
        if (starts_with_any(name, &libraries[i], 1) &&
            starts_with_any(name + strlen(libraries[i]), endings, DLS_COUNT(endings)))
            return true;
    return starts_with_any(name, families, DLS_COUNT(families));
}

/* These may lie in the program's own file: inlined, generated, or linked statically. */
static bool
is_plumbing_function(const char *function, const char *file)
{
    static const char *const prefixes[] = {"__", "dls_", "dlashim_"};
    static const char *const files[] = {"/cuda_runtime.h", "/cuda_runtime_api.h",
                                        "dlashim/task.hpp", SHIM_FILES};

    if (file && (strstr(file, "/usr/include/") || strstr(file, "/include/crt/") ||
                 ends_with_any(file, files, DLS_COUNT(files))))
        return true;
    return function && (strcmp(function, "_start") == 0 ||
                        starts_with_any(function, prefixes, DLS_COUNT(prefixes)));
}

static bool
is_header(const char *file)
{
    static const char *const endings[] = {".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl"};
    const char *ending = strrchr(file, '.');

    return ending && dls_find_word(ending, endings, DLS_COUNT(endings)) >= 0;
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
    char name[256] = "";
    char text[DLS_REASON_MAX];
    char escaped[DLS_REASON_MAX];

    if (function)
        dls_format(name, sizeof(name), "%.200s at ", function);
    if (file)
        dls_format(text, sizeof(text), "%s%s:%lu", name, file, line);
    else
        dls_format(text, sizeof(text), "%s%s+%#" PRIxPTR, name, lookup->module,
                   lookup->offsets[index]);
    dls_escape(escaped, sizeof(escaped), text, DLS_FOR_TERMINAL);

    struct frame *frame = calloc(1, sizeof(*frame) + strlen(escaped) + 1);
    struct frame *inner = dls_map_get(&frames, key);

    if (!frame || !dls_map_reserve(&frames)) {
        free(frame);
        return;
    }
    memcpy(frame->text, escaped, strlen(escaped) + 1);
    frame->place = frame->text + strnlen(frame->text, strlen(name));
    frame->is_plumbing = is_plumbing_function(function, file);
    frame->in_header = file && is_header(file);
    frame->is_launcher = function && strstr(function, "__device_stub__");
    while (inner && inner->caller)
        inner = inner->caller;
    if (inner)
        inner->caller = frame;
    else
        dls_map_put(&frames, key, frame);
}

/* Gathers from the stack's frame `first` on. It gathers none if that one needs no lookup. */
static void
gather(const struct dlf_stack *stack, size_t first, struct lookup *lookup)
{
    char module[DLS_PATH_MAX];

    lookup->count = 0;
    for (size_t i = first; i < stack->depth && (i == first || lookup->count); i++) {
        const char *address = stack->addresses[i];
        bool is_wanted = address && !dls_map_get(&frames, (uintptr_t)address);

        for (size_t other = 0; other < lookup->count; other++)
            is_wanted &= lookup->addresses[other] != address;
        /* The byte before a return address is in the call. */
        if (!is_wanted || !dlf_module_at(address - 1, module, &lookup->offsets[lookup->count]) ||
            is_plumbing_module(module))
            continue;
        if (i == first)
            memcpy(lookup->module, module, sizeof(module));
        if (strcmp(lookup->module, module) == 0)
            lookup->addresses[lookup->count++] = address;
    }
}

static void
look_up_frames(const struct dlf_stack *stack)
{
    static struct lookup lookup; /* The caller's stack may be small. */

    for (size_t first = 0; first < stack->depth; first++) {
        gather(stack, first, &lookup);
        if (lookup.count)
            dlf_find_lines(lookup.module, lookup.offsets, lookup.count, add_frame, &lookup);
        for (size_t i = 0; i < lookup.count; i++)
            if (!dls_map_get(&frames, (uintptr_t)lookup.addresses[i]))
                add_frame(&lookup, i, NULL, NULL, 0);
    }
}

/* Gives the program's own frames, the innermost first, and returns their number. */
static size_t
choose_frames(const struct dlf_stack *stack, const struct frame *chosen[SHOWN_FRAMES])
{
    size_t count = 0;
    bool follows_launcher = false;

    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = dls_map_get(&frames, (uintptr_t)stack->addresses[i]);

        for (; frame && count < SHOWN_FRAMES; frame = frame->caller) {
            if (!frame->is_plumbing && !follows_launcher)
                chosen[count++] = frame;
            follows_launcher = frame->is_launcher;
        }
    }
    return count;
}

/* A helper in a header is called from many places, so its own line says little. */
static void
name_line(struct dlf_site *site, const struct frame *const *chosen, size_t count)
{
    char place[2 * DLS_REASON_MAX];
    char line[2 * DLS_REASON_MAX];
    size_t caller = 0;

    while (caller < count && chosen[caller]->in_header)
        caller++;
    dls_format(place, sizeof(place), "%s", chosen[0]->place);
    dls_format(line, sizeof(line), "%s", dls_base_name(chosen[0]->place));
    if (caller > 0 && caller < count) {
        dls_append(place, sizeof(place), " via %s", chosen[caller]->place);
        dls_append(line, sizeof(line), " via %s", dls_base_name(chosen[caller]->place));
    }
    site->place = dls_copy_text(place);
    site->line = dls_copy_text(line);
}

static void
describe(struct dlf_site *site)
{
    static char text[SHOWN_FRAMES * (DLS_REASON_MAX + 16)]; /* The caller's stack may be small. */
    const struct frame *chosen[SHOWN_FRAMES];

    if (!site || site->frames)
        return;
    look_up_frames(&site->stack);

    size_t count = choose_frames(&site->stack, chosen);

    text[0] = '\0';
    for (size_t i = 0; i < count; i++)
        dls_append(text, sizeof(text), "        %s\n", chosen[i]->text);
    site->frames = dls_copy_text(text);
    if (site->frames && count)
        name_line(site, chosen, count);
}

const char *
dlf_site_stack(struct dlf_site *site)
{
    describe(site);
    return site && site->frames ? site->frames : "";
}

const char *
dlf_site_place(struct dlf_site *site)
{
    describe(site);
    return site && site->place ? site->place : UNKNOWN;
}

const char *
dlf_site_line(struct dlf_site *site)
{
    describe(site);
    return site && site->line ? site->line : UNKNOWN;
}

DLS_EXPORT bool
dlf_describe_caller(char *text, size_t size)
{
    struct dlf_site *site = dlf_site_here();

    return dlf_site_stack(site)[0] && dls_format(text, size, "%s", dlf_site_line(site));
}
