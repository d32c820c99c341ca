# The unit tests and the main end-to-end tests, on builds with ASan and UBSan and with TSan.
# QUICK leaves out the second list of each.
e2e = $(patsubst %,tests/e2e/test_%.py,$(1) $(if $(QUICK),,$(2)))
tsan_TESTS := $(call e2e,record hostile always_on,calls counters off_cpu)
asan_TESTS := tests/unit $(call e2e,hostile bad_input symbols counters plugins node hotspot \
	sampler off_cpu deopts,record always_on calls containers export stacks)
# These need speed, or take long and run no code that the others do not.
TOO_SLOW := as_people_record_it flood by_id agree_with_perfs anywhere every_trap archive_needs
SANITIZED_CHOICE := -m 'not conda' -k '$(patsubst %,not % and,$(TOO_SLOW)) test'
# The fuzzers link with the objects of the first.
asan_CFLAGS := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
tsan_CFLAGS := -O1 -g -fsanitize=thread

.PHONY: test-sanitizers

%san-programs:
	$(MAKE) BUILD=$(BUILD)/$*san CC=$(CLANG) CFLAGS='$($*san_CFLAGS)' HOST_CC=$(CC) test-programs

test-%san:
	$(MAKE) -j$(shell nproc) $*san-programs
	SANITIZED=1 $(subst $(abspath $(BUILD)),$(abspath $(BUILD))/$*san,$(PYTEST)) \
		$(SANITIZED_CHOICE) $($*san_TESTS)

test-sanitizers:
	tools/install.sh build test
	$(MAKE) test-asan
	$(MAKE) test-tsan
