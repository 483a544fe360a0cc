# The programs that the tests of `fatrt trace` watch, as NAME_LINKAGE. Those that are linked to the
# fake driver run on the real one too. Without optimization, each function keeps its frame.
WATCHED := $(T)/trace
TRACED := $(addprefix $(WATCHED)/,mistakes_linked mistakes_fetched mistakes_hip process_linked \
	registrations_hip registrations_hip.so copies_fetched amd_fetched neighbour_fetched.so \
	$(foreach name,failures faults hangs,$(addprefix $(name)_,linked fetched hip $(if $(NVCC),static shared))) \
	$(if $(NVCC),registrations_shared registrations_shared.so registrations_static.so \
		faults_perthread registrations_static mistakes_static mistakes_shared))

LINKAGE_linked = $(T)/fake/libcuda.so.1
LINKAGE_fetched = -DFETCHED
LINKAGE_hip = -DHIP $(T)/any-hip/libamdhip64.so
LINKAGE_static = -DCUDART -isystem $(CUDA_INCLUDE) $(CUDART_static)
LINKAGE_shared = -DCUDART -isystem $(CUDA_INCLUDE) $(CUDART_shared)
LINKAGE_perthread = -DCUDA_API_PER_THREAD_DEFAULT_STREAM $(LINKAGE_static)
watched_parts = $(subst _, ,$(basename $(@F)))
BUILD_WATCHED = $(COMPILE) -O0 $(LDFLAGS) \
	tests/data/trace/$(firstword $(watched_parts)).c -o $@ \
	$(LINKAGE_$(lastword $(watched_parts))) $(RUNTIME_LIBS)

$(TRACED): $(wildcard tests/data/trace/*.[ch]) \
		| $(T)/fake/libcuda.so.1 $(T)/any-hip/libamdhip64.so
	@mkdir -p $(@D)
	$(BUILD_WATCHED) $(if $(filter %.so,$@),-shared)
