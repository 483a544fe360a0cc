/* Macros for the compiler attributes that every layer uses. */
#ifndef UTIL_ATTRIBUTES_H
#define UTIL_ATTRIBUTES_H

/* The build hides every symbol that lacks this. */
#define EXPORTED __attribute__((visibility("default")))
/* Thread-local, with its room set aside at start-up, so that a signal handler may use it. */
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))
/* The driver's own work empties the caches between two launches, so what the trace needs for each
 * launch is kept together. */
#define HOT_CODE __attribute__((hot))
#define HOT_DATA __attribute__((section(".hot_data")))
#define CACHE_LINE 64
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#endif
