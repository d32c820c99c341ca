# make install and make uninstall. The program finds its plugins from where it is, so PREFIX needs no rebuild.
PREFIX ?= /usr/local
DEST = $(DESTDIR)$(PREFIX)

PUBLIC_HEADERS := $(wildcard include/jitsnoop/*.h)
OWN_FOLDERS := include/jitsnoop lib/jitsnoop/plugins lib/jitsnoop/traceevent lib/jitsnoop

# $(call install_template,SOURCE,DESTINATION)
install_template = sed -e 's|@PREFIX@|$(PREFIX)|g' -e 's|@VERSION@|$(VERSION)|g' tools/packaging/$(1) | \
	install -D -m 644 /dev/stdin '$(DEST)/$(2)'

.PHONY: install uninstall

install: $(BUILD)/jitsnoop $(BUILD)/traceevent/plugin_jitsnoop.so
	install -D -m 755 $(BUILD)/jitsnoop '$(DEST)/bin/jitsnoop'
	install -d -m 755 $(foreach folder,$(OWN_FOLDERS),'$(DEST)/$(folder)')
	install -m 644 $(PUBLIC_HEADERS) '$(DEST)/include/jitsnoop'
	install -m 644 $(TRACEEVENT_PLUGIN) '$(DEST)/lib/jitsnoop/traceevent'
	$(call install_template,jitsnoop.pc.in,share/pkgconfig/jitsnoop.pc)
