/* Reads and writes response files (@FILE), which hold more arguments for a compiler. */
#include "tools/cli/cc/response_file.h"

#include "tools/cli/common/command.h"
#include "tools/cli/common/output.h"

#include <ctype.h>
#include <sys/stat.h>

#define MAX_FILE_SIZE (UINT64_C(256) << 20)

/* Whitespace separates arguments, unless it is quoted or follows a backslash. To nvcc a single
 * quote is an ordinary character. */
static void split(struct span text, bool for_nvcc, struct string_list *args) {
    struct blob arg = {0};
    bool started = false;
    uint8_t quote = 0;
    for (struct cursor cursor = cursor_at(text, span_bom_size(text));;) {
        uint8_t c = cursor_u8(&cursor);
        if (cursor.overrun || (!quote && isspace(c))) {
            if (started)
                string_list_add_span(args, blob_span(&arg));
            arg.size = started = false;
            if (cursor.overrun)
                break;
            continue;
        }
        started = true;
        if (c == '\\')
            blob_append(&arg, cursor_take(&cursor, 1));
        else if (quote ? c == quote : c == '"' || (c == '\'' && !for_nvcc))
            quote = quote ? 0 : c;
        else
            blob_append_uint(&arg, c, 1);
    }
    blob_free(&arg);
}

bool response_read(const char *path, bool for_nvcc, struct string_list *args) {
    struct blob text = {0};
    struct stat status;
    bool read = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                blob_read_file(&text, path, MAX_FILE_SIZE) == 0;
    if (read)
        split(blob_span(&text), for_nvcc, args);
    blob_free(&text);
    return read;
}

bool response_write(const char *path, char *const *args) {
    struct blob text = {0};
    for (; *args; args++) {
        blob_append_uint(&text, '"', 1);
        for (const char *c = *args; *c; c++) {
            if (*c == '"' || *c == '\\')
                blob_append_uint(&text, '\\', 1);
            blob_append_uint(&text, (uint8_t)*c, 1);
        }
        blob_append(&text, span_of_string("\"\n"));
    }
    bool written =
        text.failed ? print_error("out of memory") : output_write_file(path, blob_span(&text));
    blob_free(&text);
    return written;
}
