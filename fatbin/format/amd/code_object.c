/* Reads the target and the kernel metadata of an AMD code object. */
#include "fatbin/format/amd/code_object.h"

#include "fatbin/format/amd/msgpack.h"

enum {
    NOTE_METADATA = 32,
    FIRST_VERSION = 2 /* that of ELF ABI version 0 */
};

/* Steps through the MessagePack notes. Empty after the last. */
static struct span next_metadata(struct cursor *notes) {
    while (cursor_more(notes)) {
        uint32_t name_size = cursor_u32(notes);
        uint32_t size = cursor_u32(notes);
        uint32_t type = cursor_u32(notes);
        struct span name = cursor_take(notes, round_up(name_size, 4));
        struct span data = cursor_take(notes, round_up(size, 4));
        if (type == NOTE_METADATA && span_starts_with(name, "AMDGPU") && data.size)
            return span_slice(data, 0, size);
    }
    return (struct span){0};
}

/* From version 4 on, two bits say: not supported, any, off, on. Version 3 has one bit, for on. */
static enum feature feature_of(uint32_t bits) {
    return bits == 3 ? FEATURE_ON : bits == 2 ? FEATURE_OFF : FEATURE_ANY;
}

static uint16_t version_of(const Elf64_Ehdr *header) {
    return (uint16_t)(FIRST_VERSION + header->e_ident[EI_ABIVERSION]);
}

static struct target target_of(const struct elf_frame *frame) {
    uint32_t flags = frame->header.e_flags;
    unsigned version = version_of(&frame->header);
    const struct amd_processor *processor = amd_processor_by_number(flags & 255);
    struct target target = {.vendor = VENDOR_AMD};
    if (processor) {
        target_parse_amd(span_of_string(processor->name), &target);
        target.xnack = feature_of(version > 3 ? flags >> 8 & 3 : (flags >> 8 & 1) * 3);
        target.sramecc = feature_of(version > 3 ? flags >> 10 & 3 : (flags >> 9 & 1) * 3);
        return target;
    }
    /* A processor that is newer than our table has its name in the metadata. */
    struct cursor notes = cursor_at(elf_frame_section(frame, ".note"), 0);
    struct cursor value = msgpack_find(cursor_at(next_metadata(&notes), 0), "amdhsa.target");
    struct span stated = msgpack_string(&value);
    return triple_is_amd(stated) ? target_of_id(stated) : target;
}

void code_object_read_target(struct span start, struct target *target) {
    struct elf_frame frame;
    struct text ignored;
    text_clear(&ignored);
    if (!elf_frame_open(start, &frame, &ignored))
        frame.section_count = 0;
    struct target own = target_of(&frame);
    if (target_is_named(&own) || !target_is_named(target))
        *target = own;
}

bool code_object_describe(struct span bytes, struct image *image, struct text *why) {
    struct elf_frame frame;
    if (!elf_frame_open(bytes, &frame, why))
        return false;
    if (frame.header.e_machine != EM_AMDGPU)
        return refuse(why, "its ELF header is not a code object's");
    *image = (struct image){.kind = IMAGE_CODE_OBJECT,
                            .target = target_of(&frame),
                            .version_major = version_of(&frame.header),
                            .payload = bytes,
                            .size = bytes.size};
    return true;
}

bool code_object_check_linked(struct span bytes, struct text *why) {
    struct cursor type = cursor_at(bytes, offsetof(Elf64_Ehdr, e_type));
    return cursor_u16(&type) == ET_DYN ||
           refuse(why, "it is an AMD object that has not been linked; link it with ld.lld -shared");
}

struct kernel_reader code_object_kernels(struct span bytes) {
    struct elf_frame frame;
    struct text ignored;
    text_clear(&ignored);
    struct span notes = elf_frame_open(bytes, &frame, &ignored) ? elf_frame_section(&frame, ".note")
                                                                : (struct span){0};
    return (struct kernel_reader){.notes = cursor_at(notes, 0)};
}

bool code_object_next_kernel(struct kernel_reader *reader, struct span *name) {
    while (reader->left == 0 || reader->next.overrun) {
        struct span metadata = next_metadata(&reader->notes);
        if (metadata.size == 0)
            return false;
        reader->next = msgpack_find(cursor_at(metadata, 0), "amdhsa.kernels");
        reader->left = msgpack_array(&reader->next);
    }
    reader->record = reader->next;
    reader->left--;
    msgpack_skip(&reader->next);
    struct cursor value = msgpack_find(reader->record, ".name");
    *name = msgpack_string(&value);
    return true;
}

bool code_object_params(const struct kernel_reader *reader, struct blob *sizes,
                        struct blob *are_pointers) {
    struct cursor args = msgpack_find(reader->record, ".args"); /* left out if there are none */
    for (uint64_t left = msgpack_array(&args); left; left--) {
        struct cursor kind = msgpack_find(args, ".value_kind");
        struct cursor size = msgpack_find(args, ".size");
        struct span kind_name = msgpack_string(&kind);
        if (!span_starts_with(kind_name, "hidden_")) {
            blob_append_uint(sizes, msgpack_number(&size), 4);
            if (are_pointers)
                blob_append_uint(are_pointers, span_is(kind_name, "global_buffer"), 1);
        }
        msgpack_skip(&args);
        if (args.overrun || kind.overrun || size.overrun)
            return false;
    }
    return !reader->next.overrun;
}
