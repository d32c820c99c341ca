# jitsnoop with BPF programs from newer compilers than Debian 12's own: Debian 13's, and the newest.
CACHE := $(or $(JITSNOOP_CACHE),/var/cache/jitsnoop-test)
clang19_PROGRAM := clang-19
clang23_PROGRAM := $(CACHE)/runtimes/clang23/bin/clang

.PHONY: newer-clangs

# The objects that hold no BPF program are those of the usual build.
%-build: all
	@mkdir -p $(BUILD)/$*
	@cd $(BUILD) && grep -rL --include='*.d' skel.h user pic | sed 's/d$$/o/' | \
		xargs cp -pu --parents -t $*
	$(MAKE) BUILD=$(BUILD)/$* CLANG=$($*_PROGRAM) CFLAGS=-O0 all

newer-clangs: clang19-build clang23-build
