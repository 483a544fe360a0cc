/* Reorders a linked file's .init_array, so that the registrations come first. */
#include "tools/cli/cc/reorder.h"

#include "tools/cli/common/command.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define CANNOT_MOVE "cannot move its registrations to the front"

/* The slots are sorted by this, and otherwise keep their order. Static cudart goes ahead, or its
 * exit handler would run before the modules have unregistered. */
enum rank {
    RANK_TOOLCHAIN,
    RANK_CUDART,
    RANK_REGISTRATION,
    RANK_EARLY_START,
    RANK_REST,
    RANKS
};

static enum rank rank_of(const struct initializer *slot, bool after_marker) {
    switch (slot->role) {
    case INITIALIZER_CUDART:
        return RANK_CUDART;
    case INITIALIZER_REGISTRATION:
        return RANK_REGISTRATION;
    case INITIALIZER_EARLY_START:
        return RANK_EARLY_START;
    default:
        return after_marker ? RANK_REST : RANK_TOOLCHAIN;
    }
}

static void sort_slots(const struct initializers *all, struct initializers *sorted) {
    for (enum rank rank = 0; rank < RANKS; rank++) {
        const struct initializer *slot = NULL;
        bool after_marker = false;
        for (size_t i = 0; (slot = initializer_at(all, i)); i++) {
            if (rank_of(slot, after_marker) == rank)
                blob_append(&sorted->slots, (struct span){(const uint8_t *)slot, sizeof *slot});
            after_marker |= slot->role == INITIALIZER_MARKER;
        }
    }
}

static bool put(int file, uint64_t offset, const void *bytes, size_t size) {
    return pwrite(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* If every slot has a relocation, the relocations are pointed at the new slots. Otherwise each slot
 * keeps its kind of relocation and gets the new function's address, so that function is no longer
 * looked up by name. */
static bool write_slots(int file, const struct initializers *all, const struct initializers *sorted,
                        bool all_relocated) {
    struct blob values = {0};
    bool written = true;
    const struct initializer *slot = NULL;
    for (size_t i = 0; written && (slot = initializer_at(sorted, i)); i++) {
        uint64_t relocation_at = initializer_at(all, i)->relocation_at;
        Elf64_Rela entry = {all->address + i * sizeof(Elf64_Addr), all->relative_type,
                            (int64_t)slot->function};
        blob_append_uint(&values, slot->function, sizeof(Elf64_Addr));
        if (all_relocated)
            written = put(file, slot->relocation_at, &entry.r_offset, sizeof entry.r_offset);
        else if (relocation_at)
            written = put(file, relocation_at, &entry, sizeof entry);
    }
    written = written && !values.failed && put(file, all->offset, values.data, values.size);
    blob_free(&values);
    return written;
}

static bool can_reorder(const char *name, const struct initializers *all, bool *all_relocated) {
    const struct initializer *foreign = NULL;
    const struct initializer *slot = NULL;
    *all_relocated = true;
    for (size_t i = 0; (slot = initializer_at(all, i)); i++) {
        *all_relocated &= slot->relocation_at != 0;
        foreign = slot->function ? foreign : slot;
    }
    return !foreign || *all_relocated ||
           print_error("%s: " CANNOT_MOVE
                       ": its initializer \"%s\" has no address in it, and the other "
                       "relocations are packed.\nLink without -z pack-relative-relocs.",
                       name, foreign->name);
}

bool reorder_initializers(const char *path, const char *name, const struct initializers *all) {
    struct initializers sorted = {0};
    bool all_relocated = false;
    if (!initializers_count(all, INITIALIZER_MARKER))
        return !all->wrapper_count ||
               print_error("%s: " CANNOT_MOVE ": %s\n%s", name,
                           all->has_symbols ? "the link left out fatrt's hooks or their symbols."
                                            : "the linker left out the symbol table.",
                           "Strip it with -s or afterwards.");
    if (!can_reorder(name, all, &all_relocated))
        return false;
    sort_slots(all, &sorted);
    errno = ENOMEM;
    int file = sorted.slots.failed ? -1 : open(path, O_WRONLY | O_CLOEXEC);
    bool written = file >= 0 && write_slots(file, all, &sorted, all_relocated);
    written = (file < 0 || close(file) == 0) && written;
    blob_free(&sorted.slots);
    return written || cannot_write(name, errno);
}
