/* Tokenizes PTX, reads its header, and normalizes a saved file for the driver. */
#ifndef FATBIN_FORMAT_NVIDIA_PTX_H
#define FATBIN_FORMAT_NVIDIA_PTX_H

#include "fatbin/format/image.h"
#include "util/blob.h"

/* The next word, string or punctuation mark, skipping comments. Empty at the end or at a NUL. A
 * dot starts a new word unless it is inside a number. */
struct span ptx_next_token(struct cursor *cursor);

/* After an opening brace, moves past the one that closes it. False if there is none. */
bool ptx_skip_block(struct cursor *cursor);

/* The line number of the cursor, from 1. */
size_t ptx_line(const struct cursor *cursor);

bool ptx_is_utf16(struct span bytes);

/* Whether `bytes` starts like PTX, in any encoding that ptx_clean takes. */
bool ptx_recognize(struct span bytes);

/* Appends the text as the driver wants it: ASCII with LF, ending in one newline and a NUL. Takes a
 * BOM, UTF-16, CRLF, trailing NULs, and other characters inside comments and strings. */
bool ptx_clean(struct span bytes, struct blob *out, struct text *why);

/* Reads the version and target of clean text, and checks that it is not cut short. */
bool ptx_describe(struct span bytes, struct image *image, struct text *why);

#endif
