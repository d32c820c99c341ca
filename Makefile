# `make` builds build/jitsnoop and installs nothing. docs/install.md and docs/testing.md have the rest.
VERSION := 0.1.0
BUILD ?= build

CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
PKG_CONFIG ?= pkg-config
PROTOC_C ?= protoc-c
CFLAGS ?= -O2 -g -fstack-protector-strong
LDFLAGS ?= -Wl,-z,relro,-z,now

# x86_64 or aarch64. To cross-compile, give that compiler as CC and its libraries' root as SYSROOT.
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
KERNEL_ARCH := $(if $(filter aarch64,$(ARCH)),arm64,x86)
ifdef SYSROOT
override CC += --sysroot=$(SYSROOT)
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(ARCH)-linux-gnu/pkgconfig $(PKG_CONFIG)
endif
LIBRARIES := libbpf libelf libdw libzstd zlib json-c libbsd libmd ncursesw libprotobuf-c libmicrohttpd
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers
USER_FLAGS = -std=gnu11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -Iinclude -Iuser -isystem $(BUILD)/bpf \
	-isystem $(BUILD)/proto $(shell $(PKG_CONFIG) --cflags $(LIBRARIES))
BPF_FLAGS := -target bpf -mcpu=v3 -D__$(ARCH)__ -D__TARGET_ARCH_$(KERNEL_ARCH) -Iinclude \
	-idirafter $(SYSROOT)/usr/include/$(ARCH)-linux-gnu
LDLIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lunistring -lZydis -pthread

BPF_SOURCES := $(wildcard bpf/*.bpf.c)
SKELETONS := $(BPF_SOURCES:bpf/%.bpf.c=$(BUILD)/bpf/%.skel.h)
SOURCES := $(sort $(shell find user -name '*.c'))
PROTO := $(BUILD)/proto/pprof.pb-c
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(PROTO).o
# All but main(), for the tests to link with.
LIBRARY := $(BUILD)/libjitsnoop.a

# V=1 shows the commands.
Q = $(if $(V),,@echo '  $(1) $@';)

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/jitsnoop

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c
	@mkdir -p $(@D)
	$(call Q,BPF )$(CLANG) $(BPF_FLAGS) $(WARNINGS) -O2 -g -MMD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.full && \
		$(BPFTOOL) gen object $@ $@.full

$(BUILD)/bpf/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(call Q,SKEL)$(BPFTOOL) gen skeleton $< name $*_bpf > $@

$(BUILD)/proto/%.pb-c.c $(BUILD)/proto/%.pb-c.h: user/reports/%.proto
	@mkdir -p $(@D)
	$(call Q,PB  )$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(PROTO).o: $(PROTO).c
	$(call Q,CC  )$(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

# -MD and not -MMD: the skeletons count as system headers, which keeps the linters out of them.
$(BUILD)/%.o: %.c | $(SKELETONS) $(PROTO).h
	@mkdir -p $(@D)
	$(call Q,CC  )$(CC) $(USER_FLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -MD -MP -c $< -o $@

# The assembler reads these, so the compiler does not list them.
$(BUILD)/user/reports/html.o: $(wildcard user/reports/page/*)

$(LIBRARY): $(filter-out %/main.o,$(OBJECTS))
	$(call Q,AR  )$(RM) $@ && $(AR) qcsT $@ $^

# Plugins call the jit_* functions of plugin.h.
$(BUILD)/jitsnoop: $(OBJECTS)
	$(call Q,LINK)$(CC) $(CFLAGS) $(LDFLAGS) '-Wl,--export-dynamic-symbol=jit_*' $^ $(LDLIBS) -o $@

clean:
	$(RM) -r $(BUILD)

include $(wildcard tests/*.mk tools/*.mk)
-include $(OBJECTS:.o=.d) $(SKELETONS:.skel.h=.bpf.d)
