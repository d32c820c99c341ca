/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The samples that are not in the file yet. Each waits in the queue of its process, is unwound, is
 * shown to the process's runtimes, and is written. All of it is under the sampler's lock.
 */
#ifndef JITSNOOP_SAMPLER_BACKLOG_H
#define JITSNOOP_SAMPLER_BACKLOG_H

#include "observer/frames.h"
#include "sampler/logger.h"
#include "sampler/recent_code.h"
#include "stacks/symbolizer.h"

struct queue {
	UT_hash_handle hh;
	uint32_t pid;
	struct taken_sample *samples; /* that are not unwound yet, oldest first */
	/* Set while the observer has the process. Its worker then unwinds the samples. */
	const struct process *process;
	uint32_t slot_index;
};

struct backlog {
	struct processes *processes;
	bool with_stacks;
	bool no_lines; /* for the calls that runtimes read */
	struct sample_logger *logger; /* NULL if the samples go to the file of `processes` */
	uint64_t tidied_ns;
	struct queue *queues;
	size_t bytes; /* of the copies */
	struct live_code code;
	struct symbolizer symbolizer;
	struct recent_code recent;
	struct stack stack;
};

void backlog__init(struct backlog *backlog, struct processes *processes, bool with_stacks,
		   struct runtime_table runtimes);
/* From now on samples are named in full, and go to the logger. */
void backlog__use_logger(struct backlog *backlog, struct sample_logger *logger);
/* Makes it if need be. */
struct queue *backlog__queue(struct backlog *backlog, uint32_t pid);
/* Takes over the sample. */
void backlog__add(struct backlog *backlog, struct taken_sample *sample);
/* No more samples should be taken in. */
bool backlog__is_full(const struct backlog *backlog);

/*
 * Unwinds a sample against `code`, and takes it out of the queue. With `may_wait`, it stays if its
 * stack meets code whose name may yet come; the result is then false.
 */
bool backlog__unwind(struct backlog *backlog, struct queue *queue, struct taken_sample *sample,
		     bool may_wait);
/* Gives an unwound sample its source frames, or none for NULL. It is written unless it is open. */
void backlog__finish(struct backlog *backlog, struct taken_sample *sample,
		     const struct frame_reading *reading);
/* An open sample has got its weight. */
void backlog__close(struct backlog *backlog, struct taken_sample *sample);
/*
 * Finishes, without JIT code, the samples that no worker is going to take: with `all`, every one.
 * Frees the queues that are of no more use.
 */
void backlog__sweep(struct backlog *backlog, bool all);
/* With a logger: frees, now and then, what has piled up of ended tasks and of old names. */
void backlog__tidy(struct backlog *backlog);
void backlog__free(struct backlog *backlog);

#endif
