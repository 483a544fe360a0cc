/* What a test can set and read in a fake vendor library, which exports it as `fake_control`. */
#ifndef TESTS_FAKE_CONTROL_H
#define TESTS_FAKE_CONTROL_H

#include <stdbool.h>

enum fake_kind {
    FAKE_MEMORY,
    FAKE_STREAM,
    FAKE_EVENT,
    FAKE_MODULE,
    FAKE_LIBRARY,
    FAKE_GRAPH,
    FAKE_KINDS
};

/* Values of `init_code`. */
enum {
    FAKE_INIT_CRASHES = -1,
    FAKE_INIT_HANGS = -2
};

struct fake_control {
    /* Set these before the driver starts; FAKE_INIT_CODE sets the third too. Every device but
     * device 0 is an sm_80 or a gfx1100. */
    int version, device_count, init_code;
    unsigned capability;   /* of CUDA's device 0; 90 at first */
    const char *target_id; /* of HIP's device 0; "gfx90a:sramecc+:xnack-" at first */
    bool spirv_fails;      /* to compile, on HIP */
    int busy_devices;      /* this many, from device 0 on, give no context */
    int ptx_code;          /* what cuModuleLoadData gives */

    int trap_code; /* what a trap makes later calls give; 719 at first */

    /* The call that brings `fail_countdown` to 0 gives `fail_code`. One that releases something
     * still does so. */
    _Atomic long fail_countdown;
    _Atomic int fail_code;

    /* If set, each call runs this first, on the caller's thread and without the driver's lock. */
    void (*_Atomic before_call)(void);

    /* Whether the driver's exit handler aborts after a stale use, and the test fails if a shutdown
     * leaves something behind. FAKE_STRICT=1 sets it too. */
    _Atomic bool strict;

    _Atomic long calls;            /* all but those that only ask whether a context is alive */
    _Atomic long loads;            /* images handed over */
    _Atomic long stale_uses;       /* of something that no longer exists */
    _Atomic long abandoned;        /* objects that went with the last release of their context */
    _Atomic long live[FAKE_KINDS]; /* in contexts that have not faulted */
    _Atomic long retains;
    _Atomic long blocking_streams;          /* ever created without the non-blocking flag */
    _Atomic long lazy_functions;            /* in loaded modules, and not loaded themselves */
    _Atomic long jit_options[16];           /* 1 more than each option's value in the latest load */
    _Atomic int launch_attributes[16];      /* the first word of each in the latest launch */
    _Atomic unsigned long long graph_flags; /* of the latest instantiation */
    char releases[64];     /* a letter for each of the first releases: g e s m l c */
    char loaded_image[96]; /* of the latest module, such as "cubin sm_90a" */
};

#endif
