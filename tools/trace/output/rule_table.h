/* Lists the rules of the trace. docs/trace.md describes each. */
#ifndef TOOLS_TRACE_OUTPUT_RULE_TABLE_H
#define TOOLS_TRACE_OUTPUT_RULE_TABLE_H

#include <stdbool.h>

enum rule {
    RULE_NO_IMAGE,
    RULE_PTX_TOO_NEW,
    RULE_LAUNCH_UNREGISTERED,
    RULE_USE_AFTER_SHUTDOWN,
    RULE_STALE_HANDLE,
    RULE_WRONG_HANDLE_KIND,
    RULE_DOUBLE_RELEASE,
    RULE_FIRST_FAULT,
    RULE_USE_AFTER_FORK,
    RULE_DUPLICATE_KERNEL,
    RULE_TWO_RUNTIMES,
    RULE_UNMAPPED_WHILE_REGISTERED,
    RULE_CRASHED,
    RULE_UNDEFINED_SYMBOL,
    RULE_NO_CONTEXT,
    RULE_OLD_ENTRY_POINT,
    RULE_INVALID_LAUNCH,
    RULE_JIT_DISABLED,
    RULE_CAPTURE_INVALIDATED,
    RULE_EXIT_AFTER_FAILURE,
    RULE_HANG,
    RULE_KERNEL_NOT_FOUND,
    RULE_FAILED_CALL,
    RULE_START_FAILED,
    RULE_LATE_VARIABLE,
    RULE_HANDLED_FAILURE,
    RULE_SUSPECT,
    RULE_AFTER_FAULT,
    RULE_SLOW_KERNEL,
    RULE_COLLECTIVE_WAIT,
    RULE_SLOW_CALL,
    RULE_TERMINATED,
    RULE_SLOW_JIT,
    RULE_MODULES_PILING_UP,
    RULE_LIBRARY_TIME,
    RULE_COUNT
};

struct rule_row {
    const char *name;
    bool is_note;
    bool ignored_in_vendor_cleanup; /* vendor libraries expect it in their own cleanup at exit */
};

extern const struct rule_row rule_table[RULE_COUNT];

#endif
