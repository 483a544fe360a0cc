/* Runs `echo one two` in one of libc's ways. usage: launcher WAY keep|drop, which says what becomes
 * of LD_PRELOAD. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define ECHO "/bin/echo"

static const char *way = "";

static int is(const char *name) {
    return strcmp(way, name) == 0;
}

/* NOLINTBEGIN(bugprone-command-processor,bugprone-unsafe-functions,clang-analyzer-*vfork) */
static int through_a_child(char *const *args) {
    char line[32] = "";
    pid_t child = 0;
    int status = 1;
    if (is("system"))
        return system("echo one two") != 0;
    if (is("popen")) {
        FILE *pipe = popen("echo one two", "r");
        status = !pipe || !fgets(line, sizeof line, pipe) || fputs(line, stdout) < 0;
        return (pipe && pclose(pipe) != 0) || status;
    }
    if (is("posix_spawn"))
        posix_spawn(&child, ECHO, NULL, NULL, args, environ);
    else if (is("posix_spawnp"))
        posix_spawnp(&child, "echo", NULL, NULL, args, environ);
    else if ((child = vfork()) == 0)
        _exit(execv(ECHO, args));
    return waitpid(child, &status, 0) != child || status != 0;
}
/* NOLINTEND(bugprone-command-processor,bugprone-unsafe-functions,clang-analyzer-*vfork) */

int main(int argc, char **argv) {
    char *const args[] = {"echo", "one", "two", NULL};
    if (argc != 3)
        return 2;
    way = argv[1];
    if (strcmp(argv[2], "drop") == 0)
        unsetenv("LD_PRELOAD");
    return is("execve")     ? execve(ECHO, args, environ)
           : is("execv")    ? execv(ECHO, args)
           : is("execvp")   ? execvp("echo", args)
           : is("execvpe")  ? execvpe("echo", args, environ)
           : is("execl")    ? execl(ECHO, "echo", "one", "two", NULL)
           : is("execle")   ? execle(ECHO, "echo", "one", "two", NULL, environ)
           : is("execlp")   ? execlp("echo", "echo", "one", "two", NULL)
           : is("fexecve")  ? fexecve(open(ECHO, O_RDONLY), args, environ)
           : is("execveat") ? execveat(open("/bin", O_PATH), "echo", args, environ, 0)
                            : through_a_child(args);
}
