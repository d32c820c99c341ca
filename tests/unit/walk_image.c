// SPDX-License-Identifier: BSD-2-Clause
/* walk_image FOLDER: runs the walkers on a saved memory image, and prints a perf map. */
#include "observer/inspect.h"
#include "recording/perf_map.h"

static void print_load(struct sink *sink, struct process *process, const struct change *change)
{
	if (change->type == CHANGE_LOAD)
		perf_map__print(stdout, change->code->start, change->code->size,
				change->code->name);
}

int main(int argc, char **argv)
{
	__cleanup_vec runtimes_t runtimes = {};
	struct sink sink = { .change = print_load };
	struct context context;
	int err;

	runtimes__add_built_in(&runtimes);
	context__init(&context, NULL, &runtimes);
	context__add_sink(&context, &sink);
	err = argc == 2 ? inspect__image(&context, argv[1]) : -EINVAL;
	catalog__free(context.catalog);
	if (err)
		fprintf(stderr, "walk_image: %s\n", strerror(-err));
	return !!err;
}
