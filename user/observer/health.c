// SPDX-License-Identifier: BSD-2-Clause
/* The observer's side of runtimes/health.h. */
#include "base/text.h"
#include "observer/instance.h"

#define MAX_TEXT_BYTES 1024

static const char *clean(strings_t *texts, const char *text)
{
	return text && *text ? *vec_add(texts) = text__clean(text, MAX_TEXT_BYTES) : NULL;
}

void jit_report_deopt(struct jit *jit, const struct jit_deopt *given)
{
	struct instance *instance = instance_of(jit);
	struct process *process = instance->process;
	uint64_t skipped = read_shared(process->slot->skipped_deopts);
	__cleanup_strings strings_t texts = {};
	struct jit_deopt deopt = {
		.name = clean(&texts, given->name) ?: "[unknown]",
		.inlined = clean(&texts, given->inlined),
		.inlined_into = clean(&texts, given->inlined_into),
		.file = given->line ? clean(&texts, given->file) : NULL,
		.reason = clean(&texts, given->reason) ?: "[unknown]",
	};

	deopt.line = deopt.file ? given->line : 0;
	process->reported_deopts++;
	process__report(process, instance->time_ns,
			(struct change){ .type = CHANGE_DEOPT,
					 .deopt = &deopt,
					 .runtime = instance->runtime->name,
					 .count = skipped - take(process->told_skipped, skipped) });
}

void jit_report_oversized(struct jit *jit, const struct jit_oversized *given)
{
	struct instance *instance = instance_of(jit);
	__cleanup_strings strings_t texts = {};
	struct jit_oversized function = { clean(&texts, given->name), given->bytes, given->limit };

	if (function.name)
		process__report(instance->process, instance->time_ns,
				(struct change){ .type = CHANGE_OVERSIZED,
						 .oversized = &function,
						 .runtime = instance->runtime->name });
}

void jit_report_health(struct jit *jit, const struct jit_health *given)
{
	struct jit_health *health = &instance_of(jit)->process->stats.health;

	*health = *given;
	for (size_t i = 0; i < JIT_MAX_HEAPS; i++) {
		__cleanup_free char *name = text__clean(
			given->heaps[i].name, sizeof(given->heaps[i].name) - sizeof("..."));

		strncpy(health->heaps[i].name, name, sizeof(health->heaps[i].name) - 1);
	}
}
