/* The format of a warm list, which the preload and the command share. docs/warm.md describes it. */
#ifndef TOOLS_WARM_LIST_WARM_LIST_H
#define TOOLS_WARM_LIST_WARM_LIST_H

#include "util/blob.h"
#include "util/text.h"

#define WARM_VARIABLE "FATRT_WARM"
#define RECORD_VARIABLE "FATRT_WARM_RECORD"

/* How the program loads an image, and so how it can be loaded ahead of the program. */
enum load_kind {
    LOAD_LIBRARY,      /* cuLibraryLoadData, with the promise that the image stays */
    LOAD_LIBRARY_COPY, /* the same without it */
    LOAD_MODULE,       /* cuModuleLoadData */
    LOAD_HIP,          /* registered with HIP */
    LOAD_OTHER,        /* with options, or from no loaded file: its kernels are loaded with it */
    LOAD_KINDS
};

enum {
    HASHED_WHOLE = 1 << 20 /* of a larger image, only samples are hashed */
};

struct image_identity {
    enum load_kind kind;
    uint64_t hash, size;
};

struct image_identity identify_image(enum load_kind kind, struct span image);
int compare_identities(const struct image_identity *left, const struct image_identity *right);

struct warm_entry {
    struct image_identity image;
    uint64_t offset;  /* these two say where to look first */
    const char *file; /* without its directory; "-" for none */
    const char *kernel;
};

/* Starts zeroed. */
struct warm_list {
    struct blob text;     /* which holds the strings */
    struct blob entries;  /* of struct warm_entry, sorted by image and then kernel, and each once */
    struct blob comments; /* their lines */
};

static inline size_t warm_list_count(const struct warm_list *list) {
    return list->entries.size / sizeof(struct warm_entry);
}

/* Opens the file and waits for its lock, which is exclusive unless `flags` is O_RDONLY. A file that
 * is replaced meanwhile is opened again. It returns -1 with errno set on failure. */
int warm_file_open(const char *path, int flags);

/* `why` gets "line 3: ..." for a damaged file. */
bool warm_list_read(int file, struct warm_list *list, struct text *why);
void warm_list_free(struct warm_list *list);

void warm_list_write(const struct warm_list *list, struct blob *out);

/* Adds a line to the file, whole or not at all. It returns an errno value, or 0. */
int warm_file_append(const char *path, const struct warm_entry *entry);

#endif
