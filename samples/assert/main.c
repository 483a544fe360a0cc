/* Gives a kernel an index that is out of bounds, and prints the message of its assertion. */
#include "lookup.h"

#include <stdio.h>

int main(void) {
    int data[] = {10, 20, 30, 40, /* the table; then the indexes: */ 3, 0, 7, 1};
    int size = 4;
    int *table = NULL;
    fatrt_context context;
    fatrt_buffer buffer;
    if (fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context) ||
        fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, sizeof data, &buffer) ||
        fatrt_buffer_write(buffer, 0, data, sizeof data) ||
        fatrt_buffer_address(buffer, (void **)&table)) {
        fprintf(stderr, "%s\n", fatrt_error_message());
        return 1;
    }

    /* On the host the launch itself fails. On a GPU, the next call that waits for it does. */
    fatrt_status status = lookup_launch_lookup(context, FATRT_LAUNCH(.grid = {1}, .block = {4}),
                                               table, size, table + size);
    if (status == FATRT_OK)
        status = fatrt_buffer_read(buffer, 0, data, sizeof data);
    printf("%s: %s\n", fatrt_status_name(status), fatrt_error_message());
    return status != FATRT_ERROR_FAULT;
}
