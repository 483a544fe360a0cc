/* Lists the rules of the trace. */
#include "tools/trace/output/rule_table.h"

const struct rule_row rule_table[RULE_COUNT] = {
    [RULE_NO_IMAGE] = {"no-image", false, false},
    [RULE_PTX_TOO_NEW] = {"ptx-too-new", false, false},
    [RULE_LAUNCH_UNREGISTERED] = {"launch-unregistered", false, false},
    [RULE_USE_AFTER_SHUTDOWN] = {"use-after-shutdown", false, true},
    [RULE_STALE_HANDLE] = {"stale-handle", false, true},
    [RULE_WRONG_HANDLE_KIND] = {"wrong-handle-kind", false, true},
    [RULE_DOUBLE_RELEASE] = {"double-release", false, true},
    [RULE_FIRST_FAULT] = {"first-fault", false, false},
    [RULE_USE_AFTER_FORK] = {"use-after-fork", false, true},
    [RULE_DUPLICATE_KERNEL] = {"duplicate-kernel", false, false},
    [RULE_TWO_RUNTIMES] = {"two-runtimes", false, false},
    [RULE_UNMAPPED_WHILE_REGISTERED] = {"unmapped-while-registered", false, false},
    [RULE_CRASHED] = {"crashed", false, false},
    [RULE_AFTER_FAULT] = {"after-fault", true, true},
    [RULE_TERMINATED] = {"terminated", true, false},
    [RULE_SLOW_JIT] = {"slow-jit", true, false},
    [RULE_MODULES_PILING_UP] = {"modules-piling-up", true, false},
    [RULE_LIBRARY_TIME] = {"library-time", true, false}};
