/* The variables whose bad values get a warning in the log. */
#include "lifecycle/environment.h"

#include "lifecycle/log.h"

static void warn_ignored(const char *name, struct span value, const char *wanted) {
    log_say(FATRT_LOG_WARN, "%s=%.*s is ignored: it takes %s", name, (int)value.size, value.data,
            wanted);
}

int environment_choice(const char *name, const char *const *choices, size_t count) {
    struct span value = environment_value(name);
    int index = environment_match(value, choices, count);
    if (index == ENVIRONMENT_INVALID) {
        struct text wanted;
        text_clear(&wanted);
        for (size_t i = 0; i < count; i++)
            text_add(&wanted, "%s%s", i ? " or " : "", choices[i]);
        warn_ignored(name, value, wanted.chars);
    }
    return index;
}

uint32_t environment_number(const char *name, uint32_t fallback) {
    struct span value = environment_value(name);
    uint64_t number = 0;
    for (size_t i = 0; i < value.size; i++) {
        unsigned digit = value.data[i] - (unsigned)'0';
        number = number * 10 + digit;
        if (digit > 9 || number > UINT32_MAX) {
            warn_ignored(name, value, "a whole number up to 4294967295");
            return fallback;
        }
    }
    return value.size ? (uint32_t)number : fallback;
}
