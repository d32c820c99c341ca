/* SPDX-License-Identifier: BSD-2-Clause */
/* A sample on its way from the ring to the file. */
#ifndef JITSNOOP_SAMPLER_TAKEN_H
#define JITSNOOP_SAMPLER_TAKEN_H

#include "perf/replacements.h"
#include "samples.h"
#include "stacks/stack_table.h"

struct taken_sample {
	struct taken_sample *prev, *next;
	struct sample_record record;
	uint8_t *copy; /* the stack and then the nodes, until its frames have been read */
	uint64_t weight;
	uint64_t due_ns; /* it waits until the process's events have been applied up to then */
	uint64_t unnamed_at; /* the code whose name it waits for */

	VEC(struct jit_machine_frame) frames; /* once it is unwound */
	enum stack_end end;
	stored_calls_t calls;
	/* For a recording, in place of `calls`. */
	struct stack named;
	struct thread thread;

	bool is_open; /* a wait that has not ended, and so has no weight yet */
	bool has_waited; /* for a name */
	bool is_read; /* its frames are final */
	bool is_outdated; /* its thread ran again before the copy was made */
};

static inline size_t sample_record__copy_bytes(const struct sample_record *record)
{
	return record->stack_bytes + record->nr_nodes * sizeof(struct jit_node);
}

/* The copy of the stack, from SP on. */
static inline struct stack_copy taken_sample__stack(const struct taken_sample *sample)
{
	uint64_t sp = sample->record.registers[arch->sp];
	size_t below_sp = MIN(sp % PAGE_BYTES, sample->record.stack_bytes);

	return (struct stack_copy){ sp, sample->copy + below_sp,
				    sample->record.stack_bytes - below_sp };
}

/* Takes over `copy`. */
static inline struct taken_sample *taken_sample__new(const struct sample_record *record, void *copy)
{
	struct taken_sample sample = { .record = *record,
				       .copy = copy,
				       .weight = record->header.weight,
				       .due_ns = record->header.time_ns };

	return xmemdup(&sample, sizeof(sample));
}

static inline void taken_sample__free(struct taken_sample *sample)
{
	free(sample->copy);
	vec_free(&sample->frames);
	vec_free(&sample->calls);
	stack__free(&sample->named);
	free(sample);
}

#endif
