# jitsnoop and some targets for the arm64 guests.
ARM64_ROOT = $(CACHE)/roots/bookworm-arm64
ARM64_MUSL = $(ARM64_ROOT)/usr/lib/aarch64-linux-musl

.PHONY: arm64-programs

$(BUILD)/arm64/counted: tests/workloads/counters/counted.c
	@mkdir -p $(@D)
	clang-14 --target=aarch64-linux-gnu --sysroot=$(ARM64_ROOT) -O1 -fprofile-instr-generate -c $< -o $@.o
	aarch64-linux-gnu-gcc --sysroot=$(ARM64_ROOT) -s -u __llvm_profile_runtime $@.o -pthread -o $@ \
		$(ARM64_ROOT)/usr/lib/llvm-14/lib/clang/14*/lib/linux/libclang_rt.profile-aarch64.a

$(BUILD)/arm64/through_libc $(BUILD)/arm64/testjit: $(BUILD)/arm64/%: tests/workloads/%.c
	@mkdir -p $(@D)
	aarch64-linux-gnu-gcc --sysroot=$(ARM64_ROOT) -D_GNU_SOURCE -O2 -mbranch-protection=standard $< -o $@

$(BUILD)/arm64/through_libc-musl: tests/workloads/through_libc.c
	@mkdir -p $(@D)
	aarch64-linux-gnu-gcc -O2 -nostdinc -isystem $(ARM64_ROOT)/usr/include/aarch64-linux-musl $< \
		-nostdlib $(ARM64_MUSL)/Scrt1.o -L$(ARM64_MUSL) -lc \
		-Wl,--dynamic-linker=/lib/ld-musl-aarch64.so.1 -o $@

arm64-programs: $(addprefix $(BUILD)/arm64/,counted testjit through_libc through_libc-musl)
	$(MAKE) BUILD=$(BUILD)/arm64 CC=aarch64-linux-gnu-gcc SYSROOT=$(ARM64_ROOT) CFLAGS=-O1 \
		$(BUILD)/arm64/jitsnoop
