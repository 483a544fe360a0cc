/* The rules. Call them without the books' lock. One that is given a call may mark it explained,
 * and under the guard may withhold it from the driver or make it succeed. */
#ifndef TOOLS_TRACE_RULES_RULES_H
#define TOOLS_TRACE_RULES_RULES_H

#include "tools/trace/state/handle_table.h"

/* state.c: fork, shutdown and faults; and which rule gets a call that has failed. */
void rules_call_after_fork(struct traced_call *call);
void rules_explain_failure(struct traced_call *call);
/* Whether the call may be a vendor's runtime tidying up, in a file without symbols to prove it. */
bool rules_may_be_housekeeping(const struct traced_call *call);

/* handles.c: before a call, the handles that may crash it; after its failure, all. */
void rules_check_handles(struct traced_call *call);
void rules_blame_handles(struct traced_call *call);
/* Whether this thread has checked the stream, and nothing has ended since. It takes no lock. */
bool rules_stream_is_sound(const struct traced_call *call, uintptr_t address);

/* registration.c: what a compiler's constructors do. */
void rules_register(struct traced_call *call, struct item *item, int64_t spent);
void rules_blame_stub(struct traced_call *call);
void rules_after_dlclose(const void *caller);

/* images.c: code that is loaded, slowly or not at all. */
void rules_load(struct traced_call *call, struct item *item, int64_t spent);
void rules_find(struct traced_call *call, struct handle found, int64_t spent);
void rules_blame_image(struct traced_call *call);
void rules_note_library_times(void);

/* crash.c */
struct fatal_signal {
    const char *name;
    int number;
    bool is_crash; /* else a request to end, which is no finding */
};

struct crash {
    const struct fatal_signal *signal;
    bool has_address;
    const void *address;
};

/* For a signal handler. `nth` is as for stack_from_signal. */
void rules_crashed(const struct crash *crash, size_t nth);

#endif
