# `make bench` runs every comparison; BENCH='export idle' picks some, and PAIRS sets how often.
.PHONY: bench

$(BUILD)/tools/bench/%: $(BUILD)/tools/bench/%.o $(LIBRARY)
	$(call Q,LINK)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

bench:
	tools/install.sh build test kernels conda
	$(MAKE) -j$(shell nproc) test-programs $(patsubst %.c,$(BUILD)/%,$(wildcard tools/bench/*.c))
	JITSNOOP_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) tools/bench/main.py \
		$(if $(PAIRS),--pairs $(PAIRS)) $(BENCH)
