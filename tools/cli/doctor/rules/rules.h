/* The rules of `fatrt doctor`, which add its findings. */
#ifndef TOOLS_CLI_DOCTOR_RULES_RULES_H
#define TOOLS_CLI_DOCTOR_RULES_RULES_H

#include "tools/cli/doctor/diagnosis.h"

/* Why the driver does not start, or shows no GPU. */
void rules_for_driver(struct diagnosis *diagnosis, const struct driver *driver);

/* Libraries that are missing, in conflict, or too new for the driver. */
void rules_for_libraries(struct diagnosis *diagnosis);

/* Reads the subject's GPU code, and checks it on the GPUs of those vendors. */
void code_examine(struct diagnosis *diagnosis, unsigned vendors);

/* Code that does not run here, or no code at all. */
void rules_for_code(struct diagnosis *diagnosis);

/* Says how to get a driver for that CUDA version, which may be one that the present one hides.
 * It sets the rule if that is a compatibility package. */
void advise_newer_driver(const struct driver *driver, uint32_t version, struct finding *finding);

#endif
