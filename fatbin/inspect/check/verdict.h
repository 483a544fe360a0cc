/* What a verdict on a container comes to. */
#ifndef FATBIN_INSPECT_CHECK_VERDICT_H
#define FATBIN_INSPECT_CHECK_VERDICT_H

#include <fatrt/inspect.h>

#include <stdbool.h>

static inline bool verdict_runs(const fatrt_verdict *verdict) {
    return verdict->outcome == FATRT_RUNS_NATIVE || verdict->outcome == FATRT_RUNS_JIT;
}

static inline bool verdict_misses_code(const fatrt_verdict *verdict) {
    return verdict->outcome == FATRT_RUNS_NOT ? !verdict->is_empty : verdict->missing_count > 0;
}

static inline bool verdict_may_miss_code(const fatrt_verdict *verdict) {
    return verdict_misses_code(verdict) || verdict->outcome == FATRT_RUNS_UNKNOWN;
}

#endif
