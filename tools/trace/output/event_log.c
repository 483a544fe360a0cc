/* Writes the trace log and the collector. */
#include "tools/trace/output/event_log.h"

#include "tools/trace/state/history.h"
#include "tools/trace/state/session.h"
#include "util/process/deadline.h"
#include "util/write_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    MAX_LOGGED = 10000 /* per process, for each of the two groups of calls below */
};

static struct text pattern, log_path, command;
static char collector_path[PATH_MAX];
HOT_DATA static _Atomic unsigned
    room[2];                  /* for calls that create or release, and for uses and launches */
static char process_name[32]; /* empty until its first record */
static struct page page;

struct number_text number_text(uint64_t number) {
    struct number_text text;
    snprintf(text.chars, sizeof text.chars, "%" PRIu64, number);
    return text;
}

void event_log_note_fork(void) {
    process_name[0] = '\0';
    room[0] = room[1] = pattern.length ? MAX_LOGGED : 0;
}

/* Called at start-up, since a program may later change its directory or overwrite its arguments. */
static void read_command(void) {
    static uint8_t args[2 * PATH_MAX];
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, args, sizeof args);
    if (file >= 0)
        close(file);
    describe_command(length > 0 ? (struct span){args, (size_t)length}
                                : span_of_string(program_invocation_name),
                     '\0', true, &command);
}

void event_log_read_settings(void) {
    const char *log = secure_getenv(LOG_VARIABLE);
    const char *collector = secure_getenv(COLLECTOR_VARIABLE);
    struct stat status;
    if (log && log[0])
        anchor_log_name(log, &pattern);
    snprintf(collector_path, sizeof collector_path, "%s", collector ? collector : "");
    if (event_log_is_wanted())
        read_command();
    /* The first process shows `fatrt trace` that its command has the preload. */
    if (collector && stat(collector, &status) == 0 && status.st_size == 0)
        log_append_for_run(collector, NULL, RECORD_WATCHED, number_text((uint64_t)getpid()).chars);
    event_log_note_fork();
}

bool event_log_is_wanted(void) {
    return pattern.length || collector_path[0];
}

bool event_log_has_begun(void) {
    return process_name[0];
}

/* Once `fatrt trace` has exited, a process that outlives it prints its own summary. */
bool event_log_is_collected(void) {
    return collector_path[0] && access(collector_path, W_OK) == 0;
}

const char *event_log_collector(void) {
    return collector_path;
}

bool event_log_has_file(void) {
    return pattern.length;
}

void event_log_unwatched(const char *text) {
    log_append_for_run(collector_path, pattern.chars, RECORD_UNWATCHED, text);
    if (event_log_is_collected())
        return;
    struct write_signals signals;
    write_signals_block(&signals);
    dprintf(STDERR_FILENO, "fatrt trace: not seen: %s\n", text);
    write_signals_discard(&signals);
}

static void disable_log(const char *path, const char *why) {
    message_warn("cannot write the log %s: %s", path, why);
    log_path.length = 0;
    room[0] = room[1] = 0;
}

static void write_record(const char *kind, const char *const *fields, size_t count, int64_t age) {
    page_begin_record(&page, process_name, age, kind);
    for (size_t i = 0; i < count; i++)
        page_put_field(&page, fields[i]);
    page_put_string(&page, "\n");
    if (collector_path[0] && strcmp(kind, "call") != 0)
        collector_append(collector_path, &page);
    if (log_path.length && !log_append(log_path.chars, O_CREAT, &page))
        disable_log(log_path.chars, error_text(errno));
}

static void choose_log(void) {
    if (!expand_log_name(pattern.chars, &log_path))
        disable_log(pattern.chars, log_path.chars);
    else if (log_holds_other(log_path.chars))
        disable_log(log_path.chars, "that file holds something else");
}

/* Neither a pid nor a host's name is unique among containers, or over an exec. */
void event_log_begin(void) {
    static struct utsname host;
    if (event_log_has_begun())
        return;
    snprintf(process_name, sizeof process_name, "%x-%" PRIx64, (unsigned)getpid(),
             (uint64_t)wall_clock());
    if (pattern.length)
        choose_log();
    uname(&host);
    struct number_text pid = number_text((uint64_t)getpid());
    struct number_text parent = number_text((uint64_t)getppid());
    const char *const fields[] = {pid.chars,      parent.chars,  host.nodename,
                                  process_rank(), command.chars, ARGUMENTS_LEFT_OUT};
    write_record("process", fields, COUNT_OF(fields), 0);
}

void event_log_write(const char *kind, const char *const *fields, size_t count) {
    event_log_begin();
    write_record(kind, fields, count, 0);
}

static _Atomic unsigned *room_for(enum role role) {
    return &room[role == ROLE_USE || role == ROLE_LAUNCH];
}

HOT_CODE bool event_log_has_room(enum role role) {
    return atomic_load_explicit(room_for(role), memory_order_relaxed);
}

bool event_log_wants(const struct traced_call *call) {
    return event_log_has_room(call->request.role) && session_used_gpu &&
           call->request.makes != KIND_STUB;
}

void event_log_call(const struct traced_call *call, int64_t spent) {
    static struct text subject;
    const struct request *request = &call->request;
    int64_t age = clock_now() - call->started;
    output_lock();
    event_log_begin();
    if (*room_for(request->role)) {
        text_clear(&subject);
        describe_handle(call->route.runtime,
                        request->makes && !call->code
                            ? (struct handle){request->makes, traced_call_result(call)}
                            : request->uses[0],
                        &subject);
        struct number_text duration = number_text((uint64_t)spent);
        struct number_text code = number_text((unsigned)call->code);
        if (--*room_for(request->role) == 0)
            write_record("full", NULL, 0, 0);
        write_record(
            "call", (const char *[]){call->callee->name, duration.chars, code.chars, subject.chars},
            4, age);
    }
    output_unlock();
}
