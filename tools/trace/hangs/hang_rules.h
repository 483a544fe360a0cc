/* The rules about a call that does not return. Call them with the output lock. */
#ifndef TOOLS_TRACE_HANGS_HANG_RULES_H
#define TOOLS_TRACE_HANGS_HANG_RULES_H

#include "tools/trace/hangs/blocked_threads.h"
#include "tools/trace/hangs/queued_loads.h"
#include "tools/trace/hangs/thread_table.h"

/* What is to be said of a standstill. */
struct occasion {
    int64_t blocked_for;
    uint64_t *pending; /* null to report it at once; otherwise as for finding_open_pending */
};

/* `thread` is a copy of the record of a thread that is inside a vendor's library, and `site` is its
 * call. `held` may be null. */
void hang_in_call(const struct thread_record *thread, const struct call_site *site, bool is_exiting,
                  const struct held_launch *held, struct occasion occasion);

/* For a thread that is in an exit handler, and in no call that is watched. */
void hang_in_exit(pid_t id, struct occasion occasion);

/* For a thread that is in a constructor or destructor of `file`. `waiters` may have none. */
void hang_in_loader(pid_t id, const void *file, const struct call_site *site,
                    const struct loader_waiters *waiters, struct occasion occasion);

#endif
