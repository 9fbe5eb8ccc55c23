#include "fixture.h"

#include <stdlib.h>

#include "base/message.h"
#include "base/text.h"
#include "formats/loadable.h"

static dls_mutex lock = DLS_MUTEX_INIT;
static size_t unclaimed;
static char last_id[64], texts[4 * DLS_MESSAGE_MAX];
static cudlaMode mode;
static uint64_t live_before;
static void *stand_in_bytes;

static void
collect(void *data, dlashim_log_level level, const char *id, const char *text)
{
    (void)data;
    if (level > DLASHIM_LOG_WARNING)
        return;
    dls_mutex_lock(&lock);
    unclaimed++;
    dls_format(last_id, sizeof(last_id), "%s", id);
    dls_append(texts, sizeof(texts), "[%s] %s\n", id, text);
    dls_mutex_unlock(&lock);
}

void
fixture_forgive(void)
{
    dls_mutex_lock(&lock);
    unclaimed = 0;
    texts[0] = '\0';
    dls_mutex_unlock(&lock);
}

const char *
fixture_claim(const char *id, const char *words, const char *file, int line)
{
    static char claimed[sizeof(texts)];

    dls_mutex_lock(&lock);
    bool right =
        id ? unclaimed == 1 && strcmp(id, last_id) == 0 && strstr(texts, words) : !unclaimed;
    memcpy(claimed, texts, sizeof(texts));
    dls_mutex_unlock(&lock);
    fixture_forgive();
    if (!right) {
        print_error("expected [%s] %s, but got:\n%s\n", id ? id : "nothing", words, claimed);
        _fail(file, line);
    }
    return claimed;
}

int
fixture_setup(void **state)
{
    (void)state;
    mode = CUDLA_STANDALONE;
    dlashim_set_log_callback(collect, NULL);
    if (!dlashim_backend_is_fake()) {
        print_error("this suite needs DLASHIM_BACKEND=fake\n");
        return -1;
    }
    dlashim_fake_reset();
    fixture_forgive();
    live_before = dlashim_fake_live(DLASHIM_FAKE_ANY_OBJECT);
    return (int)dlashim_fake_configure("outputs=echo");
}

int
fixture_setup_hybrid(void **state)
{
    int result = fixture_setup(state);

    mode = CUDLA_CUDA_DLA;
    return result;
}

int
fixture_teardown(void **state)
{
    (void)state;
    free(stand_in_bytes);
    stand_in_bytes = NULL;
    assert_no_message();
    assert_int_equal(dlashim_fake_live(DLASHIM_FAKE_ANY_OBJECT), live_before);
    return 0;
}

cudlaMode
fixture_mode(void)
{
    return mode;
}

static size_t
parse_specs(const char *specs, cudlaModuleTensorDescriptor *tensors)
{
    char spec[256], reason[DLS_REASON_MAX];
    size_t count = 0;

    for (size_t length; (length = strcspn(specs += strspn(specs, " "), " ")); specs += length) {
        dls_format(spec, sizeof(spec), "%.*s", (int)length, specs);
        assert_true(count < RIG_MAX_TENSORS);
        if (!loadable_parse_spec(spec, &tensors[count++], reason))
            fail_msg("%s", reason);
    }
    return count;
}

struct stand_in
stand_in_of(const char *inputs, const char *outputs)
{
    cudlaModuleTensorDescriptor tensors[2 * RIG_MAX_TENSORS];
    char reason[DLS_REASON_MAX];
    size_t input_count = parse_specs(inputs, tensors), size = 0;
    size_t output_count = parse_specs(outputs, tensors + input_count);

    free(stand_in_bytes);
    stand_in_bytes = loadable_write(tensors, input_count, output_count, &size, reason);
    if (!stand_in_bytes)
        fail_msg("%s", reason);
    return (struct stand_in){stand_in_bytes, size};
}

struct stand_in
usual_stand_in(void)
{
    return stand_in_of("images':int8:dla_linear:1x1x64x64", "boxes':fp16:chw16:1x16x8x16");
}

void
rig_open_usual(struct rig *rig, cudlaMode in_mode)
{
    struct stand_in loadable = usual_stand_in();

    rig_open(rig, in_mode, 0, loadable.bytes, loadable.size);
}

void
assert_spoils_no_capture(void (*function)(void *), void *data)
{
    cudaStream_t capturing;
    cudaGraph_t graph;

    assert_ok(cudaStreamCreateWithFlags(&capturing, cudaStreamNonBlocking));
    assert_ok(cudaStreamBeginCapture(capturing, cudaStreamCaptureModeGlobal));
    test_thread_join(test_thread_start(function, data));
    assert_ok(cudaStreamEndCapture(capturing, &graph));
    assert_ok(cudaGraphDestroy(graph));
    assert_ok(cudaStreamDestroy(capturing));
}
