/* Finds the image in a file of CuPy's kernel cache. It follows a hash in hexadecimal, and perhaps a
 * table of the kernels' mangled names. */
#include "fatbin/format/cupy_cache.h"

#include "fatbin/format/image.h"

#define NAMES_MAGIC                                                                                \
    "\x93"                                                                                         \
    "CUPYNE"

enum {
    SHA1_DIGITS = 40,
    MD5_DIGITS = 32 /* in older releases */
};

/* Empty if there is no hash. "CCOB" starts with a capital, so no image starts with such a digit. */
static struct span after_hash(struct span bytes) {
    size_t count = 0;
    while (count < bytes.size && count <= SHA1_DIGITS &&
           *strchrnul("0123456789abcdef", bytes.data[count]))
        count++;
    return count == SHA1_DIGITS || count == MD5_DIGITS ? span_from(bytes, count) : (struct span){0};
}

bool cupy_cache_recognize(struct span bytes) {
    struct span rest = after_hash(bytes);
    if (rest.size == 0)
        return false;
    enum file_format format = format_of(rest);
    return span_starts_with(rest, NAMES_MAGIC) || span_starts_with(rest, LTO_IR_MAGIC) ||
           (format != FORMAT_UNKNOWN && format != FORMAT_HOST_ELF);
}

struct span cupy_cache_image(struct span bytes) {
    struct span rest = after_hash(bytes);
    if (!span_starts_with(rest, NAMES_MAGIC))
        return rest;
    struct cursor table = cursor_at(rest, sizeof NAMES_MAGIC);
    for (uint32_t left = cursor_u32(&table); left && !table.overrun; left--)
        cursor_take(&table, cursor_u32(&table));
    return table.overrun ? (struct span){0} : span_from(rest, table.at);
}
