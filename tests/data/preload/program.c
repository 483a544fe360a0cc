/* Runs the steps on its command line, and prints the result of each:
 *     open FILE      opens a library with RTLD_LOCAL, and prints nothing
 *     call NAME      calls a function of the library that was opened last
 *     fetch          calls cudaFuncSetAttribute through dlsym on that library
 *     replace FILE   closes that library, and opens another at the same address
 *     absent         looks for cudart where there is none
 *     unmap          maps and unmaps 12345 bytes */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void *open_library(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    if (!library) {
        puts(dlerror());
        exit(1);
    }
    return library;
}

static ElfW(Addr) base_of(void *library) {
    const struct link_map *map = NULL;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, (void *)&map) != 0)
        exit(1);
    return map->l_addr;
}

static void *replace(void *library, const char *path) {
    ElfW(Addr) base = base_of(library);
    dlclose(library);
    library = open_library(path);
    puts(base_of(library) == base ? "same address" : "another address");
    return library;
}

static void look_for_cudart(void *handle) {
    const void *found = dlsym(handle, "cudaLaunchKernel");
    printf("%s %s\n", found ? "found" : "absent", dlerror() ? "with an error" : "without an error");
}

int main(int argc, char **argv) {
    void *library = NULL;
    for (int i = 1; i < argc; i++) {
        int result = 0;
        if (strcmp(argv[i], "open") == 0) {
            library = open_library(argv[++i]);
        } else if (strcmp(argv[i], "replace") == 0) {
            library = replace(library, argv[++i]);
        } else if (strcmp(argv[i], "call") == 0) {
            ((void (*)(int *))dlsym(library, argv[++i]))(&result);
            printf("%d\n", result);
        } else if (strcmp(argv[i], "fetch") == 0) {
            int (*function)(const void *, int, int) = dlsym(library, "cudaFuncSetAttribute");
            printf("%d\n", function(&result, 0, 0));
        } else if (strcmp(argv[i], "absent") == 0) {
            look_for_cudart(RTLD_DEFAULT);
            look_for_cudart(dlopen(NULL, RTLD_NOW));
        } else {
            printf("%d\n", munmap(mmap(NULL, 12345, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 12345));
        }
    }
    return 0;
}
