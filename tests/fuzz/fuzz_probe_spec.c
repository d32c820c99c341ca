// SPDX-License-Identifier: BSD-2-Clause
#include "runtimes/probe_spec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup_free char *text = strndup((const char *)data, size);
	struct jit_probe probe = {};
	__cleanup_free char *problem = probe_spec__parse(text, &probe);

	if (!problem)
		free((char *)probe.symbol);
	return 0;
}
