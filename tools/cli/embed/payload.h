/* The payload: the data that `fatrt embed` stores, which is its inputs once checked and merged. */
#ifndef TOOLS_CLI_EMBED_PAYLOAD_H
#define TOOLS_CLI_EMBED_PAYLOAD_H

#include "fatbin/inspect/symbols/symbols.h"

/* Code reaches data with 32-bit offsets, so a linked file ends at 2 GiB. The rest is left for the
 * program itself. */
#define PAYLOAD_LIMIT (UINT64_C(2000) << 20)

/* Starts zeroed. */
struct payload {
    struct blob
        link_for; /* of struct target; set it before the reading, to choose a link's targets */
    struct blob cuda, hip, host, manifest;
    uint16_t host_machine;  /* the e_machine of `host` */
    struct symbols symbols; /* of all images together */
};

static inline size_t payload_size(const struct payload *payload) {
    return payload->cuda.size + payload->hip.size + payload->host.size;
}

/* Links the inputs that need it. Prints an error for an unusable input, or for images that
 * disagree. An image that lacks kernels of the others gets a warning, unless `needs_same_kernels`
 * makes that an error. */
bool payload_read(struct payload *payload, char *const *paths, size_t count,
                  bool needs_same_kernels);
void payload_free(struct payload *payload);

#endif
