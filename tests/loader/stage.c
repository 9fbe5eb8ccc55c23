#include "stage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/loadable.h"

static char build[DLS_PATH_MAX], folder[DLS_PATH_MAX];
static struct os_variable variables[32];
static size_t variable_count;
static char *output;

static void
make_plain(char *text)
{
    char *to = text;

    for (; *text; text++)
        if (*text != '\r')
            *to++ = *text == '\\' ? '/' : *text;
    *to = '\0';
}

const char *
text_of(const char *format, ...)
{
    static char ring[64][DLS_PATH_MAX];
    static size_t next;
    char *text = ring[next++ % DLS_COUNT(ring)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(ring[0]), format, arguments);
    va_end(arguments);
    return text;
}

const char *
at(const char *path)
{
    return text_of("%s/%s", folder, path);
}

const char *
built(const char *path)
{
    return text_of("%s/%s", build, path);
}

const char *
fixture(const char *library)
{
    return text_of("%s/tests/loader/%s%s", build, library, os_library_suffix);
}

bool
is_sanitised(void)
{
    const char *sanitizer = dls_getenv("DLASHIM_TEST_SANITIZE");

    return sanitizer && strcmp(sanitizer, "none") != 0;
}

void
set(const char *name, const char *value)
{
    size_t i = 0;

    while (i < variable_count && strcmp(variables[i].name, name) != 0)
        i++;
    assert_true(i < DLS_COUNT(variables));
    variable_count += i == variable_count;
    dls_format(variables[i].name, sizeof(variables[i].name), "%s", name);
    dls_format(variables[i].value, sizeof(variables[i].value), "%s", value);
}

int
stage_setup(void **state)
{
    static const char *const unwanted[] = {"CUDA_HOME",       "CUDA_PATH",  "CONDA_PREFIX",
                                           "VIRTUAL_ENV",     "LD_PRELOAD", "LD_LIBRARY_PATH",
                                           "DLASHIM_BACKEND", "PATH"};
    const char *root = dls_getenv("DLASHIM_TEST_BUILD"), *asan = dls_getenv("ASAN_OPTIONS");

    (void)state;
    if (!root || !dls_real_path(root, build))
        return -1;
    make_plain(build);
    dls_format(folder, sizeof(folder), "%s/tests/loader/stage-%" PRIu64, build, dls_process_id());
    os_remove(folder);
    os_make_folder(folder);
    variable_count = 0;
    /* A wrapper has to be found in PATH, which only Windows searches for libraries. */
    for (size_t i = 0; i < DLS_COUNT(unwanted) - !!dls_getenv("DLASHIM_TEST_WRAPPER"); i++)
        set(unwanted[i], "");
    set("DLASHIM_CUDA_DRIVER", at("no driver")); /* not the machine's own */
    set("ASAN_OPTIONS", text_of("%s:verify_asan_link_order=0", asan ? asan : ""));
    return 0;
}

int
stage_teardown(void **state)
{
    (void)state;
    os_remove(folder);
    free(output);
    output = NULL;
    return 0;
}

char *
read_whole(const char *path, size_t *size)
{
    FILE *file = dls_fopen(path, 'r');

    if (!file)
        fail_msg("cannot read %s", path);
    fseek(file, 0, SEEK_END);
    *size = (size_t)ftell(file);
    fseek(file, 0, SEEK_SET);

    char *bytes = calloc(1, *size + 1);

    assert_int_equal(fread(bytes, 1, *size, file), *size);
    fclose(file);
    return bytes;
}

bool
exists(const char *path)
{
    char real[DLS_PATH_MAX];

    return dls_real_path(path, real);
}

const char *
put_bytes(const void *bytes, size_t size, const char *path)
{
    char parent[DLS_PATH_MAX];

    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        dls_format(parent, sizeof(parent), "%s/%.*s", folder, (int)(slash - path), path);
        os_make_folder(parent);
    }
    const char *full = at(path);
    FILE *file = dls_fopen(full, 'w');

    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return full;
}

const char *
put_text(const char *text, const char *path)
{
    return put_bytes(text, strlen(text), path);
}

const char *
put(const char *source, const char *path)
{
    size_t size;
    char *bytes = read_whole(source, &size);
    const char *full = put_bytes(bytes, size, path);

    free(bytes);
    return full;
}

void
put_loadable(void)
{
    cudlaModuleTensorDescriptor tensors[2];
    char reason[DLS_REASON_MAX];
    size_t size = 0;

    assert_true(loadable_parse_spec("in:int8:dla_linear:1x1x64x64", &tensors[0], reason));
    assert_true(loadable_parse_spec("out:int8:dla_linear:1x1x64x64", &tensors[1], reason));

    void *bytes = loadable_write(tensors, 1, 1, &size, reason);

    put_bytes(bytes, size, "net");
    free(bytes);
}

const char *
put_program(const char *name)
{
    const char *path = text_of("bin/%s%s", name, os_program_suffix);

    if (strncmp(name, "probe", 5) == 0 && !exists(at("bin/" DLS_CUDLA_NAME)))
        put(THE_SHIM, "bin/" DLS_CUDLA_NAME);
    if (!exists(at(path)))
        os_make_executable(put(built(text_of("tests/loader/%s", dls_base_name(path))), path));
    return at(path);
}

void
run_file(const char *path, const char *steps)
{
    const char *log = at("output");
    size_t size;

    os_remove(log);

    int status = os_run(path, steps, folder, log, variables, variable_count);

    free(output);
    output = read_whole(log, &size);
    make_plain(output);
    if (status == 0)
        return;
    fputs(output, stderr); /* fail_msg would cut a sanitizer's report short */
    fail_msg("`%s %s` ended with %d", path, steps, status);
}

void
run(const char *program, const char *steps)
{
    run_file(put_program(program), steps);
}

const char *
printed(void)
{
    return output;
}

size_t
times_printed(const char *text)
{
    size_t count = 0;

    for (const char *found = output; (found = strstr(found, text)); found++)
        count++;
    return count;
}

void
stage_expect(int times, const char *text, const char *file, int line)
{
    size_t count = times_printed(text);

    if (times < 0 ? count > 0 : count == (size_t)times)
        return;
    fprintf(stderr, "\"%s\" appears %zu times in:\n%s\n", text, count, output);
    _fail(file, line);
}

void
assert_search_order(const char *program, const char *what, const char *library,
                    const char *const *paths)
{
    char line[DLS_PATH_MAX];

    for (size_t i = 0; paths[i]; i++)
        put(library, paths[i]);
    for (; *paths; paths++) {
        run(program, "diagnose");

        const char *start = strstr(output, text_of("\n%s is ", what));

        assert_non_null(start);
        dls_format(line, sizeof(line), "%.*s", (int)strcspn(start + 1, "\n"), start + 1);
        if (!strstr(line, text_of("/%s", *paths)))
            fail_msg("expected %s, but got:\n%s", *paths, output);
        os_remove(at(*paths));
    }
}
