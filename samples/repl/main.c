/* A small REPL on fatrt's units. It reads these commands, one to a line:
 *
 *   define FILE     a unit with the image in FILE: PTX, or a shared object for the host backend
 *   run FILE NAME   the same, with a constructor that launches NAME
 *   launch NAME     launches the latest kernel NAME(int *out), and prints what it stored
 *   undo            undoes the latest unit
 */
#include <fatrt/fatrt.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_INPUTS = 1000,
    LARGEST_IMAGE = 1 << 20
};

static fatrt_context context;
static fatrt_buffer result;
static fatrt_unit inputs[MAX_INPUTS + 1]; /* the first stays null, for the first input to follow */
static size_t count;

static int failed(fatrt_status status) {
    if (status != FATRT_OK)
        printf("error: %s\n", fatrt_error_message());
    return status != FATRT_OK;
}

static int launch(void *name) {
    fatrt_kernel kernel;
    void *out = NULL;
    int value = 0;
    fatrt_launch one = FATRT_STRUCT(fatrt_launch, .grid = {1, 1, 1}, .block = {1, 1, 1},
                                    .args = (void *[]){&out}, .arg_count = 1);
    if (failed(fatrt_unit_kernel(inputs[count], context, name, &kernel)) ||
        failed(fatrt_buffer_address(result, &out)) ||
        failed(fatrt_kernel_launch(kernel, context, &one)) ||
        failed(fatrt_buffer_read(result, 0, &value, sizeof value)))
        return 1;
    printf("%d\n", value);
    return 0;
}

static void define(const char *path, char *first_launch) {
    static char image[LARGEST_IMAGE];
    FILE *file = count < MAX_INPUTS ? fopen(path, "rb") : NULL;
    size_t size = file ? fread(image, 1, sizeof image, file) : 0;
    if (file)
        fclose(file);
    if (size == 0 || size == sizeof image) {
        printf("error: %s: cannot read it; the limits are 1 MiB and %d inputs\n", path, MAX_INPUTS);
        return;
    }
    if (failed(fatrt_unit_open(inputs[count], path, &inputs[count + 1])))
        return;
    fatrt_unit unit = inputs[++count];
    if (failed(fatrt_unit_add_image(unit, image, size, NULL)) ||
        (first_launch &&
         failed(fatrt_unit_add_constructor(unit, FATRT_PRIORITY_DEFAULT, launch, first_launch))))
        fatrt_unit_undo(inputs[count--]);
    else if (failed(fatrt_unit_commit(unit, context)))
        count--; /* a failed commit leaves nothing behind */
}

int main(void) {
    char line[1024];
    if (failed(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context)) ||
        failed(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, sizeof(int), &result)))
        return 1;
    while (fgets(line, sizeof line, stdin)) {
        char command[16];
        char first[sizeof line];
        char second[sizeof line];
        int words = sscanf(line, "%15s %1023s %1023s", command, first, second);
        if (words == 2 && strcmp(command, "define") == 0)
            define(first, NULL);
        else if (words == 3 && strcmp(command, "run") == 0)
            define(first, second);
        else if (words == 2 && strcmp(command, "launch") == 0 && count)
            launch(first);
        else if (words == 1 && strcmp(command, "undo") == 0 && count)
            failed(fatrt_unit_undo(inputs[count--]));
        else if (words > 0)
            puts("error: type define FILE or run FILE NAME; then launch NAME or undo");
    }
    return 0;
}
