/* DLASHIM_FAKE. A zero byte splits the input into the key and value of dlashim_fake_set(). */
#include "core/options.h"

#include "target.h"

static bool
same_switches(const struct dlf_options *a, const struct dlf_options *b)
{
    return a->profile == b->profile && a->echo == b->echo && a->real_cuda == b->real_cuda &&
           a->lazy == b->lazy && a->kernels == b->kernels && a->inputs == b->inputs &&
           a->latency == b->latency && a->patience == b->patience && a->threads == b->threads;
}

static bool
run(const uint8_t *bytes, size_t size)
{
    char *text = as_text(bytes, size), reason[DLS_REASON_MAX] = "";
    const char *value = strlen(text) < size ? text + strlen(text) + 1 : NULL;
    struct dlf_options options = dlf_default_options(), before = options, copy;
    bool sound = explained(dlf_parse_options(&options, text, value, reason), reason);

    if (sound) {
        REQUIRE(options.profile && !(options.real_cuda && options.lazy));
        for (const struct dlf_setting *at = options.settings; at; at = at->next)
            REQUIRE(at->value[0] && (at->key != DLF_KEY_FAIL || (at->countdown && at->status)));
        /* Saying it all again changes nothing. */
        REQUIRE(dlf_copy_options(&copy, &options));
        REQUIRE(dlf_parse_options(&copy, text, value, reason) && same_switches(&copy, &options));
        dlf_free_settings(copy.settings);
    } else {
        REQUIRE(same_switches(&options, &before) && !options.settings);
    }
    dlf_free_settings(options.settings);
    free(text);
    return sound;
}

static void
seeds(seed_fn sound, seed_fn unsound)
{
    SEED(sound, "outputs=echo, profile=orin-nx,complete=lazy,kernels=skip,hold=all,inputs=keep");
    SEED(sound, "onnx=\"a,\"\"b\"\".onnx\",scales='c d',scale=x:y:7.8e-3,threads=0x10,cuda=real");
    SEED(sound, "fail=task@1:DlaErrNoMem,fail=cudlaSubmitTask@2:4,fail=cuMemAlloc_v2@3:2");
    SEED(sound, "fail=NvSciBufObjAlloc@1:NvSciError_BadParameter,fail=cudaMalloc@1:0x2");
    SEED(sound, "latency=1.5ms,patience=off,files=d,for=x,summary=s,onnxruntime=o");
    SEED(sound, "onnx\0a,\"b");
    SEED(unsound, "cuda=real,complete=lazy");
    SEED(unsound, "latency=1e400s");
    SEED(unsound, "onnx='\x1b[2J");
}

const struct target options_target = {"options", run, seeds};
