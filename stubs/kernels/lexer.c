#include "lexer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "softfloat.h"

#define VARIABLE_SIZE_MAX (UINT64_C(1) << 36)
#define ALIGNMENT_MAX 65536

/* Not <ctype.h>, whose answers depend on the program's locale. */
static bool
is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool
is_word(char c)
{
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

static const char *
skip_word(const char *at)
{
    while (is_word(*at))
        at++;
    return at;
}

/* Returns `at` itself if no comment starts there. */
static const char *
skip_comment(const char *at)
{
    if (at[0] == '/' && at[1] == '/')
        return at + strcspn(at, "\n");
    if (at[0] != '/' || at[1] != '*')
        return at;
    for (at += 2; *at; at++) {
        if (at[0] == '*' && at[1] == '/')
            return at + 2;
    }
    return at;
}

static const char *
skip_space(const char *at)
{
    for (;;) {
        while (*at == ' ' || (*at >= '\t' && *at <= '\r'))
            at++;

        const char *after = skip_comment(at);

        if (after == at)
            return at;
        at = after;
    }
}

/* Goes from an opening quote to the closing one, or to the end of the text. */
static const char *
skip_string(const char *at)
{
    for (at++; *at && *at != '"'; at++) {
        if (at[0] == '\\' && at[1])
            at++;
    }
    return at;
}

static const char *
skip_number(const char *start)
{
    const char *at = skip_word(start);
    bool is_decimal = !is_word(start[1]) || is_digit(start[1]) || (start[1] | 0x20) == 'e';

    if (*at == '.')
        at = skip_word(at + 1);
    if (is_decimal && (at[-1] | 0x20) == 'e' && (*at == '+' || *at == '-'))
        at = skip_word(at + 1);
    return at;
}

void
lexer_next(struct lexer *lexer)
{
    const char *start = skip_space(lexer->at);
    const char *end = start + 1;

    if (!*start || !lexer_ok(lexer)) {
        lexer->token = TOKEN_END;
        end = start;
    } else if (is_digit(*start)) {
        lexer->token = TOKEN_NUMBER;
        end = skip_number(start);
    } else if (is_word(*start) || *start == '%') {
        lexer->token = TOKEN_NAME;
        end = skip_word(end);
    } else if (*start == '.' && is_word(start[1])) {
        lexer->token = TOKEN_DOTTED;
        start++;
        end = skip_word(start);
        while (end[0] == ':' && end[1] == ':')
            end = skip_word(end + 2);
    } else if (*start == '"') {
        lexer->token = TOKEN_STRING;
        end = skip_string(start);
        start++;
    } else {
        lexer->token = TOKEN_MARK;
    }
    lexer->text = (struct slice){start, (size_t)(end - start)};
    lexer->at = end;
    if (lexer->token == TOKEN_STRING && *end)
        lexer->at++;
}

void
lexer_start(struct lexer *lexer, const char *origin, const char *at, struct kernels_result *result)
{
    *lexer = (struct lexer){.origin = origin, .at = at, .result = result};
    lexer_next(lexer);
}

bool
lexer_fail(struct lexer *lexer, enum kernels_status status, const char *format, ...)
{
    struct kernels_result *result = lexer->result;

    if (lexer_ok(lexer)) {
        size_t line = 1;
        va_list arguments;

        for (const char *at = lexer->origin; at < lexer->text.start; at++)
            line += *at == '\n';
        va_start(arguments, format);
        result_fail_list(result, status, format, arguments);
        va_end(arguments);
        dls_append(result->reason, sizeof(result->reason), " (line %zu of the PTX)", line);
    }
    lexer->token = TOKEN_END;
    return false;
}

bool
lexer_no_memory(struct lexer *lexer)
{
    lexer->token = TOKEN_END;
    return result_no_memory(lexer->result);
}

static void
fail_expecting(struct lexer *lexer, const char *what)
{
    if (lexer->token == TOKEN_END)
        lexer_fail(lexer, KERNELS_BAD_IMAGE, "the text ends where %s should be", what);
    else
        lexer_fail(lexer, KERNELS_BAD_IMAGE, "`%.*s` stands where %s should be", SLICE(lexer->text),
                   what);
}

static bool
take(struct lexer *lexer, bool matches)
{
    if (matches)
        lexer_next(lexer);
    return matches;
}

bool
lexer_take_mark(struct lexer *lexer, char mark)
{
    return take(lexer, lexer_at_mark(lexer, mark));
}

bool
lexer_take_dotted(struct lexer *lexer, const char *word)
{
    return take(lexer, lexer->token == TOKEN_DOTTED && slice_is(lexer->text, word));
}

bool
lexer_take_name(struct lexer *lexer, const char *name)
{
    return take(lexer, lexer->token == TOKEN_NAME && slice_is(lexer->text, name));
}

void
lexer_expect_mark(struct lexer *lexer, char mark)
{
    const char quoted[] = {'`', mark, '`', '\0'};

    if (!lexer_take_mark(lexer, mark))
        fail_expecting(lexer, quoted);
}

struct slice
lexer_expect(struct lexer *lexer, enum token token)
{
    static const char *const words[] = {
        [TOKEN_NAME] = "a name",
        [TOKEN_DOTTED] = "a directive",
        [TOKEN_NUMBER] = "a number",
        [TOKEN_STRING] = "a string",
    };
    struct slice text = lexer->text;

    if (take(lexer, lexer->token == token))
        return text;
    fail_expecting(lexer, words[token]);
    return slice_of("");
}

static bool
parse_digits(const char *at, const char *end, unsigned base, uint64_t *value)
{
    *value = 0;
    if (at >= end)
        return false;
    for (; at < end; at++) {
        unsigned digit = (unsigned)(*at - '0');

        if (!is_digit(*at))
            digit = (unsigned)((*at | 0x20) - 'a') + 10;
        if (*at == '.' || digit >= base || *value > (UINT64_MAX - digit) / base)
            return false;
        *value = *value * base + digit;
    }
    return true;
}

/* strtod() takes its decimal point from the locale, so it is given "15e-1" in place of "1.5". */
static bool
parse_decimal(struct slice text, uint64_t *bits)
{
    char digits[96] = "";
    size_t count = 0;
    long exponent = 0;
    bool after_point = false;
    const char *at = text.start;

    if (text.length > 64)
        return false;
    for (; is_digit(*at) || (*at == '.' && !after_point); at++) {
        if (*at == '.') {
            after_point = true;
        } else {
            digits[count++] = *at;
            exponent -= after_point;
        }
    }
    if ((*at | 0x20) == 'e') {
        char *end;
        long written = strtol(at + 1, &end, 10);

        if (written < -9999 || written > 9999)
            return false;
        exponent += written;
        at = end;
    } else if (!after_point) {
        return false;
    }
    dls_append(digits, sizeof(digits), "e%ld", exponent);
    *bits = bits_of_double(strtod(digits, NULL));
    return at == text.start + text.length;
}

/* Returns TYPE_S64, TYPE_F32 or TYPE_F64 by how the number is written, or TYPE_NONE. */
static enum type
parse_number(struct slice text, uint64_t *bits)
{
    const char *start = text.start;
    const char *end = start + text.length;
    int prefix = 0;
    unsigned base = 10;

    if (text.length > 1 && start[0] == '0') {
        prefix = start[1] | 0x20;
        base = 8;
    }
    if (prefix == 'f' && text.length == 10 && parse_digits(start + 2, end, 16, bits))
        return TYPE_F32;
    if (prefix == 'd' && text.length == 18 && parse_digits(start + 2, end, 16, bits))
        return TYPE_F64;
    if (prefix == 'x' || prefix == 'b') {
        base = prefix == 'x' ? 16 : 2;
        start += 2;
    }
    if (text.length > 1 && end[-1] == 'U')
        end--;
    if (parse_digits(start, end, base, bits))
        return TYPE_S64;
    if (text.length > 0 && parse_decimal(text, bits))
        return TYPE_F64;
    return TYPE_NONE;
}

uint64_t
lexer_expect_value(struct lexer *lexer, enum type type)
{
    bool negative = lexer_take_mark(lexer, '-');
    struct slice text = lexer_expect(lexer, TOKEN_NUMBER);
    uint64_t bits = 0;
    enum type written = parse_number(text, &bits);

    if (written == TYPE_S64 && !type_is_float(type))
        return negative ? 0 - bits : bits;
    if (type_is_float(written)) {
        if (negative)
            bits ^= float_sign(written);
        if (type_bits(type) == type_bits(written) && !type_is_pair(type))
            return bits;
        if (type_in(type, TYPES_FLOAT))
            return float_convert(type, written, bits, ROUND_NEAREST);
    }
    /* Zero is the one integer whose bits and value agree. */
    if (written != TYPE_S64 || bits != 0)
        lexer_fail(lexer, KERNELS_BAD_IMAGE, "`%.*s` is no number of the type needed", SLICE(text));
    return 0;
}

uint64_t
lexer_expect_count(struct lexer *lexer, uint64_t most)
{
    uint64_t count = lexer_expect_value(lexer, TYPE_U64);

    if (count <= most)
        return count;
    lexer_fail(lexer, KERNELS_BAD_IMAGE, "%" PRIu64 " is past the limit of %" PRIu64, count, most);
    return 0;
}

uint64_t
lexer_take_offset(struct lexer *lexer)
{
    if (lexer_take_mark(lexer, '+') || lexer_at_mark(lexer, '-'))
        return lexer_expect_value(lexer, TYPE_S64);
    return 0;
}

void
lexer_skip_statement(struct lexer *lexer)
{
    while (lexer->token != TOKEN_END && !lexer_at_mark(lexer, ';'))
        lexer_next(lexer);
    lexer_expect_mark(lexer, ';');
}

void
lexer_skip_braces(struct lexer *lexer)
{
    const char *at = lexer->at;
    size_t depth = 1;

    if (!lexer_at_mark(lexer, '{')) {
        fail_expecting(lexer, "`{`");
        return;
    }
    while (depth > 0) {
        while (*at && *at != '{' && *at != '}' && *at != '/' && *at != '"')
            at++;

        const char *after = skip_comment(at);

        if (after != at) {
            at = after;
            continue;
        }
        if (*at == '"')
            at = skip_string(at);
        if (!*at) {
            lexer_fail(lexer, KERNELS_BAD_IMAGE, "a `{` is never closed");
            return;
        }
        depth += *at == '{';
        depth -= *at == '}';
        at++;
    }
    lexer->at = at;
    lexer_next(lexer);
}

enum type
type_named(struct slice name)
{
    static const char *const names[TYPE_COUNT] = {
        "",   "pred", "b8",  "b16", "b32", "b64",  "u8",    "u16",    "u32", "u64",
        "s8", "s16",  "s32", "s64", "f16", "bf16", "f16x2", "bf16x2", "f32", "f64",
    };

    for (enum type type = TYPE_PRED; type < TYPE_COUNT; type++) {
        if (slice_is(name, names[type]))
            return type;
    }
    return TYPE_NONE;
}

static uint32_t
expect_alignment(struct lexer *lexer)
{
    uint32_t alignment = (uint32_t)lexer_expect_count(lexer, ALIGNMENT_MAX);

    if (alignment > 0 && (alignment & (alignment - 1)) == 0)
        return alignment;
    lexer_fail(lexer, KERNELS_BAD_IMAGE, "an alignment is not a power of two");
    return 1;
}

/* All that follows `.ptr` is about what the parameter points to, and changes nothing here. */
static void
skip_pointee(struct lexer *lexer)
{
    while (lexer->token == TOKEN_DOTTED) {
        if (lexer_take_dotted(lexer, "align"))
            expect_alignment(lexer);
        else
            lexer_next(lexer);
    }
}

struct declaration
lexer_expect_declaration(struct lexer *lexer)
{
    struct declaration declaration = {.alignment = 1};
    uint32_t length = 1;

    while (lexer->token == TOKEN_DOTTED) {
        struct slice word = lexer_expect(lexer, TOKEN_DOTTED);

        if (type_named(word) != TYPE_NONE) {
            declaration.type = type_named(word);
        } else if (slice_is(word, "align")) {
            declaration.alignment = expect_alignment(lexer);
        } else if (slice_is(word, "v2") || slice_is(word, "v4")) {
            length = (uint32_t)(word.start[1] - '0');
        } else if (slice_is(word, "ptr")) {
            skip_pointee(lexer);
        } else if (slice_is(word, "attribute")) {
            lexer_expect_mark(lexer, '(');
            declaration.is_managed = lexer_take_dotted(lexer, "managed");
            lexer_expect_mark(lexer, ')');
        } else if (slice_is(word, "texref") || slice_is(word, "surfref") ||
                   slice_is(word, "samplerref")) {
            declaration.type = TYPE_B64;
            declaration.is_texture = true;
        } else {
            lexer_fail(lexer, KERNELS_UNSUPPORTED, "it declares something with the unknown `.%.*s`",
                       SLICE(word));
        }
    }
    if (declaration.type == TYPE_NONE)
        fail_expecting(lexer, "a type");
    declaration.element_size = length * type_bits(declaration.type) / 8;
    if (declaration.alignment < declaration.element_size)
        declaration.alignment = declaration.element_size;
    return declaration;
}

uint64_t
lexer_take_dimensions(struct lexer *lexer, const struct declaration *declaration)
{
    uint64_t size = declaration->element_size;

    while (lexer_take_mark(lexer, '[')) {
        if (lexer_at_mark(lexer, ']'))
            size = 0;
        else
            size *= lexer_expect_count(lexer, VARIABLE_SIZE_MAX / (size + !size));
        lexer_expect_mark(lexer, ']');
    }
    return size;
}
