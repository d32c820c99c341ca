# make static and make image.
STATIC := $(BUILD)/static
IMAGE := localhost/jitsnoop:$(VERSION)
DEBIAN_SUITE ?= bookworm

.PHONY: static image

static: $(BUILD)/jitsnoop-static
image: $(BUILD)/jitsnoop-image.tar

# Debian has no archive of Zydis, and that of libmicrohttpd needs one of p11-kit, which it lacks too.
# So both are built from Debian's sources, and the second without TLS, which `serve` does not use.
$(STATIC)/%/.unpacked:
	$(call Q,GET )tools/debian.sh source $(DEBIAN_SUITE) amd64 $(@D) $* && touch $@

$(STATIC)/libZydis.a: $(STATIC)/zydis/.unpacked
	$(call Q,CC  )cd $(<D) && $(CC) -O2 -fPIE -DNDEBUG -DZYDIS_STATIC_BUILD -DZYCORE_STATIC_BUILD \
		-Iinclude -Isrc -c src/Decoder.c src/DecoderData.c src/Register.c src/SharedData.c && \
		$(AR) rcs $(abspath $@) *.o

$(STATIC)/libmicrohttpd.a: $(STATIC)/libmicrohttpd/.unpacked
	$(call Q,CC  )cd $(<D) && ./configure CC='$(CC)' CFLAGS='-O2 -fPIE' --host=$(ARCH)-linux-gnu \
		--disable-https --disable-shared --disable-doc --disable-examples --disable-curl \
		--disable-dependency-tracking >configure.log && \
		$(MAKE) -s -C src/microhttpd libmicrohttpd.la >make.log && \
		cp src/microhttpd/.libs/libmicrohttpd.a $(abspath $@)

# The linker warns of glibc's functions that load shared objects. Those paths are never taken.
$(BUILD)/jitsnoop-static: $(OBJECTS) $(STATIC)/libZydis.a $(STATIC)/libmicrohttpd.a
	$(call Q,LINK)$(CC) $(CFLAGS) $(LDFLAGS) -static-pie -s $(if $(V),,-Wl$(comma)--no-warnings) $^ \
		$(shell $(PKG_CONFIG) --static --libs $(filter-out libmicrohttpd,$(LIBRARIES))) \
		-liberty -lunistring -pthread -o $@

comma := ,

$(BUILD)/jitsnoop-image.tar: $(BUILD)/jitsnoop-static tools/image.sh
	$(call Q,OCI )tools/image.sh $@ $(IMAGE) $(if $(filter aarch64,$(ARCH)),arm64,amd64) $<:/jitsnoop \
		LICENSE:/LICENSE
