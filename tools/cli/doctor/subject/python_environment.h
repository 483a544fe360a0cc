/* Asks a Python interpreter where its packages are. */
#ifndef TOOLS_CLI_DOCTOR_SUBJECT_PYTHON_ENVIRONMENT_H
#define TOOLS_CLI_DOCTOR_SUBJECT_PYTHON_ENVIRONMENT_H

#include "tools/cli/doctor/subject/subject.h"

/* By its name: python, python3.12, python3.13t, pypy3. */
bool is_python(const char *path);

/* Adds the interpreter's packages, and those beside the script, which may be null. Prints an error
 * if it does not answer. */
bool python_environment_add(struct subject *subject, const char *interpreter, const char *script);

#endif
