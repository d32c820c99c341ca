# `make bench` runs every comparison; BENCH='export idle' picks some, and PAIRS sets how often.
.PHONY: bench

bench:
	tools/install.sh build test conda
	$(MAKE) -j$(shell nproc) test-programs
	JITSNOOP_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) tools/bench/main.py \
		$(if $(PAIRS),--pairs $(PAIRS)) $(BENCH)
