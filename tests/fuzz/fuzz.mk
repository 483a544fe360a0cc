# The fuzzers. They need clang's runtime libraries. `make fuzz` makes a short, seeded pass;
# FUZZ_LIMIT=-max_total_time=600 a long one. An input that fails is saved under the build directory.
FUZZ := $(B)/fuzz
FUZZ_TARGETS := fatbin cubin ptx code_object bundle compressed_bundle offload_binary host_elf \
	archive spirv small
FUZZ_TARGETS += loader
FUZZ_LIMIT ?= -seed=1 -runs=20000
FUZZ_FLAGS := -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

.PHONY: fuzz $(addprefix fuzz-,$(FUZZ_TARGETS))

fuzz: $(addprefix fuzz-,$(FUZZ_TARGETS))

$(FUZZ)/fuzz: tests/fuzz/fuzz.c lifecycle/fault/assert_record.c $(INSPECT_SOURCES) \
		$(shell find util fatbin -name '*.h')
	@mkdir -p $(@D)
	$(CLANG) -std=gnu11 $(OUR_CPPFLAGS) $(FUZZ_FLAGS) $(filter %.c,$^) -o $@ $(INSPECT_LIBS)

$(FUZZ)/fuzz_loader: tests/fuzz/loader.c fatbin/format/elf_frame.c util/blob.c util/text.c util/process/search_path.c \
		$(addprefix tools/cli/doctor/loader/,dynamic_segment.c gpu_libraries.c loader_cache.c)
	@mkdir -p $(@D)
	$(CLANG) -std=gnu11 $(OUR_CPPFLAGS) $(FUZZ_FLAGS) $^ -o $@

fuzz-loader: $(FUZZ)/fuzz_loader
$(addprefix fuzz-,$(filter-out loader,$(FUZZ_TARGETS))): $(FUZZ)/fuzz
$(addprefix fuzz-,$(FUZZ_TARGETS)): fuzz-%:
	@mkdir -p $(FUZZ)/$*
	@FATRT_FUZZ_TARGET=$* $< $(FUZZ_LIMIT) -timeout=20 -max_len=$(if $(filter small,$*),1300,65536) \
		-artifact_prefix=$(FUZZ)/$*- $(FUZZ)/$* tests/data/images >$(FUZZ)/$*.log 2>&1 || \
		{ tail -n 60 $(FUZZ)/$*.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $(FUZZ)/$*.log)"
