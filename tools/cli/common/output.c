/* Writes output files atomically: through a temporary file that gets its name once it is whole. */
#include "tools/cli/common/output.h"

#include "fatbin/inspect/mapped_file.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"

enum {
    MAX_LINKS = 40,
    LOCK_INTERVAL_MICROSECONDS = 1000
};

static mode_t usual_mode;

/* The umask can be read only by setting it, so that is done before there are threads. */
__attribute__((constructor)) static void read_mask(void) {
    mode_t mask = umask(0);
    umask(mask);
    usual_mode = 0666 & ~mask;
}

bool is_same_file(const char *path, const struct stat *other) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == other->st_dev &&
           status.st_ino == other->st_ino;
}

static bool is_standard_stream(const char *path) {
    struct stat stream;
    for (int file = STDIN_FILENO; file <= STDERR_FILENO; file++)
        if (fstat(file, &stream) == 0 && is_same_file(path, &stream))
            return true;
    return false;
}

bool output_is_special(const char *path) {
    struct stat target;
    struct stat name;
    if (strcmp(path, "-") == 0)
        return true;
    if (stat(path, &target) != 0)
        return false;
    return !S_ISREG(target.st_mode) ||
           (lstat(path, &name) == 0 && S_ISLNK(name.st_mode) && is_standard_stream(path));
}

bool output_may_replace(const char *path, const struct file_kind *kind, char *const *inputs) {
    struct stat status;
    if (output_is_special(path) || stat(path, &status) != 0)
        return true; /* output_open reports what is wrong */
    for (; *inputs; inputs++)
        if (is_same_file(*inputs, &status))
            return print_error("%s is both an input and the output; name another output", path);
    struct mapped_file old = {0};
    int error = mapped_file_open(&old, path, false);
    bool matches = !error && (old.bytes.size == 0 || kind->matches(old.bytes));
    mapped_file_close(&old);
    if (error)
        return print_error("%s exists, and cannot be read to see what it is: %s", path,
                           error_text(error));
    return matches || print_error("%s exists and is not %s; name another output, or remove it",
                                  path, kind->name);
}

bool copy_permissions(const char *path, int file) {
    struct stat old;
    char acl[4096];
    if (stat(path, &old) != 0)
        return false;
    mode_t mode = old.st_mode & ACCESSPERMS;
    if (fchown(file, old.st_uid, old.st_gid) != 0 && fchown(file, (uid_t)-1, old.st_gid) != 0)
        mode &= (mode_t)~S_IRWXG | (mode & S_IRWXO) << 3; /* our group gets no more than others */
    ssize_t size = getxattr(path, ACL_ATTRIBUTE, acl, sizeof acl);
    if (size > 0)
        fsetxattr(file, ACL_ATTRIBUTE, acl, (size_t)size, 0);
    else
        fremovexattr(file, ACL_ATTRIBUTE); /* inherited from the directory */
    fchmod(file, mode);                    /* some file systems have no modes */
    return true;
}

void keep_permissions(const char *path, int file, mode_t mode) {
    struct stat kept;
    if (!copy_permissions(path, file))
        fchmod(file, mode & ACCESSPERMS);
    else if (fstat(file, &kept) == 0 && (mode & ~kept.st_mode & S_IXUSR))
        fchmod(file, kept.st_mode | (kept.st_mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2);
}

/* Unlike realpath, this takes a link to a file that does not exist yet. Null, with errno set. */
static char *follow_links(const char *path) {
    char *name = strdup(path);
    char target[PATH_MAX];
    ssize_t length = 0;
    for (int links = 0; name && (length = readlink(name, target, sizeof target)) > 0; links++) {
        char *link = name;
        int directory = target[0] == '/' ? 0 : (int)(path_basename(link) - link);
        errno = ELOOP;
        if (links == MAX_LINKS ||
            asprintf(&name, "%.*s%.*s", directory, link, (int)length, target) < 0)
            name = NULL;
        free(link);
    }
    return name;
}

bool output_open(struct output *output, const char *path) {
    struct stat status;
    int file = -1;
    *output = (struct output){.path = path};
    if (output_is_special(path)) {
        print_error("%s: cannot write it: %s", path,
                    stat(path, &status) == 0 && S_ISDIR(status.st_mode)
                        ? error_text(EISDIR)
                        : "it is a device, a pipe or a standard stream, not a file");
        return false;
    }
    path = output->destination = follow_links(path);
    output->temporary = path ? temporary_file_open(path, &file) : NULL;
    if (!output->temporary)
        return cannot_write(output->path, errno);
    if (!copy_permissions(path, file))
        fchmod(file, usual_mode);
    output->file = fdopen(file, "w");
    if (output->file)
        return true;
    close(file);
    return cannot_write(output->path, ENOMEM);
}

bool output_close(struct output *output) {
    bool failed = ferror(output->file);
    failed |= fclose(output->file) != 0;
    output->file = NULL;
    return !failed || cannot_write(output->path, errno);
}

/* Returns an errno value. */
static int move_into_place(const struct output *output) {
    return temporary_file_rename(output->temporary, output->destination) ? 0 : errno;
}

bool output_commit(struct output *output) {
    sigset_t mask;
    interrupts_defer(&mask);
    int error = move_into_place(output);
    interrupts_allow(&mask);
    return !error || cannot_write(output->path, error);
}

/* Returns an errno value, which is EWOULDBLOCK if another process has the lock. The holder removes
 * the lock's file, so a lock on a file that is no longer at the path does not count. A file system
 * that has no locks goes without. */
static int move_pair_under_lock(const char *lock_path, const struct output *const pair[2],
                                size_t *moved) {
    struct stat status;
    int lock = open(lock_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (lock < 0)
        return errno;
    int error = EWOULDBLOCK;
    if ((flock(lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
        fstat(lock, &status) == 0 && is_same_file(lock_path, &status)) {
        while (*moved < 2 && (error = move_into_place(pair[*moved])) == 0)
            ++*moved;
        unlink(lock_path);
    }
    close(lock);
    return error;
}

bool output_commit_pair(struct output *first, struct output *second) {
    const struct output *const pair[] = {first, second};
    const char *name = path_basename(first->destination);
    struct string_list strings = {0};
    const char *lock_path =
        string_list_format(&strings, "%.*s" TEMPORARY_PREFIX "%.200s.lock",
                           (int)(name - first->destination), first->destination, name);
    size_t moved = 0;
    int error = 0;
    do {
        sigset_t mask;
        if (error)
            usleep(LOCK_INTERVAL_MICROSECONDS);
        interrupts_defer(&mask);
        error = move_pair_under_lock(lock_path, pair, &moved);
        interrupts_allow(&mask);
    } while (error == EWOULDBLOCK);
    string_list_free(&strings);
    return !error || cannot_write((moved ? second : first)->path, error);
}

void output_discard(struct output *output) {
    if (output->file)
        fclose(output->file);
    temporary_file_discard(output->temporary);
    free(output->destination);
    *output = (struct output){0};
}

bool output_write_file(const char *path, struct span bytes) {
    struct output output;
    output_open(&output, path);
    if (output.file && bytes.size)
        fwrite(bytes.data, 1, bytes.size, output.file);
    bool written = output.file && output_close(&output) && output_commit(&output);
    output_discard(&output);
    return written;
}
