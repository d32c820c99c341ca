/* SPDX-License-Identifier: BSD-2-Clause */
/* How `profile` samples: with jitsnoop's own sampler or with perf. These functions log their
 * errors. */
#ifndef JITSNOOP_SAMPLING_H
#define JITSNOOP_SAMPLING_H

#include <argp.h>

#include "cli/perf_sampler.h"
#include "observer/observer.h"
#include "perf/export.h"
#include "sampler/sampler.h"

struct sampling {
	const struct export_options *export; /* the owner sets it, and `perf_options.runtimes` */
	struct perf_sampler_options perf_options;
	const char *chosen; /* by --sampler, or NULL */
	bool off_cpu;
	bool uses_perf;

	struct perf_sampler perf;
	struct sampler *own; /* NULL with perf */
	bool has_started;
};

/* A child parser, whose input is a struct sampling. */
extern const struct argp sampling_argp;

/* Fails if perf is needed and missing. */
int sampling__find_tools(struct sampling *sampling);
/* Fails if sampling cannot be done in the way that is asked for. It touches no file. */
int sampling__prepare(struct sampling *sampling, struct observer *observer);
/* Returns once samples are being taken, for the export's input. */
int sampling__start(struct sampling *sampling, struct observer *observer,
		    const struct scope *scope);
/* After a SIGCHLD. */
bool sampling__has_failed(struct sampling *sampling);
int sampling__stop(struct sampling *sampling);
/* Once the recording is finished: completes the file. */
int sampling__finish(struct sampling *sampling);
void sampling__free(struct sampling *sampling);

/* A sampler for a recorder's own samples. It stays NULL, with a warning, on a kernel that could
 * deadlock. */
int sampling__for_recording(uint64_t frequency, const runtimes_t *runtimes,
			    struct observer *observer, struct sampler **result);
/* The kernel's limit stands in for 0, and for any higher rate: with a warning, given an option. */
uint64_t sampling__limit_frequency(const char *option, uint64_t frequency);

#endif
