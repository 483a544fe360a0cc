/* The handles and pointers that the program has been given, by address, and what became of each.
 * One that is not here is never judged. Call these without the lock. */
#ifndef TOOLS_TRACE_STATE_HANDLE_TABLE_H
#define TOOLS_TRACE_STATE_HANDLE_TABLE_H

#include "lifecycle/state/tracker.h"
#include "tools/trace/intercept/traced_call.h"
#include "tools/trace/state/file_table.h"

enum {
    MAX_RELEASED = 32768, /* records of earlier releases are dropped */
    NAME_SIZE = 512
};

/* What is known of the code in a module, once its image may have been freed. */
struct origin {
    struct file *file;
    bool in_file;                  /* else `file` made the image, or read it, and loaded it */
    const void *image;             /* only of a binary, while that is registered */
    uint16_t ptx_major, ptx_minor; /* of the newest PTX; 0 if it has none */
};

struct item {
    struct handle handle;
    const struct runtime *runtime;
    unsigned traits;
    size_t size;
    struct generation *generation; /* that it ends with, or null */
    const struct generation
        *displaced; /* in which another had this address, and was not released */
    bool released;
    enum kind released_kind; /* its own, or that of an owner which took it along */
    struct call_site release;
    struct origin origin;
    const struct file *rival; /* another file that has registered this stub */
};

/* A copy, which needs no lock. A kernel has the origin and the images of its module. */
struct facts {
    struct item item;
    char name[NAME_SIZE]; /* a kernel's */
    char images[NAME_SIZE];
};

static inline bool item_is_lost(const struct item *item) {
    return item->generation && item->generation->lost;
}

/* It replaces whatever had the address. `owner` may be no handle, and the strings null. */
void handle_table_add(const struct item *item, struct handle owner, const char *name,
                      const char *images);

/* What has the handle's address, of whatever kind. In a signal handler, it may give up. */
bool handle_table_find(const struct runtime *runtime, struct handle handle, struct facts *facts);
/* The allocation that holds the address: a living one, or else the last that did. */
bool handle_table_find_around(uintptr_t address, struct facts *facts);
/* A stub that is registered with any runtime. */
bool handle_table_find_stub(uintptr_t address, struct facts *facts);

void handle_table_note_rival(const struct runtime *runtime, struct handle stub,
                             const struct file *rival);

/* A release is booked before the call, since another thread may be given the address as soon as the
 * driver has it back. It is then settled, by the number that the first gives: 0 if none is due. */
uint64_t handle_table_begin_release(const struct runtime *runtime, struct handle handle,
                                    const struct call_site *site);
void handle_table_settle_release(const struct runtime *runtime, struct handle handle,
                                 uint64_t serial, bool happened);
void handle_table_release_binaries(const struct file *file, const struct call_site *site);

/* So that a launch takes no lock, each thread remembers some streams that it found sound, until
 * this changes. handle_table_forget_streams changes it, with or without the lock. */
extern _Atomic uint64_t handle_table_stream_epoch;
void handle_table_forget_streams(void);

#endif
