/* Remembers the libraries that dlclose has unloaded. */
#include "tools/trace/symbolize/closed_files.h"

#include "tools/preload/next_symbol.h"
#include "tools/trace/hangs/watchdog.h"
#include "tools/trace/output/message.h"
#include "tools/trace/state/session.h"
#include "tools/trace/symbolize/python/stack.h"
#include "tools/trace/symbolize/stack.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MAX_CLOSED = 64
};

/* A file that was loaded when a dlclose began. */
struct candidate {
    struct candidate *next;
    uintptr_t base, start, end;
    struct file_identity identity;
    char path[];
};

static struct closed_file closed[MAX_CLOSED];
static size_t closed_count;
static PER_THREAD struct candidate *unloaded; /* by this thread's latest dlclose */

static bool append_candidate(const struct loaded_object *object, void *state) {
    struct candidate ***end = state;
    size_t path_size = strlen(object->path) + 1;
    struct candidate *candidate = malloc(sizeof *candidate + path_size);
    if (!candidate)
        return true;
    *candidate =
        (struct candidate){NULL, object->base, object->start, object->end, loaded_build_id(object)};
    memcpy(candidate->path, object->path, path_size);
    **end = candidate;
    *end = &candidate->next;
    return false;
}

static bool drop_candidate(const struct loaded_object *object, void *state) {
    for (struct candidate **link = state; *link; link = &(*link)->next) {
        struct candidate *candidate = *link;
        if (candidate->start == object->start && strcmp(candidate->path, object->path) == 0) {
            *link = candidate->next;
            free(candidate);
            break;
        }
    }
    return false;
}

/* One dlclose may unload several files, and leaves no record of them, so they are listed
 * beforehand. */
int subscriber_dlclose(void *handle) {
    struct candidate *candidates = NULL;
    struct candidate **end = &candidates;
    if (!session_started)
        return libc_dlclose(handle);
    watchdog_note_loader_call();
    objects_any(append_candidate, (void *)&end);
    int result = libc_dlclose(handle);
    int saved_errno = errno;
    objects_any(drop_candidate, (void *)&candidates);
    unloaded = candidates;
    errno = saved_errno;
    return result;
}

static void remember(const struct candidate *candidate, const struct call_site *site) {
    struct closed_file *entry = &closed[closed_count++ % MAX_CLOSED];
    struct code_file *file = &entry->file;
    entry->closed_by = *site;
    file->base = candidate->base;
    file->start = candidate->start;
    file->end = candidate->end;
    file->identity = candidate->identity;
    snprintf(file->name, sizeof file->name, "%s", path_basename(candidate->path));
    if (!realpath(candidate->path, file->path))
        snprintf(file->path, sizeof file->path, "%s", candidate->path);
}

void closed_files_note_dlclose(const void *caller) {
    struct call_site site = {0};
    if (!unloaded)
        return;
    stack_from(caller, site.frames, CALL_SITE_FRAMES);
    site.python = python_stack_capture();
    output_lock();
    while (unloaded) {
        struct candidate *candidate = unloaded;
        unloaded = candidate->next;
        remember(candidate, &site);
        free(candidate);
    }
    output_unlock();
}

static bool holds(const struct code_file *file, uintptr_t address) {
    return file->start <= address && address < file->end;
}

const struct closed_file *closed_file_holding(uintptr_t address) {
    for (size_t age = 1; age <= closed_count && age <= MAX_CLOSED; age++) {
        const struct closed_file *entry = &closed[(closed_count - age) % MAX_CLOSED];
        if (holds(&entry->file, address))
            return entry;
    }
    return NULL;
}

const struct code_file *earlier_file_at(uintptr_t address, const struct code_file *file) {
    for (size_t i = 0; i < closed_count && i < MAX_CLOSED; i++) {
        const struct code_file *other = &closed[i].file;
        if (holds(other, address) &&
            (other->base != file->base || strcmp(other->identity.chars, file->identity.chars) != 0))
            return other;
    }
    return NULL;
}
