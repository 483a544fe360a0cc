/* Tells from a file's first bytes and its name how a search must read it. */
#include "fatbin/inspect/search/content.h"

#include "util/text.h"

#include <fatrt/inspect.h>

#include <archive.h>
#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum {
    TAR_CHECKSUM_AT = 148,
    TAR_CHECKSUM_SIZE = 8,
    TAR_MAGIC_AT = 257,
    CPIO_DIGITS = 76, /* the shortest header that is all digits */
    WINDOWS_HEADERS = 4096,
    /* Python installs such a file with its tests. It is too small to hold code. */
    CPYTHON_DAMAGED_TAR_SIZE = 516
};

#define MAGIC(string) {(const uint8_t *)(string), sizeof(string) - 1}
#define COMPRESSED(name) {.kind = CONTENT_COMPRESSED, .filter = ARCHIVE_FILTER_##name}
#define UNREADABLE(what)                                                                           \
    {.kind = CONTENT_UNREADABLE, .why = "it is " what ", which fatrt cannot read; unpack it first"}

static const struct {
    struct span magic;
    struct content content;
} formats[] = {
    {MAGIC("PK\3\4"), {.kind = CONTENT_ZIP}},
    {MAGIC("PK\5\6"), {.kind = CONTENT_ZIP}},
    {MAGIC("!<arch>\ndebian-binary"), {.kind = CONTENT_DEB}},
    {MAGIC("\xed\xab\xee\xdb"), {.kind = CONTENT_RPM, .filter = ARCHIVE_FILTER_RPM}},
    {MAGIC("\x1f\x8b\x08"), COMPRESSED(GZIP)},
    {MAGIC("\x1f\x9d\x90"), COMPRESSED(COMPRESS)},
    {MAGIC("\3757zXZ\0"), COMPRESSED(XZ)},
    {MAGIC("\x28\xb5\x2f\xfd"), COMPRESSED(ZSTD)},
    {MAGIC("\x50\x2a\x4d\x18"), COMPRESSED(ZSTD)}, /* pzstd starts with a skippable frame */
    {MAGIC("\x04\x22\x4d\x18"), COMPRESSED(LZ4)},
    {MAGIC("\x02\x21\x4c\x18"), COMPRESSED(LZ4)},
    {MAGIC("LZIP\1"), COMPRESSED(LZIP)},
    {MAGIC("PK\7\10"), UNREADABLE("a part of a split zip file")},
    {MAGIC("7z\xbc\xaf\x27\x1c"), UNREADABLE("a 7z archive")},
    {MAGIC("Rar!\x1a\x07"), UNREADABLE("a RAR archive")},
    {MAGIC("\x89LZO\0\r\n"), UNREADABLE("lzop data")},
    {MAGIC("LRZI\0"), UNREADABLE("lrzip data")},
    {MAGIC("hsqs"), UNREADABLE("a SquashFS image")},
    {MAGIC("#!/usr/bin/env run-singularity\n\0"), UNREADABLE("an Apptainer image")},
    {MAGIC("#!/bin/sh\n# This script was generated using Makeself"), UNREADABLE("an installer")},
};

/* Formats that rightly have one of the suffixes below: Mach-O, Windows and WebAssembly libraries,
 * Ptex textures, and the pickles that PyTorch's users name ".tar". */
static const struct span namesakes[] = {MAGIC("\xcf\xfa\xed\xfe"),
                                        MAGIC("\xce\xfa\xed\xfe"),
                                        MAGIC("\xca\xfe\xba\xbe"),
                                        MAGIC("MZ"),
                                        MAGIC("\0asm"),
                                        MAGIC("Ptex"),
                                        MAGIC("\x80\x02"),
                                        MAGIC("\x80\x03"),
                                        MAGIC("\x80\x04"),
                                        MAGIC("\x80\x05")};

/* What else a file with such a suffix may be. */
enum alternative {
    NOTHING_ELSE,
    OR_LINES, /* of text, as in "Dockerfile.deb" */
    OR_TEXT,  /* a linker script, or the target of a link that an installer has made a file */
    OR_ANY_DATA
};

static const struct suffix {
    const char *text;
    enum alternative alternative;
} suffixes[] = {
    {".cubin", NOTHING_ELSE}, {".fatbin", NOTHING_ELSE}, {".ptx", NOTHING_ELSE},
    {".hsaco", NOTHING_ELSE}, {".hipfb", NOTHING_ELSE},  {".kpack", NOTHING_ELSE},
    {".ltoir", OR_ANY_DATA},  {".co", OR_ANY_DATA},      {".bc", OR_ANY_DATA},
    {".o", OR_ANY_DATA},      {".a", OR_ANY_DATA},       {".so", OR_TEXT},
    {".whl", NOTHING_ELSE},   {".zip", NOTHING_ELSE},    {".tgz", NOTHING_ELSE},
    {".tbz2", NOTHING_ELSE},  {".txz", NOTHING_ELSE},    {".tzst", NOTHING_ELSE},
    {".tar", OR_LINES},       {".conda", OR_LINES},      {".deb", OR_LINES},
    {".rpm", OR_LINES},
};

/* Of compressed or encrypted files, whether or not we can read them. */
static const char *const outer_suffixes[] = {".gz", ".bz2",  ".xz",  ".zst", ".zstd", ".lz4",
                                             ".lz", ".lzma", ".z",   ".br",  ".lzo",  ".lrz",
                                             ".sz", ".bz3",  ".gpg", ".pgp", ".age",  ".enc"};

static bool has_magic(struct span start, size_t offset, struct span magic) {
    return span_equals(span_slice(start, offset, magic.size), magic);
}

/* The oldest format has no magic number, only a checksum. */
static bool is_tar(struct span start) {
    char field[TAR_CHECKSUM_SIZE + 1] = "";
    unsigned long sum = (unsigned long)' ' * TAR_CHECKSUM_SIZE;
    if (has_magic(start, TAR_MAGIC_AT,
                  (struct span)MAGIC("ustar\0"
                                     "00")) ||
        has_magic(start, TAR_MAGIC_AT, (struct span)MAGIC("ustar  \0")))
        return true;
    if (start.size < TAR_BLOCK || start.data[TAR_BLOCK - 1])
        return false;
    memcpy(field, start.data + TAR_CHECKSUM_AT, TAR_CHECKSUM_SIZE);
    for (size_t i = 0; i < TAR_BLOCK; i++)
        sum += i - TAR_CHECKSUM_AT < TAR_CHECKSUM_SIZE ? 0 : start.data[i];
    return strtoul(field, NULL, 8) == sum;
}

static bool is_cpio(struct span start) {
    size_t digits = 0;
    while (digits < start.size && digits < CPIO_DIGITS && isxdigit(start.data[digits]))
        digits++;
    return digits == CPIO_DIGITS && span_starts_with(start, "07070") && start.data[5] != '0' &&
           memchr(start.data, 0, start.size);
}

/* Python's zipapp and pex put a line for the shell before the zip. */
static bool is_runnable_zip(struct span start) {
    return span_starts_with(start, "#!") && span_cut(&start, '\n').size &&
           span_starts_with(start, "PK\3\4");
}

static struct content content_by_magic(struct span start) {
    if (is_tar(start))
        return (struct content){.kind = CONTENT_TAR};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (has_magic(start, 0, formats[i].magic))
            return formats[i].content;
    if (span_starts_with(start, "BZh") && (has_magic(start, 4, (struct span)MAGIC("1AY&SY")) ||
                                           has_magic(start, 4, (struct span)MAGIC("\x17rE8P\x90"))))
        return (struct content)COMPRESSED(BZIP2);
    /* LZMA has no magic number. These are its usual settings, and its mark for an unknown size. */
    if (has_magic(start, 0, (struct span)MAGIC("\x5d\0\0")) &&
        has_magic(start, 5, (struct span)MAGIC("\xff\xff\xff\xff\xff\xff\xff\xff\0")))
        return (struct content)COMPRESSED(LZMA);
    if (is_runnable_zip(start))
        return (struct content){.kind = CONTENT_ZIP};
    if (is_cpio(start))
        return (struct content){.kind = CONTENT_CPIO};
    if (fatrt_file_recognize(start.data, start.size))
        return (struct content){.kind = CONTENT_CODE};
    struct span headers = span_at_most(start, WINDOWS_HEADERS); /* a section's name has 8 bytes */
    if (span_starts_with(start, "MZ") &&
        (span_find(headers, ".nv_fatb") || span_find(headers, ".hip_fat")))
        return (struct content){
            .kind = CONTENT_UNREADABLE,
            .why = "it is a Windows binary with GPU code, and fatrt reads only ELF"};
    return (struct content){.kind = CONTENT_OTHER};
}

static bool take_suffix(struct span *name, const char *suffix) {
    size_t length = strlen(suffix);
    if (name->size <= length ||
        strncasecmp((const char *)name->data + name->size - length, suffix, length) != 0)
        return false;
    name->size -= length;
    return true;
}

static bool take_outer_suffix(struct span *name) {
    for (size_t i = 0; i < COUNT_OF(outer_suffixes); i++)
        if (take_suffix(name, outer_suffixes[i]))
            return true;
    return false;
}

/* A shared library's version follows its suffix. */
static const struct suffix *suffix_of(struct span name) {
    struct span bare = name;
    while (bare.size && strchr(".0123456789", bare.data[bare.size - 1]))
        bare.size--;
    bool has_version = bare.size < name.size && name.data[bare.size] == '.';
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (take_suffix(&name, suffixes[i].text) ||
            (has_version && strcmp(suffixes[i].text, ".so") == 0 && take_suffix(&bare, ".so")))
            return &suffixes[i];
    return NULL;
}

/* What a server sends in place of a file, HTML, XML or JSON, does not count. */
static bool is_plain_text(struct span start) {
    return !memchr(start.data, 0, start.size) && start.data[0] != '<' && start.data[0] != '{';
}

static const char *mismatch_with_name(struct span start, enum alternative alternative) {
    if (start.size == 0)
        return "it is empty, though its name says that it holds code";
    if (span_starts_with(start, "version https://git-lfs"))
        return "it is a Git LFS pointer; run git lfs pull";
    if (span_is_zero(start))
        return "it starts with nothing but zeros, though its name says that it holds code";
    for (size_t i = 0; i < COUNT_OF(namesakes); i++)
        if (has_magic(start, 0, namesakes[i]))
            return NULL;
    if (alternative == OR_ANY_DATA || (alternative == OR_TEXT && is_plain_text(start)) ||
        (alternative == OR_LINES && is_plain_text(start) && span_find(start, "\n")))
        return NULL;
    return "it is not what its name says: it is damaged or encrypted, or its format or "
           "compression is unknown";
}

struct content content_of(struct span start, const char *name, bool is_decompressed) {
    struct content content = content_by_magic(start);
    struct span base = span_of_string(path_basename(name));
    if (span_is(base, "recursion.tar") && start.size == CPYTHON_DAMAGED_TAR_SIZE)
        return (struct content){.kind = CONTENT_OTHER};
    if (span_starts_with(start, "!<arch>") && take_suffix(&base, ".deb"))
        return (struct content){.kind = CONTENT_DEB}; /* even if its first member is damaged */
    /* macOS keeps a file's attributes under the first prefix, and the second marks a whiteout. */
    if (content.kind != CONTENT_OTHER || span_starts_with(base, "._") ||
        span_starts_with(base, ".wh."))
        return content;
    bool is_wrapped = false;
    while (take_outer_suffix(&base))
        is_wrapped = !is_decompressed;
    const struct suffix *suffix = suffix_of(base);
    if (!suffix)
        return content;
    if (strcmp(suffix->text, ".ptx") == 0 && start.size >= START_SIZE &&
        (span_starts_with(start, "//") || span_starts_with(start, "/*")))
        return (struct content){.kind = CONTENT_CODE}; /* all that we have seen may be a comment */
    if (strcmp(suffix->text, ".tar") == 0 && !is_wrapped && start.size >= TAR_BLOCK &&
        span_is_zero(start))
        return (struct content){.kind = CONTENT_TAR}; /* one with no members */
    content.why = mismatch_with_name(start, is_wrapped ? NOTHING_ELSE : suffix->alternative);
    content.kind = content.why ? CONTENT_UNREADABLE : CONTENT_OTHER;
    return content;
}
