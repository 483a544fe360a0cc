/* The note about a variable that is changed after the driver has read it. A program may set one for
 * its children, so it is given only if this process then goes on to use a GPU. */
#include "tools/trace/rules/failures/failures.h"

#include "tools/trace/state/context_table.h"
#include "tools/trace/symbolize/python/stack.h"
#include "tools/trace/symbolize/stack.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    VALUE_SIZE = 256
};

/* Under the output lock. */
static struct variable {
    const char *name;
    fatrt_backend backend;
    bool is_touched;
    char at_start[VALUE_SIZE], now[VALUE_SIZE];
    struct call_site changed_by;
} variables[] = {{.name = "CUDA_VISIBLE_DEVICES", .backend = FATRT_BACKEND_CUDA},
                 {.name = "CUDA_DEVICE_ORDER", .backend = FATRT_BACKEND_CUDA},
                 {.name = "CUDA_LAUNCH_BLOCKING", .backend = FATRT_BACKEND_CUDA},
                 {.name = "CUDA_MODULE_LOADING", .backend = FATRT_BACKEND_CUDA},
                 {.name = "CUDA_VISIBLE_DEVICES", .backend = FATRT_BACKEND_HIP},
                 {.name = "HIP_VISIBLE_DEVICES", .backend = FATRT_BACKEND_HIP},
                 {.name = "ROCR_VISIBLE_DEVICES", .backend = FATRT_BACKEND_HIP}};
static atomic_bool has_news;

static void quote(const char *value, char out[VALUE_SIZE]) {
    if (value)
        snprintf(out, VALUE_SIZE, "\"%.250s\"", value);
    else
        snprintf(out, VALUE_SIZE, "not set");
}

void rules_note_variable(struct span name, const char *value, const void *caller) {
    static const struct api_function setter = {"setenv", API_DRIVER, 0};
    for (struct variable *variable = variables; variable < variables + COUNT_OF(variables);
         variable++) {
        const struct driver *driver = tracker.drivers[variable->backend];
        if (!driver || driver->forked || !span_is(name, variable->name))
            continue;
        output_lock();
        if (!variable->is_touched)
            quote(getenv(variable->name), variable->at_start);
        variable->is_touched = true;
        quote(value, variable->now);
        variable->changed_by =
            (struct call_site){.callee = &setter, .python = python_stack_capture()};
        stack_from(caller, variable->changed_by.frames, CALL_SITE_FRAMES);
        has_news = true;
        output_unlock();
    }
}

static void report(const struct variable *variable) {
    struct finding_builder *builder =
        finding_open_at(RULE_LATE_VARIABLE, &variable->changed_by, (uintptr_t)variable);
    if (!builder)
        return;
    text_add(&builder->message,
             "%s is now %s, but it was %s when the driver started, and that still holds for this "
             "process",
             variable->name, variable->now, variable->at_start);
    text_add(&builder->cause, "the driver had been started by ");
    describe_call_site(&context_table_start(variable->backend)->site, &builder->cause);
    text_add(&builder->remedy, "set it before that call, or before the program starts");
    finding_close();
}

void rules_check_variables(const struct traced_call *call) {
    if (!has_news || !atomic_exchange(&has_news, false))
        return;
    output_lock();
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (variables[i].backend == backend_of(call) &&
            strcmp(variables[i].now, variables[i].at_start) != 0)
            report(&variables[i]);
    output_unlock();
}
