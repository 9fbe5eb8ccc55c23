/* The reader of TensorRT's logs. "Sound" means that it found a layer. */
#include "formats/trtexec.h"
#include "target.h"

static void
on_gpu(void *room, const char *layer)
{
    REQUIRE(strlen(layer) <= *(size_t *)room);
}

static void
on_dla(void *room, const char *first, const char *last)
{
    on_gpu(room, first);
    on_gpu(room, last);
}

static bool
run(const uint8_t *bytes, size_t size)
{
    char *text = as_text(bytes, size);
    bool sound = trtexec_read(text, &(struct trtexec_visitor){on_gpu, on_dla, &size});

    free(text);
    return sound;
}

static void
seeds(seed_fn sound, seed_fn unsound)
{
    SEED(sound, "[DlaLayer] {ForeignNode[a + (Unnamed Layer* 1)...b || c]}\n");
    SEED(sound, "[GpuLayer] POINTWISE: PWN(PWN(a), b)\r\n");
    SEED(sound, "Layer 'a' (SHUFFLE): Unsupported on DLA.\n");
    SEED(unsound, "DLA: Layer 'a\n");
}

const struct target trtexec_target = {"trtexec", run, seeds};
