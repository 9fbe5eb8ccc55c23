#include "forms.h"

#include <stdio.h>
#include <string.h>

enum {
    EDGES = 32
};

struct float_layout {
    unsigned fraction;
    unsigned exponent;
};

bool
form_parse(char *line, struct form *form)
{
    const char *fields[4] = {0};

    line[strcspn(line, "\r\n")] = '\0';
    for (size_t i = 0; i < 4 && line; i++) {
        fields[i] = line;
        line = strchr(line, '\t');
        if (line)
            *line++ = '\0';
    }
    *form = (struct form){.check = fields[0], .code = fields[2], .answer = fields[3]};
    return fields[2] && sscanf(fields[1], "%7s %7s %7s %7s %7s", form->types[0], form->types[1],
                               form->types[2], form->types[3], form->types[4]) >= 1;
}

/* Of the register that holds it. */
static unsigned
bits_of(const char *type)
{
    if (strstr(type, "64"))
        return 64;
    if (strstr(type, "x2"))
        return 32;
    return strstr(type, "16") || strstr(type, "8") ? 16 : 32;
}

/* Its fraction is 0 for anything but a float. */
static struct float_layout
layout_of(const char *type)
{
    if (strncmp(type, "bf16", 4) == 0)
        return (struct float_layout){7, 8};
    if (strncmp(type, "f16", 3) == 0)
        return (struct float_layout){10, 5};
    if (strcmp(type, "f32") == 0 || strcmp(type, "angle") == 0)
        return (struct float_layout){23, 8};
    if (strcmp(type, "f64") == 0)
        return (struct float_layout){52, 11};
    return (struct float_layout){0, 0};
}

static char *
write_operand(char *at, const char *type, char name, size_t index)
{
    if (strcmp(type, "pred") == 0)
        return at + sprintf(at,
                            ".reg .pred %%%c;\nld.global.b32 %%t, [%%in+%u];\n"
                            "and.b32 %%t, %%t, 1;\nsetp.ne.b32 %%%c, %%t, 0;\n",
                            name, (unsigned)index * 8, name);
    return at + sprintf(at, ".reg .b%u %%%c;\nld.global.b%u %%%c, [%%in+%u];\n", bits_of(type),
                        name, bits_of(type), name, (unsigned)index * 8);
}

void
form_write_ptx(const struct form *form, char ptx[FORM_PTX_MAX])
{
    static const char start[] =
        ".version 8.0\n.target sm_87\n.address_size 64\n"
        ".visible .entry form(.param .u64 operands, .param .u64 results)\n{\n"
        ".shared .align 8 .b8 slots[512];\n"
        ".reg .b32 %t, %i, %s, %h;\n.reg .b64 %in, %m, %g;\n.reg .pred %q;\n"
        "mov.u32 %t, %tid.x;\nmov.u32 %i, %ctaid.x;\nmad.lo.u32 %i, %i, 64, %t;\n"
        "ld.param.u64 %in, [operands];\nmad.wide.u32 %in, %i, 32, %in;\n"
        "ld.param.u64 %m, [results];\nmad.wide.u32 %m, %i, 8, %m;\n"
        "mov.u32 %s, slots;\nmad.lo.u32 %s, %t, 8, %s;\n"
        "cvt.u64.u32 %g, %s;\ncvta.shared.u64 %g, %g;\n"
        "and.b32 %h, %t, 16;\nshl.b32 %h, 0xffff, %h;\n";
    char *at = ptx + sprintf(ptx, "%s", start);
    unsigned bits = bits_of(form->types[0]);

    for (size_t i = 0; i < FORM_OPERANDS && form->types[1 + i][0]; i++)
        at = write_operand(at, form->types[1 + i], "abce"[i], i);
    if (strcmp(form->types[0], "pred") == 0)
        sprintf(at, ".reg .pred %%d;\n%s\nselp.b64 %%g, 1, 0, %%d;\nst.global.b64 [%%m], %%g;\n}\n",
                form->code);
    else
        sprintf(at, ".reg .b%u %%d;\n%s\nst.global.b64 [%%m], 0;\nst.global.b%u [%%m], %%d;\n}\n",
                bits, form->code, bits);
}

/* SplitMix64. */
static uint64_t
next_random(uint64_t *state)
{
    *state += UINT64_C(0x9e3779b97f4a7c15);

    uint64_t value = *state;

    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

/* Each size comes with both signs. */
static uint64_t
float_edge(struct float_layout layout, size_t index)
{
    uint64_t unit = UINT64_C(1) << layout.fraction; /* a step of the exponent */
    uint64_t sign = unit << layout.exponent;
    uint64_t infinity = sign - unit;
    uint64_t one = sign / 2 - unit;
    uint64_t large = one + (layout.exponent > 5 ? 31 : 14) * unit;
    const uint64_t sizes[EDGES / 2] = {
        0,
        1,
        unit - 1,
        unit,
        unit + 1,
        one - unit,
        one - 1,
        one,
        one + 1,
        one + unit / 2,
        one + unit + unit / 4,
        large,
        large + unit,
        infinity - 1,
        infinity,
        infinity + unit / 2,
    };

    return sizes[index / 2] | index % 2 * sign;
}

/* Most lie near 1, so that sums round, and some have few digits, so that there are ties. */
static uint64_t
float_random(struct float_layout layout, uint64_t *state)
{
    uint64_t unit = UINT64_C(1) << layout.fraction;
    uint64_t sign = unit << layout.exponent;
    uint64_t bits = next_random(state) & (2 * sign - 1);
    uint64_t choice = next_random(state);
    uint64_t exponent = sign / 2 / unit - 7 + (choice >> 8) % 16;

    if (choice % 8 == 0)
        return bits;
    if (choice % 8 == 1)
        exponent = (choice >> 8) % 4;
    if (choice % 8 == 2 && layout.exponent > 5)
        exponent = sign / 2 / unit - 30 + (choice >> 8) % 100;
    if (choice >> 4 & 1)
        bits &= UINT64_MAX << (choice >> 32) % layout.fraction;
    return (bits & (sign | (unit - 1))) | exponent * unit;
}

static uint64_t
integer_edge(unsigned bits, size_t index)
{
    uint64_t top = UINT64_C(1) << (bits - 1);
    const uint64_t sizes[EDGES / 2] = {
        0,     1,      2,      7,         127,        128,     255,     256,
        32767, 0xffff, 0xffef, 0x1000001, 0xffffffff, top / 2, top - 2, top - 1,
    };

    return index % 2 ? ~sizes[index / 2] : sizes[index / 2];
}

/* `edge` is EDGES or more for a random value. */
static uint64_t
make_value(const char *type, size_t edge, uint64_t *state)
{
    static const uint32_t counts[EDGES] = {
        0,  1,  2,  3,  4,  7,  8,  9,  12, 15,  16,  17,  23,  24,  30,         31,
        32, 33, 40, 47, 48, 62, 63, 64, 65, 127, 128, 255, 256, 257, 0x80000000, 0xffffffff,
    };
    struct float_layout layout = layout_of(type);
    uint64_t random = next_random(state);

    if (strcmp(type, "count") == 0)
        return edge < EDGES ? counts[edge] : random % 70;
    if (strcmp(type, "byte") == 0)
        return edge < EDGES ? counts[edge] & 0xff : random % 70;
    if (strcmp(type, "angle") == 0)
        return (random & 0x80000000) | (0x3c000000 + (random >> 32) % 0x04490fdb); /* up to pi */
    if (layout.fraction == 0 && edge < EDGES)
        return integer_edge(bits_of(type), edge);
    if (layout.fraction == 0)
        return random % 4 == 0 ? next_random(state) >> (random >> 8) % 64 : next_random(state);

    uint64_t value = edge < EDGES ? float_edge(layout, edge) : float_random(layout, state);

    if (strstr(type, "x2"))
        value |= float_random(layout, state) << 16;
    return value;
}

void
form_make_operands(const struct form *form, uint64_t operands[FORM_THREADS][FORM_OPERANDS])
{
    uint64_t state = 1;

    for (size_t thread = 0; thread < FORM_THREADS; thread++) {
        for (size_t i = 0; i < FORM_OPERANDS && form->types[1 + i][0]; i++) {
            size_t edge = i == 0 ? thread % EDGES : thread / EDGES;

            if (i >= 2)
                edge = next_random(&state) % EDGES;
            if (thread >= (size_t)EDGES * EDGES)
                edge = EDGES;
            operands[thread][i] = make_value(form->types[1 + i], edge, &state);
        }
    }
}

static uint64_t
without_payload(struct float_layout layout, uint64_t value)
{
    uint64_t unit = UINT64_C(1) << layout.fraction;
    uint64_t sign = unit << layout.exponent;

    return layout.fraction > 0 && (value & (sign - 1)) > sign - unit ? sign - 1 : value;
}

uint64_t
form_digest(const struct form *form, const uint64_t results[FORM_THREADS])
{
    struct float_layout layout = layout_of(form->types[0]);
    bool is_pair = strstr(form->types[0], "x2");
    uint64_t digest = 0;

    for (size_t i = 0; i < FORM_THREADS; i++) {
        uint64_t value = results[i];

        if (is_pair)
            value = without_payload(layout, value & 0xffff) | without_payload(layout, value >> 16)
                                                                  << 16;
        else
            value = without_payload(layout, value);
        digest ^= value;
        digest = next_random(&digest);
    }
    return digest >> 16;
}

size_t
form_sample_thread(size_t sample)
{
    return sample * EDGES + (7 * sample + 3) % EDGES;
}
