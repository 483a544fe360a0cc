/* Reads the FATRT_* variables, ignoring case, and spaces or quotes around the value. */
#include "util/process/environment.h"

#include <stdlib.h>

struct span environment_value(const char *name) {
    const char *text = secure_getenv(name);
    return span_trim(span_of_string(text ? text : ""));
}

/* `word` is in lower case. strcasecmp would follow the program's locale. */
static bool equals_in_any_case(struct span value, const char *word) {
    size_t same = 0;
    while (same < value.size && word[same] &&
           (value.data[same] >= 'A' && value.data[same] <= 'Z' ? value.data[same] | 0x20
                                                               : value.data[same]) == word[same])
        same++;
    return same == value.size && !word[same];
}

int environment_match(struct span value, const char *const *choices, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (equals_in_any_case(value, choices[i]))
            return (int)i;
    return value.size ? ENVIRONMENT_INVALID : ENVIRONMENT_UNSET;
}

int switch_setting(const char *variable) {
    static const char *const answers[] = {"0", "1", "off", "on", "no", "yes", "false", "true"};
    int answer = environment_match(environment_value(variable), answers, COUNT_OF(answers));
    return answer == ENVIRONMENT_INVALID ? -1 : answer > 0 && answer % 2;
}
