/* Declares the rules that explain a failed call by its error. Call them without the state lock. */
#ifndef TOOLS_TRACE_RULES_FAILURES_FAILURES_H
#define TOOLS_TRACE_RULES_FAILURES_FAILURES_H

#include "lifecycle/state/tracker.h"
#include "tools/trace/output/finding.h"

/* explain.c passes a failed call to each rule in turn. */
void rules_explain_failure(struct traced_call *call);

/* failure.c has what the rules share, and remembers the last failure that was only a note. */

/* Whether the error is an answer that the caller of such a query expects. */
bool failure_answers_a_query(const struct traced_call *call);
/* Whether a vendor's library made the call, or the one that it is inside. */
bool failure_is_a_vendor_s(const struct traced_call *call);
/* finding_open, with a message that begins "cudaMalloc gave cudaErrorInvalidValue (1)". What a
 * vendor's library did becomes a note that is logged but not printed, unless it harms the whole
 * process. */
struct finding_builder *failure_open(enum rule rule, struct traced_call *call, uint64_t subject);
/* finding_close, for any finding or note about a failed call. */
void failure_close(const struct traced_call *call, const struct finding_builder *builder);
/* For every failed call, since a repeat opens no note. */
void failure_note_repeat(const struct traced_call *call);
/* Makes a finding of that note, if the process has launched nothing since and has no other. */
void failures_note_bad_exit(int status);
void failures_clear(void);

/* start_rules.c: a driver that does not start. */
void rules_blame_start(struct traced_call *call);

/* launch_rules.c: a launch that exceeds a limit. */
void rules_blame_launch_shape(struct traced_call *call);

/* lookup_rules.c: a kernel that is not in its module. The second is for a launch of a null stub. */
void rules_blame_lookup(struct traced_call *call);
void rules_blame_null_stub(struct traced_call *call);

/* capture_rules.c: a call that has invalidated a graph capture, or fails because one did. */
void rules_blame_capture(struct traced_call *call);

/* fault_rules.c. Returns true if the call's device has faulted. */
bool rules_check_fault(struct traced_call *call, struct driver *driver);
/* For a signal handler. Before HIP 7, a fault ends in abort(). */
void rules_hip_aborted_for_fault(void);

/* variable_rules.c: a variable that is changed after the driver has read it. The first is called
 * before each change, with null for no value, and the second after a call that depends on them. */
void rules_note_variable(struct span name, const char *value, const void *caller);
void rules_check_variables(const struct traced_call *call);

/* symbol_rules.c: a function that only the preload defines. Where the loader would have ended the
 * process, these do. */
void rules_undefined_import(const char *name, const struct loaded_object *importer,
                            bool at_start_up);
_Noreturn void rules_undefined_call(const struct traced_call *call);

#endif
