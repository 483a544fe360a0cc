# The program that tests/lifecycle/scenarios.c runs, and its plugin, on each runtime.
SCENARIO := $(T)/scenario
SCENARIO_RUNTIMES := static shared fake_cudart $(if $(NVCC),cudart)
SCENARIO_PROGRAMS := $(foreach name,$(SCENARIO_RUNTIMES),$(SCENARIO)/$(name) $(SCENARIO)/$(name).so)
scenario_objects = $(call objects,$(addprefix tests/scenario/,$(1)))

STEPS_static := $(call scenario_objects,steps_fatrt.c) $(T)/kernels_100.o $(STATIC)
STEPS_shared := $(call scenario_objects,steps_fatrt.c) $(T)/kernels_100.o $(SHARED)
STEPS_fake_cudart := $(call scenario_objects,steps_cudart.c fake_cudart.c) $(call objects,util/blob.c) \
	$(T)/fake/libcuda.so.1
STEPS_cudart := $(call scenario_objects,steps_cudart.c) $(SCENARIO)/kernels.o
$(foreach name,$(SCENARIO_RUNTIMES),$(eval $(SCENARIO)/$(name) $(SCENARIO)/$(name).so: $(STEPS_$(name))))
$(filter %.so,$(SCENARIO_PROGRAMS)): $(call scenario_objects,plugin.c)
$(filter-out %.so,$(SCENARIO_PROGRAMS)): $(call scenario_objects,program.c)

$(SCENARIO_PROGRAMS):
	@mkdir -p $(@D)
	$(LINK) $(if $(filter %.so,$@),-shared) $(filter %.o,$^) $(filter-out %.o,$^) -o $@ \
		-Wl,-rpath,$(abspath $(B))/lib $(if $(filter cudart,$(basename $(@F))),$(CUDART_static) -lstdc++) \
		$(RUNTIME_LIBS)

$(SCENARIO)/kernels.o: tests/scenario/kernels.cu
	@mkdir -p $(@D)
	$(NVCC) -arch=all-major -Xcompiler -fPIC,-fvisibility=hidden -c $< -o $@

# The long runs. FATRT_TEST_SEED picks other scenarios.
.PHONY: check-scenarios check-scenarios-gpu
check-scenarios: test-programs
	@FATRT_TEST_SCENARIOS=100000 CK_TIMEOUT_MULTIPLIER=60 CK_RUN_SUITE=scenarios \
		$(MAKE) --no-print-directory check MODES=fake

check-scenarios-gpu: test-programs
	@FATRT_TEST_SCENARIOS=1000 CK_TIMEOUT_MULTIPLIER=15 CK_RUN_SUITE=scenarios \
		$(MAKE) --no-print-directory check-gpu
