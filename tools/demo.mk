# `make demo` profiles a running JVM without jitsnoop, and then with it.
DEMO_DIR ?= $(BUILD)/demo

.PHONY: demo

demo:
	tools/install.sh build demo
	$(MAKE) -j$(shell nproc) $(BUILD)/jitsnoop
	tools/demo.sh $(BUILD)/jitsnoop $(DEMO_DIR)
