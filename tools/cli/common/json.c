/* Writes JSON as a stream. */
#include "tools/cli/common/json.h"

#include "tools/cli/common/display.h"

#include <inttypes.h>

enum {
    SCHEMA = 1
};

static void begin_item(struct json *json, const char *key, const char *space) {
    if (json->follows)
        fputc(',', json->out);
    fputs(json->follows || space[0] == '\n' ? space : "", json->out);
    if (key)
        fprintf(json->out, "\"%s\": ", key);
    json->follows = true;
}

void json_string(struct json *json, const char *key, const char *value) {
    FILE *out = json->out;
    const char *plain = value;
    begin_item(json, key, " ");
    fputc('"', out);
    while (*value) {
        uint32_t c = (unsigned char)*value;
        if (c >= ' ' && c < 0x7f && c != '"' && c != '\\') {
            value++;
            continue;
        }
        size_t length = utf8_decode(value, &c);
        fwrite(plain, 1, (size_t)(value - plain), out);
        if (length && c >= 0xa0)
            fwrite(value, 1, length, out);
        else
            fprintf(out, "\\u%04x", length ? c : 0xfffd);
        plain = value += length ? length : 1;
    }
    fputs(plain, out);
    fputc('"', out);
}

void json_number(struct json *json, const char *key, uint64_t value) {
    begin_item(json, key, " ");
    fprintf(json->out, "%" PRIu64, value);
}

void json_difference(struct json *json, const char *key, uint64_t from, uint64_t to) {
    begin_item(json, key, " ");
    fprintf(json->out, "%s%" PRIu64, to < from ? "-" : "", to < from ? from - to : to - from);
}

void json_thousandths(struct json *json, const char *key, uint64_t value) {
    json_number(json, key, value / 1000);
    fprintf(json->out, ".%03" PRIu64, value % 1000);
}

void json_bool(struct json *json, const char *key, bool value) {
    begin_item(json, key, " ");
    fputs(value ? "true" : "false", json->out);
}

/* Each object in an array gets a line. */
void json_open(struct json *json, const char *key, char bracket) {
    begin_item(json, key, key ? " " : "\n");
    fputc(bracket, json->out);
    json->follows = false;
}

void json_close(struct json *json, char bracket) {
    fputc(bracket, json->out);
    json->follows = true;
}

struct json json_begin_report(const char *key) {
    struct json json = {stdout, false};
    fputc('{', stdout);
    json_number(&json, "schema", SCHEMA);
    json_open(&json, key, '[');
    return json;
}

void json_end_report(struct json *json) {
    fputs("]}\n", json->out);
}
