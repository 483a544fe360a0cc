# The library through which the tests read Python's frames, and the interpreters that they try.
PYTHONS ?=
# An interpreter with its headers and a shared libpython, as each of PYTHONS must be.
COMPLETE_PYTHON = $(if $(PYTHON),$(shell $(PYTHON) tests/data/trace/python/installation.py complete))
TEST_ENV += PYTHONS='$(or $(PYTHONS),$(PYTHON))' COMPLETE_PYTHONS='$(or $(PYTHONS),$(COMPLETE_PYTHON))'

test-programs: $(T)/trace/libframes.so $(T)/trace/embedder

$(T)/trace/libframes.so: $(call objects,tests/data/trace/python/frames.c tools/preload/loaded_objects.c \
		$(wildcard tools/trace/symbolize/python/*.c) util/process/loader.c util/text.c)
	@mkdir -p $(@D)
	$(LINK) -shared $^ -o $@ -Wl,-z,now $(RUNTIME_LIBS)

$(T)/trace/embedder: $(call objects,tests/data/trace/python/embedder.c) $(T)/trace/libframes.so
	$(LINK) $< -o $@ -L$(@D) -lframes -Wl,-rpath,'$$ORIGIN' $(RUNTIME_LIBS)
