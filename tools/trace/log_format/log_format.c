/* Formats log records, findings and summaries, for the preload and the fatrt program. */
#include "tools/trace/log_format/log_format.h"

#include "tools/trace/log_format/short_name.h"
#include "util/process/deadline.h"
#include "util/write_signals.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SYMBOL_CHARS "$0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"

const char *const finding_field_names[FINDING_FIELDS] = {"rule",      "message",    "library",
                                                         "function",  "cause",      "remedy",
                                                         "backtrace", "last_calls", "places"};

/* Room is kept for a newline and a NUL. */
static void page_put(struct page *page, const char *chars, size_t length) {
    size_t limit = PAGE_CAPACITY - (length == 1 && chars[0] == '\n' ? 1 : 2);
    size_t room = page->length < limit ? limit - page->length : 0;
    length = length < room ? length : room;
    memcpy(page->chars + page->length, chars, length);
    page->length += length;
    page->chars[page->length] = '\0';
}

void page_put_string(struct page *page, const char *string) {
    page_put(page, string, strlen(string));
}

void page_put_field(struct page *page, const char *string) {
    static const char digits[] = "0123456789abcdef";
    page_put_string(page, "\t");
    for (; *string; string++) {
        unsigned char c = (unsigned char)*string;
        if (c < ' ' || c == '\\' || c == LOG_MARK[0])
            page_put(page, (char[]){'\\', 'x', digits[c >> 4], digits[c & 15]}, 4);
        else
            page_put(page, string, 1);
    }
}

int64_t wall_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void page_begin_record(struct page *page, const char *process, int64_t age, const char *kind) {
    char numbers[48];
    snprintf(numbers, sizeof numbers, "\t%" PRId64 "\t%ld", wall_clock() - age,
             syscall(SYS_gettid));
    page->length = 0;
    page_put_string(page, LOG_MARK LOG_VERSION);
    page_put_field(page, process);
    page_put_string(page, numbers);
    page_put_field(page, kind);
}

bool page_write(int file, const struct page *page) {
    return write_without_signals(file, (struct span){(const uint8_t *)page->chars, page->length});
}

/* Not with strtod, whose decimal point is the program's locale's. */
int64_t hang_setting(const char *seconds) {
    struct span rest = span_trim(span_of_string(seconds ? seconds : ""));
    uint64_t whole = 0;
    if (!rest.size)
        return 0;
    if (rest.data[0] != '.' && (!span_take_number(&rest, &whole) || whole > 1000000))
        return -1;
    int64_t time = (int64_t)whole * 1000 * MILLISECOND;
    if (span_starts_with(rest, ".")) {
        rest = span_from(rest, 1);
        for (int64_t unit = 100 * MILLISECOND;
             rest.size && rest.data[0] >= '0' && rest.data[0] <= '9';
             unit /= 10, rest = span_from(rest, 1))
            time += (rest.data[0] - '0') * unit;
    }
    return (!rest.size || span_is(rest, "s")) && time >= 100 * MILLISECOND ? time : -1;
}

static void put_word(struct page *page, const char *word, size_t length, demangle_fn *demangler) {
    static char symbol[MAX_MANGLED_SIZE];
    static char name[16 << 10];
    enum demangled result = DEMANGLED_NOT;
    if (demangler && length > 1 && length < sizeof symbol) {
        *(char *)mempcpy(symbol, word, length) = '\0';
        result = demangler(symbol, name, sizeof name);
    }
    if (result == DEMANGLED_NOT) {
        page_put(page, word, length);
        return;
    }
    shorten_name(name, result == DEMANGLED_WHOLE);
    page_put_string(page, name);
}

static void put_lines(struct page *page, const char *text, demangle_fn *demangler) {
    while (*text) {
        size_t length = strspn(text, SYMBOL_CHARS);
        if (*text == '\n')
            page_put_string(page, "\n          ");
        else
            put_word(page, text, length ? length : 1, demangler);
        text += length ? length : 1;
    }
    page_put_string(page, "\n");
}

void page_put_finding(struct page *page, const char *const fields[FINDING_FIELDS], bool is_note,
                      demangle_fn *demangler) {
    static const struct {
        enum finding_field field;
        const char *label;
    } parts[] = {{FINDING_BACKTRACE, "  where:  "},
                 {FINDING_LAST_CALLS, "  calls:  "},
                 {FINDING_CAUSE, "  cause:  "},
                 {FINDING_REMEDY, "  remedy: "}};
    page_put_string(page, is_note ? "note: " : "");
    page_put_string(page, fields[FINDING_RULE]);
    page_put_string(page, ": ");
    put_lines(page, fields[FINDING_MESSAGE], demangler);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (fields[parts[i].field][0]) {
            page_put_string(page, parts[i].label);
            put_lines(page, fields[parts[i].field], demangler);
        }
}

void describe_process(uint64_t pid, const char *rank, struct text *out) {
    if (rank[0])
        text_add(out, "rank %s, ", rank);
    text_add(out, "pid %" PRIu64, pid);
}

bool note_is_in_summary(const char *rule) {
    return strcmp(rule, "failed-call") == 0 || strcmp(rule, "start-failed") == 0 ||
           strcmp(rule, "kernel-not-found") == 0;
}

void describe_totals(const struct totals *totals, struct text *out) {
    if (totals->findings)
        text_add(out, "%" PRIu64 " finding%s", totals->findings, plural(totals->findings));
    else
        text_add(out, "%s", totals->blind ? "nothing found, but not all was seen," : "no findings");
    text_add(out, " in %" PRIu64 " call%s and %" PRIu64 " launch%s", totals->calls,
             plural(totals->calls), totals->launches, totals->launches == 1 ? "" : "es");
}

void describe_late_loads(const struct totals *totals, struct text *out) {
    uint64_t tenths = totals->late_nanoseconds / (MILLISECOND / 10);
    if (totals->late_loads)
        text_add(out, "; %" PRIu64 " late load%s took %" PRIu64 ".%" PRIu64 " ms",
                 totals->late_loads, plural(totals->late_loads), tenths / 10, tenths % 10);
}
