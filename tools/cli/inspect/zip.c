/* Reads the members of wheels and other zip files, with libzip. */
#include "tools/cli/inspect/zip.h"

#include "tools/cli/common/command.h"
#include "tools/cli/common/progress.h"
#include "tools/cli/common/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zip.h>

#define LARGEST_MEMBER (UINT64_C(8) << 30)

enum {
    MAX_ZIP_NESTING = 4,
    /* All the members that are unpacked may have this much together. Libraries shrink 2 to 20
     * times. */
    BUDGET_FACTOR = 100,
    BUDGET_BASE = 256 << 20,
    LARGEST_IN_MEMORY = 32 << 20,
    CHUNK = 64 << 10
};

struct unzipping {
    struct search *search;
    uint64_t budget;
    unsigned depth;
};

static bool starts_a_zip(struct span bytes) {
    return span_starts_with(bytes, "PK\3\4") || span_starts_with(bytes, "PK\5\6");
}

bool zip_is_one(const char *path) {
    uint8_t start[4] = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is =
        read(file, start, sizeof start) > 0 && starts_a_zip((struct span){start, sizeof start});
    close(file);
    return is;
}

/* A file with no name, which goes when it is closed. */
static FILE *open_scratch(uint64_t size) {
    char name[4096];
    snprintf(name, sizeof name, "%s/fatrt-XXXXXX", temporary_root());
    int file =
        size <= LARGEST_IN_MEMORY ? memfd_create("fatrt-member", MFD_CLOEXEC) : mkstemp(name);
    if (file >= 0 && size > LARGEST_IN_MEMORY)
        unlink(name);
    FILE *stream = file >= 0 ? fdopen(file, "w") : NULL;
    if (!stream && file >= 0)
        close(file);
    return stream;
}

static bool cannot_unpack(const char *path, zip_file_t *member, uint64_t offset) {
    return complain("%s: offset %" PRIu64 ": cannot unpack it: %s", path, offset,
                    zip_file_strerror(member));
}

/* `chunk` holds the first `count` bytes. */
static bool copy_member(zip_file_t *member, const char *path, uint64_t size, uint8_t *chunk,
                        int64_t count, FILE *scratch) {
    uint64_t done = 0;
    for (; scratch && count > 0; count = zip_fread(member, chunk, CHUNK)) {
        if ((done += (uint64_t)count) > size)
            return complain("%s: it has more than the %" PRIu64 " bytes that it declares", path,
                            size);
        if (fwrite(chunk, 1, (size_t)count, scratch) != (size_t)count)
            break;
        progress_show(path, done, size);
    }
    if (count < 0)
        return cannot_unpack(path, member, done);
    return (scratch && count == 0 && fflush(scratch) == 0) ||
           complain("%s: cannot unpack it into %s: %s. Set TMPDIR to a folder with room.", path,
                    temporary_root(), strerror(errno));
}

static bool search_members(struct unzipping *unzipping, const char *location, const char *path);

static bool read_member(struct unzipping *unzipping, zip_file_t *member, const char *path,
                        uint64_t size) {
    uint8_t chunk[CHUNK];
    int64_t count = zip_fread(member, chunk, CHUNK);
    if (count < 0)
        return cannot_unpack(path, member, 0);
    bool is_zip = starts_a_zip((struct span){chunk, (size_t)count});
    if (!is_zip && !fatrt_file_recognize(chunk, (size_t)count))
        return true;
    if (is_zip && unzipping->depth == MAX_ZIP_NESTING)
        return complain("%s: zip files are nested beyond the limit of %d", path, MAX_ZIP_NESTING);
    if (size > LARGEST_MEMBER || size > unzipping->budget)
        return complain("%s: it claims %" PRIu64 " bytes. The limit is 8 GiB for a member, and for "
                        "all together 256 MiB plus %d times the zip's size; unpack it yourself.",
                        path, size, BUDGET_FACTOR);
    unzipping->budget -= size;
    FILE *scratch = open_scratch(size);
    bool fine = copy_member(member, path, size, chunk, count, scratch);
    if (fine) {
        char location[64];
        fatrt_file *file = NULL;
        snprintf(location, sizeof location, "/proc/self/fd/%d", fileno(scratch));
        fatrt_status status =
            is_zip ? FATRT_OK : fatrt_file_open(location, unzipping->search->flags, &file);
        fine = is_zip ? search_members(unzipping, location, path)
                      : search_visit(unzipping->search, path, false, status, file);
    }
    if (scratch)
        fclose(scratch);
    return fine;
}

static bool open_member(struct unzipping *unzipping, zip_t *zip, uint64_t index,
                        const char *zip_path) {
    zip_stat_t status;
    char *path = NULL;
    if (zip_stat_index(zip, index, 0, &status) != 0)
        return complain("%s: member %" PRIu64 ": %s", zip_path, index, zip_strerror(zip));
    if (asprintf(&path, "%s/%s", zip_path, status.name) < 0)
        return complain("out of memory");
    bool fine = true;
    if (status.size && !search_excludes(unzipping->search, path)) {
        zip_file_t *member = zip_fopen_index(zip, index, 0);
        fine = member ? read_member(unzipping, member, path, status.size)
                      : complain("%s: cannot unpack it: %s", path, zip_strerror(zip));
        if (member)
            zip_fclose(member);
    }
    free(path);
    return fine;
}

static bool search_members(struct unzipping *unzipping, const char *location, const char *path) {
    int code = 0;
    zip_t *zip = zip_open(location, ZIP_RDONLY, &code);
    if (!zip) {
        zip_error_t error;
        zip_error_init_with_code(&error, code);
        complain("%s: cannot read the zip file's directory, at its end: %s", path,
                 code == ZIP_ER_NOZIP ? "it is cut short or damaged" : zip_error_strerror(&error));
        zip_error_fini(&error);
        return false;
    }
    bool fine = true;
    unzipping->depth++;
    for (int64_t i = 0; i < zip_get_num_entries(zip, 0); i++)
        fine = open_member(unzipping, zip, (uint64_t)i, path) && fine;
    unzipping->depth--;
    zip_discard(zip);
    return fine;
}

bool zip_search(struct search *search, const char *path, uint64_t size) {
    struct unzipping unzipping = {search, BUDGET_BASE + BUDGET_FACTOR * size, 0};
    return search_members(&unzipping, path, path);
}
