/* A unit: what one input of an interpreter has added. */
#ifndef REGISTRATION_UNIT_H
#define REGISTRATION_UNIT_H

#include "registration/module.h"

#include <fatrt/unit.h>

enum unit_state {
    UNIT_OPEN,
    UNIT_LOADING,
    UNIT_CONSTRUCTING, /* from here on, its images and addresses do not change */
    UNIT_COMMITTED,
    UNIT_UNDOING
};

struct unit_image {
    fatrt_load_options options;
    struct blob bytes; /* the name and then the image, until it is loaded */
    fatrt_module module;
};

struct unit_address {
    const void *address;
    size_t name_at; /* in `names` */
};

struct unit {
    struct list link; /* among all units */
    fatrt_unit handle;
    struct unit *previous; /* which cannot be undone while this one lasts */
    _Atomic enum unit_state state;
    /* Under the lock. */
    size_t followers;
    struct blob images, addresses, names, constructors, exit_handlers;
    fatrt_callback hook; /* that will run the exit handlers at a shutdown, or null */
    char name[];
};

/* Pins the unit, and makes it the subject of the call's messages. Null as for call_pin. */
struct unit *unit_pin(struct call *call, fatrt_unit handle);

#endif
