/* Writes a static archive whose members have new sizes. */
#include "fatbin/inspect/rewrite/layout/member.h"
#include "fatbin/inspect/scan/archive.h"
#include "util/order.h"

#include <ar.h>
#include <inttypes.h>
#include <stdio.h>

bool archive_list_members(fatrt_prune *prune) {
    struct span bytes = prune->file->mapping.bytes;
    for (uint64_t at = SARMAG; at < bytes.size;) {
        struct cursor cursor = cursor_at(bytes, at);
        struct archive_member read;
        if (!archive_read_member(&cursor, (struct span){0}, &read) ||
            !span_holds(bytes, read.start, read.size))
            return prune_fail(prune, FATRT_ERROR_INVALID_IMAGE, "a member's header is damaged");
        if (span_starts_with(read.name, "__.SYMDEF"))
            return prune_fail(prune, FATRT_ERROR_UNSUPPORTED,
                              "it has a BSD symbol index; make it again with GNU ar, or with "
                              "llvm-ar --format=gnu");
        blob_append(&prune->members,
                    SPAN_OF(&((struct member){read.start, read.size, .header_at = at})));
        mapped_file_touch(file_mapping(prune->file), 0);
        at = round_up(read.start + read.size, 2);
    }
    return true;
}

/* The width of the numbers in the member, if it is the index of symbols; or 0. */
static size_t index_width(const fatrt_prune *prune, const struct member *member) {
    struct span header = span_from(prune->file->mapping.bytes, member->header_at);
    return member->header_at != SARMAG            ? 0
           : span_starts_with(header, "/ ")       ? 4
           : span_starts_with(header, "/SYM64/ ") ? 8
                                                  : 0;
}

/* The index is copied, so that archive_finish can change it. A BSD name lies between the header and
 * the member, and counts in its size. */
bool archive_add_member(fatrt_prune *prune, struct member *member, const struct splice *contents) {
    struct splice *out = &prune->result;
    struct span old = span_slice(prune->file->mapping.bytes, member->header_at,
                                 member->offset - member->header_at);
    char size[sizeof((struct ar_hdr){0}.ar_size) + 1];
    if (snprintf(size, sizeof size, "%-10" PRIu64,
                 contents->size + old.size - sizeof(struct ar_hdr)) >= (int)sizeof size)
        return prune_fail(prune, FATRT_ERROR_UNSUPPORTED, "a member would outgrow the archive");
    if (!out->size)
        splice_add(out, FROM_INPUT, 0, SARMAG);
    member->result_header_at = out->size;
    size_t at = splice_add_bytes(out, old);
    if (!out->bytes.failed)
        memcpy(out->bytes.data + at + offsetof(struct ar_hdr, ar_size), size, sizeof size - 1);
    member->result_at = out->size;
    if (index_width(prune, member))
        splice_add_bytes(out, member_bytes(prune, member));
    else
        splice_add_all(out, contents);
    if (out->size % 2)
        splice_add_bytes(out, span_of_string("\n"));
    return true;
}

static uint64_t read_big_endian(const uint8_t *bytes, size_t width) {
    uint64_t value = 0;
    for (size_t i = 0; i < width; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* The index has a count, and then the offset of the header of each symbol's member. */
bool archive_finish(fatrt_prune *prune) {
    const struct member *index = member_at(prune, 0);
    size_t width = index_width(prune, index);
    if (!width || index->size < width || splice_has_failed(&prune->result))
        return true;
    uint8_t *numbers = prune->result.bytes.data + sizeof(struct ar_hdr);
    uint64_t count = smaller(read_big_endian(numbers, width), index->size / width - 1);
    for (uint8_t *number = numbers + width; count--; number += width) {
        uint64_t old = read_big_endian(number, width);
        const struct member *member =
            member_at(prune, count_up_to(&prune->members, sizeof *member, old));
        if (!member || member->header_at != old)
            return prune_fail(prune, FATRT_ERROR_INVALID_IMAGE,
                              "its symbol index is damaged; run ranlib on it");
        if (width == 4 && member->result_header_at > UINT32_MAX)
            return prune_fail(prune, FATRT_ERROR_UNSUPPORTED,
                              "it would outgrow the 4 GiB that its symbol index can span");
        for (size_t i = 0; i < width; i++)
            number[i] = (uint8_t)(member->result_header_at >> 8 * (width - 1 - i));
    }
    return true;
}
