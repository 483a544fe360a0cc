/* Scans a link's objects and archives for relocatable device code and device links. */
#ifndef TOOLS_CLI_CC_LINK_INPUTS_H
#define TOOLS_CLI_CC_LINK_INPUTS_H

#include "tools/cli/cc/link_line.h"

/* An object that was compiled with -rdc calls this, followed by its id. */
#define LINKED_BINARY "__cudaRegisterLinkedBinary_"
/* A device link defines that function for each of its objects, and refers to this symbol of
 * each. */
#define FATBIN_WRAPPER "__fatbinwrap_"
#define HIP_FATBIN "__hip_fatbin"
/* Where clang's new offload driver keeps device code until it links. */
#define OFFLOADING_SECTION ".llvm.offloading"

/* An object is named by its path, or as "archive(member)". */
struct link_inputs {
    struct string_list device_links;
    struct string_list cuda_files;   /* the objects and archives that a device link needs */
    struct string_list cuda_missing; /* the objects among them that no device link covers */
    struct string_list
        cuda_newer; /* those that were written after the device link that covers them */
    struct string_list hip_missing;
    struct string_list offloading; /* the objects that have OFFLOADING_SECTION */
    struct string_list stripped; /* those that have a wrapper, and no symbol for its constructor */
    struct string_list host_lto; /* those that nvcc compiled with gcc's -flto */
    bool lost_an_object;         /* a device link refers to an object that is not in the link */
    bool has_failed;             /* an input could not be scanned, and an error was printed */
};

/* Only a symbol that `unresolved` mentions counts as missing, since an archive has members that the
 * link does not use. */
void link_inputs_read(struct link_inputs *inputs, const struct link_line *line,
                      struct span unresolved);
void link_inputs_free(struct link_inputs *inputs);

#endif
