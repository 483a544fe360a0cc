/* A preload that runs the shell command $AT_NAME just after a program's first call of the function
 * NAME, so that a test can interrupt the program, or change its files, at a fixed point.
 * With $NO_LINKS it acts as a file system that has neither hard links nor O_TMPFILE. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void run_once(const char *variable) {
    const char *value = getenv(variable);
    char command[1024];
    if (!value)
        return;
    snprintf(command, sizeof command, "%s", value);
    unsetenv(variable);
    unsetenv("LD_PRELOAD");
    /* Unlike system, this does not ignore SIGINT while it waits. */
    FILE *child = popen(command, "w"); /* NOLINT(*-command-processor,*Taint) */
    if (!child || pclose(child) == -1)
        abort();
}

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

int fchmod(int fd, mode_t mode) {
    int result = NEXT(fchmod)(fd, mode);
    run_once("AT_FCHMOD");
    return result;
}

int rename(const char *old, const char *new) {
    int result = NEXT(rename)(old, new);
    run_once("AT_RENAME");
    return result;
}

/* This is how a file that has no name is renamed. */
int linkat(int fromfd, const char *from, int tofd, const char *to, int flags) {
    errno = EPERM;
    int result = getenv("NO_LINKS") ? -1 : NEXT(linkat)(fromfd, from, tofd, to, flags);
    if (result == 0)
        run_once("AT_RENAME");
    return result;
}

int open(const char *file, int oflag, ...) {
    va_list rest;
    int is_nameless = (oflag & O_TMPFILE) == O_TMPFILE;
    va_start(rest, oflag);
    mode_t mode = is_nameless || (oflag & O_CREAT) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    errno = EOPNOTSUPP;
    return is_nameless && getenv("NO_LINKS") ? -1 : NEXT(open)(file, oflag, mode);
}

/* Only a mapping of a file counts. */
void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset) {
    void *result = NEXT(mmap)(addr, len, prot, flags, fd, offset);
    if (fd >= 0)
        run_once("AT_MMAP");
    return result;
}
