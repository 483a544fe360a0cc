/* Turns findings into text for the traced processes. */
#include "tools/cli/trace/printer.h"

#include "tools/cli/trace/helper_process.h"
#include "tools/cli/trace/long_names.h"
#include "tools/cli/trace/places.h"
#include "tools/trace/log_format/printer_socket.h"
#include "util/process/deadline.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    REQUEST_WAIT_MS = 1000
};

static bool split_request(struct span request, const char *fields[FINDING_FIELDS]) {
    size_t at = 1;
    for (size_t i = 0; i < FINDING_FIELDS; i++) {
        fields[i] = span_string(request, at);
        if (!fields[i])
            return false;
        at += strlen(fields[i]) + 1;
    }
    return true;
}

static void answer(int client, struct line_table *table) {
    static uint8_t request[1 + FINDING_FIELDS * TEXT_CAPACITY + PLACES_CAPACITY];
    static struct page page;
    const char *fields[FINDING_FIELDS];
    struct string_list strings = {0};
    ssize_t size = poll(&(struct pollfd){.fd = client, .events = POLLIN}, 1, REQUEST_WAIT_MS) > 0
                       ? recv(client, request, sizeof request, 0)
                       : 0;
    if (size <= 0 || !split_request((struct span){request, (size_t)size}, fields))
        return;
    places_request(table, fields);
    line_table_fill(table, PRINTER_FILE_MS, clock_now() + PRINTER_LOOKUP_MS * MILLISECOND);
    places_add_lines(table, fields, &strings);
    page.length = 0;
    page_put_finding(&page, fields, request[0], demangle_long);
    send(client, page.chars, page.length, MSG_NOSIGNAL);
    string_list_free(&strings);
}

static _Noreturn void serve(int listener, int control) {
    struct line_table table = {0};
    struct pollfd watched[] = {{.fd = listener, .events = POLLIN},
                               {.fd = control, .events = POLLIN}};
    while (poll(watched, COUNT_OF(watched), -1) > 0 && !watched[1].revents) {
        int client = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
        if (client < 0)
            break;
        answer(client, &table);
        close(client);
    }
    _exit(EXIT_SUCCESS);
}

/* Only our own user may connect, since we read the files that a request names. */
static int listen_in(const char *path) {
    int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return -1;
    struct sockaddr_un address = printer_address(directory);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    if (listener >= 0 && (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
                          listen(listener, SOMAXCONN) != 0)) {
        close(listener);
        listener = -1;
    }
    umask(mask);
    close(directory);
    return listener;
}

struct printer printer_start(const char *directory) {
    struct printer printer = {-1, -1};
    int ends[2];
    int listener = listen_in(directory);
    if (listener < 0)
        return printer;
    if (pipe2(ends, O_CLOEXEC) == 0) {
        printer = (struct printer){helper_fork(), ends[1]};
        if (printer.pid == 0) {
            close(ends[1]);
            serve(listener, ends[0]);
        }
        close(ends[0]);
    }
    close(listener);
    return printer;
}

void printer_stop(struct printer printer) {
    if (printer.control >= 0)
        close(printer.control);
    if (printer.pid > 0)
        waitpid(printer.pid, NULL, 0);
}
