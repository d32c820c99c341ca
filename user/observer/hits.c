// SPDX-License-Identifier: BSD-2-Clause
#include "observer/hits.h"

#include <utlist.h>

#include "observer/code.h"
#include "observer/instance.h"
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

static void free_partial(struct hits *hits, struct partial_hit *partial)
{
	LL_DELETE(hits->partial, partial);
	for (size_t i = 0; i < JIT_MAX_BLOBS; i++) {
		hits->bytes -= partial->blobs[i].size;
		free(partial->blobs[i].data);
	}
	free(partial);
}

void hits__clear(struct hits *hits)
{
	while (hits->partial)
		free_partial(hits, hits->partial);
}

/* What the thread left over from an earlier hit is dropped; BPF has counted that loss. */
static struct partial_hit *find_partial(struct hits *hits, const struct event_header *header)
{
	struct partial_hit *partial;

	LL_SEARCH_SCALAR(hits->partial, partial, tid, header->tid);
	if (!partial || partial->time_ns == header->time_ns)
		return partial;
	free_partial(hits, partial);
	return NULL;
}

bool hits__add_chunk(struct hits *hits, const struct chunk_event *chunk)
{
	bool overflows = hits->bytes > MAX_PARTIAL_BYTES;
	struct partial_hit *partial;
	struct partial_blob *blob;

	if (chunk->blob >= JIT_MAX_BLOBS || chunk->blob_size > JIT_MAX_BLOB_BYTES ||
	    chunk->length > chunk->header.size - sizeof(*chunk))
		return true;
	if (overflows)
		hits__clear(hits);
	partial = find_partial(hits, &chunk->header);
	if (!partial) {
		partial = xcalloc(1, sizeof(*partial));
		partial->tid = chunk->header.tid;
		partial->time_ns = chunk->header.time_ns;
		LL_PREPEND(hits->partial, partial);
	}
	blob = &partial->blobs[chunk->blob];
	if (!blob->data) {
		*blob = (struct partial_blob){ chunk->address, chunk->blob_size, 0,
					       xrealloc(NULL, chunk->blob_size) };
		hits->bytes += blob->size;
	}
	if (chunk->offset == blob->received && chunk->length <= blob->size - blob->received) {
		memcpy(blob->data + blob->received, chunk->data, chunk->length);
		blob->received += chunk->length;
	}
	return !overflows;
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
		code__finish(process, &hit->blobs[i], hit->time_ns);
}

static bool decode(struct process *process, const struct hit_event *event, struct jit_hit *hit)
{
	const struct site *site = NULL;
	const struct module *module = modules__for_hit(process, event, &site);
	__cleanup_strings strings_t repaired = {};
	bool lost = false;

	if (!module)
		return true;
	hit->module = &module->public;
	memcpy(hit->args, event->args, sizeof(hit->args));
	memcpy(hit->values, event->values, sizeof(hit->values));
	vec_for_each(subscriber, &site->subscribers) {
		struct instance *instance = instance__find(process, subscriber->runtime);

		hit->probe = subscriber->probe;
		late_reads__repair(process, hit, &repaired);
		if (!instance)
			continue;
		instance->audit.last_hit_ns = hit->time_ns;
		instance->hit = hit;
		if (instance->runtime->decode)
			lost |= instance->runtime->decode(instance__at(instance, hit->time_ns),
							  hit) < 0;
		instance->hit = NULL;
	}
	return !lost;
}

bool hits__deliver(struct hits *hits, struct process *process, const struct hit_event *event)
{
	struct partial_hit *partial = find_partial(hits, &event->header);
	struct jit_hit hit = {
		.time_ns = event->header.time_ns,
		.tid = event->header.tid,
		.failed = event->failed,
	};
	bool decoded = true;

	if (partial)
		attach_blobs(&hit, partial);
	if (event->site == SITE_FINAL_CODE)
		report_final_code(process, &hit);
	else
		decoded = decode(process, event, &hit);
	if (partial)
		free_partial(hits, partial);
	return decoded;
}
