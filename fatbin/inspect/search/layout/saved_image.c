/* Reads the container images that a tar or a directory holds, in docker's layout or in OCI's. */
#include "fatbin/inspect/search/layout/saved_image.h"

#include "fatbin/inspect/search/layout/json.h"
#include "fatbin/inspect/search/layout/layers.h"
#include "util/blob.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define OCI_MARK "oci-layout"
#define OCI_INDEX "index.json"
#define DOCKER_MANIFEST "manifest.json"

enum {
    MAX_MANIFEST_SIZE = 4 << 20,
    MAX_REFERENCES = 10000, /* to layers and manifests, in one layout */
    MAX_INDEX_NESTING = 4,
    NAME_CAPACITY = 256
};

struct name {
    char chars[NAME_CAPACITY];
};

struct layer {
    struct name file;
    uint64_t size; /* that the manifest states, or UNKNOWN_SIZE */
    bool is_archive;
};

struct image {
    struct name label;
    size_t first_layer, layer_count;
};

struct listing {
    const struct item *item;
    struct layout *layout;
    struct blob images, layers;
    size_t references;
    bool has_failed;
};

bool saved_image_is_marked_by(const char *name) {
    return strcmp(name, OCI_MARK) == 0 || strcmp(name, OCI_INDEX) == 0 ||
           strcmp(name, DOCKER_MANIFEST) == 0;
}

static bool fail(struct listing *listing, const char *file, const char *why) {
    listing->has_failed = true;
    return search_error(listing->item->search, listing->item->path, "the image's %s: %s", file,
                        why);
}

static const char *why_not_open(int error) {
    return error == ENOENT  ? "it is missing"
           : error == EFBIG ? "it is beyond the limit of 4 MiB"
                            : error_text(error);
}

static bool has_file(const struct listing *listing, const char *name) {
    struct extent extent;
    int error = listing->layout->open(listing->layout, name, &extent);
    if (!error)
        close(extent.file);
    return error != ENOENT;
}

/* Returns an errno value. */
static int load(const struct listing *listing, const char *name, struct blob *text) {
    struct extent extent;
    int error = listing->layout->open(listing->layout, name, &extent);
    if (error)
        return error;
    struct stream stream = stream_of_extent(extent, listing->layout->budget);
    for (struct span chunk;
         extent.size <= MAX_MANIFEST_SIZE && (chunk = stream_take(&stream)).size;)
        blob_append(text, chunk);
    stream_close(&stream);
    close(extent.file);
    return extent.size > MAX_MANIFEST_SIZE ? EFBIG
           : text->failed                  ? ENOMEM
           : stream.has_failed             ? EIO
                                           : 0;
}

static bool may_refer(struct listing *listing) {
    if (++listing->references == MAX_REFERENCES + 1)
        fail(listing, "manifests", "they name more than the limit of 10,000 layers and manifests");
    return listing->references <= MAX_REFERENCES;
}

/* A descriptor's digest "sha256:ab12" is the file "blobs/sha256/ab12". */
static bool blob_name(struct span descriptor, struct name *name) {
    char digest[NAME_CAPACITY - sizeof IMAGE_BLOBS];
    if (!json_copy_string(json_get(descriptor, "digest"), digest, sizeof digest))
        return false;
    snprintf(name->chars, sizeof name->chars, IMAGE_BLOBS "/%s", digest);
    char *colon = strchr(name->chars, ':');
    if (colon)
        *colon = '/';
    return colon != NULL;
}

/* Docker's manifest has a file's name for a layer, and OCI's a descriptor. An artifact's layers
 * need not be archives. */
static bool describe_layer(struct span value, struct layer *layer) {
    struct span type = json_get(value, "mediaType");
    struct span size = json_get(value, "size");
    layer->is_archive = !type.size || span_find(type, ".tar");
    if (!span_take_number(&size, &layer->size))
        layer->size = UNKNOWN_SIZE;
    return json_copy_string(value, layer->file.chars, sizeof layer->file.chars) ||
           blob_name(value, &layer->file);
}

static void add_image(struct listing *listing, const char *manifest, struct span layers,
                      struct name label) {
    struct image image = {label, listing->layers.size / sizeof(struct layer), 0};
    bool is_valid = span_starts_with(layers, "[") || span_is(layers, "null");
    for (struct span value; is_valid && json_take_item(&layers, &value) && may_refer(listing);
         image.layer_count++) {
        struct layer layer = {0};
        is_valid = describe_layer(value, &layer);
        blob_append(&listing->layers, SPAN_OF(&layer));
    }
    if (is_valid)
        blob_append(&listing->images, SPAN_OF(&image));
    else
        fail(listing, manifest, "its list of layers is damaged");
}

static struct name label_of(struct span descriptor, struct name outer) {
    struct span annotations = json_get(descriptor, "annotations");
    struct name label = {""};
    char architecture[32];
    if (!json_copy_string(json_get(annotations, "io.containerd.image.name"), label.chars,
                          sizeof label.chars) &&
        !json_copy_string(json_get(annotations, "org.opencontainers.image.ref.name"), label.chars,
                          sizeof label.chars))
        label = outer;
    size_t length = strlen(label.chars);
    if (json_copy_string(json_get(json_get(descriptor, "platform"), "architecture"), architecture,
                         sizeof architecture))
        snprintf(label.chars + length, sizeof label.chars - length, "%s%s", length ? "/" : "",
                 architecture);
    return label;
}

static void list_index(struct listing *listing, const char *index, struct span manifests,
                       struct name label, unsigned depth);

static bool lacks_blob(const struct listing *listing, struct span descriptor) {
    struct name file;
    return blob_name(descriptor, &file) && !has_file(listing, file.chars);
}

static bool lacks_its_blobs(const struct listing *listing, struct span manifest) {
    struct span layers = json_get(manifest, "layers");
    struct span layer;
    return lacks_blob(listing, json_get(manifest, "config")) && json_take_item(&layers, &layer) &&
           lacks_blob(listing, layer);
}

/* The index of an image for several platforms is saved whole, even if only one was pulled. Each of
 * the others then lacks its manifest, or all that this names. Returns false for those. */
static bool list_manifest(struct listing *listing, const char *file, struct name label,
                          unsigned depth) {
    struct blob text = {0};
    int error = load(listing, file, &text);
    struct span root = json_root(blob_span(&text));
    struct span manifests = json_get(root, "manifests");
    bool is_saved = depth == 0 || (error != ENOENT && !lacks_its_blobs(listing, root));
    if (is_saved && error)
        fail(listing, file, why_not_open(error));
    else if (manifests.size)
        list_index(listing, file, manifests, label, depth + 1);
    else if (is_saved)
        add_image(listing, file, json_get(root, "layers"), label);
    blob_free(&text);
    return is_saved;
}

/* BuildKit lists its records of a build among the platforms. */
static bool is_attestation(struct span descriptor) {
    return span_is(json_get(json_get(descriptor, "annotations"), "vnd.docker.reference.type"),
                   "\"attestation-manifest\"");
}

static void list_index(struct listing *listing, const char *index, struct span manifests,
                       struct name label, unsigned depth) {
    bool has_any = false;
    if (depth > MAX_INDEX_NESTING) {
        fail(listing, index, "indexes are nested beyond the limit of 4");
        return;
    }
    for (struct span descriptor; json_take_item(&manifests, &descriptor) && may_refer(listing);) {
        struct name file;
        if (!blob_name(descriptor, &file))
            fail(listing, index, "its list of manifests is damaged");
        else if (!is_attestation(descriptor))
            has_any |= list_manifest(listing, file.chars, label_of(descriptor, label), depth);
    }
    if (!has_any && !listing->has_failed)
        fail(listing, index, "none of the images that it lists was saved");
}

static bool list_oci_images(struct listing *listing) {
    struct blob text = {0};
    int error = load(listing, OCI_INDEX, &text);
    struct span root = json_root(blob_span(&text));
    struct span manifests = json_get(root, "manifests");
    bool is_marked = has_file(listing, OCI_MARK);
    bool is_index = manifests.size && (is_marked || json_get(root, "schemaVersion").size);
    if (is_index)
        list_index(listing, OCI_INDEX, manifests, (struct name){""}, 0);
    else if (is_marked)
        fail(listing, OCI_INDEX, error ? why_not_open(error) : "it is damaged");
    blob_free(&text);
    return is_index || is_marked;
}

/* Many other files have the name of docker's manifest. */
static bool list_docker_images(struct listing *listing) {
    struct blob text = {0};
    load(listing, DOCKER_MANIFEST, &text);
    struct span images = json_root(blob_span(&text));
    struct span first = {0};
    struct span rest = images;
    bool is_damaged = !images.size && span_starts_with(blob_span(&text), "[") &&
                      span_find(blob_span(&text), "\"Config\"");
    bool is_manifest = json_take_item(&rest, &first) && json_get(first, "Layers").size &&
                       (json_get(first, "Config").size || json_get(first, "RepoTags").size);
    if (is_damaged)
        fail(listing, DOCKER_MANIFEST, "it is damaged");
    for (struct span image; is_manifest && json_take_item(&images, &image) && may_refer(listing);) {
        struct span tags = json_get(image, "RepoTags");
        struct name label = {""};
        if (json_take_item(&tags, &first))
            json_copy_string(first, label.chars, sizeof label.chars);
        add_image(listing, DOCKER_MANIFEST, json_get(image, "Layers"), label);
    }
    blob_free(&text);
    return is_manifest || is_damaged;
}

static bool read_extent(const struct item *item, const struct layer *layer, struct extent extent,
                        struct budget *budget) {
    struct stream stream = stream_of_extent(extent, budget);
    if (layer->is_archive)
        package_read(item, &stream);
    else
        package_read_member(item, layer->file.chars, &stream);
    stream_close(&stream);
    return !stream.has_failed;
}

static void read_layer(struct listing *listing, struct item item, const struct layer *layer) {
    struct layout *layout = listing->layout;
    struct extent extent;
    int error = layout->open(layout, layer->file.chars, &extent);
    if (error) {
        fail(listing, layer->file.chars, why_not_open(error));
        return;
    }
    if (layout->is_directory)
        budget_grant(layout->budget, extent.size);
    item.has_known_size = layer->size == extent.size;
    layers_begin(item.layers);
    if (layer->size != UNKNOWN_SIZE && extent.size < layer->size)
        fail(listing, layer->file.chars, "it is cut short");
    else if (read_extent(&item, layer, extent, layout->budget) &&
             layers_begin_second_pass(item.layers))
        read_extent(&item, layer, extent, layout->budget);
    close(extent.file);
}

static void read_image(struct listing *listing, const struct image *image, const char *path) {
    struct layers layers = {0};
    struct item item = {.search = listing->item->search,
                        .path = path,
                        .name = "layer.tar",
                        .depth = listing->item->depth,
                        .is_payload = true,
                        .layers = &layers};
    for (size_t i = image->layer_count; i-- > 0 && !item.search->is_stopped;)
        read_layer(listing, item,
                   blob_item(&listing->layers, image->first_layer + i, sizeof(struct layer)));
    if (layers.is_out_of_memory)
        fail(listing, "layers", "out of memory");
    path_map_free(&layers.changes);
}

/* If there are several, the path of each has its tag and platform, or else its number. */
static void read_images(struct listing *listing) {
    const struct image *image = NULL;
    for (size_t i = 0; (image = blob_item(&listing->images, i, sizeof *image)); i++) {
        const char *outer = listing->item->path;
        char *path = NULL;
        if (listing->images.size == sizeof *image)
            read_image(listing, image, outer);
        else if ((image->label.chars[0] ? asprintf(&path, "%s/%s", outer, image->label.chars)
                                        : asprintf(&path, "%s/%zu", outer, i + 1)) < 0)
            fail(listing, "name", "out of memory");
        else {
            read_image(listing, image, path);
            free(path);
        }
    }
}

bool saved_image_read(const struct item *item, struct layout *layout) {
    struct listing listing = {.item = item, .layout = layout};
    /* Docker 25 and later write both layouts at once, so the manifest is claimed in any case. */
    bool has_manifest = has_file(&listing, DOCKER_MANIFEST);
    bool is_layout = list_oci_images(&listing) || (has_manifest && list_docker_images(&listing));
    if (is_layout && layout->is_directory)
        package_announce(item);
    if (listing.images.failed || listing.layers.failed)
        fail(&listing, "manifests", "out of memory");
    else
        read_images(&listing);
    blob_free(&listing.images);
    blob_free(&listing.layers);
    return is_layout;
}
