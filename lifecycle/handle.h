/* The table that turns a handle's id into its object. */
#ifndef LIFECYCLE_HANDLE_H
#define LIFECYCLE_HANDLE_H

#include <fatrt/base.h>

#include <stdbool.h>

enum handle_kind {
    HANDLE_CONTEXT = 1,
    HANDLE_MODULE,
    HANDLE_KERNEL,
    HANDLE_BUFFER,
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_CALLBACK,
    HANDLE_KINDS
};

/* Call with the lock. 0 if memory or the table's 4,194,304 slots ran out. */
uint64_t handle_open(enum handle_kind kind, void *object);

/* Call with the lock. False if the handle had ended already. */
bool handle_close(uint64_t id);

/* Takes no lock. Null unless the handle is open and of that kind. The object stays valid only
 * under the lock, or if the id was pinned first. */
void *handle_find(enum handle_kind kind, uint64_t id);

/* Fails with the reason why handle_find gave null. */
fatrt_status handle_refuse(const char *subject, enum handle_kind kind, uint64_t id);

const char *handle_kind_name(enum handle_kind kind);

void handles_set_up(unsigned copy_tag);
void handles_free(void);

#endif
