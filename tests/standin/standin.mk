# The stand-in for AMD's kernel driver, and the modes that run the real HIP on it: `hip` for the
# system's, and `hip-VERSION` for one from conda-forge.
HSA_INCLUDE ?= $(patsubst %/hsa/amd_hsa_queue.h,%,$(firstword \
	$(wildcard /usr/include/hsa/amd_hsa_queue.h /opt/rocm/include/hsa/amd_hsa_queue.h)))
STANDIN := $(if $(HSA_INCLUDE),$(T)/standin.so)
STANDIN_FLAGS = -Itests/standin $(addprefix -idirafter ,$(HSA_INCLUDE)) \
	'-DTOPOLOGY="$(CURDIR)/tests/standin/topology"'
HIP_VERSIONS ?= 6.0 6.1 6.3

# It is loaded into every program that a test starts, so it is never built with a sanitizer.
$(T)/standin.so: $(wildcard tests/standin/*.[ch]) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -O2 -g $(OUR_CPPFLAGS) $(STANDIN_FLAGS) $(WARNINGS) -ffp-contract=off \
		-fvisibility=hidden -shared -fPIC $(filter %.c,$^) -o $@ -lm $(RUNTIME_LIBS)

$(call objects,$(call sources,tests/standin/check)): OUR_CPPFLAGS += -Itests/standin

$(CONDA_CACHE)/hip-%/lib/libamdhip64.so:
	$(call conda_create,$(CONDA_CACHE)/hip-$*,hip-runtime-amd=$*)

ON_STANDIN = STANDIN='$(abspath $(STANDIN))' LD_PRELOAD='$(abspath $(STANDIN))' $(TEST_ENV) $(T)/check_fatrt hip

check/hip: test-programs $(STANDIN) $(PRUNE_HIP_OBJECTS)
	@$(ON_STANDIN)

check/hip-%: test-programs $(STANDIN) $(PRUNE_HIP_OBJECTS) $(CONDA_CACHE)/hip-%/lib/libamdhip64.so
	@$(call LIBRARY_ENV,$(CONDA_CACHE)/hip-$*/lib) $(ON_STANDIN)

.PHONY: check-hip
check-hip: check/hip $(addprefix check/hip-,$(HIP_VERSIONS))
