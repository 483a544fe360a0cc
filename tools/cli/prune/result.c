/* Writes what takes an entry's place: in the output, over the input, or nowhere in a dry run. */
#include "tools/cli/prune/result.h"

#include "fatbin/inspect/mapped_file.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/temporary.h"
#include "tools/cli/prune/copy.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

struct times {
    struct timespec pair[2];
};

static struct times times_of(const struct entry *entry) {
    return (struct times){{entry->status.st_atim, entry->status.st_mtim}};
}

bool result_open(struct result *result, const struct job *job, const struct entry *entry) {
    *result = (struct result){job, entry, job->is_dry_run ? temporary_root() : entry->destination,
                              .file = -1};
    if (job->is_dry_run)
        result->file = temporary_scratch_file();
    else if (output_open(&result->output, entry->destination))
        result->file = fileno(result->output.file);
    return result->file >= 0;
}

/* Otherwise the rename would lose what another program has written since. */
static bool input_is_as_planned(const struct entry *entry) {
    struct stat now;
    return (stat(entry->path, &now) == 0 && now.st_ino == entry->status.st_ino &&
            now.st_size == entry->status.st_size &&
            memcmp(&now.st_mtim, &entry->status.st_mtim, sizeof now.st_mtim) == 0) ||
           print_error("%s: " FILE_HAS_CHANGED, entry->path);
}

/* Only a copy of a directory keeps times. Elsewhere make and rsync must see a new file. */
bool result_commit(struct result *result) {
    const struct entry *entry = result->entry;
    bool is_in_place = !result->job->output;
    if (result->job->is_dry_run)
        return true;
    if (is_in_place || !entry->is_named)
        copy_attributes(entry->path, &entry->status, result->file);
    else
        keep_permissions(entry->destination, result->file, entry->status.st_mode);
    if (!is_in_place && !entry->is_named)
        futimens(result->file, times_of(entry).pair);
    if (is_in_place && fdatasync(result->file) != 0)
        return cannot_write(result->name, errno);
    return (!is_in_place || input_is_as_planned(entry)) && output_close(&result->output) &&
           output_commit(&result->output);
}

void result_close(struct result *result) {
    if (result->job && result->job->is_dry_run && result->file >= 0)
        close(result->file);
    output_discard(&result->output);
}

bool result_copy(const struct job *job, const struct entry *entry, const char *from) {
    struct result result;
    int file = open(from, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (file < 0)
        return cannot_read(from, errno);
    bool is_copied = result_open(&result, job, entry) &&
                     (copy_contents(file, result.file) ||
                      print_error("%s: cannot copy %s to it: %s", result.name, from,
                                  errno == ENODATA ? FILE_HAS_CHANGED : error_text(errno))) &&
                     result_commit(&result);
    result_close(&result);
    close(file);
    return is_copied;
}

bool result_link(const struct job *job, const struct entry *entry, const char *earlier) {
    char target[PATH_MAX];
    sigset_t mask;
    const char *path = realpath(entry->destination, target) ? target : entry->destination;
    interrupts_defer(&mask);
    bool is_linked = link_over(earlier, path);
    interrupts_allow(&mask);
    return is_linked || result_copy(job, entry, earlier);
}

bool result_copy_special(const struct entry *entry) {
    const struct stat *status = &entry->status;
    const char *path = entry->destination;
    char target[PATH_MAX] = "";
    bool is_link = S_ISLNK(status->st_mode);
    if (is_link && readlink(entry->path, target, sizeof target - 1) < 0)
        return cannot_read(entry->path, errno);
    unlink(path);
    if ((is_link ? symlink(target, path) : mknod(path, status->st_mode, status->st_rdev)) != 0)
        return cannot_write(path, errno);
    if (lchown(path, status->st_uid, status->st_gid) == 0 && !is_link)
        chmod(path, status->st_mode & ACCESSPERMS);
    utimensat(AT_FDCWD, path, times_of(entry).pair, AT_SYMLINK_NOFOLLOW);
    return true;
}

bool result_make_directory(const char *path, mode_t mode) {
    struct stat status;
    if (mkdir(path, (mode & ACCESSPERMS) | S_IRWXU) == 0)
        return true;
    if (errno != EEXIST || stat(path, &status) != 0)
        return cannot_write(path, errno);
    if ((status.st_mode & S_IRWXU) != S_IRWXU)
        chmod(path, status.st_mode | S_IRWXU);
    return true;
}

static size_t count_names(const char *path) {
    DIR *directory = opendir(path);
    size_t count = 0;
    while (directory && readdir(directory))
        count++;
    if (directory)
        closedir(directory);
    return count;
}

/* An output that holds other things too, as /tmp does, is not the copy's to change. */
void result_finish_directory(const struct entry *entry) {
    if (entry->is_named && count_names(entry->destination) > count_names(entry->path))
        return;
    int directory = open(entry->destination, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return;
    copy_attributes(entry->path, &entry->status, directory);
    futimens(directory, times_of(entry).pair);
    close(directory);
}
