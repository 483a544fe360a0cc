/* The SIGABRT handler that prints failed assertions. */
#ifndef LIFECYCLE_FAULT_ABORT_HANDLER_H
#define LIFECYCLE_FAULT_ABORT_HANDLER_H

/* For a backend on which a trap ends in abort(). Installs the handler unless the program has turned
 * it off, and installs it again in front of one that the program has installed since. */
void abort_handler_ensure(void);

#endif
