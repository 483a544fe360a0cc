/* Scans a link's inputs for relocatable device code, and for the device links that cover it. */
#ifndef TOOLS_CLI_CC_EXPLAIN_DEVICE_LINK_SCAN_H
#define TOOLS_CLI_CC_EXPLAIN_DEVICE_LINK_SCAN_H

#include "tools/cli/cc/link_line.h"

/* An object from clang's -fgpu-rdc refers to this, which its device link defines. Newer versions
 * add the object's id. */
#define HIP_FATBIN "__hip_fatbin"

/* An object is named by its path, or as "archive(member)". */
struct device_code {
    struct string_list device_links; /* nvcc's */
    struct string_list cuda_files;   /* the objects and archives that a device link needs */
    struct string_list cuda_missing; /* the objects among them that no device link covers */
    struct string_list cuda_newer;   /* those that were written after their device link */
    struct string_list cuda_twice;   /* the device links that cover what another one does */
    struct string_list hip_missing, hip_twice;
    struct string_list hip_links_without_id;
    struct string_list hip_options; /* --offload-arch, for each target of the HIP objects */
    struct string_list wants_device_runtime; /* the device links that lack libcudadevrt.a */
    struct string_list device_runtimes;      /* the copies of that archive in the link */
    bool has_wanted_device_runtime;          /* one of them is the one that they were made with */
    bool lost_an_object; /* a device link refers to an object that is not in the link */
    bool lacks_cuda;     /* a device link is missing or stale */
    bool has_failed;     /* an input could not be scanned, and an error was printed */
};

/* Whether the text has a symbol through which host code meets its device link. */
bool mentions_device_link(struct span text);

/* Only a symbol that `messages` mentions counts as missing or as defined twice, since an archive
 * has members that the link does not use. */
void device_code_read(struct device_code *code, const struct link_line *line, struct span messages);
void device_code_free(struct device_code *code);

#endif
