/* Creates a command's temporary files and directories, and removes them however it ends. */
#include "tools/cli/common/temporary.h"

#include "tools/cli/common/command.h"
#include "util/list.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct temporary_file {
    struct list node; /* in `files` while the path exists */
    int nameless;     /* an O_PATH descriptor of a file that has no path; else -1 */
    char path[];
};

/* A thread takes the lock only with the interrupts blocked, so the handler may take it too. */
static atomic_flag files_lock = ATOMIC_FLAG_INIT;
static struct list files = LIST_EMPTY(files);
static const char *directory;

void interrupts_list(sigset_t *set) {
    static const int named[] = {SIGHUP,  SIGINT,  SIGQUIT,   SIGTERM, SIGPIPE, SIGALRM, SIGUSR1,
                                SIGUSR2, SIGXCPU, SIGVTALRM, SIGPROF, SIGIO,   SIGPWR,  SIGSTKFLT};
    sigemptyset(set);
    for (size_t i = 0; i < COUNT_OF(named); i++)
        sigaddset(set, named[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(set, number);
}

static void lock_files(void) {
    while (atomic_flag_test_and_set(&files_lock))
        sched_yield();
}

void interrupts_defer(sigset_t *mask) {
    sigset_t interrupts;
    interrupts_list(&interrupts);
    pthread_sigmask(SIG_BLOCK, &interrupts, mask);
    lock_files();
}

void interrupts_allow(const sigset_t *mask) {
    atomic_flag_clear(&files_lock);
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

static void remove_files(void) {
    for (struct list *node; (node = list_pop(&files));)
        unlink(((struct temporary_file *)node)->path);
}

/* The lock is kept, so that no other thread creates a file before the process has ended. */
static void on_interrupt(int number) {
    sigset_t own;
    lock_files();
    remove_files();
    signal(number, SIG_DFL);
    sigemptyset(&own);
    sigaddset(&own, number);
    pthread_sigmask(SIG_UNBLOCK, &own, NULL);
    raise(number);
    _exit(128 + number); /* a container's first process gets no signal that it does not handle */
}

static void on_exit_call(void) {
    sigset_t mask;
    interrupts_defer(&mask);
    remove_files();
    temporary_directory_remove();
    interrupts_allow(&mask);
}

void temporaries_watch(void) {
    struct sigaction ours = {.sa_handler = on_interrupt};
    interrupts_list(&ours.sa_mask);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction before;
        if (sigismember(&ours.sa_mask, number) == 1 && sigaction(number, NULL, &before) == 0 &&
            before.sa_handler == SIG_DFL)
            sigaction(number, &ours, NULL);
    }
    atexit(on_exit_call);
}

struct descriptor_path descriptor_path(int file) {
    struct descriptor_path path;
    snprintf(path.chars, sizeof path.chars, "/proc/self/fd/%d", file);
    return path;
}

/* It can be linked only through /proc. The second descriptor proves that this is mounted, and lets
 * the caller close the first, since a program cannot start while it is open for writing. */
static int open_nameless(struct temporary_file *temporary) {
    int file =
        open(temporary->path[0] ? temporary->path : ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    temporary->nameless = file < 0 ? -1 : open(descriptor_path(file).chars, O_PATH | O_CLOEXEC);
    if (file >= 0 && temporary->nameless < 0)
        close(file);
    return temporary->nameless < 0 ? -1 : file;
}

static int open_named(struct temporary_file *temporary) {
    sigset_t mask;
    interrupts_defer(&mask);
    int file = mkostemp(temporary->path, O_CLOEXEC);
    if (file >= 0)
        list_append(&files, &temporary->node);
    interrupts_allow(&mask);
    return file;
}

struct temporary_file *temporary_file_open(const char *beside, int *file) {
    static const char name[] = TEMPORARY_PREFIX "XXXXXX";
    size_t length = (size_t)(path_basename(beside) - beside);
    struct temporary_file *temporary = calloc(1, sizeof *temporary + length + sizeof name);
    if (!temporary)
        return NULL;
    temporary->node = (struct list)LIST_EMPTY(temporary->node);
    memcpy(temporary->path, beside, length);
    *file = open_nameless(temporary);
    memcpy(temporary->path + length, name, sizeof name);
    if (*file >= 0 || (*file = open_named(temporary)) >= 0)
        return temporary;
    free(temporary);
    return NULL;
}

int temporary_scratch_file(void) {
    char beside[PATH_MAX];
    int file = -1;
    snprintf(beside, sizeof beside, "%s/", temporary_root());
    temporary_file_discard(temporary_file_open(beside, &file));
    if (file < 0)
        cannot_write(temporary_root(), errno);
    return file;
}

/* A link cannot replace a file, so it then gets another name first. */
bool link_over(const char *existing, const char *path) {
    char name[PATH_MAX + 32];
    int result = linkat(AT_FDCWD, existing, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
    if (result == 0 || errno != EEXIST)
        return result == 0;
    for (unsigned number = 0; result != 0 && errno == EEXIST; number++) {
        snprintf(name, sizeof name, "%.*s" TEMPORARY_PREFIX "%d-%u",
                 (int)(path_basename(path) - path), path, getpid(), number);
        result = linkat(AT_FDCWD, existing, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
    }
    if (result != 0)
        return false;
    result = rename(name, path);
    int error = errno;
    unlink(name); /* rename also keeps it if both names are of one file */
    errno = error;
    return result == 0;
}

bool temporary_file_rename(struct temporary_file *temporary, const char *path) {
    if (temporary->nameless >= 0)
        return link_over(descriptor_path(temporary->nameless).chars, path);
    if (rename(temporary->path, path) != 0)
        return false;
    list_unlink(&temporary->node);
    return true;
}

void temporary_file_discard(struct temporary_file *temporary) {
    sigset_t mask;
    if (!temporary)
        return;
    if (temporary->nameless >= 0) {
        close(temporary->nameless);
    } else {
        interrupts_defer(&mask);
        if (temporary->node.next != &temporary->node)
            unlink(temporary->path);
        list_unlink(&temporary->node);
        interrupts_allow(&mask);
    }
    free(temporary);
}

/* The number grows while another run has the name, or one that was killed has left it. */
static const char *make_beside(const char *beside, struct string_list *strings) {
    char name[64];
    snprintf(name, sizeof name, "%s", path_basename(beside));
    for (char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c))
            *c = '_';
    for (unsigned number = 0;; number++) {
        /* With "./" if the path would look like an option or a response file. */
        const char *path = string_list_format(
            strings, "%s%.*s" TEMPORARY_PREFIX "%s-%u", strchr("-@", beside[0]) ? "./" : "",
            (int)(path_basename(beside) - beside), beside, name, number);
        if (mkdir(path, 0700) == 0)
            return path;
        if (errno != EEXIST)
            return NULL;
    }
}

const char *temporary_directory(const char *beside, struct string_list *strings) {
    if (beside) {
        directory = make_beside(beside, strings);
    } else {
        string_list_format(strings, "%s/" TEMPORARY_PREFIX "XXXXXX", temporary_root());
        directory = mkdtemp(strings->items[strings->count - 1]);
    }
    if (!directory)
        cannot_write(beside ? beside : temporary_root(), errno);
    return directory;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status;
    (void)type;
    (void)walk;
    remove(path);
    return 0;
}

/* An empty one needs no descriptor, of which there may be none left. */
void temporary_directory_remove(void) {
    if (directory && rmdir(directory) != 0)
        nftw(directory, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    directory = NULL;
}
