/* Demangles a name for a message, if the system has a C++ library. */
#ifndef REGISTRATION_SYMBOL_NAME_H
#define REGISTRATION_SYMBOL_NAME_H

#include "util/text.h"

/* Appends the name as it is, if it cannot be demangled. It may call dlopen. */
void symbol_name_add(const char *mangled, struct text *out);

#endif
