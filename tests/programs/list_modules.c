/* Prints each registered module with its kernels. */
#include <fatrt/fatrt.h>

#include <stdio.h>

int main(void) {
    fatrt_module modules[8];
    size_t count = 0;
    if (fatrt_module_list(modules, 8, &count) != FATRT_OK || count > 8)
        return 1;
    for (size_t i = 0; i < count; i++) {
        fatrt_module_info info = {.struct_size = sizeof info};
        const char *name = NULL;
        if (fatrt_module_describe(modules[i], &info) != FATRT_OK)
            return 1;
        printf("%s:", info.name);
        for (size_t k = 0; fatrt_module_kernel_name(modules[i], k, &name) == FATRT_OK; k++)
            printf(" %s", name);
        printf("\n");
    }
    return 0;
}
