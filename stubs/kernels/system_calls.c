/*
 * printf() and assert() in a kernel.
 *
 * The compiler turns printf() into a call of vprintf() with the address of the format and that of
 * a buffer, which holds each argument at its natural alignment. All of it is read with the checks
 * of any other access. Each conversion is then handed to the C library's snprintf().
 */
#include <inttypes.h>
#include <stdlib.h>

#include "machine.h"

enum {
    FORMAT_MAX = 16 << 10, /* also the most for a string */
    OUTPUT_MAX = 64 << 10,
    WIDTH_MAX = 4096
};

/* One lane's call. */
struct caller {
    struct warp *warp;
    const struct instruction *call;
    unsigned lane;
    struct site site;
    uint64_t next_argument; /* a generic address */
    uint32_t argument_count;
    char format[FORMAT_MAX];
    char string[FORMAT_MAX];
    char output[OUTPUT_MAX];
    size_t length;
};

/* A conversion such as "%-8.3f", with any `*` already read. */
struct conversion {
    char flags[8];
    int width;
    int precision; /* negative if there is none */
    unsigned size; /* of an integer */
    char letter;
};

static bool
is_running(const struct caller *caller)
{
    return caller->warp->machine->result->status == KERNELS_OK;
}

static uint8_t *
parameter_bytes(const struct caller *caller, uint32_t index)
{
    const struct frame *frame = caller->warp->frame;

    return frame->local + (size_t)caller->lane * frame->function->code->local_size +
           caller->call->call->arguments[index].offset;
}

static uint64_t
parameter_value(const struct caller *caller, uint32_t index)
{
    uint64_t value = 0;

    memcpy(&value, parameter_bytes(caller, index), caller->call->call->arguments[index].size);
    return value;
}

/* Gives 0 after a fault. */
static uint64_t
read_memory(struct caller *caller, uint64_t address, unsigned size)
{
    struct instruction load = {
        .space = SPACE_GENERIC,
        .access = KERNELS_READ,
        .size = (uint8_t)size,
        .count = 1,
        .file = caller->call->file,
        .line = caller->call->line,
    };
    uint64_t value = 0;

    if (!is_running(caller))
        return 0;

    const uint8_t *bytes = site_reach(caller->warp, &load, caller->lane, address, &caller->site);

    if (bytes)
        memcpy(&value, bytes, size);
    return value;
}

/* Reads at most `size` - 1 characters. */
static const char *
read_string(struct caller *caller, uint64_t address, char *to, size_t size)
{
    size_t length = 0;

    for (; length + 1 < size; length++) {
        to[length] = (char)read_memory(caller, address + length, 1);
        if (!to[length])
            break;
    }
    to[length] = '\0';
    return to;
}

static uint64_t
read_argument(struct caller *caller, unsigned size)
{
    uint64_t address = align_up(caller->next_argument, size);

    caller->next_argument = address + size;
    caller->argument_count++;
    return read_memory(caller, address, size);
}

static int
parse_count(struct caller *caller, const char **at)
{
    int count = 0;

    if (**at == '*') {
        (*at)++;
        count = (int32_t)read_argument(caller, 4);
    }
    for (; **at >= '0' && **at <= '9'; (*at)++) {
        if (count >= 0 && count < WIDTH_MAX)
            count = count * 10 + (**at - '0');
    }
    if (count > WIDTH_MAX)
        return WIDTH_MAX;
    return count < -WIDTH_MAX ? -WIDTH_MAX : count;
}

/* `at` is just after the percent sign. Returns where the conversion's letter is. */
static const char *
parse_conversion(struct caller *caller, const char *at, struct conversion *conversion)
{
    *conversion = (struct conversion){.precision = -1, .size = 4};
    for (; *at && strchr("-+ #0", *at); at++) {
        if (!strchr(conversion->flags, *at))
            conversion->flags[strlen(conversion->flags)] = *at;
    }
    conversion->width = parse_count(caller, &at);
    if (*at == '.') {
        at++;
        conversion->precision = parse_count(caller, &at);
    }
    if (at[0] == 'h')
        conversion->size = at[1] == 'h' ? 1 : 2;
    else if (at[0] == 'l' && at[1] != 'l')
        conversion->size = sizeof(long);
    else if (at[0] && strchr("lzjt", at[0]))
        conversion->size = 8;
    at += strspn(at, "hlzjt");
    conversion->letter = *at;
    return at;
}

/* The format is made here from checked pieces, which the compiler cannot know. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static void
append(struct caller *caller, const char *flags, const char *ending, ...)
{
    size_t room = OUTPUT_MAX - caller->length;
    char format[32];
    va_list arguments;

    dls_format(format, sizeof(format), "%%%s%s", flags, ending);
    va_start(arguments, ending);

    int length = vsnprintf(caller->output + caller->length, room, format, arguments);

    va_end(arguments);
    if (length > 0)
        caller->length += (size_t)length < room ? (size_t)length : room - 1;
}
#pragma GCC diagnostic pop

static void
print_integer(struct caller *caller, const struct conversion *conversion)
{
    const char ending[] = {'*', '.', '*', 'l', 'l', conversion->letter, '\0'};
    uint64_t mask = low_bits(8 * conversion->size);
    uint64_t value = read_argument(caller, conversion->size == 8 ? 8 : 4) & mask;

    if (strchr("di", conversion->letter) && value > mask / 2)
        value |= ~mask;
    append(caller, conversion->flags, ending, conversion->width, conversion->precision,
           (unsigned long long)value);
}

static void
print_string(struct caller *caller, const struct conversion *conversion)
{
    uint64_t address = read_argument(caller, 8);
    size_t room = FORMAT_MAX;
    const char *text = "(null)";

    if (conversion->precision >= 0)
        room = (size_t)conversion->precision + 1;
    if (address != 0)
        text = read_string(caller, address, caller->string, room);
    append(caller, conversion->flags, "*s", conversion->width, text);
}

/* Returns false if it is no conversion that is known. */
static bool
print_conversion(struct caller *caller, const struct conversion *conversion)
{
    char letter = conversion->letter;

    if (letter == '%') {
        append(caller, "", "%");
    } else if (letter == 's') {
        print_string(caller, conversion);
    } else if (letter == 'c') {
        append(caller, conversion->flags, "*c", conversion->width, (int)read_argument(caller, 4));
    } else if (letter == 'p') {
        uint64_t address = read_argument(caller, 8);
        char text[24] = "(nil)";

        if (address != 0)
            dls_format(text, sizeof(text), "0x%" PRIx64, address);
        append(caller, conversion->flags, "*s", conversion->width, text);
    } else if (letter && strchr("diouxX", letter)) {
        print_integer(caller, conversion);
    } else if (letter && strchr("aAeEfFgG", letter)) {
        const char ending[] = {'*', '.', '*', letter, '\0'};

        append(caller, conversion->flags, ending, conversion->width, conversion->precision,
               double_of_bits(read_argument(caller, 8)));
    } else {
        return false;
    }
    return true;
}

static void
print_format(struct caller *caller)
{
    for (const char *at = caller->format; *at; at++) {
        struct conversion conversion;

        if (*at == '%') {
            const char *letter = parse_conversion(caller, at + 1, &conversion);

            if (print_conversion(caller, &conversion)) {
                at = letter;
                continue;
            }
        }
        if (caller->length + 1 < OUTPUT_MAX)
            caller->output[caller->length++] = *at;
    }
}

/* Its result is the number of arguments, or -1 if there is no format. */
static void
call_printf(struct caller *caller)
{
    const struct kernels_host *host = &caller->warp->machine->launch->host;
    uint64_t format = parameter_value(caller, 1);

    caller->next_argument = parameter_value(caller, 2);
    caller->argument_count = UINT32_MAX;
    caller->length = 0;
    if (format != 0) {
        caller->argument_count = 0;
        read_string(caller, format, caller->format, FORMAT_MAX);
        print_format(caller);
    }
    if (is_running(caller) && host->print)
        host->print(host->data, caller->output, caller->length);
    memcpy(parameter_bytes(caller, 0), &caller->argument_count, sizeof(uint32_t));
}

static void
call_assert(struct caller *caller)
{
    struct kernels_result *result = caller->warp->machine->result;
    const char *test = read_string(caller, parameter_value(caller, 0), caller->format, 512);
    const char *file = read_string(caller, parameter_value(caller, 1), caller->string, FORMAT_MAX);
    const char *function = read_string(caller, parameter_value(caller, 3), caller->output, 400);

    if (!is_running(caller))
        return;
    warp_fault(caller->warp, caller->call, caller->lane, KERNELS_ASSERT,
               "the assertion `%s` failed in %s", test, function);

    /* An assertion knows its own line, even in a build that has no others. */
    dls_format(result->file, sizeof(result->file), "%s", file);
    result->line = (uint32_t)parameter_value(caller, 2);
}

bool
system_call(struct warp *warp, const struct instruction *instruction, uint32_t lanes)
{
    struct caller *caller = malloc(sizeof(*caller));

    if (!caller)
        return result_no_memory(warp->machine->result);
    caller->warp = warp;
    caller->call = instruction;
    caller->site = (struct site){0};
    while (lanes && is_running(caller)) {
        caller->lane = lanes_take(&lanes);
        if (instruction->call->system == SYSTEM_PRINTF)
            call_printf(caller);
        else
            call_assert(caller);
    }
    free(caller);
    return warp->machine->result->status == KERNELS_OK;
}
