/* The environment variables that steer the tracker. */
#ifndef LIFECYCLE_CORE_SETTINGS_H
#define LIFECYCLE_CORE_SETTINGS_H

#include <fatrt/base.h>

#include <stdbool.h>

/* Fails if one of them cannot be read. No backend starts then, so the mistake cannot go unseen. */
fatrt_status settings_check(const char *subject);

/* These give the default for a value that cannot be read. */
bool settings_start_early(void);
uint32_t settings_exit_timeout_ms(void);

#endif
