/* Opens the plugin that is named first. Each letter of the second argument is a step: f forks and
 * goes on in the child, c closes the plugin, and o opens it again. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    void *plugin = argc == 3 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!plugin)
        return 1;
    for (const char *step = argv[2]; *step && plugin; step++) {
        int status = 0;
        printf("%c ", *step);
        fflush(stdout);
        if (*step == 'c')
            dlclose(plugin);
        else if (*step == 'o')
            plugin = dlopen(argv[1], RTLD_NOW);
        else if (fork() != 0)
            return wait(&status) < 0 || printf("parent ") < 0 || status != 0;
    }
    return !plugin;
}
