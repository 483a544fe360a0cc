/* Watches the vendors' functions that the tables of calls do not have. Only their result is looked
 * at, so one wrapper serves them all. */
#ifndef TOOLS_TRACE_INTERCEPT_OTHER_CALLS_H
#define TOOLS_TRACE_INTERCEPT_OTHER_CALLS_H

#include "tools/preload/redirect.h"

/* Whether a function of that name belongs to one of the APIs, and returns a status. */
bool other_call_api(const char *name, enum api *api);

/* The wrapper for a redirect to such a function. */
extern any_function *const other_call_wrapper;

/* An entry point for `real`, or `real` itself if that is no such function or cannot be watched.
 * `version` is as for subscriber_substitute_other. */
any_function *other_call_entry_point(const char *name, int version, any_function *real,
                                     bool fetched);

#endif
