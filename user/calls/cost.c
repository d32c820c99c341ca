// SPDX-License-Identifier: BSD-2-Clause
#include "calls/cost.h"

#include <fcntl.h>

#include "arch/x86_64/x86_64.h"
#include "calls.skel.h"
#include "calls/breakpoint.h"
#include "calls/x86_64.h"
#include "formats/xray.h"
#include "target/target.h"

#define ROUNDS 8
#define CALLS_PER_ROUND 32

/* The fastest round is one that was not interrupted. */
static uint64_t time_a_call(void)
{
	void (*volatile function)(void) = empty_function;
	uint64_t best_ns = NEVER;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t began_ns = now_ns(), took_ns;

		for (int i = 0; i < CALLS_PER_ROUND; i++)
			function();
		took_ns = now_ns() - began_ns;
		best_ns = MIN(best_ns, took_ns);
	}
	return best_ns / CALLS_PER_ROUND;
}

static int find_offset(void *offset, const struct jit_mapping *mapping)
{
	uint64_t within = (uintptr_t)empty_function - mapping->start;

	*(uint64_t *)offset = mapping->offset + within;
	return within < mapping->end - mapping->start;
}

uint64_t cost__of_sleds(const struct calls *calls)
{
	__cleanup_close int program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	__cleanup(target__close) struct target self = TARGET_CLOSED;
	__cleanup(links__close_later) links_t links = {};
	bool multi = calls->kernel->multi;
	uint64_t offsets[2];
	struct uprobes uprobes = {
		.program = multi ? calls->bpf->progs.sled_multi : calls->bpf->progs.sled_classic,
		.multi = multi,
		.file_fd = program,
		.offsets = offsets,
		.cookies = (uint64_t[2]){},
		.count = calls->options->count_only ? 1 : 2,
		.tid = getpid(),
	};

	if (target__open(&self, getpid()) || target__each_mapping(&self, find_offset, offsets) <= 0)
		return 0;
	offsets[0] += x86_64__landing_pad_bytes((const uint8_t *)empty_function, XRAY_SLED_BYTES);
	offsets[1] = offsets[0] + XRAY_SLED_BYTES;
	return links__attach(&links, &uprobes) ? 0 : time_a_call();
}

uint64_t cost__of_breakpoint(const struct calls *calls)
{
	struct breakpoint breakpoint;
	uint64_t cost_ns;

	if (breakpoint__set(&breakpoint, calls->bpf, getpid(), (uintptr_t)empty_function))
		return 0;
	cost_ns = time_a_call();
	breakpoint__remove(&breakpoint, calls->bpf, NEVER);
	return cost_ns;
}
