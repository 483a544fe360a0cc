/* Knows which files PyTorch, JAX and CuPy cannot do without, and how Python lays packages out. */
#ifndef TOOLS_CLI_DOCTOR_SUBJECT_FRAMEWORKS_H
#define TOOLS_CLI_DOCTOR_SUBJECT_FRAMEWORKS_H

#include "tools/cli/doctor/subject/subject.h"

/* Returns true for a file that its framework always loads, and completes its load request. */
bool framework_note_file(struct subject *subject, struct gpu_user *user);

/* A framework among the files noted that has none of its GPU files, or null. */
const char *framework_cpu_build(void);

/* Whether the path ends in site-packages or dist-packages. */
bool is_site_directory(const char *path);

/* Whether an installer has put Python packages into the directory. */
bool has_distributions(const char *directory);

#endif
