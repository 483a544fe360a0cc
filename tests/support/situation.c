/* Sets up each state in which cleanup code can find its context. */
#include "tests/support/situation.h"

#include "tests/support/test.h"

static void (*in_fini_array)(void);
static void (*in_forked_child)(void);

__attribute__((destructor)) static void run_fini_array(void) {
    if (in_fini_array)
        in_fini_array();
}

static void run_forked_child(int unused) {
    (void)unused;
    in_forked_child();
}

static void play_fork(void (*clean_up)(void)) {
    in_forked_child = clean_up;
    const struct outcome *outcome = in_child(run_forked_child, 0);
    fputs(outcome->output, stdout);
    if (outcome->status)
        exit(outcome->status);
}

void play(enum situation situation, const struct actor *actor) {
    cuda_context own = NULL;
    if (situation == CONTEXT_DESTROYED && (mode & HIP)) /* which has no other way to end one */
        situation = PRIMARY_RESET;
    if (situation == HANDLER_BEFORE_INIT)
        atexit(actor->clean_up);
    RAW(cuInit(0));
    if (situation == CONTEXT_DESTROYED)
        RAW(cuCtxCreate_v4(&own, NULL, 0, 0));
    actor->make(own);
    if (situation == HANDLER_AFTER_INIT)
        atexit(actor->clean_up);
    if (situation == FINI_ARRAY)
        in_fini_array = actor->clean_up;
    if (situation == CONTEXT_DESTROYED)
        RAW(cuCtxDestroy_v2(own));
    if (situation == PRIMARY_RESET || situation == RESET_AND_REUSED)
        RAW(cuDevicePrimaryCtxReset_v2(0));
    if (situation == RESET_AND_REUSED)
        actor->make_again();
    if (situation == KERNEL_TRAPPED)
        actor->trap();
    if (situation == FORKED_CHILD)
        play_fork(actor->clean_up);
    else if (situation >= CONTEXT_DESTROYED)
        actor->clean_up();
}
