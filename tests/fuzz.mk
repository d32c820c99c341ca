# libFuzzer harnesses, and the builds of everything under a sanitizer.
FUZZ_SECONDS ?= 600
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: fuzzers fuzz-programs fuzz

$(BUILD)/tests/fuzz/%: $(BUILD)/tests/fuzz/%.o $(LIBRARY)
	$(call Q,LINK)$(CC) $(CFLAGS) -fsanitize=fuzzer $^ $(LDLIBS) -o $@

fuzzers: $(FUZZERS)

fuzz-programs:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=$(CLANG) CFLAGS='-O1 -g $(SANITIZE) -fsanitize=fuzzer-no-link' fuzzers

fuzz:
	tools/install.sh build test
	$(MAKE) -j$(shell nproc) test-programs fuzz-programs
	FUZZ_SECONDS=$(FUZZ_SECONDS) $(PYTEST) -m fuzz

-include $(FUZZERS:=.d)
