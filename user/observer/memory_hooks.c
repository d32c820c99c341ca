// SPDX-License-Identifier: BSD-2-Clause
#include "observer/memory_hooks.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

#include "memory.skel.h"
#include "memory_calls.h"

/* A call that really takes longer passes for a missed one, which only costs a walk. */
#define MAX_CALL_NS (500 * NS_PER_MS)

static bool echoes(const struct memory_hooks *memory)
{
	uint64_t before = read_shared(memory->bpf->bss->echoes);

	munmap((void *)ECHO_ADDRESS, 0);
	return read_shared(memory->bpf->bss->echoes) != before;
}

/* The kernel may skip any one run. */
static bool fires(const struct memory_hooks *memory)
{
	for (int tries = 0; tries < 3; tries++) {
		if (echoes(memory))
			return true;
	}
	return false;
}

static int load_and_attach(struct memory_hooks *memory, enum hook_kind kind, share_maps_fn share,
			   void *context)
{
	struct memory_bpf *bpf = memory->bpf;
	int err = hooks__select(&memory->hooks, bpf->obj, kind);

	if (kind != HOOKS_KRETPROBE)
		bpf_map__set_max_entries(bpf->maps.open_calls, 1);
	err = err ?: share(context, bpf->obj);
	err = err ?: memory_bpf__load(bpf);
	err = err ?: hooks__attach(&memory->hooks);
	return err ?: fires(memory) ? 0 : -ENOTSUP;
}

int memory_hooks__attach(struct memory_hooks *memory, enum hook_kind kind, share_maps_fn share,
			 void *context)
{
	int err;

	memory->bpf = memory_bpf__open();
	if (memory->bpf)
		memory->bpf->rodata->page_bytes = page_bytes();
	err = memory->bpf ? load_and_attach(memory, kind, share, context) : -errno;
	if (err)
		memory_hooks__free(memory);
	memory->counted_ns = memory->echoed_ns = now_ns();
	return err;
}

bool memory_hooks__may_miss(const struct memory_hooks *memory)
{
	return memory->hooks.kind != HOOKS_TRACEPOINT;
}

static void find_open_calls(const struct memory_hooks *memory, uint64_t now, loss_fn lose,
			    void *context)
{
	int map = bpf_map__fd(memory->bpf->maps.open_calls);
	__cleanup_vec VEC(uint32_t) threads = {};
	struct open_call call;
	uint32_t tid = 0;

	while (threads.count < MAX_OPEN_CALLS && !bpf_map_get_next_key(map, &tid, &tid))
		*vec_add(&threads) = tid;
	vec_for_each(thread, &threads) {
		if (!bpf_map_lookup_elem(map, thread, &call) && call.time_ns + MAX_CALL_NS < now &&
		    !bpf_map_delete_elem(map, thread))
			lose(context, call.slot, call.pid, call.time_ns);
	}
}

void memory_hooks__find_losses(struct memory_hooks *memory, loss_fn lose, void *context)
{
	uint64_t now = now_ns(), skipped_runs = hooks__skipped_runs(&memory->hooks);
	uint64_t counted_ns = take(memory->counted_ns, now);

	if (take(memory->skipped_runs, skipped_runs) != skipped_runs)
		lose(context, 0, 0, counted_ns);
	if (now < memory->next_search_ns)
		return;
	memory->next_search_ns = now + MAX_CALL_NS;
	if (!fires(memory))
		lose(context, 0, 0, memory->echoed_ns);
	memory->echoed_ns = now;
	if (memory->hooks.kind == HOOKS_KRETPROBE)
		find_open_calls(memory, now, lose, context);
}

void memory_hooks__free(struct memory_hooks *memory)
{
	hooks__detach(&memory->hooks);
	memory_bpf__destroy(memory->bpf);
	*memory = (struct memory_hooks){};
}
