/* Writes the logs. */
#include "tools/trace/output/event_log.h"

#include "lifecycle/deadline.h"
#include "lifecycle/log.h"
#include "tools/trace/history.h"
#include "tools/trace/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    MOST_LOGGED = 10000 /* calls of each of the two sorts, in one process */
};

static struct text pattern, log_path, collector_path;
static _Atomic unsigned room[2]; /* for the calls that make or end something, and for the others */
static char process_name[32];    /* empty until its first record */
static struct page page;

struct number_text number_text(uint64_t number) {
    struct number_text text;
    snprintf(text.chars, sizeof text.chars, "%" PRIu64, number);
    return text;
}

void event_log_note_fork(void) {
    process_name[0] = '\0';
    room[0] = room[1] = pattern.length ? MOST_LOGGED : 0;
}

void event_log_read_settings(void) {
    const char *log = secure_getenv(LOG_VARIABLE);
    const char *collector = secure_getenv(COLLECTOR_VARIABLE);
    if (log && log[0])
        anchor_log_name(log, &pattern);
    if (collector)
        text_put_string(&collector_path, collector);
    event_log_note_fork();
}

bool event_log_has_begun(void) {
    return process_name[0];
}

/* Once `fatrt trace` has gone, a process that outlives it speaks for itself. */
bool event_log_is_collected(void) {
    return collector_path.length && access(collector_path.chars, W_OK) == 0;
}

static void give_up_log(const char *path, const char *why) {
    log_say(FATRT_LOG_WARN, "cannot write the log %s: %s", path, why);
    log_path.length = 0;
    room[0] = room[1] = 0;
}

/* It waits for a pipe's reader to take a record, but not for one to come. */
static void append(struct text *path, int flags) {
    int file = path->length
                   ? open(path->chars, O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC | flags, 0666)
                   : -1;
    bool written = file >= 0 && fcntl(file, F_SETFL, O_APPEND) == 0 && page_write(file, &page);
    int error = errno;
    if (file >= 0)
        close(file);
    if (!written && path == &log_path && path->length)
        give_up_log(path->chars, strerror(error));
}

static int64_t wall_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

static void write_record(const char *kind, const char *const *fields, size_t count, int64_t age) {
    page.length = 0;
    page_put_string(&page, LOG_MARK LOG_VERSION);
    page_put_field(&page, process_name);
    page_put_field(&page, number_text((uint64_t)(wall_clock() - age)).chars);
    page_put_field(&page, number_text((uint64_t)syscall(SYS_gettid)).chars);
    page_put_field(&page, kind);
    for (size_t i = 0; i < count; i++)
        page_put_field(&page, fields[i]);
    page_put_string(&page, "\n");
    if (strcmp(kind, "call") != 0)
        append(&collector_path, 0);
    append(&log_path, O_CREAT);
}

static void choose_log(void) {
    if (!expand_log_name(pattern.chars, &log_path)) {
        give_up_log(pattern.chars, log_path.chars);
        return;
    }
    int file = open(log_path.chars, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file >= 0 && log_content(file) == HOLDS_OTHER)
        give_up_log(log_path.chars, "that file holds something else");
    if (file >= 0)
        close(file);
}

static const char *command_line(void) {
    static char line[512];
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, line, sizeof line);
    if (file >= 0)
        close(file);
    for (ssize_t i = 0; i < length; i++)
        if (!line[i] || i == length - 1)
            line[i] = i < length - 1 ? ' ' : '\0';
    return length > 0 ? line : program_invocation_name;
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
    const char *const fields[] = {pid.chars, parent.chars, host.nodename, process_rank(),
                                  command_line()};
    write_record("process", fields, COUNT_OF(fields), 0);
}

void event_log_write(const char *kind, const char *const *fields, size_t count) {
    event_log_begin();
    write_record(kind, fields, count, 0);
}

static _Atomic unsigned *room_for(enum role role) {
    return &room[role == ROLE_USE || role == ROLE_LAUNCH];
}

bool event_log_has_room(enum role role) {
    return atomic_load_explicit(room_for(role), memory_order_relaxed);
}

bool event_log_wants(const struct call *call) {
    return event_log_has_room(call->request.role) && session_used_gpu &&
           call->request.makes != KIND_STUB;
}

void event_log_call(const struct call *call, int64_t spent) {
    static struct text subject;
    const struct request *request = &call->request;
    int64_t age = clock_now() - call->started;
    output_lock();
    event_log_begin();
    if (*room_for(request->role)) {
        text_clear(&subject);
        describe_handle(call->route.runtime,
                        request->makes && !call->code
                            ? (struct handle){request->makes, call_product(call)}
                            : request->uses[0],
                        &subject);
        struct number_text duration = number_text((uint64_t)spent);
        struct number_text code = number_text((unsigned)call->code);
        if (--*room_for(request->role) == 0)
            write_record("full", NULL, 0, 0);
        write_record("call",
                     (const char *[]){call->hook->name, duration.chars, code.chars, subject.chars},
                     4, age);
    }
    output_unlock();
}
