# A guest is too slow to compile this itself. Its sleds need no XRay runtime, so none is linked.
$(BUILD)/tests/workloads/xray-thousand: tests/workloads/calls/thousand.c
	@mkdir -p $(@D)
	$(CLANG) -O1 -fxray-instrument -fPIE -c $< -o $@.o && $(CC) $@.o -o $@

test-programs: $(BUILD)/tests/workloads/xray-thousand
