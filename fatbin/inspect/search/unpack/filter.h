/* A filter is the stream of what a compressed stream holds, or of what follows an rpm's headers. */
#ifndef FATBIN_INSPECT_SEARCH_UNPACK_FILTER_H
#define FATBIN_INSPECT_SEARCH_UNPACK_FILTER_H

#include "fatbin/inspect/search/unpack/members.h"

#include <zlib.h>

struct filter {
    struct stream stream; /* comes first, so that its producer finds the rest */
    struct stream *source;
    struct member_reader reader;
    struct member data;
    bool has_data;
    z_stream gzip;
    bool is_between_gzip_members;
};

/* A failure shows in the filter's stream. */
void filter_open(struct filter *filter, struct stream *source, struct content content);
void filter_close(struct filter *filter);

#endif
