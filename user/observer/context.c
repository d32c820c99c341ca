// SPDX-License-Identifier: BSD-2-Clause
#include "observer/context.h"

#include <assert.h>

static bool some_sink_wants(void *argument, struct probes *probes)
{
	const struct context *context = argument;

	for (size_t i = 0; i < context->nr_sinks; i++) {
		struct sink *sink = context->sinks[i];

		if (sink->probes)
			probes->extra = sink->probes(sink, probes);
		if (probes->extra || (sink->wants && sink->wants(sink, probes->binary)))
			return true;
	}
	return false;
}

void context__init(struct context *context, struct kernel *kernel, const runtimes_t *runtimes)
{
	*context = (struct context){ .kernel = kernel, .runtimes = *runtimes };
	context->no_probes = kernel && kernel->options.no_probes;
	context->catalog = catalog__new(kernel && kernel__has_bpf(kernel) ? kernel : NULL,
					&context->runtimes, some_sink_wants, context);
}

void context__add_sink(struct context *context, struct sink *sink)
{
	assert(context->nr_sinks < MAX_SINKS);
	sink->index = context->nr_sinks;
	context->sinks[context->nr_sinks++] = sink;
	if (sink->reads_frames) {
		context->reads_frames = true;
		catalog__report_incidental(context->catalog);
	}
}
