# The samples.
SAMPLES := $(B)/samples

$(SAMPLES)/saxpy_host.so: samples/saxpy/saxpy_host.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE) -shared $< -o $@

$(SAMPLES)/saxpy.c: samples/saxpy/saxpy.ptx $(SAMPLES)/saxpy_host.so $(FATRT)
	$(FATRT) embed --name saxpy -o $@ $(filter-out $(FATRT),$^)

$(SAMPLES)/saxpy: samples/saxpy/main.c $(SAMPLES)/saxpy.c $(STATIC)
	$(LINK) $(WARNINGS) -Iinclude -I$(SAMPLES) $^ -o $@ $(RUNTIME_LIBS)

all: $(SAMPLES)/saxpy_host.so # which the README's first program embeds

run: $(SAMPLES)/saxpy
	@$<

# The sample that mixes fatrt with cudart, which needs the CUDA toolkit.
CUDART_static = -L$(CUDA_LIBDIR) -lcudart_static -lrt
CUDART_shared = -L$(CUDA_LIBDIR) -lcudart -Wl,-rpath,$(CUDA_LIBDIR)

$(SAMPLES)/with_cudart_%: samples/with_cudart.c $(SAMPLES)/saxpy.c $(STATIC)
	$(LINK) $(WARNINGS) -Iinclude -I$(SAMPLES) -isystem $(CUDA_INCLUDE) $^ -o $@ $(CUDART_$*) $(RUNTIME_LIBS)
