/* Turns the record of a failed assertion into text, with a small printf of its own. */
#include "lifecycle/fault/assert_record.h"

#include "fatbin/format/image_abi.h"
#include "util/span.h"

#include <math.h>

enum {
    MAX_WIDTH = 99
};

struct conversion {
    bool left, zeros, alternate;
    char sign;            /* '+', ' ' or 0 */
    int width, precision; /* the precision is -1 if none was given */
    char letter;
};

bool assert_record_take(const struct fatrt_assert_record *shared,
                        struct fatrt_assert_record *copy) {
    if (!__atomic_load_n(&shared->ready, __ATOMIC_ACQUIRE))
        return false;
    *copy = *shared;
    copy->file[sizeof copy->file - 1] = copy->function[sizeof copy->function - 1] = '\0';
    copy->condition[sizeof copy->condition - 1] = copy->format[sizeof copy->format - 1] = '\0';
    copy->strings[sizeof copy->strings - 1] = '\0';
    return true;
}

static void put_repeated(struct text *out, const char *character, int count) {
    for (; count > 0; count--)
        text_put(out, character, 1);
}

static void put_field(struct text *out, const struct conversion *conversion, const char *prefix,
                      int zeros, const char *body, size_t length) {
    int padding = conversion->width - (int)(strlen(prefix) + length) - (zeros > 0 ? zeros : 0);
    put_repeated(out, " ", conversion->left || conversion->zeros ? 0 : padding);
    text_put(out, prefix, strlen(prefix));
    put_repeated(out, "0", zeros);
    put_repeated(out, "0", conversion->zeros && !conversion->left ? padding : 0);
    text_put(out, body, length);
    put_repeated(out, " ", conversion->left ? padding : 0);
}

static void put_integer(struct text *out, const struct conversion *conversion, uint64_t magnitude,
                        bool negative) {
    char letter = conversion->letter;
    bool hexadecimal = letter == 'x' || letter == 'X' || letter == 'p';
    unsigned base = hexadecimal ? 16 : letter == 'o' ? 8 : 10;
    char digits[24];
    size_t start = sizeof digits;
    const char sign[] = {negative ? '-' : conversion->sign, '\0'};
    const char *prefix = base == 10                                ? sign
                         : letter != 'p' && !conversion->alternate ? ""
                         : letter == 'X'                           ? "0X"
                         : hexadecimal                             ? "0x"
                                                                   : "0";
    do
        digits[--start] =
            (letter == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[magnitude % base];
    while ((magnitude /= base));
    size_t length = sizeof digits - start;
    put_field(out, conversion, prefix, conversion->precision - (int)length, digits + start, length);
}

static void put_number(struct text *out, uint64_t number, int min_digits) {
    put_integer(out, &(struct conversion){.precision = min_digits}, number, false);
}

static void put_scientific(struct text *out, double number) {
    int exponent = 0;
    if (!isfinite(number)) {
        text_put_string(out, isnan(number) ? "nan" : "inf");
        return;
    }
    for (; number >= 9.999995; exponent++)
        number /= 10;
    for (; number > 0 && number < 0.9999995; exponent--)
        number *= 10;
    uint64_t digits = (uint64_t)(number * 1e5 + 0.5);
    put_number(out, digits / 100000, 1);
    text_put_string(out, ".");
    put_number(out, digits % 100000, 5);
    text_put_string(out, exponent < 0 ? "e-" : "e+");
    put_number(out, (uint64_t)(exponent < 0 ? -exponent : exponent), 2);
}

static void put_double(struct text *out, const struct conversion *conversion, double number,
                       bool in_signal) {
    const char sign[] = {signbit(number) ? '-' : conversion->sign, '\0'};
    int precision = conversion->precision;
    struct text body;
    text_clear(&body);
    number = signbit(number) ? -number : number;
    if (in_signal)
        put_scientific(&body, number);
    else if ((conversion->letter | 0x20) == 'f')
        text_add(&body, "%.*f", precision, number);
    else if ((conversion->letter | 0x20) == 'e')
        text_add(&body, "%.*e", precision, number);
    else
        text_add(&body, "%.*g", precision, number);
    put_field(out, conversion, sign, 0, body.chars, body.length);
}

/* The value's recorded kind decides how it is read. The conversion letter only picks the
 * notation. */
static void put_value(struct text *out, struct conversion conversion,
                      const struct fatrt_assert_record *record, size_t index, bool in_signal) {
    uint64_t bits = record->values[index];
    unsigned kind = record->kinds[index];
    if (kind == FATRT_ASSERT_DOUBLE) {
        double number = 0;
        memcpy(&number, &bits, sizeof number);
        put_double(out, &conversion, number, in_signal);
    } else if (kind == FATRT_ASSERT_STRING) {
        const char *string = bits < sizeof record->strings ? record->strings + bits : "";
        put_field(out, &conversion, "", 0, string, strnlen(string, (size_t)conversion.precision));
    } else if (conversion.letter == 'c') {
        put_field(out, &conversion, "", 0, &(char){(char)bits}, 1);
    } else {
        conversion.letter = (char)(kind == FATRT_ASSERT_POINTER ? 'p' : conversion.letter);
        bool negative = (kind == FATRT_ASSERT_INT32 || kind == FATRT_ASSERT_INT64) &&
                        (int64_t)bits < 0 && !strchr("xXop", conversion.letter);
        bits = negative ? -bits : kind == FATRT_ASSERT_INT32 ? (uint32_t)bits : bits;
        put_integer(out, &conversion, bits, negative);
    }
}

static int read_count(const char **at) {
    int count = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        count = count > MAX_WIDTH ? count : count * 10 + (**at - '0');
    return count > MAX_WIDTH ? MAX_WIDTH : count;
}

/* Reads what follows a percent sign. */
static struct conversion read_conversion(const char **at) {
    struct conversion conversion = {.precision = -1};
    for (; **at && strchr("-0#+ ", **at); ++*at) {
        conversion.left |= **at == '-';
        conversion.zeros |= **at == '0';
        conversion.alternate |= **at == '#';
        conversion.sign = (char)(**at == '+' || **at == ' ' ? **at : conversion.sign);
    }
    conversion.width = read_count(at);
    if (**at == '.') {
        ++*at;
        conversion.precision = read_count(at);
    }
    *at += strspn(*at, "hlLjtz");
    conversion.letter = **at;
    *at += **at != '\0';
    return conversion;
}

void assert_record_text(const struct fatrt_assert_record *record, bool in_signal,
                        struct text *out) {
    size_t index = 0;
    for (const char *at = record->format; *at;) {
        const char *start = at++;
        struct conversion conversion = {0};
        if (*start == '%')
            conversion = read_conversion(&at);
        bool fillable = conversion.letter && strchr("diuxXocspfFeEgGaA", conversion.letter) &&
                        index < FATRT_ASSERT_MOST_ARGS && record->kinds[index];
        if (fillable)
            put_value(out, conversion, record, index++, in_signal);
        else
            text_put(out, start, conversion.letter == '%' ? 1 : (size_t)(at - start));
    }
}

static void put_position(struct text *out, const char *name, const unsigned position[3]) {
    for (size_t i = 0; i < 3; i++) {
        text_put_string(out, i ? ", " : name);
        put_number(out, position[i], 1);
    }
    text_put_string(out, ")");
}

const char *assert_record_function(const struct fatrt_assert_record *record) {
    bool prefixed = span_starts_with(span_of_string(record->function), HOST_KERNEL_PREFIX);
    return record->function + (prefixed ? strlen(HOST_KERNEL_PREFIX) : 0);
}

void assert_record_describe(const struct fatrt_assert_record *record, bool in_signal,
                            struct text *out) {
    text_put_string(out, record->file);
    text_put_string(out, ":");
    put_number(out, record->line, 1);
    text_put_string(out, ": in ");
    text_put_string(out, assert_record_function(record));
    put_position(out, ", block (", record->block);
    put_position(out, ", thread (", record->thread);
    text_put_string(out, ": assertion `");
    text_put_string(out, record->condition);
    text_put_string(out, record->format[0] ? "` failed: " : "` failed");
    assert_record_text(record, in_signal, out);
}
