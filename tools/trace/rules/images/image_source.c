/* Says where an image came from and what it has, for the findings about it. */
#include "tools/trace/rules/images/image_source.h"

#include "fatbin/match/match.h"
#include "tools/preload/vendor_runtime.h"

#include <stdio.h>

struct origin image_source_origin(const void *image, const void *caller) {
    struct file *file = file_holding(image);
    return (struct origin){.file = file ? file : file_holding(caller), .in_file = file};
}

/* The path of a module that has one follows its list of images, after a newline. */
void image_source_note(const struct image_facts *image, const char *path, struct facts *facts) {
    facts->item.origin.ptx_major = image->ptx_major;
    facts->item.origin.ptx_minor = image->ptx_minor;
    snprintf(facts->images, sizeof facts->images, "%.300s\n%.200s", image->list.chars,
             path ? path : "");
}

bool image_source_runs_on(const struct image_facts *image, const struct target *gpu,
                          struct origin *origin) {
    origin->lost_its_image = image->is_pruned && match_find_pruning(image->bytes, gpu).size;
    return image_facts_run_on(image, gpu, &origin->runs_from_ptx);
}

void image_source_of_load(const struct traced_call *call, struct facts *facts) {
    struct image_facts image;
    struct target gpu;
    const char *path = call->request.path;
    image_facts_open(call->request.image, path, &image);
    facts->item.origin =
        image_source_origin(path ? NULL : image.bytes.data, call->outermost.caller);
    facts->name[0] = '\0';
    image_source_note(&image, path, facts);
    if ((image.ptx_major || image.is_pruned) &&
        runtime_target(call->route.runtime, runtime_device(call->route.runtime), &gpu))
        image_source_runs_on(&image, &gpu, &facts->item.origin);
    image_facts_close(&image);
}

void describe_source(const struct facts *facts, struct text *out) {
    const struct origin *origin = &facts->item.origin;
    const char *path = strchr(facts->images, '\n');
    if (facts->name[0])
        text_add(out, "kernel %s in ", facts->name);
    if (path && path[1])
        text_add(out, "%s", path + 1);
    else if (origin->in_file)
        text_add(out, "%s", origin->file->path);
    else
        text_add(out, "an image that %s loaded from memory",
                 origin->file ? path_basename(origin->file->path) : "generated code");
}

void describe_images(const struct facts *facts, struct text *out) {
    int length = (int)strcspn(facts->images, "\n");
    if (length)
        text_add(out, "it has %.*s", length, facts->images);
    else
        text_add(out, "its targets could not be read");
}
