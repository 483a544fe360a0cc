/* Copies the bytes and the attributes of files. */
#include "tools/cli/prune/copy.h"

#include "tools/cli/common/output.h"
#include "tools/cli/common/string_list.h"

#include <errno.h>
#include <linux/limits.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>
#include <unistd.h>

/* The first is copied with the mode, and the others sign the old contents. */
#define SKIPPED_ATTRIBUTES "system.posix_acl_access security.ima security.evm"

bool copy_extent(struct extent from, int to) {
    off_t at = (off_t)from.offset;
    for (uint64_t left = from.size; left;) {
        ssize_t count = copy_file_range(from.file, &at, to, NULL, left, 0);
        if (count <= 0) /* as between two file systems */
            count = sendfile(to, from.file, &at, left);
        if (count == 0)
            errno = ENODATA;
        if (count <= 0)
            return false;
        left -= (uint64_t)count;
    }
    return true;
}

static bool copy_around_holes(int from, int to, off_t size) {
    off_t start = 0;
    for (off_t end = 0; (start = lseek(from, end, SEEK_DATA)) >= 0;)
        if ((end = lseek(from, start, SEEK_HOLE)) < 0 || lseek(to, start, SEEK_SET) < 0 ||
            !copy_extent((struct extent){from, (uint64_t)start, (uint64_t)(end - start)}, to))
            return false;
    return errno == ENXIO && ftruncate(to, size) == 0;
}

bool copy_contents(int from, int to) {
    struct stat status;
    if (fstat(from, &status) != 0)
        return false;
    return status.st_blocks < status.st_size / S_BLKSIZE
               ? copy_around_holes(from, to, status.st_size)
               : copy_extent((struct extent){from, 0, (uint64_t)status.st_size}, to);
}

static void copy_extended_attributes(const char *path, int to) {
    char names[XATTR_LIST_MAX];
    char value[XATTR_SIZE_MAX];
    ssize_t length = listxattr(path, names, sizeof names);
    for (const char *name = names; name - names < length; name += strlen(name) + 1) {
        ssize_t size =
            is_one_of(name, SKIPPED_ATTRIBUTES) ? -1 : getxattr(path, name, value, sizeof value);
        if (size >= 0)
            fsetxattr(to, name, value, (size_t)size, 0);
    }
}

/* A change of owner clears a file's capabilities, and attributes need a file that is writable. */
void copy_attributes(const char *path, const struct stat *status, int to) {
    struct stat copy;
    copy_permissions(path, to);
    if (fstat(to, &copy) != 0)
        return;
    fchmod(to, copy.st_mode | S_IWUSR);
    copy_extended_attributes(path, to);
    mode_t special = S_ISVTX;
    if (copy.st_uid == status->st_uid)
        special |= S_ISUID;
    if (copy.st_gid == status->st_gid)
        special |= S_ISGID;
    fchmod(to, (copy.st_mode & ACCESSPERMS) | (status->st_mode & special));
}
