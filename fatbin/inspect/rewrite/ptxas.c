/* Compiles PTX with the toolkit's ptxas, as the driver's JIT would. */
#include "fatbin/inspect/rewrite/prune_state.h"
#include "util/write_signals.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_OPTIONS = 64,
    MAX_MESSAGES_SIZE = 16 << 10
};

/* nvcc records the options of ptxas beside the PTX, for the JIT. They come from the file, so only
 * those that name no file are passed on. Each is between spaces, and "=" means that it has a value.
 */
static const char known_options[] =
    " -O= --opt-level= -Ofc= --Ofast-compile= -g --device-debug -lineinfo --generate-line-info -c "
    "--compile-only -ewp --extensible-whole-program -fmad= --fmad= -maxrregcount= --maxrregcount= "
    "-func-maxrregcount= --device-function-maxrregcount= -regUsageLevel= --register-usage-level= "
    "-maxntid= --maxntid= -minnctapersm= --minnctapersm= -override-directive-values "
    "--override-directive-values -dlcm= --def-load-cache= -dscm= --def-store-cache= -flcm= "
    "--force-load-cache= -fscm= --force-store-cache= -allow-expensive-optimizations= "
    "--allow-expensive-optimizations= -no-bb-merge --dont-merge-basicblocks -ret-end "
    "--return-at-end -disable-optimizer-consts --disable-optimizer-constants -opt-fp-atomics "
    "--optimize-float-atomics -pic= --position-independent-code= -preserve-relocs "
    "--preserve-relocs -device-stack-protector= --device-stack-protector= -sp-bounds-check "
    "--sp-bounds-check -legacy-bar-warp-wide-behavior --legacy-bar-warp-wide-behavior "
    "-make-errors-visible-at-exit --make-errors-visible-at-exit -sanitize= --sanitize= "
    "-split-compile= --split-compile= -suppress-debug-info --suppress-debug-info -m= --machine= ";

/* These change only what ptxas prints. */
static const char *const message_options[] = {"-v",     "--verbose",   "-w",         "-Werror",
                                              "--warn", "--disable-w", "-suppress-", "--suppress-"};

static bool is_known(const char *word, size_t length, const char *ending) {
    char key[64];
    return length < sizeof key - 4 &&
           snprintf(key, sizeof key, " %.*s%s ", (int)length, word, ending) > 0 &&
           strstr(known_options, key);
}

/* Appends the words of `options`, which it cuts up, and a null. */
static bool add_options(char *options, char **argv, struct text *why) {
    size_t count = 0;
    bool is_value = false;
    for (char *word; (word = strsep(&options, " \t"));) {
        size_t length =
            word[0] == '-' && word[1] && strchr("Om", word[1]) && word[2] >= '0' && word[2] <= '9'
                ? 2
                : strcspn(word, "=");
        bool has_value = is_known(word, length, "=");
        bool is_passed = is_value ? word[0] != '-' : has_value || is_known(word, strlen(word), "");
        if (!word[0] || (!is_passed && span_starts_with_any(span_of_string(word), message_options,
                                                            COUNT_OF(message_options))))
            continue;
        if (!is_passed || count == MAX_OPTIONS)
            return refuse(why,
                          "its PTX asks for the option \"%s\", which fatrt does not pass to ptxas",
                          word);
        is_value = !is_value && has_value && !word[length];
        argv[count++] = word;
    }
    argv[count] = NULL;
    return true;
}

/* Its standard streams are files in memory, so that no path gets into the cubin, and nothing is
 * left behind. Returns an errno value. */
static int run(const char *ptxas, char *const *argv, const int streams[3], int *status) {
    posix_spawn_file_actions_t actions;
    pid_t child = 0;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    for (int i = 0; i < 3 && !error; i++)
        error = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    if (!error)
        error = posix_spawnp(&child, ptxas, &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    while (!error && waitpid(child, status, 0) < 0)
        error = errno == EINTR ? 0 : errno;
    return error;
}

/* Its first error is the cause, and warnings may come before that. */
static bool explain_failure(int messages, const struct target *gpu, struct text *why) {
    uint8_t text[MAX_MESSAGES_SIZE];
    ssize_t size = pread(messages, text, sizeof text, 0);
    struct span rest = {text, size > 0 ? (size_t)size : 0};
    struct span line = span_of_string("it gave no message");
    while (rest.size && !span_find(line, "error ") && !span_find(line, "fatal "))
        line = span_cut(&rest, '\n');
    return refuse(why, "ptxas cannot compile it for %s: %.*s%s", target_name(gpu).chars,
                  (int)line.size, (const char *)line.data,
                  span_find(line, "Unsupported .version") ? "; use a later toolkit's ptxas" : "");
}

static bool compile(const char *ptxas, char *const *argv, struct span text,
                    const struct target *gpu, struct blob *cubin, struct text *why) {
    int streams[3];
    int status = 0;
    int error = 0;
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        if ((streams[i] = memfd_create("fatrt-ptxas", MFD_CLOEXEC)) < 0)
            error = errno;
    if (!error)
        error =
            write_without_signals(streams[0], text) ? run(ptxas, argv, streams, &status) : errno;
    if (!error && status == 0)
        error = blob_read(cubin, streams[1], DECOMPRESSED_SIZE_LIMIT);
    bool is_compiled = error ? refuse(why, "cannot run %s: %s", ptxas, error_text(error))
                             : status == 0 || explain_failure(streams[2], gpu, why);
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        if (streams[i] >= 0)
            close(streams[i]);
    return is_compiled;
}

/* PTX for an `a` target compiles for no other. What a family's PTX uses, its members all have. */
bool ptxas_compile(const char *ptxas, const struct image *ptx, bool is_relocatable,
                   const struct target *gpu, struct blob *cubin, struct text *why) {
    struct target target = target_sm(gpu->number, ptx->target.suffix);
    struct target_name name = target_name(&target);
    struct span rest = ptx->payload;
    struct text command;
    char *argv[MAX_OPTIONS + 7] = {(char[]){"ptxas"},       (char[]){"/dev/stdin"}, (char[]){"-o"},
                                   (char[]){"/dev/stdout"}, (char[]){"-arch"},      name.chars};
    if (ptx->opaque)
        return refuse(why, "its PTX is obfuscated, so only the driver can compile it");
    text_clear(&command);
    text_put(&command, (const char *)ptx->options.data,
             ptx->options.size ? strnlen((const char *)ptx->options.data, ptx->options.size) : 0);
    if (is_relocatable && !strstr(command.chars, "--compile-only"))
        text_add(&command, " --compile-only");
    return add_options(command.chars, argv + 6, why) &&
           compile(ptxas, argv, span_cut(&rest, '\0'), gpu, cubin, why);
}
