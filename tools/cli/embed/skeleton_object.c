/* Writes a skeleton as an ELF object, without a compiler. Each of its functions loads one address
 * and jumps, so each processor needs only one piece of machine code. */
#include "tools/cli/embed/elf_writer.h"
#include "tools/cli/embed/skeleton.h"

#include <fatrt/embedded.h>

enum {
    THUNK_SIZE = 16
};

struct patch {
    uint64_t offset;
    uint32_t type; /* 0 for none */
    int64_t addend;
};

struct processor {
    uint16_t machine;
    uint8_t thunk[THUNK_SIZE];
    struct patch argument[2], callee;
    uint32_t pointer_relocation;
    /* Without this note the linker turns off branch protection for the whole program. */
    uint32_t feature_property, features;
};

static const struct processor processors[] = {
    {EM_X86_64,
     /* endbr64; lea ARGUMENT(%rip), %rdi; jmp CALLEE */
     {0xf3, 0x0f, 0x1e, 0xfa, 0x48, 0x8d, 0x3d, 0, 0, 0, 0, 0xe9, 0, 0, 0, 0},
     {{7, R_X86_64_PC32, -4}},
     {12, R_X86_64_PLT32, -4},
     R_X86_64_64,
     0xc0000002,
     3},
    {EM_AARCH64,
     /* bti c; adrp x0, ARGUMENT; add x0, x0, :lo12:ARGUMENT; b CALLEE */
     {0x5f, 0x24, 0x03, 0xd5, 0, 0, 0, 0x90, 0, 0, 0, 0x91, 0, 0, 0, 0x14},
     {{4, R_AARCH64_ADR_PREL_PG_HI21, 0}, {8, R_AARCH64_ADD_ABS_LO12_NC, 0}},
     {12, R_AARCH64_JUMP26, 0},
     R_AARCH64_ABS64,
     0xc0000000,
     7},
};

/* The first two are left out without atexit. Local ones come before global ones. */
enum function {
    DESTRUCTOR,
    INSTALL_DESTRUCTOR,
    CONSTRUCTOR,
    FINI,
    MODULE,
    UNREGISTER,
    FUNCTION_COUNT
};

static const struct {
    const char *suffix, *callee;
} functions[FUNCTION_COUNT] = {
    [DESTRUCTOR] = {".destructor", "fatrt_embedded_exit"},
    [INSTALL_DESTRUCTOR] = {".install_destructor", "atexit"},
    [CONSTRUCTOR] = {".constructor", "fatrt_embedded_register"},
    [FINI] = {".fini", "fatrt_embedded_fini"},
    [MODULE] = {"_module", "fatrt_embedded_module"},
    [UNREGISTER] = {"_unregister", "fatrt_embedded_unregister"},
};

struct builder {
    struct elf_writer object;
    const struct skeleton *skeleton;
    const struct processor *processor;
    uint16_t data;
    uint32_t descriptor, symbols[FUNCTION_COUNT];
    uint8_t code[FUNCTION_COUNT * THUNK_SIZE];
};

static uint32_t add_local_data(struct builder *builder, const char *suffix, uint16_t section,
                               size_t size) {
    return elf_writer_add_symbol(&builder->object, builder->skeleton->name, suffix,
                                 (Elf64_Sym){.st_info = ELF64_ST_INFO(STB_LOCAL, STT_OBJECT),
                                             .st_shndx = section,
                                             .st_size = size});
}

static void point_at(struct builder *builder, uint16_t section, size_t offset, uint32_t symbol) {
    elf_writer_relocate(&builder->object, section, offset, builder->processor->pointer_relocation,
                        symbol, 0);
}

/* Adds a section of constant bytes, and points the descriptor's field at it. */
static void add_bytes(struct builder *builder, const char *section_name, const char *suffix,
                      struct span bytes, size_t field) {
    if (bytes.size == 0)
        return;
    uint16_t section = elf_writer_add_section(&builder->object, section_name, SHT_PROGBITS,
                                              SHF_ALLOC, section_alignment(section_name), bytes);
    point_at(builder, builder->data, field, add_local_data(builder, suffix, section, bytes.size));
}

static void apply(struct builder *builder, uint16_t text, size_t start, struct patch patch,
                  uint32_t symbol) {
    if (patch.type)
        elf_writer_relocate(&builder->object, text, start + patch.offset, patch.type, symbol,
                            patch.addend);
}

static void add_functions(struct builder *builder) {
    const struct processor *processor = builder->processor;
    struct elf_writer *object = &builder->object;
    size_t first = builder->skeleton->uses_atexit ? DESTRUCTOR : CONSTRUCTOR;
    uint16_t text =
        elf_writer_add_section(object, ".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, THUNK_SIZE,
                               (struct span){builder->code, (FUNCTION_COUNT - first) * THUNK_SIZE});
    if (processor->machine == EM_AARCH64) /* marks the section as instructions, for disassemblers */
        elf_writer_add_symbol(object, "", "$x", (Elf64_Sym){.st_shndx = text});
    for (size_t i = first; i < FUNCTION_COUNT; i++) {
        bool global = i >= MODULE;
        Elf64_Sym symbol = {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC),
                            .st_other = global ? STV_PROTECTED : STV_DEFAULT,
                            .st_shndx = text,
                            .st_value = (i - first) * THUNK_SIZE,
                            .st_size = THUNK_SIZE};
        if (global)
            symbol.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
        memcpy(builder->code + symbol.st_value, processor->thunk, THUNK_SIZE);
        builder->symbols[i] =
            elf_writer_add_symbol(object, builder->skeleton->name, functions[i].suffix, symbol);
    }
    for (size_t i = first; i < FUNCTION_COUNT; i++) {
        size_t start = (i - first) * THUNK_SIZE;
        uint32_t argument =
            i == INSTALL_DESTRUCTOR ? builder->symbols[DESTRUCTOR] : builder->descriptor;
        Elf64_Sym undefined = {.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE)};
        if (i == INSTALL_DESTRUCTOR) /* this object's own atexit, and not a sanitizer's */
            undefined.st_other = STV_HIDDEN;
        apply(builder, text, start, processor->argument[0], argument);
        apply(builder, text, start, processor->argument[1], argument);
        apply(builder, text, start, processor->callee,
              elf_writer_add_symbol(object, "", functions[i].callee, undefined));
    }
}

static void add_array(struct builder *builder, const char *name, uint32_t type,
                      enum function function) {
    static const uint8_t slot[8];
    uint16_t section = elf_writer_add_section(&builder->object, name, type, SHF_ALLOC | SHF_WRITE,
                                              sizeof slot, (struct span){slot, sizeof slot});
    point_at(builder, section, 0, builder->symbols[function]);
}

bool skeleton_write_object(const struct skeleton *skeleton, int file, struct text *why) {
    const struct payload *payload = skeleton->payload;
    struct builder builder = {.skeleton = skeleton, .processor = processors};
    struct elf_writer *object = &builder.object;
    for (size_t i = 0; i < COUNT_OF(processors); i++)
        if (processors[i].machine == skeleton->machine)
            builder.processor = &processors[i];
    elf_writer_begin(object, skeleton->machine);

    const fatrt_embedded descriptor = {.struct_size = sizeof descriptor,
                                       .manifest.size = payload->manifest.size,
                                       .cuda.size = payload->cuda.size,
                                       .hip.size = payload->hip.size,
                                       .host.size = payload->host.size};
    builder.data =
        elf_writer_add_section(object, ".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, 8,
                               (struct span){(const uint8_t *)&descriptor, sizeof descriptor});
    builder.descriptor = add_local_data(&builder, ".descriptor", builder.data, sizeof descriptor);
    struct span name = {(const uint8_t *)skeleton->name, strlen(skeleton->name) + 1};
    add_bytes(&builder, ".rodata", ".name", name, offsetof(fatrt_embedded, name));
    add_bytes(&builder, MANIFEST_SECTION, ".manifest", blob_span(&payload->manifest),
              offsetof(fatrt_embedded, manifest));
    add_bytes(&builder, CUDA_CODE_SECTION, ".cuda_image", blob_span(&payload->cuda),
              offsetof(fatrt_embedded, cuda));
    add_bytes(&builder, HIP_CODE_SECTION, ".hip_image", blob_span(&payload->hip),
              offsetof(fatrt_embedded, hip));
    add_bytes(&builder, HOST_CODE_SECTION, ".host_image", blob_span(&payload->host),
              offsetof(fatrt_embedded, host));

    add_functions(&builder);
    if (skeleton->uses_atexit)
        point_at(&builder, builder.data, offsetof(fatrt_embedded, install_destructor),
                 builder.symbols[INSTALL_DESTRUCTOR]);
    char init_array[32];
    snprintf(init_array, sizeof init_array, ".init_array.%05u", skeleton->priority);
    add_array(&builder, init_array, SHT_INIT_ARRAY, CONSTRUCTOR);
    add_array(&builder, ".fini_array", SHT_FINI_ARRAY, FINI);

    const struct {
        Elf64_Nhdr header;
        char owner[4];
        uint32_t property, size, features, padding;
    } note = {{sizeof note.owner, 16, NT_GNU_PROPERTY_TYPE_0},
              "GNU",
              builder.processor->feature_property,
              4,
              builder.processor->features,
              0};
    elf_writer_add_section(object, ".note.gnu.property", SHT_NOTE, SHF_ALLOC, 8,
                           (struct span){(const uint8_t *)&note, sizeof note});
    elf_writer_add_section(object, ".note.GNU-stack", SHT_PROGBITS, 0, 1, (struct span){0});
    return elf_writer_finish(object, file, why);
}
