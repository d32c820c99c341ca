# jitsnoop and a counted program for the arm64 guests.
ARM64_ROOT = $(CACHE)/roots/bookworm-arm64

.PHONY: arm64-programs

$(BUILD)/arm64/counted: tests/workloads/counters/counted.c
	@mkdir -p $(@D)
	clang-14 --target=aarch64-linux-gnu --sysroot=$(ARM64_ROOT) -O1 -fprofile-instr-generate -c $< -o $@.o
	aarch64-linux-gnu-gcc --sysroot=$(ARM64_ROOT) -s -u __llvm_profile_runtime $@.o -pthread -o $@ \
		$(ARM64_ROOT)/usr/lib/llvm-14/lib/clang/14*/lib/linux/libclang_rt.profile-aarch64.a

arm64-programs: $(BUILD)/arm64/counted
	$(MAKE) BUILD=$(BUILD)/arm64 CC=aarch64-linux-gnu-gcc SYSROOT=$(ARM64_ROOT) CFLAGS=-O1 \
		$(BUILD)/arm64/jitsnoop
