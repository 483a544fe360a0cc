/* Lists the places that the open finding names. */
#include "tools/trace/symbolize/place_list.h"

static const struct text *field_texts[FINDING_FIELDS];
static char list[PLACES_CAPACITY];
static size_t length;

void place_list_begin(const struct text *const texts[FINDING_FIELDS]) {
    memcpy((void *)field_texts, (const void *)texts, sizeof field_texts);
    length = 0;
}

void place_list_add(const struct text *text, const struct code_file *file, uintptr_t address) {
    size_t field = 0;
    while (field < FINDING_FIELDS && field_texts[field] != text)
        field++;
    bool is_cut = text->length + 1 == TEXT_CAPACITY;
    if (field == FINDING_FIELDS || is_cut || !file->identity.chars[0] || strchr(file->path, '\n'))
        return;
    size_t room = sizeof list - length;
    int size = snprintf(list + length, room, "%s%s %zu 0x%" PRIxPTR " %s %s", length ? "\n" : "",
                        finding_field_names[field], text->length, address - file->base,
                        file->identity.chars, file->path);
    if (size > 0 && (size_t)size < room)
        length += (size_t)size;
}

const char *place_list_field(void) {
    list[length] = '\0';
    return list;
}
