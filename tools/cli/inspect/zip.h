/* Reads the members of wheels and other zip files, with libzip. */
#ifndef TOOLS_CLI_INSPECT_ZIP_H
#define TOOLS_CLI_INSPECT_ZIP_H

#include "tools/cli/inspect/inputs.h"

bool zip_is_one(const char *path);

/* Visits each member with GPU code, also in zips inside it. False if there was trouble. */
bool zip_search(struct search *search, const char *path, uint64_t size);

#endif
