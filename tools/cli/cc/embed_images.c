/* Embeds the GPU images that a compiler's command line names, as `fatrt embed` does. */
#include "tools/cli/cc/embed_images.h"

#include "fatbin/format/elf_frame.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/output.h"
#include "tools/cli/common/tally.h"
#include "tools/cli/embed/skeleton.h"

#include <ctype.h>
#include <stdlib.h>

/* "dir/2d-blur.sm_90.cubin" gives "_2d_blur". */
static const char *module_name(struct string_list *names, const char *path) {
    const char *file = path_basename(path);
    int length = (int)strcspn(file, ".");
    string_list_format(names, "%s%.*s", length == 0 || isdigit((unsigned char)file[0]) ? "_" : "",
                       length, file);
    for (char *c = names->items[names->count - 1]; *c; c++)
        if (!isalnum((unsigned char)*c))
            *c = '_';
    return names->items[names->count - 1];
}

/* Files that only happen to share a name must not become one module. */
static bool check_group(const char *name, const struct string_list *paths, bool *are_apart) {
    const char *first = paths->items[0];
    size_t directory = (size_t)(path_basename(first) - first);
    size_t stem = strcspn(path_basename(first), ".") + 1;
    for (size_t i = 1; i < paths->count; i++) {
        const char *other = paths->items[i];
        if (strncmp(path_basename(first), path_basename(other), stem) != 0)
            return print_error("%s and %s would both be %s_module; rename one of them", first,
                               other, name);
        *are_apart |=
            path_basename(other) != other + directory || strncmp(first, other, directory) != 0;
    }
    return !skeleton_name_is_ours(name) ||
           print_error("%s: %s_module would clash with fatrt's own; rename the file", first, name);
}

static bool write_object(const char *name, const struct string_list *paths, const char *object) {
    bool are_apart = false;
    struct payload payload = {0};
    struct output output = {0};
    struct skeleton skeleton = {name, SKELETON_PRIORITY, true, host_machine_native()->elf_machine,
                                &payload};
    struct text why;
    text_clear(&why);
    bool written = check_group(name, paths, &are_apart) &&
                   payload_read(&payload, paths->items, paths->count, are_apart) &&
                   output_open(&output, object) &&
                   (skeleton_write_object(&skeleton, fileno(output.file), &why) ||
                    print_error("%s: cannot write it: %s", object, why.chars)) &&
                   output_close(&output) && output_commit(&output);
    output_discard(&output);
    payload_free(&payload);
    return written;
}

bool images_embed(const struct string_list *paths, struct workspace *workspace,
                  struct string_list *objects) {
    struct string_list names = {0};
    struct tally modules = {0};
    struct string_list *groups = or_exit(calloc(paths->count + 1, sizeof *groups));
    const struct sum *module = NULL;
    bool written = true;
    for (size_t i = 0; i < paths->count; i++) {
        struct sum *row = or_exit(tally_find(&modules, module_name(&names, paths->items[i])));
        row->first = row->count++ ? row->first : i;
        string_list_add_once(&groups[row->first], paths->items[i]);
    }
    for (size_t i = 0; (module = tally_row(&modules, i)); i++) {
        char file[32];
        snprintf(file, sizeof file, "module%zu.o", i);
        written =
            written && write_object(module->name, &groups[module->first],
                                    string_list_add(objects, workspace_path(workspace, file)));
        string_list_free(&groups[module->first]);
    }
    free(groups);
    tally_free(&modules);
    string_list_free(&names);
    return written;
}
