# make install, make uninstall and make deb.
# The program finds its plugins from where it is, so another PREFIX needs no rebuild.
PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
MAINTAINER ?= the jitsnoop authors <jitsnoop@packages.invalid>

DEST = $(DESTDIR)$(PREFIX)
PUBLIC_HEADERS := $(wildcard include/jitsnoop/*.h)
MANUAL := $(wildcard README.md docs/*)
# What the pages link to lies elsewhere once it is installed.
MANUAL_LINKS := -e 's|](docs/|](|g' -e 's|](\.\./include/|](../../../include/|g' \
	-e 's|](\.\./tools/[a-z]*/|](examples/|g'
DEB := $(BUILD)/deb/source

# $(call fill_in,TEMPLATE,DESTINATION)
fill_in = sed -e '/^@COMMANDS@$$/{r $(BUILD)/commands.roff' -e 'd}' -e 's|@PREFIX@|$(PREFIX)|g' \
	-e 's|@VERSION@|$(VERSION)|g' tools/packaging/$(1) | install -D -m 644 /dev/stdin '$(2)'

.PHONY: install uninstall deb

all test-programs: $(BUILD)/commands.roff

$(BUILD)/commands.roff: $(BUILD)/jitsnoop tools/packaging/man_commands.sh
	$(call Q,MAN )tools/packaging/man_commands.sh $< > $@

install: all
	install -D -m 755 $(BUILD)/jitsnoop '$(DEST)/bin/jitsnoop'
	install -d -m 755 '$(DEST)/lib/jitsnoop/plugins'
	install -D -m 644 -t '$(DEST)/lib/jitsnoop/traceevent' $(TRACEEVENT_PLUGIN)
	install -D -m 644 -t '$(DEST)/include/jitsnoop' $(PUBLIC_HEADERS)
	install -D -m 644 -t '$(DEST)/share/doc/jitsnoop' $(MANUAL)
	sed -i $(MANUAL_LINKS) '$(DEST)'/share/doc/jitsnoop/*.md
	install -D -m 644 -t '$(DEST)/share/doc/jitsnoop/examples' tools/plugins/*.c tools/packaging/*.y*ml
	install -D -m 644 tools/packaging/jitsnoop.bash '$(DEST)/share/bash-completion/completions/jitsnoop'
	$(call fill_in,jitsnoop.8.in,$(DEST)/share/man/man8/jitsnoop.8)
	$(call fill_in,jitsnoop.pc.in,$(DEST)/share/pkgconfig/jitsnoop.pc)
	$(call fill_in,jitsnoop.service.in,$(DESTDIR)$(UNITDIR)/jitsnoop.service)
	$(call fill_in,jitsnoop-serve.service.in,$(DESTDIR)$(UNITDIR)/jitsnoop-serve.service)

# Plugins that others have installed stay, and so do recordings.
uninstall:
	$(RM) '$(DEST)/bin/jitsnoop' '$(DEST)/share/bash-completion/completions/jitsnoop' \
		'$(DEST)/share/man/man8/jitsnoop.8' '$(DEST)/share/pkgconfig/jitsnoop.pc' \
		'$(DESTDIR)$(UNITDIR)/jitsnoop.service' '$(DESTDIR)$(UNITDIR)/jitsnoop-serve.service' \
		'$(DEST)/lib/jitsnoop/traceevent/plugin_jitsnoop.so'
	$(RM) -r '$(DEST)/include/jitsnoop' '$(DEST)/share/doc/jitsnoop'
	[ ! -d '$(DEST)/lib/jitsnoop' ] || find '$(DEST)/lib/jitsnoop' -type d -empty -delete

deb: all
	@command -v dh >/dev/null || { echo 'make deb needs debhelper; run tools/install.sh deb' >&2; exit 1; }
	$(RM) -r $(BUILD)/deb
	$(MAKE) install DESTDIR=$(DEB)/debian/tmp PREFIX=/usr UNITDIR=/lib/systemd/system
	cp tools/packaging/debian/* $(DEB)/debian
	cp LICENSE $(DEB)/debian/copyright
	sed -i -e 's|@VERSION@|$(VERSION)|' -e 's|@MAINTAINER@|$(MAINTAINER)|' \
		-e "s|@DATE@|$$(date -R $${SOURCE_DATE_EPOCH:+-d @$$SOURCE_DATE_EPOCH})|" \
		$(DEB)/debian/control $(DEB)/debian/changelog
	cd $(DEB) && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign --no-pre-clean --no-check-builddeps
