/* Writes output files atomically: through a temporary file that is then renamed. */
#include "tools/cli/common/output.h"

#include "fatbin/inspect/mapped_file.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/temporary.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACL_ATTRIBUTE "system.posix_acl_access"

enum {
    MAX_LINKS = 40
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
                           strerror(error));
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
    char *name = NULL;
    *output = (struct output){.path = path};
    if (output_is_special(path)) {
        print_error("%s: cannot write it: %s", path,
                    stat(path, &status) == 0 && S_ISDIR(status.st_mode)
                        ? strerror(EISDIR)
                        : "it is a device, a pipe or a standard stream, not a file");
        return false;
    }
    path = output->destination = follow_links(path);
    if (!path || asprintf(&name, "%.*s" TEMPORARY_PREFIX "XXXXXX",
                          (int)(path_basename(path) - path), path) < 0)
        return cannot_write(output->path, errno);
    int file = mkstemp(name);
    if (file < 0) {
        cannot_write(output->path, errno);
        free(name);
        return false;
    }
    output->temporary = name;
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

bool output_commit(struct output *output) {
    if (rename(output->temporary, output->destination) != 0)
        return cannot_write(output->path, errno);
    free(output->temporary);
    output->temporary = NULL;
    return true;
}

void output_discard(struct output *output) {
    if (output->file)
        fclose(output->file);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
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
