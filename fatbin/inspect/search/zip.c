/* Reads the members of wheels and other zip files, with libzip. */
#include "fatbin/inspect/search/search.h"

#include "util/span.h"
#include "util/tmpdir.h"
#include "util/write_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zip.h>

#define MAX_MEMBER_SIZE (UINT64_C(8) << 30)

enum {
    MAX_ZIP_NESTING = 4,
    /* All the members that are unpacked may have this much together. Libraries shrink 2 to 20
     * times. */
    BUDGET_FACTOR = 100,
    BUDGET_BASE = 256 << 20,
    MAX_IN_MEMORY_SIZE = 32 << 20,
    CHUNK = 64 << 10
};

struct zip_walk {
    struct search *search;
    uint64_t budget;
    unsigned depth;
};

static bool starts_a_zip(struct span bytes) {
    return span_starts_with(bytes, "PK\3\4") || span_starts_with(bytes, "PK\5\6");
}

bool is_zip_file(const char *path) {
    uint8_t start[4] = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is =
        read(file, start, sizeof start) > 0 && starts_a_zip((struct span){start, sizeof start});
    close(file);
    return is;
}

/* A file with no name, which goes when it is closed. No signal may end us while it has one. */
static int open_scratch(uint64_t size) {
    char name[4096];
    sigset_t all;
    sigset_t mask;
    if (size <= MAX_IN_MEMORY_SIZE)
        return memfd_create("fatrt-member", MFD_CLOEXEC);
    snprintf(name, sizeof name, "%s/fatrt-XXXXXX", temporary_root());
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask);
    int file = mkostemp(name, O_CLOEXEC);
    if (file >= 0)
        unlink(name);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return file;
}

static bool cannot_unpack(struct search *search, const char *path, zip_file_t *member,
                          uint64_t offset) {
    return search_error(search, path, "offset %" PRIu64 ": cannot unpack it: %s", offset,
                        zip_file_strerror(member));
}

/* `chunk` holds the first `count` bytes. */
static bool copy_member(struct search *search, zip_file_t *member, const char *path, uint64_t size,
                        uint8_t *chunk, int64_t count, int scratch) {
    uint64_t done = 0;
    for (; scratch >= 0 && count > 0; count = zip_fread(member, chunk, CHUNK)) {
        if ((done += (uint64_t)count) > size)
            return search_error(search, path,
                                "it has more than the %" PRIu64 " bytes that it declares", size);
        if (!write_without_signals(scratch, (struct span){chunk, (size_t)count}))
            break;
        search_progress(search, path, done, size);
    }
    if (count < 0)
        return cannot_unpack(search, path, member, done);
    if (count == 0)
        return true;
    if (errno == EMFILE || errno == ENFILE || errno == EFBIG)
        return search_error(search, path, "cannot unpack it: %s", error_text(errno));
    return search_error(search, path,
                        "cannot unpack it into %s: %s. Set TMPDIR to a directory with room.",
                        temporary_root(), error_text(errno));
}

static bool is_within_limits(struct zip_walk *walk, const char *path, uint64_t size, bool is_zip) {
    if (is_zip && walk->depth == MAX_ZIP_NESTING)
        return search_error(walk->search, path, "zip files are nested beyond the limit of %d",
                            MAX_ZIP_NESTING);
    if (size > MAX_MEMBER_SIZE || size > walk->budget)
        return search_error(
            walk->search, path,
            "it claims %" PRIu64 " bytes. The limit is 8 GiB for a member, and for "
            "all together 256 MiB plus %d times the zip's size; unpack it yourself.",
            size, BUDGET_FACTOR);
    return true;
}

static void read_members(struct zip_walk *walk, const char *location, const char *path);

static void read_member(struct zip_walk *walk, zip_file_t *member, const char *path,
                        uint64_t size) {
    uint8_t chunk[CHUNK];
    int64_t count = zip_fread(member, chunk, CHUNK);
    if (count < 0) {
        cannot_unpack(walk->search, path, member, 0);
        return;
    }
    bool is_zip = starts_a_zip((struct span){chunk, (size_t)count});
    if (!is_zip && !fatrt_file_recognize(chunk, (size_t)count))
        return;
    if (fatrt_search_excludes(&walk->search->options, path)) {
        search_excluded(walk->search, path);
        return;
    }
    if (!is_within_limits(walk, path, size, is_zip))
        return;
    walk->budget -= size;
    int scratch = open_scratch(size);
    if (copy_member(walk->search, member, path, size, chunk, count, scratch)) {
        char location[64];
        snprintf(location, sizeof location, "/proc/self/fd/%d", scratch);
        if (is_zip)
            read_members(walk, location, path);
        else
            search_plain_file(walk->search, location, path, false);
    }
    if (scratch >= 0)
        close(scratch);
}

static void open_member(struct zip_walk *walk, zip_t *zip, uint64_t index, const char *zip_path) {
    zip_stat_t status;
    char *path = NULL;
    if (zip_stat_index(zip, index, 0, &status) != 0) {
        search_error(walk->search, zip_path, "member %" PRIu64 ": %s", index, zip_strerror(zip));
        return;
    }
    if (asprintf(&path, "%s/%s", zip_path, status.name) < 0) {
        search_error(walk->search, zip_path, "out of memory");
        return;
    }
    if (status.size) {
        zip_file_t *member = zip_fopen_index(zip, index, 0);
        if (member) {
            read_member(walk, member, path, status.size);
            zip_fclose(member);
        } else if (fatrt_search_excludes(&walk->search->options, path)) {
            search_excluded(walk->search, path);
        } else {
            search_error(walk->search, path, "cannot unpack it: %s", zip_strerror(zip));
        }
    }
    free(path);
}

static void read_members(struct zip_walk *walk, const char *location, const char *path) {
    int code = 0;
    zip_t *zip = zip_open(location, ZIP_RDONLY, &code);
    if (!zip) {
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        search_error(walk->search, path, "cannot read the zip file's directory, at its end: %s",
                     code == ZIP_ER_NOZIP ? "it is cut short or damaged"
                                          : zip_error_strerror(&error));
        zip_error_fini(&error);
        return;
    }
    walk->depth++;
    for (int64_t i = 0; i < zip_get_num_entries(zip, 0) && !walk->search->is_stopped; i++)
        open_member(walk, zip, (uint64_t)i, path);
    walk->depth--;
    zip_discard(zip);
}

void search_zip(struct search *search, const char *path, uint64_t size) {
    struct zip_walk walk = {search, BUDGET_BASE + BUDGET_FACTOR * size, 0};
    if (search->options.on_package)
        search->options.on_package(search->options.user, path);
    read_members(&walk, path, path);
}
