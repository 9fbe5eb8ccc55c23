/* Cuts PTX into tokens, and reads the pieces that modules and functions have in common. */
#pragma once

#include "arena.h"
#include "result.h"
#include "types.h"

enum token {
    TOKEN_END,
    TOKEN_NAME,   /* an opcode, a register, a label or a symbol */
    TOKEN_DOTTED, /* a directive or a modifier; its text leaves the dot out */
    TOKEN_NUMBER,
    TOKEN_STRING, /* its text leaves the quotes out */
    TOKEN_MARK    /* any other character */
};

/*
 * After a failure every token is TOKEN_END. So every loop over tokens ends, and a parser need not
 * check each step.
 */
struct lexer {
    const char *origin;            /* borrowed: the whole text, which ends with a zero */
    const char *at;                /* just after the token */
    struct kernels_result *result; /* borrowed */
    enum token token;
    struct slice text;
};

void lexer_start(struct lexer *lexer, const char *origin, const char *at,
                 struct kernels_result *result);
void lexer_next(struct lexer *lexer);
/* Adds the line of PTX to the reason. Returns false. */
bool lexer_fail(struct lexer *lexer, enum kernels_status status, const char *format, ...)
    DLS_PRINTF(3, 4);
bool lexer_no_memory(struct lexer *lexer);

static inline bool
lexer_ok(const struct lexer *lexer)
{
    return lexer->result->status == KERNELS_OK;
}

static inline bool
lexer_at_mark(const struct lexer *lexer, char mark)
{
    return lexer->token == TOKEN_MARK && lexer->text.start[0] == mark;
}

/* Each of these moves past the token if it is the one named. */
bool lexer_take_mark(struct lexer *lexer, char mark);
bool lexer_take_dotted(struct lexer *lexer, const char *word);
bool lexer_take_name(struct lexer *lexer, const char *name);

/* Each of these fails unless the text has what it names. */
void lexer_expect_mark(struct lexer *lexer, char mark);
struct slice lexer_expect(struct lexer *lexer, enum token token);
/* A whole number from 0 to `most`. */
uint64_t lexer_expect_count(struct lexer *lexer, uint64_t most);
/* A number with an optional sign, as the bits of a value of `type`. */
uint64_t lexer_expect_value(struct lexer *lexer, enum type type);
/* What may follow an address: nothing, "+4", "+-4" or "-4". */
uint64_t lexer_take_offset(struct lexer *lexer);

/* Moves past the next semicolon. */
void lexer_skip_statement(struct lexer *lexer);
/* Moves from an opening brace to the token after its partner, much faster than token by token. */
void lexer_skip_braces(struct lexer *lexer);

enum type type_named(struct slice name);

/* What follows the state space in a declaration, up to the name. */
struct declaration {
    enum type type;
    uint32_t element_size; /* with the length of a vector */
    uint32_t alignment;
    bool is_managed;
    bool is_texture; /* or a sampler, or a surface */
};

struct declaration lexer_expect_declaration(struct lexer *lexer);
/* Reads the dimensions after a name, if any. Returns the size in bytes, which is 0 for "[]". */
uint64_t lexer_take_dimensions(struct lexer *lexer, const struct declaration *declaration);
