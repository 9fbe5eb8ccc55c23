/*
 * Source lines, from elfutils' libdw. It is loaded for the first report, so a clean run does not
 * touch it, and neither building nor running needs it. We declare the little that we use.
 */
#include "core/stack.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "base/text.h"
#include "core/plumbing.h"

#define LOADING_SECONDS 2
#define NESTING_MAX 8
/* libdw takes 150 KiB of stack to read a table of lines, and more for deeply nested scopes. */
#define STACK_SIZE ((size_t)4 << 20)

/* From the DWARF standard. */
enum {
    TAG_CLASS = 0x02,
    TAG_STRUCTURE = 0x13,
    TAG_INLINED_CALL = 0x1d,
    TAG_FUNCTION = 0x2e,
    TAG_NAMESPACE = 0x39,
    AT_FOLDER = 0x1b,
    AT_ABSTRACT_ORIGIN = 0x31,
    AT_SPECIFICATION = 0x47,
    AT_CALL_FILE = 0x58,
    AT_CALL_LINE = 0x59
};

/* Only libdw looks inside these, but its caller gives them room. */
struct entry {
    void *opaque[4];
};

struct attribute {
    unsigned opaque_codes[2];
    void *opaque[2];
};

struct callbacks {
    dls_function find_elf, find_debuginfo, section_address;
    char **debuginfo_path;
};

/* It returns 0 to go on, and 1 to stop. */
typedef int (*function_visitor)(struct entry *function, void *data);

#define LIBDW_FUNCTIONS(X)                                                                         \
    X(void *, dwfl_begin, (const struct callbacks *))                                              \
    X(void *, dwfl_report_elf, (void *, const char *, const char *, int, uint64_t, bool))          \
    X(int, dwfl_report_end, (void *, dls_function, void *))                                        \
    X(int, dwfl_errno, (void))                                                                     \
    X(int, elf_errno, (void))                                                                      \
    X(void, dwfl_end, (void *))                                                                    \
    X(void, dwfl_build_id_find_debuginfo, (void))                                                  \
    X(const char *, dwfl_module_addrname, (void *, uint64_t))                                      \
    X(struct entry *, dwfl_module_nextcu, (void *, struct entry *, uint64_t *))                    \
    X(int, dwarf_haspc, (struct entry *, uint64_t))                                                \
    X(void *, dwarf_getsrc_die, (struct entry *, uint64_t))                                        \
    X(const char *, dwarf_linesrc, (void *, uint64_t *, uint64_t *))                               \
    X(int, dwarf_lineno, (void *, int *))                                                          \
    X(ptrdiff_t, dwarf_getfuncs, (struct entry *, function_visitor, void *, ptrdiff_t))            \
    X(int, dwarf_child, (struct entry *, struct entry *))                                          \
    X(int, dwarf_siblingof, (struct entry *, struct entry *))                                      \
    X(int, dwarf_getscopes_die, (struct entry *, struct entry **))                                 \
    X(int, dwarf_tag, (struct entry *))                                                            \
    X(const char *, dwarf_diename, (struct entry *))                                               \
    X(struct attribute *, dwarf_attr, (struct entry *, unsigned, struct attribute *))              \
    X(int, dwarf_formudata, (struct attribute *, uint64_t *))                                      \
    X(const char *, dwarf_formstring, (struct attribute *))                                        \
    X(struct entry *, dwarf_formref_die, (struct attribute *, struct entry *))                     \
    X(int, dwarf_getsrcfiles, (struct entry *, void **, size_t *))                                 \
    X(const char *, dwarf_filesrc, (void *, size_t, uint64_t *, uint64_t *))

static struct {
#define X(result, name, parameters) result(*name) parameters;
    LIBDW_FUNCTIONS(X)
#undef X
} libdw;

static atomic_bool loaded;

static void *
load(void *unused)
{
    void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    bool complete = library;

#define X(result, name, parameters)                                                                \
    libdw.name = library ? (result(*) parameters)(uintptr_t)dlsym(library, #name) : NULL;          \
    complete &= libdw.name != NULL;
    LIBDW_FUNCTIONS(X)
#undef X
    /* The first use of a library's thread-local variables may need the loader's lock too. */
    if (complete) {
        libdw.dwfl_errno();
        libdw.elf_errno();
    }
    loaded = complete;
    return unused;
}

/* The thread gets none of the program's signals. */
static bool
start_thread(pthread_t *thread, void *(*function)(void *data), void *data)
{
    pthread_attr_t attributes;
    sigset_t all, previous;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);

    int error = pthread_create(thread, &attributes, function, data);

    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return error == 0;
}

/*
 * The caller holds the fakes' lock, and a library's constructor may be waiting for that while it
 * holds the loader's. So another thread does the loading, and is not waited for without end.
 */
static bool
is_loaded(void)
{
    static bool tried;
    struct timespec deadline;
    pthread_t loader;

    if (tried)
        return loaded;
    tried = start_thread(&loader, load, NULL);
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LOADING_SECONDS;
    if (tried && pthread_timedjoin_np(loader, NULL, &deadline) != 0)
        pthread_detach(loader);
    return loaded;
}

/* Clang writes no index of addresses, so libdw's own search would find nothing. */
static struct entry *
find_unit(void *module, uint64_t *address)
{
    struct entry *unit = NULL;
    uint64_t bias;

    while ((unit = libdw.dwfl_module_nextcu(module, unit, &bias))) {
        if (libdw.dwarf_haspc(unit, *address - bias) > 0) {
            *address -= bias;
            return unit;
        }
    }
    return NULL;
}

struct search {
    uint64_t address;
    struct entry scope; /* the innermost so far that has the address */
};

static int
stop_at_address(struct entry *function, void *data)
{
    struct search *search = data;

    search->scope = *function;
    return libdw.dwarf_haspc(function, search->address) > 0;
}

static bool
go_inward(struct search *search)
{
    struct entry child;
    bool has_child = libdw.dwarf_child(&search->scope, &child) == 0;

    while (has_child && libdw.dwarf_haspc(&child, search->address) <= 0)
        has_child = libdw.dwarf_siblingof(&child, &child) == 0;
    if (has_child)
        search->scope = child;
    return has_child;
}

/*
 * Gives the scopes round an address, the innermost first, with each inlined call. The caller frees
 * them. libdw's own search misses a function that lies inside a namespace or another function.
 */
static int
find_scopes(struct entry *unit, uint64_t address, struct entry **scopes)
{
    struct search search = {.address = address};

    *scopes = NULL;
    if (libdw.dwarf_getfuncs(unit, stop_at_address, &search, 0) <= 0)
        return 0;
    while (go_inward(&search))
        continue;
    return libdw.dwarf_getscopes_die(&search.scope, scopes);
}

static uint64_t
number_of(struct entry *entry, unsigned name)
{
    struct attribute attribute;
    uint64_t number = 0;

    libdw.dwarf_formudata(libdw.dwarf_attr(entry, name, &attribute), &number);
    return number;
}

/* The entry that declares a function. That lies inside its class, where its code does not. */
static struct entry
declaration_of(struct entry function)
{
    static const unsigned links[] = {AT_ABSTRACT_ORIGIN, AT_SPECIFICATION};
    struct attribute attribute;
    struct entry target;

    for (size_t i = 0; i < DLS_COUNT(links); i++)
        if (libdw.dwarf_formref_die(libdw.dwarf_attr(&function, links[i], &attribute), &target))
            function = target;
    return function;
}

/* `owner` may be NULL. Its template arguments are left out, since they could fill the name. */
static void
prepend_owner(const char *owner, char name[DLS_REASON_MAX])
{
    char inner[DLS_REASON_MAX];
    int length = owner ? (int)strcspn(owner, "<") : 0;

    if (length == 0)
        return;
    dls_format(inner, sizeof(inner), "%s", name);
    dls_format(name, DLS_REASON_MAX, "%.*s%s%s", length, owner, inner[0] ? "::" : "", inner);
}

/* Returns whether the function lies inside another, which then takes its place in `*function`. */
static bool
prepend_owners(struct entry *function, char name[DLS_REASON_MAX])
{
    struct entry declaration = declaration_of(*function);
    struct entry *scopes = NULL;
    int count = libdw.dwarf_getscopes_die(&declaration, &scopes);
    bool is_nested = false;

    for (int i = 1; i < count && !is_nested; i++) {
        int tag = libdw.dwarf_tag(&scopes[i]);

        is_nested = tag == TAG_FUNCTION;
        if (is_nested)
            *function = scopes[i];
        if (is_nested || tag == TAG_NAMESPACE || tag == TAG_CLASS || tag == TAG_STRUCTURE)
            prepend_owner(libdw.dwarf_diename(&scopes[i]), name);
    }
    free(scopes);
    return is_nested;
}

/* Puts the namespaces, classes and functions round a function before its name. */
static void
qualify(struct entry function, char name[DLS_REASON_MAX])
{
    /* GCC makes a function of each OpenMP region, which the user knows by the one round it. */
    if (strstr(name, "._omp_fn."))
        name[0] = '\0';
    for (int i = 0; i < NESTING_MAX && prepend_owners(&function, name); i++)
        continue;
}

/* A compiler records a file as its command line named it, from the folder in which it ran. */
static void
find_source(struct entry *unit, const char *file, char path[DLS_PATH_MAX])
{
    struct attribute attribute;
    const char *folder = libdw.dwarf_formstring(libdw.dwarf_attr(unit, AT_FOLDER, &attribute));
    char real[DLS_PATH_MAX];

    if (file[0] != '/' && folder && folder[0] == '/')
        dls_format(path, DLS_PATH_MAX, "%s/%s", folder, file);
    else
        dls_format(path, DLS_PATH_MAX, "%s", file);
    if (path[0] == '/' && strstr(path, "./") && dls_real_path(path, real))
        memcpy(path, real, sizeof(real));
}

struct request {
    const char *path;
    const uintptr_t *offsets;
    size_t count;
    dlf_line_fn visit;
    void *data;
};

/* A frame, as libdw has it. */
struct found_frame {
    struct entry *unit;
    struct entry *function; /* NULL if only the symbol is known */
    const char *symbol, *file;
    int line;
};

static void
visit_frame(const struct request *request, size_t index, const struct found_frame *frame)
{
    const char *function = frame->function ? libdw.dwarf_diename(frame->function) : NULL;
    char name[DLS_REASON_MAX] = "";
    char path[DLS_PATH_MAX];

    if (!frame->file) {
        request->visit(request->data, index, function ? function : frame->symbol, NULL, 0);
        return;
    }
    find_source(frame->unit, frame->file, path);
    if (function)
        dls_format(name, sizeof(name), "%s", function);
    /* The search for a function's owners is slow, and no one will read those of the toolkit's. */
    if (function && !dlf_is_plumbing_source(path))
        qualify(*frame->function, name);
    if (!name[0] && frame->symbol)
        dls_format(name, sizeof(name), "%s", frame->symbol);
    request->visit(request->data, index, name, path, (unsigned long)frame->line);
}

static void
describe(const struct request *request, void *module, size_t index)
{
    uint64_t address = request->offsets[index];
    struct found_frame frame = {.symbol = libdw.dwfl_module_addrname(module, address)};

    frame.unit = find_unit(module, &address);

    void *row = frame.unit ? libdw.dwarf_getsrc_die(frame.unit, address) : NULL;
    void *files = NULL;

    if (!row || libdw.dwarf_lineno(row, &frame.line) != 0 ||
        libdw.dwarf_getsrcfiles(frame.unit, &files, NULL) != 0) {
        visit_frame(request, index, &frame);
        return;
    }
    frame.file = libdw.dwarf_linesrc(row, NULL, NULL);

    struct entry *scopes;
    int count = find_scopes(frame.unit, address, &scopes);

    for (struct entry *scope = scopes; count-- > 0 && !frame.function; scope++) {
        if (libdw.dwarf_tag(scope) == TAG_FUNCTION)
            frame.function = scope;
        if (libdw.dwarf_tag(scope) != TAG_INLINED_CALL)
            continue;
        frame.function = scope;
        visit_frame(request, index, &frame);
        frame.function = NULL;
        frame.file = libdw.dwarf_filesrc(files, number_of(scope, AT_CALL_FILE), NULL, NULL);
        frame.line = (int)number_of(scope, AT_CALL_LINE);
    }
    visit_frame(request, index, &frame);
    free(scopes);
}

static void *
serve(void *data)
{
    const struct request *request = data;
    const char *path = request->path;
    /* The standard search for separate debugging information may ask a server. This does not. */
    const struct callbacks callbacks = {.find_debuginfo = libdw.dwfl_build_id_find_debuginfo};
    void *session = libdw.dwfl_begin(&callbacks);
    void *module = session ? libdw.dwfl_report_elf(session, path, path, -1, 0, true) : NULL;

    if (module && libdw.dwfl_report_end(session, NULL, NULL) == 0)
        for (size_t i = 0; i < request->count; i++)
            describe(request, module, i);
    libdw.dwfl_end(session);
    return NULL;
}

/* The program chose the size of the caller's stack, so libdw gets a thread of its own. */
void
dlf_find_lines(const char *path, const uintptr_t *offsets, size_t count, dlf_line_fn visit,
               void *data)
{
    struct request request = {path, offsets, count, visit, data};
    pthread_t server;

    if (is_loaded() && start_thread(&server, serve, &request))
        pthread_join(server, NULL);
}
