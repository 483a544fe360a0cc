/* The main function of the programs that tests/support/generated.c writes. It saves each container
 * that the program reaches as the file seen/NUMBER, and runs the kernel of each embedded module. */
#include <fatrt/fatrt.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void visit_all(void);

enum {
    HEADER_SIZE = 16
};

void require(int condition) {
    if (!condition)
        abort();
}

void require_equal(long left, long right) {
    require(left == right);
}

/* With a size of 0, it believes the header. */
void report(int number, const char *container, size_t size) {
    char name[32];
    if (!size) {
        memcpy(&size, container + HEADER_SIZE - sizeof size, sizeof size);
        size += HEADER_SIZE;
    }
    snprintf(name, sizeof name, "seen/%d", number);
    FILE *file = fopen(name, "w");
    require(file && fwrite(container, size, 1, file) == 1 && fclose(file) == 0);
}

#ifdef HAS_RUNTIME
void report_module(fatrt_module (*module)(void)) {
    fatrt_context context;
    fatrt_buffer buffer;
    fatrt_kernel set;
    void *out = NULL;
    int value = 0;
    fatrt_launch launch = FATRT_STRUCT(fatrt_launch, .grid = {1, 1, 1}, .block = {1, 1, 1},
                                       .args = (void *[]){(void *)&out, &value});
    if (fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context) ||
        fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, sizeof value, &buffer) ||
        fatrt_buffer_address(buffer, &out) || fatrt_module_kernel(module(), context, "set", &set) ||
        fatrt_kernel_launch(set, context, &launch) ||
        fatrt_buffer_read(buffer, 0, &value, sizeof value) || fatrt_buffer_free(buffer)) {
        puts(fatrt_error_message());
        exit(1);
    }
    printf("%d\n", value);
}
#endif

int main(void) {
    visit_all();
    return 0;
}
