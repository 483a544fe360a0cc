/* The socket beside the collector, on which `fatrt trace` turns a finding into text. A request is
 * one packet: a byte that is 1 for a note, and then each field with its NUL. The answer is one
 * packet of text. */
#ifndef TOOLS_TRACE_LOG_FORMAT_PRINTER_SOCKET_H
#define TOOLS_TRACE_LOG_FORMAT_PRINTER_SOCKET_H

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    PRINTER_FILE_MS = 2000,   /* for the debug data of one file */
    PRINTER_LOOKUP_MS = 4000, /* for all that one finding needs */
    PRINTER_CLIENT_WAIT_MS = 5000
};

/* The address goes through a descriptor of the directory, since it may have only 108 bytes and
 * TMPDIR may be longer. */
static inline struct sockaddr_un printer_address(int directory) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/printer", directory);
    return address;
}

#endif
