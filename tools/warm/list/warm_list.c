/* Reads and writes the text of a warm list. */
#include "tools/warm/list/warm_list.h"

#include "fatbin/format/image.h"
#include "util/write_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK "fatrt-warm"
#define VERSION "1"
#define MAX_SIZE (UINT64_C(256) << 20)
#define BLANKS " \t\r"

enum {
    FIELDS = 6,
    SAMPLES = 64,
    SAMPLE_SIZE = 4096
};

static const char *const kind_names[LOAD_KINDS] = {"library", "library-copy", "module", "hip",
                                                   "other"};

/* 64-bit FNV-1a. Lists store it, so it must never change. */
static uint64_t add_to_hash(uint64_t hash, struct span bytes) {
    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ bytes.data[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* Of a large image it reads only samples, since the driver reads only the part for one GPU. */
struct image_identity identify_image(enum load_kind kind, struct span image) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; image.size > HASHED_WHOLE && i < SAMPLES; i++)
        hash = add_to_hash(
            hash, span_slice(image, (image.size - SAMPLE_SIZE) * i / (SAMPLES - 1), SAMPLE_SIZE));
    return (struct image_identity){
        kind, image.size > HASHED_WHOLE ? hash : add_to_hash(hash, image), image.size};
}

static int compare_numbers(uint64_t left, uint64_t right) {
    return (left > right) - (left < right);
}

int compare_identities(const struct image_identity *left, const struct image_identity *right) {
    int order = compare_numbers(left->size, right->size);
    order = order ? order : compare_numbers(left->hash, right->hash);
    return order ? order : compare_numbers(left->kind, right->kind);
}

static int compare_entries(const void *left, const void *right) {
    const struct warm_entry *a = left;
    const struct warm_entry *b = right;
    int order = compare_identities(&a->image, &b->image);
    order = order ? order : strcmp(a->kernel, b->kernel);
    order = order ? order : strcmp(a->file, b->file);
    return order ? order : compare_numbers(a->offset, b->offset);
}

static bool take_number(const char *field, int base, uint64_t *number) {
    size_t digits = strspn(field, base == 16 ? "0123456789abcdefABCDEF" : "0123456789");
    *number = strtoull(field, NULL, base);
    return digits && digits <= 16 && !field[digits];
}

/* In place. */
static bool unescape(char *field) {
    char *to = field;
    for (const char *from = field; *from; to++) {
        uint64_t byte = (unsigned char)*from;
        bool is_escape = *from == '\\';
        if (is_escape ? from[1] != 'x' || !from[2] || !from[3] ||
                            !take_number((char[]){from[2], from[3], 0}, 16, &byte) || !byte
                      : byte < ' ')
            return false;
        from += is_escape ? 4 : 1;
        *to = (char)byte;
    }
    *to = '\0';
    return true;
}

static const char *take_entry(char *const fields[FIELDS + 1], struct warm_list *list) {
    struct warm_entry entry = {.file = fields[4], .kernel = fields[5]};
    while (entry.image.kind < LOAD_KINDS && strcmp(fields[0], kind_names[entry.image.kind]) != 0)
        entry.image.kind++;
    if (entry.image.kind == LOAD_KINDS)
        return "it does not begin with a kind of load, such as \"library\"";
    if (!fields[FIELDS - 1] || fields[FIELDS])
        return "an entry has six fields";
    if (strlen(fields[1]) != 16 || !take_number(fields[1], 16, &entry.image.hash) ||
        !take_number(fields[2], 10, &entry.image.size) ||
        !take_number(fields[3], 10, &entry.offset))
        return "its hash, size or offset is damaged";
    if (!unescape(fields[4]) || !unescape(fields[5]))
        return "a name has a control character or a bad escape";
    blob_append(&list->entries, SPAN_OF(&entry));
    return NULL;
}

/* Lists may be joined with cat, so the first line may come again. It returns what is wrong, or
 * null. */
static const char *take_line(char *line, struct warm_list *list, bool *has_mark) {
    char *fields[FIELDS + 1];
    char *rest = NULL;
    if (line[strspn(line, BLANKS)] == '#') {
        blob_append(&list->comments, span_trim(span_of_string(line)));
        blob_append(&list->comments, span_of_string("\n"));
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = strtok_r(i ? NULL : line, BLANKS, &rest);
    if (!fields[0])
        return NULL;
    if (strcmp(fields[0], MARK) != 0)
        return *has_mark ? take_entry(fields, list)
                         : "it is no warm list, which begins with \"" MARK " " VERSION "\"";
    *has_mark = true;
    return fields[1] && strcmp(fields[1], VERSION) == 0 ? NULL
                                                        : "it has another format than " VERSION
                                                          "; read it with a newer fatrt";
}

static void sort_entries(struct warm_list *list) {
    struct warm_entry *entries = (struct warm_entry *)list->entries.data;
    size_t count = warm_list_count(list);
    size_t kept = 0;
    if (count)
        qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++)
        if (!kept || compare_entries(&entries[kept - 1], &entries[i]) != 0)
            entries[kept++] = entries[i];
    list->entries.size = kept * sizeof *entries;
}

bool warm_list_read(int file, struct warm_list *list, struct text *why) {
    int error = blob_read(&list->text, file, MAX_SIZE);
    bool has_mark = false;
    blob_append_zeros(&list->text, 1);
    if (error || list->text.failed)
        return refuse(why, "cannot read it: %s",
                      error == EFBIG ? "a list may have 256 MiB at most"
                                     : error_text(error ? error : ENOMEM));
    struct span rest = {list->text.data, list->text.size - 1};
    const char *advice = format_advice(rest);
    for (size_t number = 1; rest.size; number++) {
        rest = span_from(rest, span_bom_size(rest));
        struct span line = span_cut(&rest, '\n');
        char *chars = (char *)(uintptr_t)line.data; /* we own the buffer */
        if (!line.size)
            continue;
        chars[line.size] = '\0';
        const char *flaw = strlen(chars) < line.size ? "it has a NUL character"
                                                     : take_line(chars, list, &has_mark);
        if (flaw)
            return refuse(why, "line %zu: %s", number, advice && !has_mark ? advice : flaw);
    }
    sort_entries(list);
    return (!list->entries.failed && !list->comments.failed) || refuse(why, "out of memory");
}

void warm_list_free(struct warm_list *list) {
    blob_free(&list->text);
    blob_free(&list->entries);
    blob_free(&list->comments);
}

static void put_name(const char *name, char end, struct blob *out) {
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        char escape[8];
        snprintf(escape, sizeof escape, "\\x%02x", *at);
        blob_append(out, *at <= ' ' || *at == '\\' || *at > '~' ? span_of_string(escape)
                                                                : (struct span){at, 1});
    }
    blob_append(out, SPAN_OF(&end));
}

static void put_entry(const struct warm_entry *entry, struct blob *out) {
    char numbers[96];
    snprintf(numbers, sizeof numbers, "%s %016" PRIx64 " %" PRIu64 " %" PRIu64 " ",
             kind_names[entry->image.kind], entry->image.hash, entry->image.size, entry->offset);
    blob_append(out, span_of_string(numbers));
    put_name(entry->file, ' ', out);
    put_name(entry->kernel, '\n', out);
}

void warm_list_write(const struct warm_list *list, struct blob *out) {
    blob_append(out, span_of_string(MARK " " VERSION "\n"));
    blob_append(out, blob_span(&list->comments));
    for (size_t i = 0; i < warm_list_count(list); i++)
        put_entry(blob_item(&list->entries, i, sizeof(struct warm_entry)), out);
}

/* On a file system without locks it goes on without one. */
int warm_file_open(const char *path, int flags) {
    for (;;) {
        struct stat opened;
        struct stat named;
        int file = open(path, flags | O_CLOEXEC, 0666);
        while (file >= 0 && flock(file, flags == O_RDONLY ? LOCK_SH : LOCK_EX) != 0 &&
               errno == EINTR) {
        }
        if (file < 0 || fstat(file, &opened) != 0 || stat(path, &named) != 0 ||
            opened.st_ino == named.st_ino)
            return file;
        close(file);
    }
}

/* The lock is given up by name, since a child that is forked meanwhile shares it. */
int warm_file_append(const char *path, const struct warm_entry *entry) {
    struct blob line = {0};
    char last = '\n';
    int file = warm_file_open(path, O_RDWR | O_APPEND | O_CREAT);
    if (file < 0)
        return errno;
    off_t size = lseek(file, 0, SEEK_END);
    if (size <= 0 || pread(file, &last, 1, size - 1) != 1 || last != '\n')
        blob_append(&line, span_of_string(size <= 0 ? MARK " " VERSION "\n" : "\n"));
    put_entry(entry, &line);
    int error = line.failed ? ENOMEM : write_without_signals(file, blob_span(&line)) ? 0 : errno;
    if (error && size >= 0 && ftruncate(file, size) != 0)
        error = errno;
    flock(file, LOCK_UN);
    close(file);
    blob_free(&line);
    return error;
}
