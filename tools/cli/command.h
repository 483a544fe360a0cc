/* What the commands share: exit statuses, messages, and their entry points. */
#ifndef TOOLS_CLI_COMMAND_H
#define TOOLS_CLI_COMMAND_H

#include "fatbin/text.h"

enum exit_status {
    EXIT_FINE = 0,
    EXIT_TROUBLE = 2 /* bad usage, or a file that cannot be read or written */
};

/* These write one line to standard error. complain returns false. */
bool complain(const char *format, ...) PRINTF_LIKE(1);
void warn_user(const char *format, ...) PRINTF_LIKE(1);

/* argv[0] is the command's name. */
enum exit_status command_embed(int argc, char **argv);

#endif
