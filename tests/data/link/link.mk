# The inputs of the tests of device linking. The PTX is for sm_75, and the rest is made from it.
NVJITLINK ?= $(and $(NVCC),$(firstword $(wildcard $(CUDA_LIBDIR)/libnvJitLink.so.[1-9]*)))
LINK_INPUTS := $(foreach name,caller library,$(foreach kind,ptx ltoir fatbin 80.cubin 90.cubin,\
	$(T)/link/$(name).$(kind))) $(T)/link/library.o
TEST_FILES += $(if $(NVJITLINK),$(LINK_INPUTS) $(SAMPLES)/nvrtc)
TEST_ENV += NVJITLINK='$(NVJITLINK)'

$(T)/link/%.ptx: tests/data/link/%.cu
	@mkdir -p $(@D)
	$(NVCC) -arch=sm_75 -rdc=true -ptx $< -o $@

$(T)/link/%.ltoir: tests/data/link/%.cu
	@mkdir -p $(@D)
	$(NVCC) -arch=sm_80 -rdc=true -dlto -ltoir $< -o $@

$(T)/link/%.o: tests/data/link/%.cu
	@mkdir -p $(@D)
	$(NVCC) -arch=sm_90 -dc $< -o $@

$(T)/link/%.80.cubin: $(T)/link/%.ptx
	$(NVCC) -arch=sm_80 -rdc=true -cubin $< -o $@

$(T)/link/%.90.cubin: $(T)/link/%.ptx
	$(NVCC) -arch=sm_90 -rdc=true -cubin $< -o $@

$(T)/link/%.fatbin: $(T)/link/%.ptx
	$(NVCC) -arch=compute_75 -code=sm_80,sm_90,compute_75 -Xfatbin -compress-all -rdc=true -fatbin $< -o $@
