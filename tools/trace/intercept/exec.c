/* Names the programs that a process starts in a way that loses the preload. All of this may run in
 * a child of vfork or in a signal handler, so it takes no lock and changes no variable. */
#include "tools/trace/intercept/exec.h"

#include "fatbin/format/elf_frame.h"
#include "tools/preload/loaded_objects.h"
#include "tools/trace/intercept/libc.h"
#include "tools/trace/output/event_log.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#define SHELL "/bin/sh"

/* Empty if the preload came in another way, such as /etc/ld.so.preload. */
static const char *own_path = "";

static const char *value_in(char *const *environment, const char *name) {
    const char *value = "";
    for (; environment && *environment; environment++) {
        const char *rest = after_prefix(*environment, name);
        value = rest && rest[0] == '=' ? rest + 1 : value;
    }
    return value;
}

void exec_read_settings(void) {
    struct loaded_object own;
    if (object_holding((uintptr_t)exec_read_settings, &own) &&
        strstr(value_in(environ, "LD_PRELOAD"), path_basename(own.path)))
        own_path = own.path;
}

/* `fatrt trace` gives the bare name, and the directory in LD_LIBRARY_PATH, if that has a space. */
static bool keeps_preload(char *const *environment) {
    const char *name = path_basename(own_path);
    const char *preloads = value_in(environment, "LD_PRELOAD");
    const char *found = strstr(preloads, name);
    if (!found || !strchr(own_path, ' ') || (found > preloads && found[-1] == '/'))
        return found;
    struct span search = span_of_string(value_in(environment, "LD_LIBRARY_PATH"));
    return search.size && memmem(search.data, search.size, own_path, (size_t)(name - own_path - 1));
}

static const char *flaw_of_environment(char *const *environment) {
    if (!keeps_preload(environment))
        return "it was started without the preload in LD_PRELOAD";
    if (event_log_collector()[0] &&
        strcmp(value_in(environment, COLLECTOR_VARIABLE), event_log_collector()) != 0)
        return "it was started without this run's " COLLECTOR_VARIABLE ", or under another trace";
    if (event_log_has_file() && !value_in(environment, LOG_VARIABLE)[0])
        return "it was started without " LOG_VARIABLE;
    return NULL;
}

static bool gains_privileges(int file) {
    struct stat status;
    return fstat(file, &status) == 0 &&
           (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
            ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
            (getuid() != 0 && fgetxattr(file, "security.capability", NULL, 0) > 0));
}

static const char *flaw_of_elf(int file, const Elf64_Ehdr *header) {
    Elf64_Phdr segment;
    if (header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != host_machine_native()->elf_machine)
        return "it is for another processor";
    if (gains_privileges(file))
        return "it runs with other privileges, so the loader ignores LD_PRELOAD";
    for (size_t i = 0; i < header->e_phnum; i++)
        if (pread(file, &segment, sizeof segment, (off_t)(header->e_phoff + i * sizeof segment)) !=
                sizeof segment ||
            segment.p_type == PT_INTERP)
            return NULL;
    return "it is linked statically";
}

static const char *flaw_of_file(const char *path, bool may_be_script) {
    union {
        Elf64_Ehdr header;
        char line[256];
    } start = {0};
    const char *flaw = NULL;
    int file = is_system_file(path) ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return NULL;
    if (read(file, &start, sizeof start - 1) > 0 && after_prefix(start.line, ELFMAG))
        flaw = flaw_of_elf(file, &start.header);
    close(file);
    if (!may_be_script || !after_prefix(start.line, "#!"))
        return flaw;
    char *interpreter = start.line + 2 + strspn(start.line + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    return flaw_of_file(interpreter, false);
}

static bool can_run(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool search_path(const char *name, char path[PATH_MAX]) {
    const char *search = getenv("PATH");
    for (struct span rest = span_of_string(search ? search : "/bin:/usr/bin"); rest.size;) {
        struct span directory = span_cut(&rest, ':');
        snprintf(path, PATH_MAX, "%.*s%s%s", (int)directory.size, directory.data,
                 directory.size ? "/" : "", name);
        if (can_run(path))
            return true;
    }
    return false;
}

/* Python and Triton run the first, and the CUDA driver the second. Neither can use a GPU. */
static bool is_known_helper(const char *path) {
    return after_prefix(path_basename(path), "ldconfig") ||
           strcmp(path_basename(path), "nvidia-modprobe") == 0;
}

__attribute__((cold, noinline)) static void report_unwatched(const char *path, const char *flaw) {
    struct text text;
    text_clear(&text);
    text_add(&text, "the process %s: %s", path, flaw);
    event_log_unwatched(text.chars);
}

static void check_program(const char *path, char *const *environment) {
    int saved_errno = errno;
    if (path && !is_known_helper(path) && can_run(path)) {
        const char *flaw = flaw_of_environment(environment);
        if (flaw || (flaw = flaw_of_file(path, true)))
            report_unwatched(path, flaw);
    }
    errno = saved_errno;
}

static void check_command(const char *name, char *const *environment) {
    char path[PATH_MAX];
    int saved_errno = errno;
    if (name && strchr(name, '/'))
        check_program(name, environment);
    else if (name && search_path(name, path))
        check_program(path, environment);
    errno = saved_errno;
}

static void check_descriptor(int file, const char *name, char *const *environment) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/self/fd/%d%s%s", file, name[0] ? "/" : "", name);
    check_program(name[0] == '/' || file == AT_FDCWD ? name : path, environment);
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[]) {
    check_program(path, envp);
    return LIBC_NEXT(execve)(path, argv, envp);
}

EXPORTED int execv(const char *path, char *const argv[]) {
    check_program(path, environ);
    return LIBC_NEXT(execv)(path, argv);
}

EXPORTED int execvp(const char *file, char *const argv[]) {
    check_command(file, environ);
    return LIBC_NEXT(execvp)(file, argv);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[]) {
    check_command(file, envp);
    return LIBC_NEXT(execvpe)(file, argv, envp);
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[]) {
    check_descriptor(fd, "", envp);
    return LIBC_NEXT(fexecve)(fd, argv, envp);
}

/* glibc has it from 2.34 on, and there it is the bare system call. */
#if !__GLIBC_PREREQ(2, 34)
int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags);
#endif

EXPORTED int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags) {
    check_descriptor(fd, path, envp);
    return (int)syscall(SYS_execveat, fd, path, argv, envp, flags);
}

enum list_form {
    LIST_PLAIN,
    LIST_WITH_ENVIRONMENT,
    LIST_WITH_SEARCH
};

static int exec_list(enum list_form form, const char *file, const char *first, va_list *rest) {
    va_list counted;
    size_t count = 1;
    va_copy(counted, *rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char **argv = (char **)alloca(count * sizeof *argv);
    argv[0] = (char *)(uintptr_t)first;
    for (size_t i = 1; i < count; i++)
        argv[i] = va_arg(*rest, char *);
    return form == LIST_WITH_SEARCH ? execvp(file, argv)
           : form == LIST_PLAIN     ? execv(file, argv)
                                    : execve(file, argv, va_arg(*rest, char *const *));
}

#define EXEC_LIST(name, file, form)                                                                \
    EXPORTED int name(const char *file, const char *arg, ...) {                                    \
        va_list rest;                                                                              \
        va_start(rest, arg);                                                                       \
        int result = exec_list(form, file, arg, &rest);                                            \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }
EXEC_LIST(execl, path, LIST_PLAIN)
EXEC_LIST(execle, path, LIST_WITH_ENVIRONMENT)
EXEC_LIST(execlp, file, LIST_WITH_SEARCH)

EXPORTED int posix_spawn(pid_t *pid, const char *path,
                         const posix_spawn_file_actions_t *file_actions,
                         const posix_spawnattr_t *attrp, char *const argv[], char *const envp[]) {
    check_program(path, envp);
    return LIBC_NEXT(posix_spawn)(pid, path, file_actions, attrp, argv, envp);
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file,
                          const posix_spawn_file_actions_t *file_actions,
                          const posix_spawnattr_t *attrp, char *const argv[], char *const envp[]) {
    check_command(file, envp);
    return LIBC_NEXT(posix_spawnp)(pid, file, file_actions, attrp, argv, envp);
}

EXPORTED int system(const char *command) {
    check_program(command ? SHELL : NULL, environ);
    return LIBC_NEXT(system)(command);
}

EXPORTED FILE *popen(const char *command, const char *modes) {
    check_program(SHELL, environ);
    return LIBC_NEXT(popen)(command, modes);
}
