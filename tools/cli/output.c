/* Files that are written whole or not at all. */
#include "tools/cli/output.h"

#include "tools/cli/command.h"
#include "tools/cli/temporary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static mode_t usual_mode;

/* The mask can be read only by setting it, so that is done before there are threads. */
__attribute__((constructor)) static void read_mask(void) {
    mode_t mask = umask(0);
    umask(mask);
    usual_mode = 0666 & ~mask;
}

bool output_open(struct output *output, const char *path) {
    struct stat status;
    char *name = NULL;
    *output = (struct output){.path = path};
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) { /* a rename would replace it */
        complain("%s: cannot write it: %s", path,
                 S_ISDIR(status.st_mode) ? strerror(EISDIR)
                                         : "it is a device or a pipe, not a file");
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
