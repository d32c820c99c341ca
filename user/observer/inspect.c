// SPDX-License-Identifier: BSD-2-Clause
#include "observer/inspect.h"

#include "observer/dispatch.h"

static void inspect(struct context *context, pid_t pid, const struct target *target)
{
	struct slot slot = { .pid = pid };
	struct process *process = dispatch__new(context, &slot, now_ns(), true);

	process->target = *target;
	dispatch__settle(process);
	dispatch__end(process, true);
	dispatch__free(process);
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
