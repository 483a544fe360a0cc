/* The addresses of device functions. ptxas makes such an address an index into a table of its
 * module, where another module has some other function. So a function gets one address for the
 * whole session, and code that calls through a pointer gets a copy of each function that has one.
 * The caller keeps other threads out. */
#ifndef TOOLS_REPL_LINK_FUNCTION_ADDRESSES_H
#define TOOLS_REPL_LINK_FUNCTION_ADDRESSES_H

#include "tools/repl/link/ptx_source.h"

/* The addresses are 8 apart, and far from any that ptxas gives. */
#define FIRST_FUNCTION_ADDRESS (UINT64_C(1) << 48)

/* The function that fails an assertion, for a call of any other address. */
#define UNKNOWN_FUNCTION "$fatrt_unknown_function"

struct link;

struct addressed_function {
    const struct ptx_source *source;
    const struct item *item; /* null once forgotten, since no address is given twice */
    const struct link *link; /* the first that took the address */
};

/* Gives the function an address if it has none. 0 if memory ran out. */
uint64_t function_address(struct addressed_function function);

/* In the order of their addresses, and null after the last. */
const struct addressed_function *addressed_function(size_t index);

/* Forgets the functions whose address this link was the first to take. */
void function_addresses_forget(const struct link *link);

/* It changes whenever a function is added or forgotten. */
unsigned function_addresses_version(void);

/* The source that defines UNKNOWN_FUNCTION, or null if memory ran out. */
const struct ptx_source *unknown_function_source(void);

#endif
