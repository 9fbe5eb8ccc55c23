/* An instruction's modifiers are a set: only its types have an order. Taking one removes it. */
#include "decoder.h"

void
refuse_form(struct decoder *decoder)
{
    lexer_fail(&decoder->lexer, KERNELS_UNSUPPORTED,
               "it uses `%.*s`, which the interpreter does not know", SLICE(decoder->spelling));
}

void
refuse_feature(struct decoder *decoder, const char *feature)
{
    lexer_fail(&decoder->lexer, KERNELS_UNSUPPORTED,
               "it uses %s, which the interpreter does not run", feature);
}

static void
remove_modifier(struct decoder *decoder, uint32_t index)
{
    decoder->modifier_count--;
    memmove(&decoder->modifiers[index], &decoder->modifiers[index + 1],
            (decoder->modifier_count - index) * sizeof(decoder->modifiers[0]));
}

int
take_choice(struct decoder *decoder, const char *words)
{
    for (int choice = 0; *words; choice++) {
        size_t length = strcspn(words, " ");

        for (uint32_t i = 0; i < decoder->modifier_count; i++) {
            struct slice modifier = decoder->modifiers[i];

            if (modifier.length == length && memcmp(modifier.start, words, length) == 0) {
                remove_modifier(decoder, i);
                return choice;
            }
        }
        words += length;
        words += *words == ' ';
    }
    return -1;
}

int
expect_choice(struct decoder *decoder, const char *words)
{
    int choice = take_choice(decoder, words);

    if (choice >= 0)
        return choice;
    refuse_form(decoder);
    return 0;
}

bool
take_modifier(struct decoder *decoder, const char *word)
{
    return take_choice(decoder, word) == 0;
}

unsigned
take_flag(struct decoder *decoder, const char *word, unsigned flag)
{
    return take_modifier(decoder, word) ? flag : 0;
}

static uint32_t
first_type_index(const struct decoder *decoder)
{
    uint32_t index = 0;

    while (index < decoder->modifier_count && type_named(decoder->modifiers[index]) == TYPE_NONE)
        index++;
    return index;
}

enum type
peek_type(const struct decoder *decoder)
{
    uint32_t index = first_type_index(decoder);

    return index < decoder->modifier_count ? type_named(decoder->modifiers[index]) : TYPE_NONE;
}

enum type
expect_type(struct decoder *decoder, uint32_t set)
{
    enum type type = peek_type(decoder);

    if (!type_in(type, set)) {
        refuse_form(decoder);
        return (enum type)__builtin_ctz(set);
    }
    remove_modifier(decoder, first_type_index(decoder));
    return type;
}
