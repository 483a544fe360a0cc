/* Runs another program, with no shell. */
#include "tools/cli/common/child.h"

#include "tools/cli/common/command.h"
#include "tools/cli/common/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum {
    MAX_KEPT = 4 << 20
};

static sigset_t usual_mask;
static volatile sig_atomic_t caught, to_pass_on[NSIG];
static pid_t last_child;

static int cannot_run(const char *program, int error) {
    print_error("cannot run %s: %s", program, error_text(error));
    return EXIT_ERROR;
}

int child_exec(char *const *argv) {
    signal(SIGXFSZ, SIG_DFL);
    execvp(argv[0], argv);
    return cannot_run(argv[0], errno);
}

/* The terminal's Ctrl-C and Ctrl-\ have reached the child too. Any other signal, its hang-up
 * included, may have come to us alone. */
static void note_signal(int number, siginfo_t *info, void *context) {
    (void)context;
    if (number == SIGCHLD)
        return;
    caught = number;
    to_pass_on[number] = info->si_code != SI_KERNEL || (number != SIGINT && number != SIGQUIT);
}

void signals_hold(void) {
    sigset_t set;
    interrupts_list(&set);
    sigaddset(&set, SIGCHLD);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction before;
        if (sigismember(&set, number) != 1 || sigaction(number, NULL, &before) != 0)
            continue;
        if (before.sa_handler == SIG_IGN && number != SIGCHLD) /* as under nohup */
            sigdelset(&set, number);
        else
            sigaction(number,
                      &(struct sigaction){.sa_sigaction = note_signal, .sa_flags = SA_SIGINFO},
                      NULL);
    }
    sigprocmask(SIG_BLOCK, &set, &usual_mask);
}

void signals_release(void) {
    sigprocmask(SIG_SETMASK, &usual_mask, NULL);
    if (!caught)
        return;
    signal(caught, SIG_DFL);
    raise(caught);
}

/* Compilers colour their messages only for a terminal, so they get a pseudo-terminal if our
 * standard error is one. */
static bool open_channel(int ends[2]) {
    char name[64];
    struct termios modes;
    struct winsize size;
    ends[0] = isatty(STDERR_FILENO) ? posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    ends[1] = ends[0] >= 0 && unlockpt(ends[0]) == 0 && ptsname_r(ends[0], name, sizeof name) == 0
                  ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC)
                  : -1;
    if (ends[1] < 0 && ends[0] >= 0)
        close(ends[0]);
    if (ends[1] < 0)
        return pipe2(ends, O_CLOEXEC) == 0;
    if (tcgetattr(ends[1], &modes) == 0) {
        cfmakeraw(&modes);
        tcsetattr(ends[1], TCSANOW, &modes);
    }
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(ends[1], TIOCSWINSZ, &size);
    return true;
}

static int spawn(char *const *argv, int error_file, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t defaults;
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGXFSZ);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigmask(&attributes, &usual_mask);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, error_file, STDERR_FILENO);
    if (!error)
        error = posix_spawnp(child, argv[0], &actions, &attributes, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* Passes on what has arrived. False at the end of the stream. */
static bool relay(int from, struct blob *messages) {
    uint8_t chunk[4096];
    ssize_t count = 0;
    while ((count = read(from, chunk, sizeof chunk)) > 0) {
        fwrite(chunk, 1, (size_t)count, stderr);
        if (messages->size > MAX_KEPT) { /* keep the end, where the linker's messages are */
            memmove(messages->data, messages->data + messages->size - MAX_KEPT / 2, MAX_KEPT / 2);
            messages->size = MAX_KEPT / 2;
        }
        blob_append(messages, (struct span){chunk, (size_t)count});
    }
    return count < 0 && errno == EAGAIN;
}

/* Waits for the child to exit, and not for the end of the stream, which a compiler cache's server
 * may keep open. */
static int follow(pid_t child, int from, struct blob *messages) {
    struct pollfd watched = {.fd = from, .events = POLLIN};
    sigset_t mask = usual_mask;
    int status = 0;
    sigdelset(&mask, SIGCHLD);
    if (messages)
        fcntl(from, F_SETFL, O_NONBLOCK);
    last_child = child;
    /* This also reaps the orphans that we have adopted. */
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) != child && ended >= 0;) {
        if (ended)
            continue;
        ppoll(&watched, 1, NULL, &mask);
        if (messages && !relay(from, messages))
            watched.fd = -1;
        for (int number = 1; number < NSIG; number++) {
            if (to_pass_on[number])
                kill(child, number);
            to_pass_on[number] = false;
        }
    }
    if (messages)
        relay(from, messages);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int child_run(char *const *argv, struct blob *messages) {
    int ends[2];
    pid_t child = 0;
    if (!messages) {
        int error = spawn(argv, STDERR_FILENO, &child);
        return error ? cannot_run(argv[0], error) : follow(child, -1, NULL);
    }
    if (!open_channel(ends))
        return cannot_run(argv[0], errno);
    int error = spawn(argv, ends[1], &child);
    close(ends[1]);
    int status = error ? cannot_run(argv[0], error) : follow(child, ends[0], messages);
    close(ends[0]);
    return status;
}

pid_t child_pid(void) {
    return last_child;
}
