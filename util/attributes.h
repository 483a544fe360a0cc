/* Macros for the compiler attributes that every layer uses. */
#ifndef UTIL_ATTRIBUTES_H
#define UTIL_ATTRIBUTES_H

/* The build hides every symbol that lacks this. */
#define EXPORTED __attribute__((visibility("default")))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#endif
