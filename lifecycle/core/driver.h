/* Chooses a backend and starts it. */
#ifndef LIFECYCLE_CORE_DRIVER_H
#define LIFECYCLE_CORE_DRIVER_H

#include "lifecycle/core/call.h"

/* Starts the backend if need be, and checks that it accepts new work. */
fatrt_status driver_use(struct call *call, fatrt_backend backend, struct driver **driver);

/* The same, for one of its devices. */
fatrt_status driver_use_device(struct call *call, fatrt_backend backend, int ordinal,
                               struct device **device);

/* Call in a forked child. */
void drivers_note_fork(void);

#endif
