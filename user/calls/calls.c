// SPDX-License-Identifier: BSD-2-Clause
#include "calls/calls.h"

#include <inttypes.h>

#include "base/log.h"
#include "calls.skel.h"
#include "calls/cost.h"
#include "calls/follow.h"
#include "calls/sleds.h"
#include "calls/stream.h"
#include "calls/totals.h"
#include "observer/process.h"

static struct calls *calls_of(struct sink *sink)
{
	return container_of(sink, struct calls, sink);
}

static void on_change(struct sink *sink, struct process *process, const struct change *change)
{
	follow__change(calls_of(sink), process, change);
	if (change->type == CHANGE_EXIT)
		sleds__end_process(calls_of(sink)->sleds, process, change->alive);
}

static uint64_t on_flush(struct sink *sink, struct process *process)
{
	follow__settle(calls_of(sink), process);
	return NEVER;
}

static struct extra_probes *choose_probes(struct sink *sink, const struct probes *probes)
{
	return sleds__choose(calls_of(sink)->sleds, probes);
}

static int load_programs(struct calls *calls, bool streaming)
{
	struct calls_bpf *bpf = calls->bpf = calls_bpf__open();

	if (!bpf)
		return -errno;
	bpf->rodata->timing = !calls->options->count_only;
	bpf->rodata->streaming = streaming;
	links__prepare_multi(bpf->obj);
	bpf_program__set_expected_attach_type(bpf->progs.sled_classic, 0);
	bpf_program__set_autoload(bpf->progs.sled_multi, calls->kernel->multi);
	if (streaming)
		bpf_map__set_max_entries(bpf->maps.call_events,
					 calls->options->ring_bytes ?: DEFAULT_RING_BYTES);
	return kernel__share_maps(calls->kernel, bpf->obj) ?: calls_bpf__load(bpf);
}

int calls__try_programs(struct kernel *kernel)
{
	struct calls calls = { .options = &(struct calls_options){ .ring_bytes = PAGE_BYTES },
			       .kernel = kernel };
	int err = load_programs(&calls, true);

	calls_bpf__destroy(calls.bpf);
	return err;
}

int calls__open(struct calls *calls, const struct calls_options *options, struct observer *observer)
{
	bool streaming = options->events || options->log_path;
	int err;

	*calls = (struct calls){
		.sink = { .change = on_change, .flush = on_flush, .probes = choose_probes },
		.options = options,
		.kernel = observer__kernel(observer),
		.sleds = sleds__new(calls),
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
	err = load_programs(calls, streaming);
	if (err)
		return log_error(err, "cannot load the BPF programs: %m; -v tells the details");
	observer__add_sink(observer, &calls->sink);
	return streaming ? stream__open(calls, &calls->stream) : 0;
}

static bool has_matched(const struct calls *calls)
{
	return read_shared(calls->sleds_matched) || read_shared(calls->jit_matched);
}

static int explain_no_match(const struct calls *calls)
{
	const char *hint;

	if (read_shared(calls->saw_jit))
		hint = "`jitsnoop symbols` lists the JIT functions";
	else if (read_shared(calls->saw_sleds))
		hint = "Small functions have sleds only with -fxray-instruction-threshold=1";
	else
		return log_error(
			-ENOENT,
			"the target has no XRay sleds and no JIT; build it with clang's -fxray-instrument");
	return log_error(
		-ENOENT,
		"no function matches; a pattern must match a whole name, as '*part*' does. %s",
		hint);
}

int calls__start(struct calls *calls, bool must_match)
{
	write_shared(calls->started, true);
	if (read_shared(calls->refused))
		return -EINVAL;
	if (has_matched(calls))
		return 0;
	if (must_match && !read_shared(calls->saw_jit))
		return explain_no_match(calls);
	log_info("no function matches yet; waiting for one to be compiled or loaded");
	return 0;
}

int calls__drain(struct calls *calls)
{
	return stream__drain(calls->stream);
}

static void state_cost(const char *of, uint64_t cost_ns, const char *remark)
{
	if (cost_ns)
		log_info("%s added about %.1f us to each call; %s", of, (double)cost_ns / 1000,
			 remark);
	else
		log_warn("cannot measure what %s added to each call; %s", of, remark);
}

static void summarize_sleds(const struct calls *calls)
{
	uint64_t counted = 0, timed = 0;
	size_t nr_functions, nr_sleds;

	vec_for_each(row, &calls->rows) {
		counted += row->jit ? 0 : row->totals.calls;
		timed += row->totals.timed;
	}
	sleds__count(calls->sleds, &nr_functions, &nr_sleds);
	log_info("%" PRIu64 " calls of %zu XRay functions, through %zu sleds; %llu events lost",
		 counted, nr_functions, nr_sleds, calls->bpf->bss->lost_events);
	if (!calls->options->count_only && timed < counted)
		log_info(
			"%" PRIu64
			" calls have no time: they had not returned, or were left by an exception or a longjmp",
			counted - timed);
	state_cost("the probes", cost__of_sleds(calls),
		   calls->options->count_only ? "only entries were probed"
					      : "times include that of the probed callees");
}

void calls__summarize(const struct calls *calls)
{
	bool partial = false;

	if (calls->sleds_matched)
		summarize_sleds(calls);
	if (calls->jit_matched)
		state_cost("the breakpoints", cost__of_breakpoint(calls),
			   "calls that the JIT has inlined are not seen");
	vec_for_each(row, &calls->rows)
		partial |= row->partial;
	if (partial)
		log_info(
			"a count marked + or \"partial\" is a lower bound: for some time, as just after a compile, a move, a fork or an exec, not all of that function was probed");
	if (calls->bpf->bss->lost_events)
		log_warn(
			"the events came too fast, and some are missing; the counts and times are whole. Use a larger --ring-size, or a narrower -f");
	if (calls->bpf->bss->lost_counts)
		log_warn(
			"%llu calls found no room in the tables, and are missing from the counts or the percentiles; use a narrower -f",
			calls->bpf->bss->lost_counts);
}

int calls__finish(struct calls *calls, bool json)
{
	__cleanup_free char *text = NULL;
	int err;

	if (!has_matched(calls))
		return calls->refused ? -EINVAL : explain_no_match(calls);
	err = calls->stream ? stream__finish(calls->stream) : 0;
	totals__read(calls, &calls->rows);
	rows__merge(&calls->rows);
	text = rows__format(&calls->rows, json);
	calls->options->print(text);
	return err;
}

void calls__free(struct calls *calls)
{
	stream__free(calls->stream);
	sleds__free(calls->sleds);
	calls_bpf__destroy(calls->bpf);
	rows__free(&calls->rows);
}
