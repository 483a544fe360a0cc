/* Choosing a backend and starting it. */
#ifndef LIFECYCLE_DRIVER_H
#define LIFECYCLE_DRIVER_H

#include "lifecycle/call.h"

/* Starts the backend if need be, and admits the call as new work on it. */
fatrt_status driver_admit(struct call *call, fatrt_backend backend, struct driver **driver);

/* The same, for one of its devices. */
fatrt_status driver_admit_device(struct call *call, fatrt_backend backend, int ordinal,
                                 struct device **device);

#endif
