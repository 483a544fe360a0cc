# The samples.
SAMPLES := $(B)/samples

$(SAMPLES)/saxpy_host.so: samples/saxpy/saxpy_host.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) -shared $< -o $@

$(SAMPLES)/saxpy.c: samples/saxpy/saxpy.ptx samples/saxpy/saxpy.hipfb $(SAMPLES)/saxpy_host.so $(FATRT)
	$(FATRT) embed --name saxpy -o $@ $(filter-out $(FATRT),$^)

$(SAMPLES)/saxpy: samples/saxpy/main.c $(SAMPLES)/saxpy.c $(STATIC)
	$(LINK) $(WARNINGS) -Iinclude -I$(SAMPLES) $^ -o $@ $(RUNTIME_LIBS)

all: $(SAMPLES)/saxpy_host.so # which the README's first program embeds

run: $(SAMPLES)/saxpy
	@$<

$(SAMPLES)/lookup_host.so: samples/assert/lookup_host.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) -shared $< -o $@

$(SAMPLES)/lookup.c: samples/assert/lookup.ptx samples/assert/lookup.hipfb $(SAMPLES)/lookup_host.so $(FATRT)
	$(FATRT) embed --name lookup -o $@ $(filter-out $(FATRT),$^)

$(SAMPLES)/assert: samples/assert/main.c $(SAMPLES)/lookup.c $(STATIC)
	$(LINK) $(WARNINGS) -Iinclude -I$(SAMPLES) $^ -o $@ $(RUNTIME_LIBS)

.PHONY: run-assert sample-images

run-assert: $(SAMPLES)/assert
	@$<

# Version 4 of AMD's code objects is the one that HIP 5, 6 and 7 all load.
HIP_COMPILE = $(CLANG) -x hip --cuda-device-only -nogpuinc -nogpulib -mcode-object-version=4 -Os \
	-Iinclude
SAMPLE_GPUS := gfx900 gfx906 gfx908 gfx90a gfx90c gfx942 gfx950 gfx1030 gfx1031 gfx1032 gfx1035 \
	gfx1036 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1200 gfx1201
SAMPLE_HIP = $(HIP_COMPILE) --offload-compress $(addprefix --offload-arch=,$(SAMPLE_GPUS))

# These are kept in the tree, so that the samples need no GPU compiler.
sample-images:
	$(SAMPLE_HIP) samples/saxpy/saxpy.hip -o samples/saxpy/saxpy.hipfb
	$(SAMPLE_HIP) samples/assert/lookup.cu -o samples/assert/lookup.hipfb
	$(CLANG) -x cuda --cuda-device-only -nogpuinc -nogpulib --cuda-path=/nonexistent -w -Os -S \
		--offload-arch=sm_52 --cuda-feature=+ptx70 -Iinclude samples/assert/lookup.cu \
		-o samples/assert/lookup.ptx

# The sample REPL, and two definitions of one kernel for it.
REPL_SAMPLE := $(SAMPLES)/repl $(foreach n,42 43,$(SAMPLES)/answer_$(n).ptx $(SAMPLES)/answer_$(n).so)

$(SAMPLES)/repl: samples/repl/main.c $(STATIC)
	@mkdir -p $(@D)
	$(LINK) $(WARNINGS) -Iinclude $^ -o $@ $(RUNTIME_LIBS)

$(SAMPLES)/answer_%.ptx: samples/repl/answer.ptx
	@mkdir -p $(@D)
	sed 's/VALUE/$*/' $< >$@

$(SAMPLES)/answer_%.so: samples/repl/answer_host.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) -shared -DVALUE=$* $< -o $@

all: $(REPL_SAMPLE)

# The sample that mixes fatrt with cudart, which needs the CUDA toolkit.
CUDART_static = -L$(CUDA_LIBDIR) -lcudart_static -lrt
CUDART_shared = -L$(CUDA_LIBDIR) -lcudart -Wl,-rpath,$(CUDA_LIBDIR)

$(SAMPLES)/with_cudart_%: samples/with_cudart.c $(SAMPLES)/saxpy.c $(STATIC)
	$(LINK) $(WARNINGS) -Iinclude -I$(SAMPLES) -isystem $(CUDA_INCLUDE) $^ -o $@ $(CUDART_$*) $(RUNTIME_LIBS)

include samples/nvrtc/nvrtc.mk
include samples/typed.mk

include samples/pipeline/pipeline.mk
