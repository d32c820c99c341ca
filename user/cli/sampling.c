// SPDX-License-Identifier: BSD-2-Clause
#include "cli/sampling.h"

#include "base/files.h"
#include "base/log.h"
#include "cli/values.h"
#include "sampler/support.h"

/* Without stacks. It is perf's default too. */
#define FLAT_FREQUENCY 4000

enum {
	OPT_CALL_GRAPH = 0x180,
	OPT_SAMPLER,
	OPT_OFF_CPU
};

static const struct argp_option options[] = {
	{ "freq", 'F', "HZ", 0,
	  "Samples a second (with call stacks, " STACKS_FREQUENCY " by default)", 0 },
	{ "event", 'e', "EVENT", 0,
	  "The event to sample, as perf names it; repeatable. It uses perf", 0 },
	{ NULL, 'g', NULL, 0,
	  "Record call stacks, as --call-graph auto does; every report but the table implies it",
	  0 },
	{ "call-graph", OPT_CALL_GRAPH, "MODE", 0,
	  "Record call stacks in this way: auto, or perf's fp, dwarf[,SIZE] or lbr", 0 },
	{ "sampler", OPT_SAMPLER, "WHICH", 0,
	  "bpf, which is the default unless an option needs perf, or perf", 0 },
	{ "off-cpu", OPT_OFF_CPU, NULL, 0,
	  "Profile where threads block, in place of where they run; implies -g", 0 },
	{},
};

/* The first option that only perf can serve, or NULL. */
static const char *option_for_perf(const struct sampling *sampling)
{
	const struct perf_sampler_options *perf = &sampling->perf_options;

	if (perf->events.count)
		return "-e";
	if (perf->call_graph && strcmp(perf->call_graph, CALL_GRAPH_AUTO) != 0)
		return "this --call-graph";
	return sampling->export->keep_dumps ? "--keep-dumps" : NULL;
}

static void choose_sampler(struct argp_state *state, struct sampling *sampling)
{
	struct perf_sampler_options *perf = &sampling->perf_options;
	const char *option = option_for_perf(sampling);

	if (sampling->off_cpu || reports__any(&sampling->export->reports))
		perf->call_graph = perf->call_graph ?: CALL_GRAPH_AUTO;
	sampling->uses_perf = sampling->chosen ? !strcmp(sampling->chosen, "perf") : !!option;
	if (option && !sampling->uses_perf)
		argp_error(state, "%s needs perf; leave out --sampler bpf", option);
	if (sampling->off_cpu && (sampling->uses_perf || perf->frequency))
		argp_error(state, "--off-cpu times each wait with BPF; leave out %s",
			   option
				   ?: perf->frequency ? "-F"
						      : "--sampler perf");
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct sampling *sampling = state->input;

	switch (key) {
	case 'F':
		if (strcmp(arg, "max") != 0)
			parse_number(state, "-F", arg, 1, INT32_MAX);
		sampling->perf_options.frequency = arg;
		break;
	case 'e':
		*vec_add(&sampling->perf_options.events) = arg;
		break;
	case 'g':
		sampling->perf_options.call_graph =
			sampling->perf_options.call_graph ?: CALL_GRAPH_AUTO;
		break;
	case OPT_CALL_GRAPH:
		if (strstr(arg, "defer"))
			argp_error(state, "deferred call chains cannot be read; " WITHOUT_DEFER);
		sampling->perf_options.call_graph = arg;
		break;
	case OPT_SAMPLER:
		if (strcmp(arg, "bpf") != 0 && strcmp(arg, "perf") != 0)
			argp_error(state, "--sampler takes bpf or perf, not '%s'", arg);
		sampling->chosen = arg;
		break;
	case OPT_OFF_CPU:
		sampling->off_cpu = true;
		break;
	case ARGP_KEY_END:
		choose_sampler(state, sampling);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp sampling_argp = { .options = options, .parser = parse };

int sampling__find_tools(struct sampling *sampling)
{
	return sampling->uses_perf ? perf_sampler__find_perf(&sampling->perf) : 0;
}

uint64_t sampling__limit_frequency(const char *option, uint64_t frequency)
{
	__cleanup_vec bytes_t text = {};
	uint64_t limit;

	file__read(AT_FDCWD, "/proc/sys/kernel/perf_event_max_sample_rate", 32, &text);
	bytes__append(&text, "", 1);
	limit = strtoull((char *)text.items, NULL, 10) ?: MAX_FREQUENCY;
	limit = MIN(limit, MAX_FREQUENCY);
	if (option && frequency > limit)
		log_warn("%s %" PRIu64 " is over the kernel's limit; sampling at %" PRIu64 " Hz",
			 option, frequency, limit);
	return MIN(frequency ?: limit, limit);
}

/* `max` reads as 0. */
static uint64_t choose_frequency(const struct perf_sampler_options *perf)
{
	const char *asked = perf->frequency ?: perf->call_graph ? STACKS_FREQUENCY : NULL;

	return sampling__limit_frequency(perf->frequency ? "-F" : NULL,
					 asked ? strtoull(asked, NULL, 10) : FLAT_FREQUENCY);
}

int sampling__prepare(struct sampling *sampling, struct observer *observer)
{
	const struct perf_sampler_options *perf = &sampling->perf_options;

	if (!kernel__has_bpf(observer__kernel(observer)) && !sampling->uses_perf) {
		if (sampling->off_cpu || sampling->chosen)
			return log_error(-ENOTSUP, "%s needs BPF; leave it out, and perf samples",
					 sampling->off_cpu ? "--off-cpu" : "--sampler bpf");
		sampling->uses_perf = true;
		if (sampling__find_tools(sampling))
			return -ENOENT;
	}
	if (sampling->uses_perf)
		return perf_sampler__check(&sampling->perf, perf);
	return sampler__new(&(struct sampler_options){ .frequency = choose_frequency(perf),
						       .with_stacks = perf->call_graph,
						       .off_cpu = sampling->off_cpu,
						       .runtimes = sampling->export->runtimes,
						       .output = sampling->export->input },
			    observer, &sampling->own);
}

static int start_perf(struct sampling *sampling, struct observer *observer,
		      const struct scope *scope)
{
	struct stats stats;

	observer__stats(observer, &stats);
	vec_for_each(process, &stats.processes)
		perf_sampler_options__add_process(&sampling->perf_options, process);
	vec_free(&stats.processes);
	return perf_sampler__start(&sampling->perf, &sampling->perf_options, scope,
				   sampling->export->input);
}

int sampling__start(struct sampling *sampling, struct observer *observer, const struct scope *scope)
{
	int err = sampling->own ? sampler__start(sampling->own, scope)
				: start_perf(sampling, observer, scope);

	sampling->has_started = !err;
	return err;
}

bool sampling__has_failed(struct sampling *sampling)
{
	return sampling->uses_perf && child__wait(&sampling->perf.child, 0) &&
	       sampling->perf.child.status;
}

int sampling__stop(struct sampling *sampling)
{
	if (sampling->own)
		sampler__stop(sampling->own);
	return sampling->uses_perf && sampling->has_started ? perf_sampler__stop(&sampling->perf)
							    : 0;
}

int sampling__finish(struct sampling *sampling)
{
	return sampling->own && sampling->has_started ? sampler__finish(sampling->own) : 0;
}

void sampling__free(struct sampling *sampling)
{
	sampler__free(sampling->own);
	perf_sampler__free(&sampling->perf);
	vec_free(&sampling->perf_options.events);
}

/* Names are still worth having, and a service would otherwise restart for ever. */
int sampling__for_recording(uint64_t frequency, const runtimes_t *runtimes,
			    struct observer *observer, struct sampler **result)
{
	struct sampler_options sampling = {
		.frequency = sampling__limit_frequency("--sample", frequency),
		.with_stacks = true,
		.runtimes = { runtimes->items, runtimes->count, runtime__frames },
	};

	if (!kernel__has_bpf(observer__kernel(observer)))
		log_warn("no samples are kept, as that needs BPF; `profile` samples with perf");
	else if (!kernel__may_copy_stacks())
		log_warn(
			"no samples are kept: this kernel can deadlock when BPF copies a stack; upgrade to 6.1.36, 6.3.10 or later");
	else
		return sampler__new(&sampling, observer, result);
	return 0;
}
