/* Assertions, child processes and files for the tests. */
#include "tests/support/test.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void expect_status(fatrt_status got, fatrt_status wanted, const char *what, const char *file,
                   int line) {
    CHECK(got == wanted, "%s:%d: %s gave %s, not %s: %.1500s", file, line, what,
          fatrt_status_name(got), fatrt_status_name(wanted), got ? fatrt_error_message() : "");
}

void expect_zero(int code, const char *what, const char *file, int line) {
    CHECK(code == 0, "%s:%d: %s gave %d", file, line, what, code);
}

void expect_part(const char *text, const char *part, const char *file, int line) {
    CHECK(strstr(text, part), "%s:%d: \"%s\" is not in \"%.1500s\"", file, line, part, text);
}

void expect_outcome(const struct outcome *outcome, int status, const char *output, const char *file,
                    int line) {
    /* A failure need only contain the text. */
    bool said =
        status ? strstr(outcome->output, output) != NULL : strcmp(outcome->output, output) == 0;
    CHECK(outcome->status == status && said, "%s:%d: wanted %d \"%s\", got %d \"%.1500s\"", file,
          line, status, output, outcome->status, outcome->output);
}

void expect_shown(int status, const char *part, const struct outcome *outcome, const char *file,
                  int line) {
    CHECK(outcome->status == status, "%s:%d: wanted %d, got %d: %.1500s", file, line, status,
          outcome->status, outcome->output);
    expect_part(outcome->output, part, file, line);
}

const struct outcome *in_child(void (*body)(int), int argument) {
    static struct outcome outcome;
    int ends[2];
    fflush(NULL);
    CHECK(pipe(ends) == 0, "no pipe");
    pid_t child = fork();
    CHECK(child >= 0, "no fork");
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        close(ends[0]);
        close(ends[1]);
        body(argument);
        exit(0);
    }
    close(ends[1]);
    size_t size = 0;
    char chunk[1024];
    for (ssize_t count; (count = read(ends[0], chunk, sizeof chunk)) > 0;)
        if (size + (size_t)count < sizeof outcome.output) {
            memcpy(outcome.output + size, chunk, (size_t)count);
            size += (size_t)count;
        }
    outcome.output[size] = '\0';
    close(ends[0]);
    int status = 0;
    struct rusage usage = {0};
    wait4(child, &status, 0, &usage);
    outcome.peak_mebibytes = usage.ru_maxrss >> 10;
    outcome.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return &outcome;
}

static struct text command;

static void run_command(int unused) {
    (void)unused;
    execl("/bin/sh", "sh", "-c", command.chars, (char *)NULL);
    _exit(127);
}

const struct outcome *shell(const char *format, ...) {
    va_list args;
    va_start(args, format);
    text_clear(&command);
    text_add_va(&command, format, args);
    va_end(args);
    return in_child(run_command, 0);
}

const char *runtime_flags(bool shared) {
    return shared ? "-L$BUILD/lib -lfatrt -Wl,-rpath,$BUILD/lib" : "$BUILD/lib/libfatrt.a $LIBS";
}

const char *driver_flag(void) {
    return mode & HIP ? "$BUILD/tests/any-hip/libamdhip64.so"
           : fake     ? "$BUILD/tests/fake/libcuda.so.1"
                      : "-l:libcuda.so.1";
}

static const char *path_under(const char *variable, const char *name) {
    static _Thread_local char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv(variable), name);
    return path;
}

const char *built(const char *name) {
    return path_under("BUILD", name);
}

const char *source(const char *name) {
    return path_under("ROOT", name);
}

struct span read_file(const char *path) {
    static struct blob files[64];
    static _Atomic size_t count;
    size_t index = count++;
    CHECK(index < COUNT_OF(files), "too many files were read");
    struct blob *file = &files[index];
    CHECK(blob_read_file(file, path, UINT32_MAX) == 0, "cannot read %s", path);
    blob_append_zeros(file, 1);
    return (struct span){file->data, file->size - 1};
}

void write_file(const char *path, struct span bytes) {
    FILE *file = fopen(path, "w");
    CHECK(file, "cannot write %s", path);
    fwrite(bytes.data, 1, bytes.size, file);
    CHECK(fclose(file) == 0, "cannot write %s", path);
}
