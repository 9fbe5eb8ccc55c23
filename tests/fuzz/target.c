#include "target.h"

#include "base/text.h"

const struct target *const targets[] = {
    &cache_target, &elf_target,       &ld_conf_target, &loadable_target,
    &net_target,   &npy_target,       &onnx_target,    &options_target,
    &pe_target,    &recording_target, &spec_target,    &trtexec_target,
    NULL,
};

void
broken_promise(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

char *
as_text(const uint8_t *bytes, size_t size)
{
    char *text = calloc(1, size + 1);

    REQUIRE(text);
    return size ? memcpy(text, bytes, size) : text;
}

bool
explained(bool sound, const char reason[DLS_REASON_MAX])
{
    char safe[DLS_ESCAPED(DLS_REASON_MAX)];

    if (sound)
        return true;
    REQUIRE(reason[0] && memchr(reason, '\0', DLS_REASON_MAX));
    for (const char *at = dls_escape(safe, sizeof(safe), reason, DLS_FOR_TERMINAL); *at; at++)
        REQUIRE((unsigned char)*at >= ' ' && *at != 0x7f);
    return false;
}
