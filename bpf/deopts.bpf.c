// SPDX-License-Identifier: BSD-2-Clause
/* Deoptimisations. They can come by the hundred thousand, so those past a rate are only counted. */
#include "hit.h"

/* A process may have that many at once, and then one in each interval. */
#define BURST 4000
#define INTERVAL_NS 20000000ULL

/* Threads that race let a few more through. */
static __always_inline bool is_within_rate(const struct source *src)
{
	__u64 until_ns = src->slot->deopts_until_ns;

	if (until_ns < src->time_ns)
		until_ns = src->time_ns;
	if (until_ns - src->time_ns >= BURST * INTERVAL_NS)
		return false;
	src->slot->deopts_until_ns = until_ns + INTERVAL_NS;
	return true;
}

/* Besides the arguments it sends one word of the stack, whose offset is the site's first word. */
SEC("uprobe")
int deopt(struct pt_regs *ctx)
{
	/* The code is dead from now on, and has to be read before it is collected. */
	struct hit hit = { .urgency = URGENT };
	const __u64 *offset = hit_begin(&hit, ctx);

	if (!offset)
		return 0;
	if (!is_within_rate(&hit.src)) {
		__sync_fetch_and_add(&hit.src.slot->skipped_deopts, 1);
		return 0;
	}
	if (bpf_probe_read_user(hit.values, sizeof(__u64), (void *)(PT_REGS_SP(ctx) + *offset)))
		hit_fail(&hit, 0);
	hit_end(&hit, ctx);
	return 0;
}
