// SPDX-License-Identifier: BSD-2-Clause
#include "observer/keeper.h"

#include <signal.h>

/* A guard that breaks sends a signal, so this only decides when unused files are freed. */
#define ROUND_SECONDS 2

struct keeper {
	struct context *context;
	struct scheduler *scheduler;
	pthread_t thread;
	bool finishing;
};

static void *run(void *argument)
{
	struct keeper *keeper = argument;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGIO);
	while (!read_shared(keeper->finishing)) {
		if (catalog__maintain(keeper->context->catalog))
			scheduler__poke_all(keeper->scheduler);
		sigtimedwait(&signals, NULL, &(struct timespec){ .tv_sec = ROUND_SECONDS });
	}
	kernel__detach(keeper->context->kernel);
	catalog__withdraw_probes(keeper->context->catalog);
	links__wait_until_closed();
	return NULL;
}

int keeper__start(struct context *context, struct scheduler *scheduler, struct keeper **result)
{
	struct keeper *keeper = xcalloc(1, sizeof(*keeper));
	int err;

	*keeper = (struct keeper){ context, scheduler };
	err = -pthread_create(&keeper->thread, NULL, run, keeper);
	if (err)
		free(keeper);
	else
		*result = keeper;
	return err;
}

void keeper__finish(struct keeper *keeper)
{
	if (!keeper)
		return;
	write_shared(keeper->finishing, true);
	kill(getpid(), SIGIO);
}

void keeper__free(struct keeper *keeper)
{
	if (keeper)
		pthread_join(keeper->thread, NULL);
	free(keeper);
}
