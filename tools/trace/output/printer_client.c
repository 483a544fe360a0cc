/* Asks `fatrt trace` for the text of a finding. */
#include "tools/trace/output/printer_client.h"

#include "tools/trace/log_format/printer_socket.h"
#include "tools/trace/output/event_log.h"
#include "util/process/deadline.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>

static _Atomic int64_t deadline;
/* A command that is stopped or overloaded must not delay every later finding too. */
static bool has_timed_out;

int64_t printer_deadline(void) {
    return deadline;
}

static int connect_to_printer(const char *collector) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", (int)(path_basename(collector) - collector), collector);
    int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return -1;
    struct sockaddr_un address = printer_address(directory);
    int printer = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (printer >= 0 && connect(printer, (struct sockaddr *)&address, sizeof address) != 0) {
        close(printer);
        printer = -1;
    }
    close(directory);
    return printer;
}

static bool send_request(int printer, const char *const fields[FINDING_FIELDS], bool is_note) {
    struct iovec parts[1 + FINDING_FIELDS] = {{&is_note, 1}};
    for (size_t i = 0; i < FINDING_FIELDS; i++)
        parts[1 + i] = (struct iovec){(void *)(uintptr_t)fields[i], strlen(fields[i]) + 1};
    struct msghdr request = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    return sendmsg(printer, &request, MSG_NOSIGNAL) > 0;
}

static bool wait_for_answer(int printer) {
    struct pollfd watched = {.fd = printer, .events = POLLIN};
    int64_t end = clock_now() + PRINTER_CLIENT_WAIT_MS * MILLISECOND;
    int ready = 0;
    deadline = end;
    for (int64_t left; ready <= 0 && (left = (end - clock_now()) / MILLISECOND) > 0;)
        ready = poll(&watched, 1, (int)left);
    has_timed_out = ready <= 0;
    return ready > 0;
}

static bool receive_answer(int printer, struct page *page) {
    static char answer[PAGE_CAPACITY];
    memset(answer, 0, sizeof answer);
    bool has_answer = recv(printer, answer, sizeof answer - 1, 0) > 0;
    page_put_string(page, answer);
    return has_answer;
}

bool printer_put_finding(struct page *page, const char *const fields[FINDING_FIELDS],
                         bool is_note) {
    const char *collector = event_log_collector();
    int saved_errno = errno;
    int printer = collector[0] && !has_timed_out ? connect_to_printer(collector) : -1;
    bool has_answer = printer >= 0 && send_request(printer, fields, is_note) &&
                      wait_for_answer(printer) && receive_answer(printer, page);
    if (printer >= 0)
        close(printer);
    deadline = clock_now();
    errno = saved_errno;
    return has_answer;
}
