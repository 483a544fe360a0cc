# Rebuilds tests/data/images on x86-64. `make test-images` rebuilds every image, and
# `make test-images/NAME` one. Each is built in $(IMG) and then copied. The copies have no rule, so
# that no other target rebuilds them, and the tests need no GPU compiler.
IMG := $(B)/test-images
IMG_TREE := tests/data/images
IMG_SRC := tests/data/image_sources

IMG_NAMES := basic.ptx tiny.ptx bom.ptx crlf.ptx with_nul.ptx no_nul_no_newline.ptx \
	basic_sm80.cubin basic_sm90a.cubin tiny_sm100f.cubin bigparam.cubin \
	cu124_sm90a.cubin cu129_sm100a.cubin \
	$(foreach mode,none default speed balance size,mode_$(mode).fatbin) \
	multi.fatbin debug.fatbin lto.fatbin cu124_lz4.fatbin cu129_size.fatbin \
	zero_padded.fatbin concatenated.fatbin ptx_no_nul.fatbin \
	basic.o rdc_a.o rdc_b.o lto.o cu124.o cu124_lto.o clang_cuda.o clang_cuda_rdc.o \
	no_gpu.o no_gpu.so libmixed.a libtwo.so stripped.exe no_sections.exe rdc_linked.exe \
	hip_gfx942.hsaco hip.hipfb hip_clang14.hipfb hip_v1_zlib.ccob hip_v2.ccob hip_v3.ccob \
	hip.o hip_rdc.o hip_offloading.o libhip_two.so libhip_ccob.so \
	hip_spirv.hipfb hip_spirv_mixed.hipfb \
	with_host.hipfb packaged.offload kernels_100.hipfb kernels_200.hipfb \
	kernels_v5.hipfb kernels_v6.hipfb kernels_v3.ccob
IMG_TARGETS := $(addprefix test-images/,$(IMG_NAMES))

.PHONY: test-images test-images-deps $(IMG_TARGETS)

IMG_WITHOUT_RULE = $(filter-out $(IMG_NAMES) %.md %.tsv,$(notdir $(wildcard $(IMG_TREE)/*)))

test-images: $(IMG_TARGETS)
	$(if $(IMG_WITHOUT_RULE),$(error $(IMG_SRC)/images.mk has no rule for $(IMG_WITHOUT_RULE)))

$(IMG_TARGETS): test-images/%: $(IMG)/%
	@cmp -s $< $(IMG_TREE)/$* || cp -v $< $(IMG_TREE)/$*

# The tools. The tests depend on the versions, so these are not the compilers that make finds for
# the rest of the build.
IMG_CUDA_124 := $(CONDA_CACHE)/nvcc-12.4.131
IMG_CUDA_129 := $(CONDA_CACHE)/nvcc-12.9.86
IMG_CUDA_130 := $(CONDA_CACHE)/nvcc-13.0.88
IMG_NVCC_124 := $(IMG_CUDA_124)/bin/nvcc
IMG_NVCC_129 := $(IMG_CUDA_129)/bin/nvcc
IMG_NVCC_130 := $(IMG_CUDA_130)/bin/nvcc
IMG_CUDA_TARGET := $(IMG_CUDA_130)/targets/x86_64-linux

$(CONDA_CACHE)/nvcc-%/bin/nvcc:
	$(call conda_create,$(CONDA_CACHE)/nvcc-$*,cuda-nvcc-impl=$*)

test-images-deps:
	@sh mk/deps.sh gcc-12 g++-12 clang-14 clang-tools-14 lld-14 clang-22 clang-tools-22 lld-22 llvm-22 \
		python3

$(IMG):
	mkdir -p $@

$(addprefix $(IMG)/,$(IMG_NAMES) an_object_with_a_long_name.o main_sm86.o tiny_sm86.o): \
		$(IMG_SRC)/images.mk | $(IMG) test-images-deps

# Compilers record the paths and times of files, and derive symbol names from the paths. So each
# image is compiled in an empty directory of its own, from copies of its prerequisites that have a
# fixed time, and PWD names that directory in a way that is the same on every machine.
img_enter = rm -rf $@.work && mkdir $@.work && cp $(filter-out %.mk,$^) $@.work && cd $@.work && \
	touch -d @0 * && export PWD=/proc/self/cwd &&

# Without --keep, an object holds the name of a temporary file, which has the process's id.
# Relocatable code has symbols that are named after a hash of the source's real path, unless the
# front end is given another.
# usage: $(call img_nvcc,VERSION,OPTIONS)
img_nvcc = $(img_enter) $(IMG_NVCC_$(1)) -ccbin g++-12 --keep \
	-Xcudafe --orig_src_path_name=$(<F) $(2) $(<F) -o ../$(@F)
img_code = -gencode arch=compute_$(1),code=sm_$(1)
img_code_and_ptx = -gencode 'arch=compute_$(1),code=[sm_$(1),compute_$(1)]'

# The device linker records its -L options, so the toolkit's directories are given by other means
# than nvcc's profile.
img_link = $(img_enter) PATH=$(IMG_CUDA_130)/bin:$$PATH LIBRARY_PATH=$(IMG_CUDA_TARGET)/lib \
	$(IMG_NVCC_130) -ccbin g++-12 --keep --dont-use-profile -I$(IMG_CUDA_TARGET)/include \
	-cudart shared -cudadevrt none $(1) $(notdir $(filter %.o,$^)) -o ../$(@F)

# PTX.
$(IMG)/basic.ptx: $(IMG_SRC)/basic.cu | $(IMG_NVCC_130)
	$(call img_nvcc,130,-ptx -arch=sm_80)

$(IMG)/tiny.ptx: $(IMG_SRC)/tiny.cu | $(IMG_NVCC_130)
	$(call img_nvcc,130,-ptx -arch=sm_90a)

$(IMG)/bom.ptx: $(IMG)/tiny.ptx
	printf '\357\273\277' | cat - $< >$@

$(IMG)/crlf.ptx: $(IMG)/tiny.ptx
	sed 's/$$/\r/' $< >$@

$(IMG)/with_nul.ptx: $(IMG)/tiny.ptx
	printf '\0' | cat $< - >$@

$(IMG)/no_nul_no_newline.ptx: $(IMG)/tiny.ptx
	printf %s "$$(cat $<)" >$@

# Cubins.
$(IMG)/basic_sm80.cubin: $(IMG_SRC)/basic.cu | $(IMG_NVCC_130)
	$(call img_nvcc,130,-cubin -arch=sm_80)

$(IMG)/basic_sm90a.cubin: $(IMG_SRC)/basic.cu | $(IMG_NVCC_130)
	$(call img_nvcc,130,-cubin -arch=sm_90a)

$(IMG)/tiny_sm100f.cubin: $(IMG_SRC)/tiny.cu | $(IMG_NVCC_130)
	$(call img_nvcc,130,-cubin -arch=sm_100f)

$(IMG)/bigparam.cubin: $(IMG_SRC)/bigparam.cu | $(IMG_NVCC_130)
	$(call img_nvcc,130,-cubin -arch=sm_90)

$(IMG)/cu124_sm90a.cubin: $(IMG_SRC)/basic.cu | $(IMG_NVCC_124)
	$(call img_nvcc,124,-cubin -arch=sm_90a)

$(IMG)/cu129_sm100a.cubin: $(IMG_SRC)/tiny.cu | $(IMG_NVCC_129)
	$(call img_nvcc,129,-cubin -arch=sm_100a)

# Fatbins.
$(IMG)/mode_%.fatbin: $(IMG_SRC)/tiny.cu | $(IMG_NVCC_130)
	$(call img_nvcc,130,-fatbin -arch=sm_80 --compress-mode=$* -Xfatbin -compress-all)

$(IMG)/multi.fatbin: $(IMG_SRC)/basic.cu | $(IMG_NVCC_130)
	$(call img_nvcc,130,-fatbin $(call img_code,75) $(call img_code_and_ptx,90a) \
		$(call img_code_and_ptx,100f) $(call img_code,120a))

$(IMG)/debug.fatbin: $(IMG_SRC)/tiny.cu | $(IMG_NVCC_130)
	$(call img_nvcc,130,-fatbin -G -arch=sm_80)

$(IMG)/lto.fatbin: $(IMG_SRC)/tiny.cu | $(IMG_NVCC_130)
	$(call img_nvcc,130,-fatbin -rdc=true -arch=compute_90 -code=lto_90)

$(IMG)/cu124_lz4.fatbin: $(IMG_SRC)/tiny.cu | $(IMG_NVCC_124)
	$(call img_nvcc,124,-fatbin $(call img_code,52) $(call img_code,70) \
		$(call img_code_and_ptx,90a) -Xfatbin -compress-all)

$(IMG)/cu129_size.fatbin: $(IMG_SRC)/tiny.cu | $(IMG_NVCC_129)
	$(call img_nvcc,129,-fatbin $(call img_code,86) $(call img_code_and_ptx,100f) --compress-mode=size)

$(IMG)/zero_padded.fatbin: $(IMG)/mode_size.fatbin
	head -c 1021 /dev/zero | cat $< - >$@

$(IMG)/concatenated.fatbin: $(IMG)/mode_speed.fatbin $(IMG)/cu129_size.fatbin
	cat $(filter %.fatbin,$^) >$@

$(IMG)/ptx_no_nul.fatbin: $(IMG)/no_nul_no_newline.ptx $(IMG_SRC)/wrap.py
	python3 $(IMG_SRC)/wrap.py fatbin-no-nul <$< >$@

# CUDA objects.
$(IMG)/basic.o: $(IMG_SRC)/basic.cu | $(IMG_NVCC_130)
	$(call img_nvcc,130,-c -Xcompiler -fPIC -arch=sm_80)

$(IMG)/rdc_%.o: $(IMG_SRC)/rdc_%.cu | $(IMG_NVCC_130)
	$(call img_nvcc,130,-dc -arch=sm_80)

$(IMG)/lto.o: $(IMG_SRC)/rdc_b.cu | $(IMG_NVCC_130)
	$(call img_nvcc,130,-dc -arch=compute_90 -code=lto_90 -code=sm_90)

$(IMG)/cu124.o: $(IMG_SRC)/basic.cu | $(IMG_NVCC_124)
	$(call img_nvcc,124,-c -arch=sm_70)

$(IMG)/cu124_lto.o: $(IMG_SRC)/rdc_b.cu | $(IMG_NVCC_124)
	$(call img_nvcc,124,-dc -arch=compute_80 -code=lto_80)

IMG_CLANG_CUDA = PATH=$(IMG_CUDA_130)/bin:$$PATH clang++-22 -x cuda -O2 -nogpulib -nogpuinc \
	-Wno-unknown-cuda-version --cuda-path=$(IMG_CUDA_TARGET)

$(IMG)/clang_cuda.o: $(IMG_SRC)/clang.cu $(IMG_SRC)/bare.h | $(IMG_NVCC_130)
	$(img_enter) $(IMG_CLANG_CUDA) --offload-arch=sm_80 --offload-arch=sm_90 --cuda-include-ptx=sm_90 \
		-c $(<F) -o ../$(@F)

$(IMG)/clang_cuda_rdc.o: $(IMG_SRC)/clang.cu $(IMG_SRC)/bare.h | $(IMG_NVCC_130)
	$(img_enter) $(IMG_CLANG_CUDA) --offload-arch=sm_80 -fgpu-rdc --offload-new-driver \
		-c $(<F) -o ../$(@F)

# Host files, with and without CUDA code.
$(IMG)/no_gpu.o: $(IMG_SRC)/host.c
	$(img_enter) gcc-12 -c -O2 $(<F) -o ../$(@F)

$(IMG)/no_gpu.so: $(IMG_SRC)/host.c
	$(img_enter) gcc-12 -shared -fPIC -s -O2 $(<F) -o ../$(@F)

$(IMG)/an_object_with_a_long_name.o: $(IMG_SRC)/tiny.cu | $(IMG_NVCC_130)
	$(call img_nvcc,130,-c -Xcompiler -fPIC $(call img_code,75) $(call img_code,90))

$(IMG)/libmixed.a: $(IMG)/basic.o $(IMG)/no_gpu.o $(IMG)/an_object_with_a_long_name.o
	rm -f $@ && ar rcsD $@ $(filter %.o,$^)

$(IMG)/libtwo.so: $(IMG)/basic.o $(IMG)/an_object_with_a_long_name.o | $(IMG_NVCC_130)
	$(call img_link,-shared -nodlink -arch=sm_80)

$(IMG)/main_sm86.o $(IMG)/tiny_sm86.o: $(IMG)/%_sm86.o: $(IMG_SRC)/%.cu | $(IMG_NVCC_130)
	$(call img_nvcc,130,-c -arch=sm_86)

$(IMG)/stripped.exe: $(IMG)/main_sm86.o $(IMG)/tiny_sm86.o | $(IMG_NVCC_130)
	$(call img_link,-arch=sm_86)
	strip $@

$(IMG)/no_sections.exe: $(IMG)/stripped.exe
	llvm-objcopy-22 --strip-sections $< $@

$(IMG)/rdc_linked.exe: $(IMG)/rdc_a.o $(IMG)/rdc_b.o | $(IMG_NVCC_130)
	$(call img_link,-arch=sm_80)

# HIP. clang names a symbol after a hash of its arguments, so another order gives other bytes.
IMG_HIP := clang++-22 -x hip -O2 -nogpulib -nogpuinc -fPIC
IMG_AMD_GPUS := --offload-arch=gfx90a:xnack+ --offload-arch=gfx1100
IMG_GFX942 := gfx942:sramecc+:xnack-
IMG_ONE := $(IMG_SRC)/one.hip $(IMG_SRC)/bare.h
IMG_TWO := $(IMG_SRC)/two.hip $(IMG_SRC)/bare.h
img_hip = $(img_enter) $(IMG_HIP) $(1) -c $(<F) -o ../$(@F)

$(IMG)/hip_gfx942.hsaco: $(IMG_ONE)
	$(call img_hip,--offload-arch=$(IMG_GFX942) --cuda-device-only --no-gpu-bundle-output)

$(IMG)/hip.hipfb: $(IMG_ONE)
	$(call img_hip,$(IMG_AMD_GPUS) --cuda-device-only)

$(IMG)/hip_clang14.hipfb: $(IMG_TWO)
	$(img_enter) clang++-14 -x hip -O2 -nogpulib -nogpuinc --offload-arch=gfx906 --cuda-device-only \
		-c $(<F) -o ../$(@F)

$(IMG)/hip_v1_zlib.ccob: $(IMG)/hip.hipfb $(IMG_SRC)/wrap.py
	python3 $(IMG_SRC)/wrap.py bundle-v1-zlib <$< >$@

$(IMG)/hip_v2.ccob $(IMG)/hip_v3.ccob: $(IMG)/hip_v%.ccob: $(IMG_ONE)
	export COMPRESSED_BUNDLE_FORMAT_VERSION=$* && \
		$(call img_hip,$(IMG_AMD_GPUS) --cuda-device-only --offload-compress)

$(IMG)/hip.o: $(IMG_ONE)
	$(call img_hip,$(IMG_AMD_GPUS))

$(IMG)/hip_rdc.o: $(IMG_TWO)
	$(call img_hip,$(IMG_AMD_GPUS) -fgpu-rdc)

$(IMG)/hip_offloading.o: $(IMG_TWO)
	$(call img_hip,$(IMG_AMD_GPUS) -fgpu-rdc --offload-new-driver)

$(IMG)/libhip_two.so: $(IMG)/hip.o $(IMG_TWO)
	$(img_enter) $(IMG_HIP) --offload-arch=gfx1030 -c two.hip -o two.o && \
		gcc-12 -shared -s hip.o two.o -o ../$(@F)

$(IMG)/libhip_ccob.so: $(IMG_ONE) $(IMG_TWO)
	$(img_enter) $(IMG_HIP) $(IMG_AMD_GPUS) --offload-compress -c one.hip -o one_z.o && \
		$(IMG_HIP) --offload-arch=gfx1030 --offload-compress -c two.hip -o two_z.o && \
		gcc-12 -shared -s one_z.o two_z.o -o ../$(@F)

# Version 4 of AMD's code objects is the one that HIP 5, 6 and 7 all load.
$(IMG)/kernels_%.hipfb: tests/data/kernels.hip
	$(img_enter) clang-22 -x hip --cuda-device-only -nogpuinc -nogpulib -mcode-object-version=4 -Os \
		--offload-arch=gfx90a,gfx1100 -DBIAS=$* $(<F) -o ../$(@F)

$(IMG)/kernels_v%.hipfb: tests/data/kernels.hip
	$(img_enter) clang-22 -x hip --cuda-device-only -nogpuinc -nogpulib -mcode-object-version=$* -Os \
		--offload-arch=gfx90a -DBIAS=100 $(<F) -o ../$(@F)

$(IMG)/kernels_v3.ccob: tests/data/kernels.hip
	$(img_enter) clang-22 -x hip --cuda-device-only -nogpuinc -nogpulib -mcode-object-version=4 -Os \
		--offload-arch=gfx90a --offload-compress -DBIAS=100 $(<F) -o ../$(@F)

# Without -use-spirv-backend, clang 22 needs llvm-spirv.
$(IMG)/hip_spirv.hipfb: tests/data/kernels.hip
	$(img_enter) clang-22 -x hip --cuda-device-only -nogpuinc -nogpulib -use-spirv-backend -Os \
		--offload-arch=amdgcnspirv -DBIAS=100 $(<F) -o ../$(@F)

$(IMG)/hip_spirv_mixed.hipfb: $(IMG_ONE)
	$(call img_hip,--offload-arch=gfx90a --offload-arch=amdgcnspirv -use-spirv-backend --cuda-device-only)

# LLVM's containers, made from other images.
$(IMG)/with_host.hipfb: $(IMG)/no_gpu.so $(IMG)/hip_gfx942.hsaco
	clang-offload-bundler-22 --type=bc $(addprefix --input=,$(filter-out %.mk,$^)) --output=$@ \
		--targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--$(IMG_GFX942)

# llvm-offload-binary takes an image's kind from the suffix of its file.
$(IMG)/packaged.offload: $(IMG)/basic_sm80.cubin $(IMG)/hip_gfx942.hsaco
	$(img_enter) mv hip_gfx942.hsaco hip_gfx942.o && llvm-offload-binary-22 -o ../$(@F) \
		--image=file=basic_sm80.cubin,triple=nvptx64-nvidia-cuda,arch=sm_80,kind=cuda \
		--image=file=hip_gfx942.o,triple=amdgcn-amd-amdhsa,arch=$(IMG_GFX942),kind=hip

# clang-tidy needs the toolkit's headers for the sources that nvcc compiles.
$(addprefix tidy/,$(filter-out %/clang.cu,$(wildcard $(IMG_SRC)/*.cu))): TIDY_LANGUAGE.cu := \
	-x cuda --cuda-host-only --cuda-path=$(CUDA_HOME) $(addprefix -isystem ,$(CUDA_INCLUDE)/cccl) -w
