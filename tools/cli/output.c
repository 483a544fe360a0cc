/* Files that are written whole or not at all. */
#include "tools/cli/output.h"

#include "tools/cli/command.h"
#include "tools/cli/temporary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static mode_t usual_mode;

/* The mask can be read only by setting it, so that is done before there are threads. */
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

bool output_is_no_file(const char *path) {
    struct stat target;
    struct stat name;
    if (strcmp(path, "-") == 0)
        return true;
    if (stat(path, &target) != 0)
        return false;
    return !S_ISREG(target.st_mode) ||
           (lstat(path, &name) == 0 && S_ISLNK(name.st_mode) && is_standard_stream(path));
}

bool output_open(struct output *output, const char *path) {
    struct stat status;
    char *name = NULL;
    *output = (struct output){.path = path};
    if (output_is_no_file(path)) {
        complain("%s: cannot write it: %s", path,
                 stat(path, &status) == 0 && S_ISDIR(status.st_mode)
                     ? strerror(EISDIR)
                     : "it is a device, a pipe or a standard stream, not a file");
        return false;
    }
    if (asprintf(&name, "%.*s" TEMPORARY_PREFIX "XXXXXX", (int)(last_part(path) - path), path) < 0)
        return cannot_write(output->path, ENOMEM);
    int file = mkstemp(name);
    if (file < 0) {
        cannot_write(output->path, errno);
        free(name);
        return false;
    }
    output->temporary = name;
    fchmod(file, usual_mode); /* some file systems have no modes */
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
    if (rename(output->temporary, output->path) != 0)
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
    *output = (struct output){0};
}

bool output_write_whole(const char *path, struct span bytes) {
    struct output output;
    output_open(&output, path);
    if (output.file && bytes.size)
        fwrite(bytes.data, 1, bytes.size, output.file);
    bool written = output.file && output_close(&output) && output_commit(&output);
    output_discard(&output);
    return written;
}
