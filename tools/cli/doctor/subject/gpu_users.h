/* Finds the programs and libraries that use a GPU. */
#ifndef TOOLS_CLI_DOCTOR_SUBJECT_GPU_USERS_H
#define TOOLS_CLI_DOCTOR_SUBJECT_GPU_USERS_H

#include "tools/cli/doctor/subject/subject.h"

/* Adds a loadable file that must work, whether or not it uses a GPU. */
struct gpu_user users_add_file(struct subject *subject, const char *path);

/* Adds those below a directory. `interpreter` is the program that would open them, or null. */
void users_add_directory(struct subject *subject, const char *directory, const char *interpreter);

#endif
