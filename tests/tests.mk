# Unit tests, end-to-end tests and linters. All but test-unit install what they lack.
PYTHON ?= /usr/bin/python3
PYTEST = JITSNOOP_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -c tests/pytest.ini $(PYTEST_FLAGS)
IF_QUICK = $(if $(QUICK), and not thorough)

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
WORKLOADS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/workloads/*.c)) \
	$(addprefix $(BUILD)/tests/workloads/,libtestjit.so libcopy_text.so testjit-static testjit-O0 \
		idle-static testjit-musl through_libc-musl through_libc-musl-static)
# Targets are built alike, whatever jitsnoop is built with.
HOST_CC ?= $(CC)
BUILD_WORKLOAD = @mkdir -p $(@D); $(HOST_CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O2 -g $< -pthread -o $@

.PHONY: test-programs test-unit test test-runtimes test-package test-kernels lint format

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(LIBRARY)
	$(call Q,LINK)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -lcmocka -o $@

$(BUILD)/tests/unit/count_unwinds: LDLIBS += -Wl,--wrap=stack__unwind

$(BUILD)/tests/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	$(BUILD_WORKLOAD)
$(BUILD)/tests/workloads/lib%.so: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	$(BUILD_WORKLOAD) -shared -fPIC
$(BUILD)/tests/workloads/%-static: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	$(BUILD_WORKLOAD) -static
$(BUILD)/tests/workloads/%-O0: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	$(BUILD_WORKLOAD) -O0

$(BUILD)/tests/workloads/%-musl: override HOST_CC := musl-gcc
$(BUILD)/tests/workloads/%-musl-static: override HOST_CC := musl-gcc
$(BUILD)/tests/workloads/%-musl: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	$(BUILD_WORKLOAD) -idirafter /usr/include -idirafter /usr/include/$(ARCH)-linux-gnu
$(BUILD)/tests/workloads/%-musl-static: tests/workloads/%.c
	$(BUILD_WORKLOAD) -static

test-programs: $(BUILD)/jitsnoop $(UNIT_TESTS) $(WORKLOADS)

# It needs no root and no network, and installs nothing.
test-unit: $(BUILD)/jitsnoop $(UNIT_TESTS)
	$(PYTEST) tests/unit

test:
	tools/install.sh build test
	$(MAKE) -j$(shell nproc) test-programs
	$(PYTEST) -n 2 --dist loadfile -m 'not conda and not clean_debian and not kernels and not fuzz'

test-runtimes:
	tools/install.sh build test conda
	$(MAKE) -j$(shell nproc) test-programs newer-clangs
	$(PYTEST) -m 'conda$(IF_QUICK)'

test-package:
	tools/install.sh build test static image conda
	$(MAKE) -j$(shell nproc) test-programs image
	$(PYTEST) -m clean_debian

test-kernels:
	tools/install.sh build test kernels arm64 static image conda
	$(MAKE) -j$(shell nproc) test-programs newer-clangs image arm64-programs
	QUICK=$(QUICK) $(PYTEST) -m 'kernels$(IF_QUICK)'

lint:
	tools/install.sh build test lint
	$(MAKE) -j$(shell nproc) $(SKELETONS) $(PROTO).h
	USER_FLAGS='$(subst ',,$(USER_FLAGS))' BPF_FLAGS='$(BPF_FLAGS)' tools/lint.sh $(FILES)

format:
	tools/lint.sh --format $(FILES)

-include $(UNIT_TESTS:=.d)
