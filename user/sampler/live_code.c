// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/live_code.h"

#include "observer/process.h"

#define LIFE_SHIFT 48

static struct place describe(struct live_code *live, const struct function *function)
{
	const struct kind *kind = function->kind;

	live->function = function;
	live->kind = (struct past_kind){ (char *)kind->runtime, (char *)kind->tier, kind->unnamed };
	live->span =
		(struct span){ function->range.start, function->range.end, .kind = &live->kind };
	/* A walk gives all of its functions one time, and a function is stored once it is final. */
	return (struct place){ &live->span,
			       .id = { live->life << LIFE_SHIFT ^ function->range.start,
				       function->time_ns + function->stored_at } };
}

static struct place find_code(struct jit_source *source, uint32_t pid, uint64_t time_ns,
			      uint64_t address)
{
	struct live_code *live = container_of(source, struct live_code, source);
	const struct function *function;
	const struct range *region;

	if (!live->process)
		return (struct place){};
	function = table__first_in(live->process->table, address, address + 1);
	if (function && (time_ns < function->time_ns || time_ns > live->process->confirmed_ns))
		function = NULL;
	if (function && !(function->kind->unnamed && live->uses_own_names))
		return describe(live, function);
	region = ranges__first_in(&live->process->regions, address, address + 1);
	if (!region && !function)
		return (struct place){};
	live->labels_met++;
	live->last_label_at = address;
	if (live->uses_own_names)
		function = recorder__find_own(live->recorder, live->process, address, time_ns)
				   ?: function;
	if (function)
		return describe(live, function);
	live->span = (struct span){ region->start, region->end,
				    .label = container_of(region, struct region, range)->label };
	return (struct place){ .region = &live->span };
}

static int read_code(struct jit_source *source, const struct span *function, struct jit_code *code)
{
	struct live_code *live = container_of(source, struct live_code, source);

	recorder__read(live->recorder, live->process, live->function, code);
	return 0;
}

void live_code__init(struct live_code *live)
{
	*live = (struct live_code){ { find_code, read_code } };
}
