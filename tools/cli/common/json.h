/* Writes JSON as a stream, since the report on a large library would not fit in memory as a
 * tree. */
#ifndef TOOLS_CLI_COMMON_JSON_H
#define TOOLS_CLI_COMMON_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct json {
    FILE *out;
    bool follows; /* the next item needs a comma */
};

/* `key` is null inside an array. A byte that is not UTF-8 becomes U+FFFD. */
void json_string(struct json *json, const char *key, const char *value);
void json_number(struct json *json, const char *key, uint64_t value);
/* Writes `to` minus `from`, which may be negative. */
void json_difference(struct json *json, const char *key, uint64_t from, uint64_t to);
/* 1500 becomes 1.500. */
void json_thousandths(struct json *json, const char *key, uint64_t value);
void json_bool(struct json *json, const char *key, bool value);
/* `bracket` is '{' or '['. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* `{"schema": 1, "KEY": [` on standard output, and its end. */
struct json json_begin_report(const char *key);
void json_end_report(struct json *json);

#endif
