/* Shows a diagnosis on standard output. */
#ifndef TOOLS_CLI_DOCTOR_REPORT_REPORT_H
#define TOOLS_CLI_DOCTOR_REPORT_REPORT_H

#include "tools/cli/doctor/diagnosis.h"

void report_print_text(const struct diagnosis *diagnosis);
void report_print_json(const struct diagnosis *diagnosis);

#endif
