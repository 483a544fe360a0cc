/* Macros for the compiler attributes that every layer uses. */
#ifndef UTIL_ATTRIBUTES_H
#define UTIL_ATTRIBUTES_H

/* The build hides every symbol that lacks this. */
#define EXPORTED __attribute__((visibility("default")))
/* Thread-local, with its room set aside at start-up, so that a signal handler may use it. */
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#endif
