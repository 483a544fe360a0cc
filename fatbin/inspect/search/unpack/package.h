/* Reads what is in packages and compressed files, however they are nested. */
#ifndef FATBIN_INSPECT_SEARCH_UNPACK_PACKAGE_H
#define FATBIN_INSPECT_SEARCH_UNPACK_PACKAGE_H

#include "fatbin/inspect/search/search.h"
#include "fatbin/inspect/search/unpack/stream.h"

/* What a stream is to the search. */
struct item {
    struct search *search;
    const char *path; /* as the caller sees it */
    const char *name; /* that says what it should hold */
    unsigned depth;   /* the packages around it */
    unsigned filters; /* that it has passed through */
    bool is_named;
    /* The archive that holds the files of the package at `path`: a deb's, a conda package's or an
     * rpm's, or a layer of an image. */
    bool is_payload;
    bool has_known_size;   /* a manifest has confirmed it */
    struct layers *layers; /* for a layer, what those above it have changed */
};

/* Reads a stream of any content, and reports its failure. */
void package_read(const struct item *item, struct stream *stream);

/* The same for the member of a package that has this name. */
void package_read_member(const struct item *package, const char *name, struct stream *stream);

/* Passes a stream's failure to the caller, unless that has been done. */
void package_report(const struct item *item, struct stream *stream);

/* Tells the caller of a package that lies in no other. */
void package_announce(const struct item *item);

#endif
