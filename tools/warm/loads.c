/* Records the CUDA libraries and modules that exist. */
#include "tools/warm/loads.h"

#include "tools/preload/loaded_objects.h"
#include "util/process/lock.h"

#include <stdio.h>
#include <stdlib.h>

static struct list loads = LIST_EMPTY(loads);

void load_describe(struct load *load, enum load_kind kind, struct span image) {
    struct loaded_object object;
    bool is_in_file = object_holding((uintptr_t)image.data, &object);
    load->image = is_in_file ? image.data : NULL;
    load->offset = is_in_file ? (uintptr_t)image.data - object.base : 0;
    snprintf(load->file, sizeof load->file, "%s", is_in_file ? path_basename(object.path) : "-");
    load->may_change = is_in_file && object_is_writable_at(&object, load->offset);
    /* The program may put another image there. The driver must have a copy, and a change must show.
     */
    bool is_unsafe = load->may_change && (kind == LOAD_LIBRARY || image.size > HASHED_WHOLE);
    load->identity =
        (struct image_identity){is_in_file && !is_unsafe ? kind : LOAD_OTHER, 0, image.size};
    if (plan_records() || plan_has_size(image.size)) {
        load->identity = identify_image(load->identity.kind, image);
        load->listed = plan_find(load->identity);
    }
}

/* A handle is mostly used soon after it was made. */
static struct load *with_handle(const void *handle) {
    for (struct list *node = loads.previous; node != &loads; node = node->previous)
        if (((struct load *)node)->handle == handle)
            return (struct load *)node;
    return NULL;
}

static struct load *with_image(const void *image, enum load_kind kind, uint64_t context) {
    LIST_EACH (struct load, load, &loads)
        if (image && load->image == image && !load->library && load->identity.kind == kind &&
            (load->is_library || load->context == context))
            return load;
    return NULL;
}

static void discard(struct load *load) {
    list_unlink(&load->link);
    free(load);
}

/* A module that went with its context leaves its record until the handle is used again. */
static bool add(const struct load *load) {
    struct load *old = with_handle(load->handle);
    struct load *copy = malloc(sizeof *copy);
    if (old)
        discard(old);
    if (copy) {
        *copy = *load;
        list_append(&loads, &copy->link);
    }
    return copy;
}

void loads_add(const struct load *load) {
    state_lock();
    add(load);
    state_unlock();
}

bool loads_add_ahead(const struct load *load) {
    state_lock();
    bool is_added = !with_image(load->image, load->identity.kind, load->context) && add(load);
    state_unlock();
    return is_added;
}

/* Also releases the state lock. */
static bool copy_and_unlock(const struct load *load, struct load *copy) {
    if (load)
        *copy = *load;
    state_unlock();
    return load;
}

bool loads_find(const void *handle, struct load *found) {
    state_lock();
    return copy_and_unlock(with_handle(handle), found);
}

bool loads_find_image(const void *image, enum load_kind kind, uint64_t context,
                      struct load *found) {
    state_lock();
    return copy_and_unlock(with_image(image, kind, context), found);
}

void *loads_claim(const void *image, enum load_kind kind, uint64_t context) {
    state_lock();
    struct load *load = with_image(image, kind, context);
    void *handle = load && !load->is_program_s ? load->handle : NULL;
    if (load)
        load->is_program_s = true;
    state_unlock();
    return handle;
}

void loads_remove(const void *handle) {
    state_lock();
    for (struct list *node = loads.next, *next; handle && node != &loads; node = next) {
        struct load *load = (struct load *)node;
        next = node->next;
        if (load->handle == handle || load->library == handle)
            discard(load);
    }
    state_unlock();
}

bool loads_take_unclaimed(const void *image, struct load *taken) {
    state_lock();
    LIST_EACH (struct load, load, &loads) {
        if (load->image == image && !load->is_program_s) {
            *taken = *load;
            discard(load);
            state_unlock();
            return true;
        }
        if (load->image == image) {
            load->image = NULL;
            load->listed = NULL;
        }
    }
    state_unlock();
    return false;
}

void loads_list_libraries(struct blob *libraries) {
    state_lock();
    LIST_EACH (struct load, load, &loads)
        if (load->is_library && load->listed)
            blob_append(libraries, SPAN_OF(load));
    state_unlock();
}
