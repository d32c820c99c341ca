// SPDX-License-Identifier: BSD-2-Clause
#include "observer/hits.h"

#include <utlist.h>

#include "observer/code.h"
#include "observer/instances.h"
#include "observer/late_reads.h"
#include "observer/modules.h"

/* A hit whose last record was lost never completes. Past this, all that wait are given up. */
#define MAX_PARTIAL_BYTES (4 * JIT_MAX_BLOB_BYTES)

struct partial_blob {
	uint64_t address;
	uint32_t size;
	uint32_t received;
	uint8_t *data;
};

struct partial_hit {
	struct partial_hit *next;
	uint32_t tid;
	uint64_t time_ns;
	struct partial_blob blobs[JIT_MAX_BLOBS];
};

static void free_partial(struct process *process, struct partial_hit *partial)
{
	LL_DELETE(process->partial_hits, partial);
	for (size_t i = 0; i < JIT_MAX_BLOBS; i++) {
		process->partial_bytes -= partial->blobs[i].size;
		free(partial->blobs[i].data);
	}
	free(partial);
}

void hits__clear(struct process *process)
{
	while (process->partial_hits)
		free_partial(process, process->partial_hits);
}

/* What the thread left over from an earlier hit is dropped; BPF has counted that loss. */
static struct partial_hit *find_partial(struct process *process, const struct event_header *header)
{
	struct partial_hit *partial;

	LL_SEARCH_SCALAR(process->partial_hits, partial, tid, header->tid);
	if (!partial || partial->time_ns == header->time_ns)
		return partial;
	free_partial(process, partial);
	return NULL;
}

void hits__add_chunk(struct process *process, const struct chunk_event *chunk)
{
	struct partial_hit *partial;
	struct partial_blob *blob;

	if (chunk->blob >= JIT_MAX_BLOBS || chunk->blob_size > JIT_MAX_BLOB_BYTES ||
	    chunk->length > chunk->header.size - sizeof(*chunk))
		return;
	if (process->partial_bytes > MAX_PARTIAL_BYTES) {
		hits__clear(process);
		process__lose(process, process->time_ns, 1);
	}
	partial = find_partial(process, &chunk->header);
	if (!partial) {
		partial = xcalloc(1, sizeof(*partial));
		partial->tid = chunk->header.tid;
		partial->time_ns = chunk->header.time_ns;
		LL_PREPEND(process->partial_hits, partial);
	}
	blob = &partial->blobs[chunk->blob];
	if (!blob->data) {
		*blob = (struct partial_blob){ chunk->address, chunk->blob_size, 0,
					       xrealloc(NULL, chunk->blob_size) };
		process->partial_bytes += blob->size;
	}
	if (chunk->offset == blob->received && chunk->length <= blob->size - blob->received) {
		memcpy(blob->data + blob->received, chunk->data, chunk->length);
		blob->received += chunk->length;
	}
}

static void attach_blobs(struct jit_hit *hit, const struct partial_hit *partial)
{
	for (size_t i = 0; i < JIT_MAX_BLOBS; i++) {
		const struct partial_blob *blob = &partial->blobs[i];

		if (blob->received != blob->size)
			hit->failed |= 1U << i;
		else
			hit->blobs[i] = (struct jit_blob){ blob->address, blob->size, blob->data };
	}
}

static void report_final_code(struct process *process, const struct jit_hit *hit)
{
	for (size_t i = 0; i < JIT_MAX_BLOBS; i++)
		code__finish(process, &hit->blobs[i]);
}

static void decode(struct process *process, const struct hit_event *event, struct jit_hit *hit)
{
	const struct site *site = NULL;
	const struct module *module = modules__for_hit(process, event, &site);
	__cleanup_strings strings_t repaired = {};
	bool lost = false;

	if (!module)
		return;
	hit->module = &module->public;
	memcpy(hit->args, event->args, sizeof(hit->args));
	memcpy(hit->values, event->values, sizeof(hit->values));
	process->hit = hit;
	vec_for_each(subscriber, &site->subscribers) {
		struct instance *instance = instances__find(process, subscriber->runtime);

		hit->probe = subscriber->probe;
		late_reads__repair(process, hit, &repaired);
		if (!instance)
			continue;
		instance->audit.last_hit_ns = hit->time_ns;
		if (instance->runtime->decode)
			lost |= instance->runtime->decode(&instance->jit, hit) < 0;
	}
	process->hit = NULL;
	if (lost)
		process__lose(process, hit->time_ns, 1);
}

void hits__deliver(struct process *process, const struct hit_event *event)
{
	struct partial_hit *partial = find_partial(process, &event->header);
	struct jit_hit hit = {
		.time_ns = event->header.time_ns,
		.tid = event->header.tid,
		.failed = event->failed,
	};

	if (partial)
		attach_blobs(&hit, partial);
	if (event->site == SITE_FINAL_CODE)
		report_final_code(process, &hit);
	else
		decode(process, event, &hit);
	if (partial)
		free_partial(process, partial);
}
