/* Reads the FATRT_INIT and FATRT_EXIT_TIMEOUT_MS environment variables. */
#ifndef LIFECYCLE_CORE_SETTINGS_H
#define LIFECYCLE_CORE_SETTINGS_H

#include <fatrt/base.h>

#include <stdbool.h>

/* Fails if either has an invalid value. No backend starts then, so the mistake is noticed. */
fatrt_status settings_check(const char *subject);

/* These return the default if the value is invalid. */
bool settings_start_early(void);
uint32_t settings_exit_timeout_ms(void);

#endif
