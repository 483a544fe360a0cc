/* Reads the FATRT_INIT and FATRT_EXIT_TIMEOUT_MS environment variables. */
#ifndef LIFECYCLE_CORE_SETTINGS_H
#define LIFECYCLE_CORE_SETTINGS_H

#include <fatrt/base.h>

#include <stdbool.h>

enum {
    NO_TIMEOUT_SET = -1
};

/* Fails if either has an invalid value. No backend starts then, so the mistake is noticed. */
fatrt_status settings_check(const char *subject);

/* These take an invalid value for none. */
bool settings_start_early(void);
int64_t settings_exit_timeout_ms(void);

#endif
