/* TensorRT's calibration caches, and the scale= option. */
#include <float.h>

#include "formats/scales.h"
#include "target.h"

static bool
run(const uint8_t *bytes, size_t size)
{
    static const cudlaModuleTensorDescriptor tensors[] = {
        {.name = "x"}, {.name = "x'"}, {.name = "a:b'"}};
    struct scale found[DLS_COUNT(tensors)] = {0};
    struct scales scales = {tensors, found, DLS_COUNT(tensors)};
    char *text = as_text(bytes, size), reason[DLS_REASON_MAX] = "";
    bool sound = scales_add_option(&scales, text) ||
                 explained(scales_add_text(&scales, "cache", text, size, reason), reason);

    for (size_t i = 0; i < scales.count; i++) {
        REQUIRE(found[i].value >= 0 && found[i].value <= FLT_MAX);
        REQUIRE(!found[i].fault || found[i].value == 0);
        sound = sound && explained(scale_check(&found[i], tensors[i].name, reason), reason);
    }
    free(text);
    return sound;
}

static void
seeds(seed_fn sound, seed_fn unsound)
{
    SEED(sound, "TRT-8602-EntropyCalibration2\nx: 3c010a14\nother: 0\na:b: 0x3f800000\n");
    SEED(sound, "\xef\xbb\xbf# comment\r\nx': 3c010a14\r\n\r\n");
    SEED(sound, "\xff\xfe\x3d\xd8\x00\xde:\0000\0\n\0");
    SEED(sound, "\xfe\xff\x20\xac\0:\0000");
    SEED(sound, "1\n(Unnamed ITensor* 5): nan\nx: 3c010a14\n");
    SEED(sound, "a:b:1.25e-2");
    SEED(unsound, "x: 7fc00000\n");
    SEED(unsound, "x: 3c010a14\nx: 3c010a15\n");
}

const struct target cache_target = {"cache", run, seeds};
