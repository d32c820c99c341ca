// SPDX-License-Identifier: BSD-2-Clause
/* Exports as `export --flamegraph` does, and prints how many samples and unwinds there were. */
#include <inttypes.h>

#include "perf/export.h"
#include "stacks/unwind.h"

static uint64_t unwinds;

/* The linker's --wrap gives these their names. */
typeof(stack__unwind) __real_stack__unwind, __wrap_stack__unwind;

void __wrap_stack__unwind(struct stack *stack, struct code_map *map, const struct sample *sample)
{
	unwinds++;
	__real_stack__unwind(stack, map, sample);
}

int main(void)
{
	struct export_options options = { "jitsnoop.data", "perf.data", "out.data",
					  .reports.paths[REPORT_flamegraph] = "out.svg" };
	struct survey_result result;

	if (export__run(&options, &result))
		return EXIT_FAILURE;
	printf("%" PRIu64 " %" PRIu64 "\n", result.samples, unwinds);
	return EXIT_SUCCESS;
}
