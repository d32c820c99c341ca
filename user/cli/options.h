/* SPDX-License-Identifier: BSD-2-Clause */
/* The options that several commands share. */
#ifndef JITSNOOP_OPTIONS_H
#define JITSNOOP_OPTIONS_H

#include <argp.h>

#include "cli/values.h"
#include "observer/observer.h"
#include "recording/store.h"

#define TARGET_USAGE "TARGET"
#define TARGET_HELP \
	"TARGET is -p PID, --cgroup PATH, --container ID, -a, or -- COMMAND. A COMMAND after another target only sets the duration."

struct target_options {
	struct observer_options observer;
	const char *cgroup;
	const char *container;
	const char *user;
	char **command; /* NULL if there is none */
	uint64_t duration_ns; /* 0 for no limit */
	bool has_scope; /* a target other than COMMAND was given */
	bool optional; /* set before parsing, by a command that works without a target */
};

/* Child parsers. Their inputs are a runtimes_t, target_options and record_options. */
extern const struct argp runtimes_argp;
extern const struct argp target_argp;
extern const struct argp record_argp;

/* Checks the PIDs and finds the cgroup. Logs its errors. */
int target_options__resolve(struct target_options *options);
void target_options__free(struct target_options *options);

#endif
