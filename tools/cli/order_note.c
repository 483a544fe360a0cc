/* The note of `fatrt check` on initializers that run before a file's registrations. */
#include "tools/cli/order_note.h"

#include "fatbin/inspect/file.h"
#include "fatbin/inspect/initializers.h"
#include "tools/cli/display.h"
#include "tools/cli/words.h"

#include <inttypes.h>

enum {
    MOST_NAMES = 3
};

static struct words find_early(const struct input *input) {
    struct words names = {0};
    struct initializers all;
    struct text why;
    size_t early = 0;
    const struct initializer *slot = NULL;
    text_clear(&why);
    bool read = initializers_read(input->file->source.bytes, &all, &why);
    for (size_t i = 0; read && (slot = initializer_at(&all, i)); i++)
        if (slot->role == INITIALIZER_REGISTRATION)
            early = names.count;
        else if (slot->role == INITIALIZER_PROGRAM && slot->name[0])
            words_format(&names, "%.1024s", slot->name);
        else if (slot->role == INITIALIZER_PROGRAM)
            words_format(&names, "%#" PRIx64, slot->function);
    words_truncate(&names, early);
    blob_free(&all.slots);
    return names;
}

void order_note_print(const struct input *input, bool all) {
    struct words names = find_early(input);
    if (names.count) {
        display_name(stdout, input->path);
        printf(": note: %zu initializer%s before its kernels are all registered; link it with "
               "`fatrt cc` if %s launches one\n",
               names.count, names.count == 1 ? " runs" : "s run",
               names.count == 1 ? "that" : "any");
    }
    for (size_t i = 0; i < names.count && (all || i < MOST_NAMES); i++) {
        fputs("    ", stdout);
        display_symbol(stdout, names.items[i]);
        putchar('\n');
    }
    if (!all && names.count > MOST_NAMES)
        printf("    and %zu more\n", names.count - MOST_NAMES);
    words_free(&names);
}

void order_note_write(const struct input *input, struct json *json) {
    struct words names = find_early(input);
    if (names.count) {
        json_open(json, "early_initializers", '[');
        for (size_t i = 0; i < names.count; i++)
            json_string(json, NULL, names.items[i]);
        json_close(json, ']');
    }
    words_free(&names);
}
