/* What a scenario does, as its seed decides. */
#ifndef TESTS_SCENARIO_PLAN_H
#define TESTS_SCENARIO_PLAN_H

#include "tests/support/draw.h"

#include <stdbool.h>

enum job {
    JOB_LAUNCH,    /* allocates, launches on a stream, checks the result and releases, repeatedly */
    JOB_READ_HOST, /* reads pinned and managed memory, and calls nothing */
    JOB_WAIT,
    JOB_COPY,
    JOB_GRAPH, /* launches a graph, and a kernel on stream-ordered memory */
    JOBS
};

enum plugin_use {
    PLUGIN_NONE,
    PLUGIN_LEFT_OPEN,
    PLUGIN_CLOSED,
    PLUGIN_CLOSED_AT_EXIT,
    PLUGIN_USES
};

enum ending {
    END_RETURN,
    END_EXIT_ON_THREAD,
    END_SIGNAL_WHILE_IDLE,
    END_SIGNAL_IN_LAUNCHES,
    END_SIGNAL_IN_MALLOC,
    END_WITHOUT_HANDLERS,
    ENDINGS
};

enum {
    MAX_WORKERS = 3,
    LONG_KERNEL_MS = 6000
};

struct plan {
    unsigned workers;
    enum job jobs[MAX_WORKERS];
    enum plugin_use plugin;
    enum ending ending;
    unsigned delay_us;    /* before the ending */
    bool long_kernel;     /* it is still running at the end */
    bool handler;         /* an exit handler uses the device, or reads pinned memory if it cannot */
    bool joins_workers;   /* that handler stops them first */
    bool late_destructor; /* it runs after the driver's exit, reads memory, and frees some */
    bool forks;
    bool open_capture; /* it is still open at the end */
    /* These three mean something to fatrt alone. */
    bool shared_runtime, shared_in_plugin, early_start;
};

static inline bool ends_by_signal(const struct plan *plan) {
    return plan->ending >= END_SIGNAL_WHILE_IDLE && plan->ending <= END_SIGNAL_IN_MALLOC;
}

/* Whether code that runs at exit can call the driver or the allocator, and get an answer soon. */
static inline bool may_work_at_exit(const struct plan *plan) {
    return !plan->long_kernel && plan->ending != END_SIGNAL_IN_LAUNCHES &&
           plan->ending != END_SIGNAL_IN_MALLOC;
}

static inline struct plan plan_of(uint64_t seed) {
    struct plan plan = {.workers = draw(&seed, MAX_WORKERS + 1)};
    for (unsigned i = 0; i < MAX_WORKERS; i++)
        plan.jobs[i] = (enum job)draw(&seed, JOBS);
    plan.plugin = (enum plugin_use)draw(&seed, PLUGIN_USES);
    plan.ending = (enum ending)draw(&seed, ENDINGS);
    plan.delay_us = 1 + draw(&seed, 3000);
    plan.long_kernel = draw(&seed, 4) == 0;
    plan.handler = draw(&seed, 2);
    plan.joins_workers = draw(&seed, 2) && may_work_at_exit(&plan);
    plan.late_destructor = draw(&seed, 2);
    plan.forks = draw(&seed, 4) == 0;
    plan.shared_runtime = draw(&seed, 2);
    plan.shared_in_plugin = draw(&seed, 2);
    plan.early_start = draw(&seed, 4) == 0;
    plan.open_capture = draw(&seed, 3) == 0;
    for (unsigned i = 0; i < plan.workers; i++) /* the driver refuses that wait during a capture */
        plan.open_capture = plan.open_capture && plan.jobs[i] != JOB_WAIT;
    if (plan.plugin == PLUGIN_CLOSED_AT_EXIT && !may_work_at_exit(&plan))
        plan.plugin = PLUGIN_LEFT_OPEN;
    return plan;
}

#endif
