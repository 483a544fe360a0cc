/* Records the handles and pointers that the program has been given, by address, and whether each
 * was released. The rules ignore any that is not recorded. Call these without the state lock. */
#ifndef TOOLS_TRACE_STATE_HANDLE_TABLE_H
#define TOOLS_TRACE_STATE_HANDLE_TABLE_H

#include "lifecycle/state/tracker.h"
#include "tools/trace/intercept/traced_call.h"
#include "tools/trace/state/file_table.h"

enum {
    MAX_RELEASED = 32768, /* older records of released handles are dropped */
    NAME_SIZE = 2560,
    IMAGES_SIZE = 512
};

/* What we keep about a module's code, since the program may free its image. */
struct origin {
    struct file *file;
    bool in_file;                  /* otherwise `file` generated or read the image, and loaded it */
    const void *image;             /* only for a fat binary, while it is registered */
    bool runs_from_ptx;            /* on the device that was current when it was loaded */
    bool lost_its_image;           /* for that device, when it was pruned */
    uint16_t ptx_major, ptx_minor; /* of the newest PTX; 0 if it has none */
};

/* Whether the guard keeps the address of a released handle from being used again. */
enum holding {
    HOLDING_NOT_YET,
    HOLDING_NOW,
    HOLDING_NO_LONGER
};

struct item {
    struct handle handle;
    const struct runtime *runtime;
    unsigned traits;
    size_t size;
    struct generation *generation;      /* the generation that it is destroyed with, or null */
    const struct generation *displaced; /* in which an unreleased handle had this address */
    bool released;
    enum holding holding;
    enum kind released_kind; /* its own kind, or that of the owner it was released with */
    struct call_site release;
    struct origin origin;
    const struct file *rival; /* another file that has registered this stub */
};

/* A copy of a record, which needs no lock. A kernel has the origin and the images of its module. */
struct facts {
    struct item item;
    char name[NAME_SIZE]; /* a kernel's */
    char images[IMAGES_SIZE];
};

static inline bool item_is_lost(const struct item *item) {
    return item->generation && item->generation->lost;
}

/* Replaces any record at that address. `owner` may be the null handle, and the strings may be
 * null. */
void handle_table_add(const struct item *item, struct handle owner, const char *name,
                      const char *images);

/* Finds the record at the handle's address, of any kind. In a signal handler it fails if the state
 * lock is taken. */
bool handle_table_find(const struct runtime *runtime, struct handle handle, struct facts *facts);
/* Finds the allocation that holds the address: a live one, or else the last that did. */
bool handle_table_find_around(uintptr_t address, struct facts *facts);
/* A stub that is registered with any runtime. */
bool handle_table_find_stub(uintptr_t address, struct facts *facts);

/* The next registered fat binary after `serial`, which starts at 0. In a signal handler it fails if
 * the state lock stays taken. */
bool handle_table_next_binary(uint64_t *serial, struct facts *facts);

void handle_table_note_holding(const struct runtime *runtime, struct handle handle,
                               enum holding holding);
void handle_table_note_rival(const struct runtime *runtime, struct handle stub,
                             const struct file *rival);

/* A release is recorded before the call, since another thread may get the address as soon as the
 * driver has freed it. The first function returns a serial number, or 0 if there is no live record.
 * After the call, the second confirms or undoes that release. */
uint64_t handle_table_begin_release(const struct runtime *runtime, struct handle handle,
                                    const struct call_site *site);
void handle_table_settle_release(const struct runtime *runtime, struct handle handle,
                                 uint64_t serial, bool happened);
void handle_table_release_binaries(const struct file *file, const struct call_site *site);

/* Each thread caches some streams and kernels that it has checked, so that a launch takes no lock.
 * The caches are valid until this changes. handle_table_new_epoch changes it, with or without the
 * state lock. */
extern _Atomic uint64_t handle_table_epoch;
void handle_table_new_epoch(void);

#endif
