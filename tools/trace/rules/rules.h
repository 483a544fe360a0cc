/* Declares the trace's rules. Call them without the state lock. A rule that is given a call may
 * mark it explained. Under the guard it may also withhold the call from the driver, or make it
 * succeed. */
#ifndef TOOLS_TRACE_RULES_RULES_H
#define TOOLS_TRACE_RULES_RULES_H

#include "tools/trace/output/finding.h"
#include "tools/trace/state/handle_table.h"

struct fatal_signal {
    const char *name;
    int number;
    bool is_crash; /* otherwise a request to terminate, which is only a note */
};

/* context_rules.c: fork and shutdown. The second is for a failed call, and returns true if that
 * shows the process to be a forked child. */
void rules_call_after_fork(struct traced_call *call);
bool rules_check_unseen_fork(struct traced_call *call, struct driver *driver);
void rules_call_after_shutdown(struct traced_call *call);
/* These fill in the cause and the remedy of a finding. */
void rules_explain_fork(fatrt_backend backend, bool is_release, struct finding_builder *builder);
void rules_explain_shutdown(fatrt_backend backend, struct finding_builder *builder);
/* Whether the call may be a vendor runtime's own cleanup, in a file with no symbols to prove it. */
bool rules_may_be_housekeeping(const struct traced_call *call);

/* handle_rules.c: the first checks, before a call, the handles that could crash it. The second
 * checks all its handles after it has failed. */
void rules_check_handles(struct traced_call *call);
void rules_blame_handles(struct traced_call *call);
/* Whether this thread has checked the stream or HIP kernel, and none, nor a context, has been
 * destroyed since. It takes no lock. */
bool rules_handle_is_sound(const struct traced_call *call, struct handle handle);

/* registration_rules.c: what a compiler's constructors register. */
void rules_register(struct traced_call *call, struct item *item, int64_t spent);
void rules_blame_stub(struct traced_call *call);
void rules_after_dlclose(const void *caller);

/* images/load_rules.c: code that loads slowly, or piles up. */
void rules_load(struct traced_call *call, struct item *item, int64_t spent);
void rules_find(struct traced_call *call, struct handle found, int64_t spent);
void rules_note_library_times(void);

/* images/cuda_image_rules.c and hip_image_rules.c: code that does not load. */
void rules_blame_cuda_image(struct traced_call *call);
void rules_blame_hip_image(struct traced_call *call);
/* Records the call that this thread is giving an image to HIP with, or null after it. */
void rules_note_hip_load(const struct traced_call *call);
/* For a crash inside HIP, with the output lock. Returns false, and reports nothing, unless an image
 * explains it. */
bool rules_blame_hip_image_for_crash(const struct fatal_signal *signal);

/* crash_rules.c */
struct crash {
    const struct fatal_signal *signal;
    bool has_address;
    const void *address;
};

/* For a signal handler. `nth` is as for stack_from_signal. */
void rules_crashed(const struct crash *crash, size_t nth);

#endif
