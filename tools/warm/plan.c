/* The warm list as one process uses it. */
#include "tools/warm/plan.h"

#include "tools/warm/summary.h"
#include "util/process/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum outcome {
    NOT_TRIED,
    LOADED,
    FAILED
};

struct plan {
    bool is_usable;
    struct warm_list list;
    struct blob images;
    _Atomic uint8_t *outcomes; /* for each entry */
};

static char path[2 * PATH_MAX];
static bool has_settings;
static atomic_bool records;
static struct plan *_Atomic plan;
static _Atomic size_t recorded;

/* Before the program can change its directory, unless another library's constructor uses the GPU
 * sooner. */
__attribute__((constructor)) static void read_settings(void) {
    char directory[PATH_MAX];
    const char *name = has_settings ? NULL : secure_getenv(WARM_VARIABLE);
    has_settings = true;
    if (!name || !name[0])
        return;
    bool is_relative = name[0] != '/' && getcwd(directory, sizeof directory);
    snprintf(path, sizeof path, "%s%s%s", is_relative ? directory : "", is_relative ? "/" : "",
             name);
    records = switch_setting(RECORD_VARIABLE) == 1;
    if (switch_setting(RECORD_VARIABLE) < 0)
        warm_warn("nothing is recorded, since " RECORD_VARIABLE " takes " SWITCH_VALUES);
}

static bool group_entries(struct plan *made) {
    const struct warm_entry *entries = (const struct warm_entry *)made->list.entries.data;
    size_t count = warm_list_count(&made->list);
    struct listed_image *image = NULL;
    for (size_t i = 0; i < count && !made->images.failed; i++) {
        if (image && compare_identities(&image->entries->image, &entries[i].image) == 0)
            image->count++;
        else if ((image = blob_add_item(&made->images, sizeof *image)))
            *image = (struct listed_image){.entries = &entries[i], .count = 1};
    }
    made->outcomes = calloc(count + 1, sizeof *made->outcomes);
    return made->outcomes && !made->images.failed;
}

static bool read_plan(struct plan *made, struct text *why) {
    int file = warm_file_open(path, O_RDONLY);
    if (file < 0)
        return (errno == ENOENT && records) || refuse(why, "cannot read it: %s", error_text(errno));
    bool is_read = warm_list_read(file, &made->list, why);
    flock(file, LOCK_UN);
    close(file);
    return is_read && (group_entries(made) || refuse(why, "out of memory"));
}

/* Threads may race to read it, and one result is kept. */
bool plan_open(void) {
    struct plan *none = NULL;
    struct text why;
    if (!has_settings)
        read_settings();
    struct plan *made = plan || !path[0] ? NULL : calloc(1, sizeof *made);
    if (!made)
        return plan && plan->is_usable;
    text_clear(&why);
    made->is_usable = read_plan(made, &why);
    if (!atomic_compare_exchange_strong(&plan, &none, made)) {
        warm_list_free(&made->list);
        blob_free(&made->images);
        free(made->outcomes);
        free(made);
    } else if (!made->is_usable) {
        warm_warn("%s: %s; nothing is loaded ahead or recorded", path, why.chars);
    }
    return plan->is_usable;
}

struct listed_image *plan_image_at(size_t index) {
    return plan && plan->is_usable ? blob_item(&plan->images, index, sizeof(struct listed_image))
                                   : NULL;
}

/* The first that is not before the identity. */
static struct listed_image *lower_bound(struct image_identity identity) {
    size_t low = 0;
    for (size_t high = plan->images.size / sizeof(struct listed_image); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_identities(&plan_image_at(middle)->entries->image, &identity) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return plan_image_at(low);
}

bool plan_has_size(uint64_t size) {
    const struct listed_image *image = lower_bound((struct image_identity){.size = size});
    return image && image->entries->image.size == size;
}

struct listed_image *plan_find(struct image_identity identity) {
    struct listed_image *image = lower_bound(identity);
    if (!image || compare_identities(&image->entries->image, &identity) != 0)
        return NULL;
    image->is_found = true;
    return image;
}

static int compare_kernels(const void *name, const void *entry) {
    return strcmp(name, ((const struct warm_entry *)entry)->kernel);
}

const struct warm_entry *plan_find_kernel(const struct listed_image *image, const char *kernel) {
    return image ? bsearch(kernel, image->entries, image->count, sizeof *image->entries,
                           compare_kernels)
                 : NULL;
}

static _Atomic uint8_t *outcome_of(const struct warm_entry *entry) {
    return &plan->outcomes[entry - (const struct warm_entry *)plan->list.entries.data];
}

void plan_note_load(const struct warm_entry *entry, bool has_loaded) {
    if (*outcome_of(entry) != LOADED)
        *outcome_of(entry) = has_loaded ? LOADED : FAILED;
}

bool plan_records(void) {
    return records;
}

void plan_record(const struct warm_entry *entry) {
    int error = records ? warm_file_append(path, entry) : 0;
    recorded += records && !error;
    if (error && atomic_exchange(&records, false))
        warm_warn("cannot write %s: %s; the rest is not recorded", path, error_text(error));
}

/* A kernel may have several entries, which differ in where its image was. */
struct plan_totals plan_totals(void) {
    struct plan_totals totals = {.recorded = recorded};
    const struct listed_image *image = NULL;
    for (size_t i = 0; (image = plan_image_at(i)); i++) {
        size_t before = totals.kernels;
        for (const struct warm_entry *entry = image->entries; entry < image->entries + image->count;
             entry++) {
            if (plan_find_kernel(image, entry->kernel) != entry)
                continue;
            totals.kernels += *outcome_of(entry) == LOADED;
            totals.stale +=
                *outcome_of(entry) == FAILED || (!image->is_found && image->has_its_file);
            totals.absent += !image->is_found && !image->has_its_file;
        }
        totals.images += totals.kernels > before;
    }
    return totals;
}
