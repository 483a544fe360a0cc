/* Units, for interpreters and JITs: the GPU code, constructors and exit handlers of one input.
 *
 * Open a unit, add to it, and commit it. Each unit follows an earlier one, whose names it sees and
 * may redefine, and units are undone last first. Chains that share no unit are independent. A call
 * that comes in the wrong state gives FATRT_ERROR_INVALID_ARGUMENT. */
#ifndef FATRT_UNIT_H
#define FATRT_UNIT_H

#include "lifecycle.h"
#include "module.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct fatrt_unit {
    uint64_t id;
} fatrt_unit;

#define FATRT_NO_UNIT FATRT_NULL(fatrt_unit)

/* `previous` is a committed unit, or FATRT_NO_UNIT for the first input. `name` is for messages, and
 * is copied. Calls no driver. */
FATRT_API fatrt_status fatrt_unit_open(fatrt_unit previous, const char *name, fatrt_unit *unit);

/* Before the commit. Copies an image as fatrt_module_load takes it, which the commit checks and
 * loads. `options` may be null. */
FATRT_API fatrt_status fatrt_unit_add_image(fatrt_unit unit, const void *image, size_t size,
                                            const fatrt_load_options *options);

/* Before the commit. Says that a host address, such as a launch stub's or a variable's shadow,
 * stands for `name`, which is copied. */
FATRT_API fatrt_status fatrt_unit_add_address(fatrt_unit unit, const void *address,
                                              const char *name);

/* Returns 0, or anything else to fail the commit. It must not throw or jump out. */
typedef int (*fatrt_constructor_fn)(void *user);

enum {
    /* For a compiler's own registration code, such as __cuda_module_ctor. */
    FATRT_PRIORITY_REGISTRATION = 0,
    FATRT_PRIORITY_DEFAULT = 65535
};

/* Before the commit. Lower priorities run first, and equal ones in the order in which they came. */
FATRT_API fatrt_status fatrt_unit_add_constructor(fatrt_unit unit, uint32_t priority,
                                                  fatrt_constructor_fn fn, void *user);

/* At any time; route the input's atexit and __cxa_atexit here. `fn` runs once, last in first out,
 * in a teardown scope and while the unit's kernels work: at the undo, or with the teardown hooks.
 */
FATRT_API fatrt_status fatrt_unit_at_exit(fatrt_unit unit, fatrt_teardown_fn fn, void *user);

/* New work. Loads and registers the images, and then runs the constructors. If that fails, the unit
 * is undone and its handle becomes invalid. The statuses are those of fatrt_module_load, and
 * FATRT_ERROR_CONSTRUCTOR. A unit without images does not look at `context`. */
FATRT_API fatrt_status fatrt_unit_commit(fatrt_unit unit, fatrt_context context);

/* Release. Runs the exit handlers, waits for running kernels, and unregisters the images; then the
 * input's code may be freed. It also discards a unit that was not committed, and succeeds for
 * FATRT_NO_UNIT. FATRT_ERROR_BUSY, with the unit intact, if another unit follows it or if it is
 * being committed or undone. */
FATRT_API fatrt_status fatrt_unit_undo(fatrt_unit unit);

/* New work, from the first constructor to the last exit handler. As fatrt_module_kernel and
 * fatrt_module_variable, for the latest image that has the name, in this unit or one before it. The
 * handle is valid as long as the unit that defines it. */
FATRT_API fatrt_status fatrt_unit_kernel(fatrt_unit unit, fatrt_context context, const char *name,
                                         fatrt_kernel *kernel);
FATRT_API fatrt_status fatrt_unit_variable(fatrt_unit unit, fatrt_context context, const char *name,
                                           fatrt_buffer *variable);

/* The latest unit, this or one before it, that added `address`, and the name it gave, which is
 * valid as long as that unit. Else FATRT_ERROR_NOT_FOUND. Calls no driver. */
FATRT_API fatrt_status fatrt_unit_find_address(fatrt_unit unit, const void *address,
                                               fatrt_unit *owner, const char **name);

#ifdef __cplusplus
}
#endif
#endif
