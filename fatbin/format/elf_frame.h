/* Checks the structure of an ELF file, with libc alone. fatbin/inspect/ reads symbols with
 * libelf. */
#ifndef FATBIN_FORMAT_ELF_FRAME_H
#define FATBIN_FORMAT_ELF_FRAME_H

#include "util/span.h"
#include "util/text.h"

#include <elf.h>

struct elf_frame {
    struct span bytes;
    Elf64_Ehdr header;
    uint64_t section_count;
    struct span section_names;
};

/* Checks that the headers, sections and segments of a 64-bit little-endian file lie inside it. */
bool elf_frame_open(struct span bytes, struct elf_frame *frame, struct text *why);

/* Zeros if there is no such section. */
Elf64_Shdr elf_frame_section_at(const struct elf_frame *frame, uint64_t index);
/* "" if it is missing, or longer than any that we look for. */
const char *elf_frame_section_name(const struct elf_frame *frame, const Elf64_Shdr *section);

/* Zeros if there is no such program header. */
Elf64_Phdr elf_frame_segment_at(const struct elf_frame *frame, uint64_t index);
/* The file's bytes from that address to the end of its segment; empty if it has none. */
struct span elf_frame_bytes_at(const struct elf_frame *frame, uint64_t address);

/* Where a checked file ends, for one that has other data after it. */
uint64_t elf_frame_extent(const struct elf_frame *frame);
/* An upper bound on the bytes that elf_frame_open read, whether or not it failed. */
uint64_t elf_frame_table_bytes(const struct elf_frame *frame);

/* The contents of the first section of that name; empty if there is none. */
struct span elf_frame_section(const struct elf_frame *frame, const char *name);
/* The same for the next one after `*index`, which starts at 0. Pruning can split a section into
 * several of one name. */
struct span elf_frame_next_section(const struct elf_frame *frame, const char *name,
                                   uint64_t *index);

/* Checks that `bytes` is a complete shared object, and gives its e_machine. */
bool elf_check_shared_object(struct span bytes, uint16_t *machine, struct text *why);

/* A processor that host kernels can be built for. */
struct host_machine {
    uint16_t elf_machine;
    const char *name;
};

/* Null for a processor that fatrt does not know. */
const struct host_machine *host_machine_find(uint16_t elf_machine);
const struct host_machine *host_machine_native(void);

#endif
