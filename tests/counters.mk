# The guests are too slow to compile, so the program that their counter tests run is built here.
COUNTED := $(BUILD)/tests/workloads/counted

$(COUNTED): tests/workloads/counters/counted.c
	@mkdir -p $(@D); clang-14 -O1 -fprofile-instr-generate -fprofile-update=atomic $< -pthread -o $@

test-programs: $(COUNTED)
