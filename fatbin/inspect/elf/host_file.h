/* The model of a host object, library or program: its sections and segments, the pointers that its
 * relocations make, and the wrappers through which it reaches its GPU code.
 *
 * An object's sections have no addresses yet. Here each has its file offset for one, so that the
 * same code reads objects and linked files. */
#ifndef FATBIN_INSPECT_ELF_HOST_FILE_H
#define FATBIN_INSPECT_ELF_HOST_FILE_H

#include "fatbin/format/elf_frame.h"
#include "fatbin/inspect/elf/elf_file.h"
#include "util/blob.h"

#define NO_OFFSET UINT64_MAX

struct host_file {
    struct elf_frame frame;
    struct elf_file elf;
    uint32_t relative_type; /* R_*_RELATIVE, or 0 unless it is for x86-64 or AArch64 */
};

/* Close it whether or not this succeeds. */
bool host_file_open(struct span bytes, struct host_file *file, struct text *why);
void host_file_close(const struct host_file *file);

static inline bool host_file_is_object(const struct host_file *file) {
    return file->frame.header.e_type == ET_REL;
}

/* Its header, with the address that the top of this file describes. */
Elf64_Shdr host_file_section(const struct host_file *file, uint64_t index);

/* The file offset of what is loaded at that address, or NO_OFFSET. */
uint64_t host_file_offset_of(const struct host_file *file, uint64_t address);

/* The address of a symbol of this file, or 0 if it lies in no section. */
uint64_t host_file_symbol_address(const struct host_file *file, const Elf64_Sym *symbol);

/* A word that holds an address once the file is loaded. */
struct host_pointer {
    uint64_t address;       /* of the word */
    uint64_t target;        /* what it points to; 0 if that lies in another file */
    uint64_t relocation_at; /* the file offset of its Elf64_Rela, or 0 if the word has the target */
    bool is_symbolic;       /* the relocation names a symbol, which is the next two fields */
    Elf64_Sym symbol;
    const char *name;
};

typedef void host_pointer_fn(void *data, const struct host_pointer *pointer);

/* Visits the RELA and RELR relocations that the loader applies, or in an object those of the
 * sections that will be loaded. */
void host_file_visit_relocations(const struct host_file *file, host_pointer_fn *visit, void *data);

/* Applies the relocations to `count` pointers, which are `stride` bytes apart and sorted by their
 * addresses. Without PIE, or with RELR, a word has its target itself. */
void host_file_resolve(const struct host_file *file, struct host_pointer *pointers, size_t count,
                       size_t stride);

enum wrapper_kind {
    WRAPPER_COMPILED,    /* a compiler's, for one source file */
    WRAPPER_DEVICE_LINK, /* the one that nvcc -dlink adds, which has no constructor of its own */
    WRAPPER_TILE         /* for a source file's tile kernels, which share its constructor */
};

struct wrapper {
    struct host_pointer code;
    enum wrapper_kind kind;
    uint64_t container_at; /* the file offset that it points to, or NO_OFFSET */
};

/* Appends a struct wrapper for each, in the order of their addresses. */
void host_file_read_wrappers(const struct host_file *file, struct blob *wrappers);

static inline const struct wrapper *wrapper_at(const struct blob *wrappers, size_t index) {
    return blob_item(wrappers, index, sizeof(struct wrapper));
}

/* How many have a constructor. */
size_t count_wrappers(const struct elf_file *file);

#endif
