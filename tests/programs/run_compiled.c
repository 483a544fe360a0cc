/* Runs the kernels of ../data/compiled.cu, first as embedded and then loaded from the file given.
 */
#include <fatrt/fatrt.h>

#include <stdio.h>

struct mixed {
    char c;
    double d;
    short s[3];
};

fatrt_module compiled_module(void);

static int run(fatrt_module module, fatrt_context context) {
    fatrt_buffer buffer;
    fatrt_kernel set;
    fatrt_kernel mix;
    int results[2] = {0};
    int *out = NULL;
    if (fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, sizeof results, &buffer) ||
        fatrt_buffer_address(buffer, (void **)&out) ||
        fatrt_module_kernel(module, context, "set", &set) ||
        fatrt_module_kernel(module, context, "_Z3mixcPi5Mixeds", &mix))
        return 1;
    int value = 7;
    char index = 2;
    int *second = out + 1;
    struct mixed mixed = {10, 200.5, {0, 0, 3000}};
    short last = 20000;
    fatrt_launch first = FATRT_STRUCT(fatrt_launch, .grid = {1, 1, 1}, .block = {1, 1, 1},
                                      .args = (void *[]){(void *)&out, &value});
    fatrt_launch next = first;
    next.args = (void *[]){&index, (void *)&second, &mixed, &last};
    next.arg_sizes = (size_t[]){sizeof index, sizeof second, sizeof mixed, sizeof last};
    next.arg_count = 4;
    return fatrt_kernel_launch(set, context, &first) || fatrt_kernel_launch(mix, context, &next) ||
           fatrt_buffer_read(buffer, 0, results, sizeof results) ||
           printf("%d %d;", results[0], results[1]) < 0;
}

int main(int argc, char **argv) {
    fatrt_context context;
    fatrt_module loaded;
    if (argc == 2 && !fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context) &&
        !run(compiled_module(), context) &&
        !fatrt_module_load_file(context, argv[1], NULL, &loaded) && !run(loaded, context))
        return 0;
    fprintf(stderr, "%s\n", fatrt_error_message());
    return 1;
}
