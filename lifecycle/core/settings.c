/* Reads the FATRT_INIT and FATRT_EXIT_TIMEOUT_MS environment variables. */
#include "lifecycle/core/settings.h"

#include "lifecycle/core/error.h"
#include "util/process/environment.h"

#define INIT_VARIABLE "FATRT_INIT"
#define TIMEOUT_VARIABLE "FATRT_EXIT_TIMEOUT_MS"

enum {
    INIT_LAZY,
    INIT_EARLY
};

static int read_init(void) {
    static const char *const modes[] = {[INIT_LAZY] = "lazy", [INIT_EARLY] = "early"};
    return environment_match(environment_value(INIT_VARIABLE), modes, COUNT_OF(modes));
}

static bool read_timeout(int64_t *milliseconds) {
    struct span rest = environment_value(TIMEOUT_VARIABLE);
    uint64_t number = 0;
    *milliseconds = NO_TIMEOUT_SET;
    if (!rest.size)
        return true;
    if (!span_take_number(&rest, &number) || rest.size || number > UINT32_MAX)
        return false;
    *milliseconds = (int64_t)number;
    return true;
}

static fatrt_status fail_invalid_value(const char *subject, const char *name, const char *wanted) {
    struct span value = environment_value(name);
    return fail(FATRT_ERROR_INVALID_ARGUMENT, subject, "%s=%.*s cannot be read.\nIt takes %s.",
                name, (int)value.size, value.data, wanted);
}

fatrt_status settings_check(const char *subject) {
    int64_t timeout = 0;
    if (read_init() == ENVIRONMENT_INVALID)
        return fail_invalid_value(subject, INIT_VARIABLE, "early or lazy");
    if (!read_timeout(&timeout))
        return fail_invalid_value(subject, TIMEOUT_VARIABLE,
                                  "a whole number of milliseconds, such as 30000");
    return FATRT_OK;
}

bool settings_start_early(void) {
    return read_init() == INIT_EARLY;
}

int64_t settings_exit_timeout_ms(void) {
    int64_t timeout = 0;
    read_timeout(&timeout);
    return timeout;
}
