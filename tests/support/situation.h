/* Sets up each state in which cleanup code can find its context. */
#ifndef TESTS_SUPPORT_SITUATION_H
#define TESTS_SUPPORT_SITUATION_H

enum situation {
    HANDLER_AFTER_INIT,  /* in an atexit handler that was installed after the driver started */
    HANDLER_BEFORE_INIT, /* in one that was installed before */
    FINI_ARRAY,
    CONTEXT_DESTROYED,
    PRIMARY_RESET,
    RESET_AND_REUSED, /* and new objects have been made since */
    KERNEL_TRAPPED,
    FORKED_CHILD,
    SITUATIONS
};

/* How a test takes part. `make` is given the context to use, or null for the primary one. */
struct actor {
    void (*make)(void *native_context);
    void (*make_again)(void);
    void (*trap)(void);
    void (*clean_up)(void);
};

/* Creates the objects, sets up the situation, and has `clean_up` called in it. Run it in a child,
 * since some situations arise only at exit. */
void play(enum situation situation, const struct actor *actor);

#endif
