/* Refuses an output of `fatrt prune` that would lose a file. */
#include "tools/cli/prune/output_check.h"

#include "fatbin/format/image.h"
#include "fatbin/inspect/mapped_file.h"
#include "fatbin/inspect/scan/walk.h"
#include "fatbin/inspect/search/content.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/output.h"

#include <elf.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>

static const char *kind_of_bytes(struct span bytes) {
    static const char *const formats[] = {[FORMAT_UNKNOWN] = "a file without GPU code",
                                          [FORMAT_FATBIN] = "a fatbin",
                                          [FORMAT_CUBIN] = "a cubin",
                                          [FORMAT_PTX] = "PTX",
                                          [FORMAT_CODE_OBJECT] = "a code object",
                                          [FORMAT_BUNDLE] = "an offload bundle",
                                          [FORMAT_HOST_ELF] = "a program or a shared library"};
    struct span start = span_at_most(bytes, START_SIZE);
    struct cursor type = cursor_at(start, offsetof(Elf64_Ehdr, e_type));
    enum content_kind content = content_of(start, "", false).kind;
    enum file_format format = format_of(start);
    return content == CONTENT_ZIP          ? "a wheel or another zip file"
           : content >= CONTENT_COMPRESSED ? "such a package"
           : is_archive(start)             ? "a static library"
           : format == FORMAT_HOST_ELF && cursor_u16(&type) == ET_REL ? "an object file"
           : format == FORMAT_UNKNOWN && content == CONTENT_CODE      ? "such GPU code"
                                                                      : formats[format];
}

/* The kind of the input that `output_may_replace` is being asked about. */
static struct file_kind input_kind;

static bool is_of_input_kind(struct span bytes) {
    return strcmp(kind_of_bytes(bytes), input_kind.name) == 0;
}

/* An input that cannot be read replaces nothing. */
static bool may_replace_file(const struct entry *entry) {
    struct mapped_file input = {0};
    bool is_read = mapped_file_open(&input, entry->path, false) == 0;
    input_kind = (struct file_kind){kind_of_bytes(input.bytes), is_of_input_kind};
    mapped_file_close(&input);
    return !is_read || output_may_replace(entry->destination, &input_kind, (char *const[]){NULL});
}

static bool refuse_type(const char *path, mode_t wanted) {
    return print_error("%s exists and is not a %s; name another output, or remove it", path,
                       S_ISDIR(wanted)   ? "directory"
                       : S_ISREG(wanted) ? "regular file"
                       : S_ISLNK(wanted) ? "symbolic link"
                                         : "special file of the same type");
}

static bool refuse_input(const char *path) {
    return print_error("%s is an input or lies inside one; name another output, or use --in-place",
                       path);
}

/* A path that does not exist lies wherever its directory does. */
static bool is_outside_inputs(const struct plan *plan, const char *path) {
    char directory[PATH_MAX];
    struct stat status;
    snprintf(directory, sizeof directory, "%s", path);
    return !plan_contains(plan, stat(path, &status) == 0 ? path : dirname(directory)) ||
           refuse_input(path);
}

/* No link inside a copy is followed, so it can reach an input only where that was named. */
static bool may_write(const struct plan *plan, const struct entry *entry) {
    const char *path = entry->destination;
    struct stat old;
    if (entry->is_named && !is_outside_inputs(plan, path))
        return false;
    if ((entry->is_named ? stat : lstat)(path, &old) != 0)
        return true;
    if ((old.st_mode ^ entry->status.st_mode) & S_IFMT)
        return refuse_type(path, entry->status.st_mode);
    if (!S_ISLNK(old.st_mode) && plan_contains(plan, path))
        return refuse_input(path);
    return !S_ISREG(old.st_mode) || may_replace_file(entry);
}

bool output_check(const struct plan *plan, const char *output) {
    struct string_list taken = {0};
    struct stat status;
    const struct entry *entry = NULL;
    if (plan->output_is_directory && stat(output, &status) == 0 && !S_ISDIR(status.st_mode))
        return refuse_type(output, S_IFDIR);
    bool is_safe = !plan->output_is_directory || is_outside_inputs(plan, output);
    for (size_t i = 0; is_safe && (entry = plan_entry(plan, i)); i++) {
        is_safe = entry->is_named && string_list_has(&taken, entry->destination)
                      ? print_error("two inputs would both be written to %s; prune them separately",
                                    entry->destination)
                      : may_write(plan, entry);
        if (entry->is_named)
            string_list_add_once(&taken, entry->destination);
    }
    string_list_free(&taken);
    return is_safe;
}
