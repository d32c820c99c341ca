# The unit tests and the main end-to-end tests, on builds with ASan and UBSan and with TSan.
SANITIZED_TESTS := tests/unit $(addprefix tests/e2e/test_,record.py bad_input.py symbols.py \
	hostile.py containers.py export.py calls.py counters.py stacks.py plugins.py node.py hotspot.py \
	sampler.py off_cpu.py always_on.py deopts.py)
SANITIZED_CHOICE := -m 'not conda' -k 'not as_people_record_it and not flood and not by_id'
# The fuzzers link with the objects of the first.
asan_CFLAGS := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
tsan_CFLAGS := -O1 -g -fsanitize=thread

.PHONY: test-sanitizers

%san-programs:
	$(MAKE) BUILD=$(BUILD)/$*san CC=$(CLANG) CFLAGS='$($*san_CFLAGS)' HOST_CC=$(CC) test-programs

test-%san:
	$(MAKE) -j$(shell nproc) $*san-programs
	SANITIZED=1 $(subst $(abspath $(BUILD)),$(abspath $(BUILD))/$*san,$(PYTEST)) \
		$(SANITIZED_CHOICE) $(SANITIZED_TESTS)

test-sanitizers:
	tools/install.sh build test
	$(MAKE) test-asan
	$(MAKE) test-tsan
