# libFuzzer harnesses. FUZZ_SECONDS is CPU time; 0 is a short pass that is the same in every run.
FUZZ_SECONDS ?= 600
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
FAKE_TARGET := $(BUILD)/tests/fuzz/fake_target.o

.PHONY: fuzzers fuzz-programs fuzz

$(BUILD)/tests/fuzz/%: $(BUILD)/tests/fuzz/%.o $(LIBRARY)
	$(call Q,LINK)$(CC) $(CFLAGS) -fsanitize=fuzzer $(filter %.o,$^) $(LIBRARY) $(LDLIBS) -o $@

# It takes the place of the library's own jit_* functions.
$(patsubst %.c,$(BUILD)/%,$(shell grep -l fake_target.h tests/fuzz/fuzz_*.c)): $(FAKE_TARGET)

WRAPPED := jit_read reader__read reader__copy reader__number
$(BUILD)/tests/fuzz/fuzz_image: LDLIBS += $(WRAPPED:%=-Wl,--wrap=%)

fuzzers: $(FUZZERS)

fuzz-programs:
	$(MAKE) BUILD=$(BUILD)/asan CC=$(CLANG) CFLAGS='$(asan_CFLAGS)' fuzzers

fuzz:
	tools/install.sh build test conda
	$(MAKE) -j$(shell nproc) test-programs fuzz-programs
	FUZZ_SECONDS=$(FUZZ_SECONDS) $(PYTEST) -m 'fuzz$(IF_QUICK)'

-include $(FUZZERS:=.d) $(FAKE_TARGET:.o=.d)
