// SPDX-License-Identifier: BSD-2-Clause
#include "observer/inspect.h"

static void inspect(struct context *context, pid_t pid, const struct target *target)
{
	struct slot slot = { .pid = pid };
	struct process *process = process__new(context, &slot, now_ns());

	process->target = *target;
	process->scan_regions = true;
	process__settle(process);
	process__end(process, true);
	process__free(process);
}

int inspect__process(struct context *context, pid_t pid)
{
	struct target target;
	int err = target__open(&target, pid);

	if (!err)
		inspect(context, pid, &target);
	return err;
}

int inspect__image(struct context *context, const char *folder)
{
	struct target target;
	int err = target__open_image(&target, folder);

	if (!err)
		inspect(context, 0, &target);
	return err;
}
