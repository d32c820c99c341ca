/* SPDX-License-Identifier: BSD-2-Clause */
/* Opens the perf.data that is to be exported. These functions log their errors. */
#ifndef JITSNOOP_PERF_INPUT_H
#define JITSNOOP_PERF_INPUT_H

#include "formats/perf_data.h"

#define WITHOUT_DEFER "record with `--call-graph fp`, without `defer`"

/* The input is `path`, or standard input for "-". Close it in any case. */
struct input {
	const char *path;
	int fd;
	struct perf_data data;
};

int input__open(struct input *input, const char *path, const char *recording);
/* Explains an error of perf_data.h, and returns it. */
int input__error(const struct input *input, int err);
void input__close(struct input *input);

#endif
