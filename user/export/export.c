// SPDX-License-Identifier: BSD-2-Clause
/*
 * Passes over the perf.data: one for its mappings, one that finds the code that samples refer to,
 * and one that writes the copy. No sample is kept, so the last two each unwind it.
 */
#include "export/export.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/log.h"
#include "base/progress.h"
#include "export/archive.h"
#include "export/outputs.h"
#include "export/routes.h"

struct export
{
	const struct export_options *options;
	struct export_result *result;
	struct history history;
	struct perf_data data;
	struct timebase timebase;
	struct resolver resolver;
	struct covered_life *covered; /* parallel to the resolver's lives */
	uint64_t from_ns, to_ns; /* of the recording */
	struct stacks stacks;
	struct call_tree tree;
	unsigned int edits; /* enum perf_attr_edits */
	FILE *out;
	uint64_t copied_samples;
};

static int input_error(const struct export *export, int err)
{
	const char *path = export->options->input;

	switch (-err) {
	case ENOEXEC:
		return log_error(
			err,
			"%s is not a perf.data of a little-endian machine; give the file that `perf record` wrote",
			path);
	case ENODATA:
		return log_error(err, "%s is truncated; copy it again, or record again", path);
	case EINPROGRESS:
		return log_error(
			err, "%s is unfinished; wait for `perf record` to end, and do not kill it",
			path);
	case EBADMSG:
		return log_error(err, "%s is corrupt; copy it again, or record again", path);
	case ENOTSUP:
		return log_error(
			err,
			"%s is a folder or holds a hardware trace; record samples into one file, without --threads or --kcore",
			path);
	case ENOENT:
		return log_error(err,
				 "there is no %s; give the file that `perf record` wrote, with -i",
				 path);
	default:
		return log_error(err, "cannot read %s: %m", path);
	}
}

/* A pipe cannot be read twice, so it is first copied to a file with no name. */
static int open_input(const char *path)
{
	__cleanup_close int fd =
		strcmp(path, "-") != 0 ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	__cleanup_fclose FILE *copy = NULL;
	char block[BUFSIZ];
	ssize_t size;

	if (fd < 0)
		return -errno;
	if (lseek(fd, 0, SEEK_CUR) >= 0)
		return take(fd, -1);
	copy = tmpfile();
	while (copy && (size = read(fd, block, sizeof(block))) > 0)
		fwrite(block, size, 1, copy);
	if (!copy || size < 0 || fflush(copy) || ferror(copy))
		return -errno;
	return dup(fileno(copy));
}

/* A return address may be the first byte after its function. */
static void use_return_address(struct sampled_life *life, uint64_t address, uint64_t time_ns)
{
	sampled_life__resolve(life, address, time_ns);
	sampled_life__resolve(life, address - 1, time_ns);
}

static bool is_unwound(const struct export *export, const struct perf_sample *sample)
{
	return (export->edits & PERF_CLAIM_UNWOUND) && perf_attr__has_dumps(sample->attr);
}

static void use_stacks(struct sampled_life *life, const struct perf_sample *sample,
		       uint64_t time_ns, bool unwound)
{
	for (size_t i = 0; i < sample->callchain_length; i++)
		use_return_address(life, sample->callchain[i], time_ns);
	for (size_t i = 0; i < sample->nr_branches; i++) {
		sampled_life__resolve(life, sample->branches[i].from, time_ns);
		sampled_life__resolve(life, sample->branches[i].to, time_ns);
	}
	if (unwound)
		return;
	/* perf is going to unwind these, and any word may turn out to be a frame. */
	for (size_t i = 0; i < sample->nr_registers; i++)
		sampled_life__resolve(life, sample->registers[i], time_ns);
	for (size_t i = 0; i < sample->stack_words; i++)
		use_return_address(life, sample->stack[i], time_ns);
}

static struct viewpoint view_of(struct export *export, const struct perf_sample *sample)
{
	uint64_t time_ns = timebase__to_ours(&export->timebase, sample->time_ns);
	struct known_life *known = resolver__find(&export->resolver, (pid_t)sample->pid, time_ns);

	return (struct viewpoint){ sample->pid, sample->time_ns,
				   known ? resolver__sampled(&export->resolver, known) : NULL,
				   time_ns };
}

static int survey_record(void *context, const struct perf_record *record)
{
	struct export *export = context;
	struct export_result *result = export->result;
	struct perf_sample sample;
	struct viewpoint view;
	struct place place;

	if (record->type != PERF_RECORD_SAMPLE)
		return 0;
	if (perf_record__parse_sample(&export->data, record, &sample))
		return -EBADMSG;
	view = view_of(export, &sample);
	result->samples++;
	progress__show("reading sample %" PRIu64, result->samples);
	result->unobserved_samples +=
		view.time_ns < export->from_ns || view.time_ns > export->to_ns;
	stacks__add(&export->stacks, &view, &sample);
	if (!view.life)
		return 0;
	place = sampled_life__resolve(view.life, sample.ip, view.time_ns);
	result->jit_samples += place.function || place.region;
	result->named_samples +=
		place.function && !(place.function->kind && place.function->kind->unnamed);
	use_stacks(view.life, &sample, view.time_ns, is_unwound(export, &sample));
	return 0;
}

static int survey(struct export *export)
{
	const struct export_result *result = export->result;
	int err;

	export->from_ns = NEVER;
	vec_for_each(segment, &export->history.segments) {
		if (strcmp((*segment)->boot_id, export->timebase.boot_id) != 0)
			continue;
		export->from_ns = MIN(export->from_ns, (*segment)->from_ns);
		export->to_ns = MAX(export->to_ns, (*segment)->to_ns);
	}
	resolver__init(&export->resolver, &export->history, export->timebase.boot_id);
	err = stacks__open(&export->stacks, &export->data, &export->resolver, &export->history,
			   export->timebase.boot_id)
		      ?: perf_data__each_record(&export->data, survey_record, export);
	if (err)
		return input_error(export, err);
	if (result->samples && result->unobserved_samples == result->samples)
		return log_error(
			-ERANGE,
			"the samples of %s lie outside the time of the recording %s; run `perf record` while `jitsnoop record` runs",
			export->options->input, export->options->recording);
	export->covered = xcalloc(export->resolver.lives.count, sizeof(*export->covered));
	for (size_t i = 0; i < export->resolver.lives.count; i++) {
		export->covered[i].life = export->resolver.lives.items[i].sampled;
		if (export->covered[i].life)
			overlay__build(&export->covered[i].overlay, export->covered[i].life);
	}
	return 0;
}

/* What perf found when it started has time 0, and lies under all of our layers. */
static bool erases_names(struct export *export, const struct perf_record *record)
{
	struct perf_mapping mapping;
	struct known_life *known;
	uint64_t time_ns;

	if ((record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2) ||
	    perf_record__parse_mapping(&export->data, record, &mapping) || !mapping.time_ns)
		return false;
	time_ns = timebase__to_ours(&export->timebase, mapping.time_ns);
	known = resolver__find(&export->resolver, (pid_t)mapping.pid, time_ns);
	return known && known->sampled &&
	       overlay__is_erased_by(&export->covered[known - export->resolver.lives.items].overlay,
				     known->sampled, &mapping, time_ns);
}

/* Without its rounds, perf sorts the whole file by time, so ours can simply come last. */
static int copy_record(void *context, const struct perf_record *record)
{
	struct export *export = context;
	struct stack *stack = &export->stacks.stack;
	struct perf_sample sample;

	export->copied_samples += record->type == PERF_RECORD_SAMPLE;
	progress__show("writing sample %" PRIu64 " of %" PRIu64, export->copied_samples,
		       export->result->samples);
	if (record->type == PERF_RECORD_SAMPLE &&
	    !perf_record__parse_sample(&export->data, record, &sample) &&
	    is_unwound(export, &sample)) {
		struct viewpoint view = view_of(export, &sample);

		stack__unwind(stack, &export->stacks.spots, &view, &sample);
		perf_record__write_unwound(export->out, record, &sample, stack->chain.items,
					   stack->chain.count);
	} else if (record->type != PERF_RECORD_FINISHED_ROUND && !erases_names(export, record)) {
		perf_data__write_record(export->out, record, export->edits);
	}
	return ferror(export->out) ? -errno : 0;
}

static int add_names(struct export *export, struct companion *companion)
{
	__cleanup(free_space__free) struct free_space space = { .data = &export->data };
	struct route route = { &export->data, &export->timebase, companion, export->out, &space };
	__cleanup_vec VEC(struct covered_life) same_pid = {};
	const struct known_life *lives = export->resolver.lives.items;
	size_t count = export->resolver.lives.count;
	int err = 0;

	for (size_t i = 0; !err && i < count; i++) {
		progress__show("writing the code of process %zu of %zu", i + 1, count);
		if (export->covered[i].overlay.layers.count && !export->options->marker)
			err = route__write_images(&route, &export->covered[i]);
		else if (export->covered[i].overlay.layers.count)
			*vec_add(&same_pid) = export->covered[i];
		if (same_pid.count &&
		    (i + 1 == count || lives[i + 1].life->pid != lives[i].life->pid))
			err = route__write_marker(&route, same_pid.items, take(same_pid.count, 0));
	}
	return err;
}

/* These come before the output is put in place, so that its failure leaves that as it was. */
static int write_others(struct export *export, const struct companion *companion)
{
	const struct export_options *options = export->options;
	struct natives *natives = &export->stacks.natives;

	archive__keep_strays(natives);
	return outputs__write_tree(options, &export->tree)
		       ?: options->archive ? archive__write(options->archive, fileno(export->out),
							    companion, natives)
					   : 0;
}

static int write_output(struct export *export)
{
	const char *path = export->options->output;
	__cleanup_new_file struct new_file file = {};
	struct companion companion = {};
	int err = new_file__open(&file, AT_FDCWD, path), logged = 0;

	export->out = file.stream;
	if (!err)
		logged = companion__open(&companion, path, export->options->stable_names);
	if (!err && !logged)
		err = perf_data__write_head(&export->data, file.stream, export->edits)
			      ?: perf_data__each_record(&export->data, copy_record, export);
	if (!err && !logged)
		logged = add_names(export, &companion);
	if (!err && !logged)
		err = perf_data__write_tail(&export->data, file.stream)
			      ?: fflush(file.stream) ? -errno
						     : 0;
	if (!err && !logged)
		logged = write_others(export, &companion);
	if (!err && !logged)
		err = new_file__commit(&file);
	companion__close(&companion, !err && !logged);
	return err ? log_error(err, "cannot write %s: %s", path, file__explain(err)) : logged;
}

int export__run(const struct export_options *options, struct export_result *result)
{
	struct export export = {
		.options = options,
		.result = result,
		.resolver = { .runtimes = options->runtimes,
			      .stable_names = options->stable_names },
		.stacks = { .stats = &result->stacks,
			    .tree = options->folded || options->flamegraph ? &export.tree : NULL },
		.edits = options->marker       ? PERF_CLAIM_MONOTONIC
			 : options->keep_dumps ? 0
					       : PERF_CLAIM_UNWOUND,
	};
	__cleanup_close int fd = -1;
	int err;

	progress__begin();
	fd = open_input(options->input);
	err = fd < 0 ? fd : perf_data__open(&export.data, fd);
	*result = (struct export_result){};
	err = err ? input_error(&export, err) : history__open(&export.history, options->recording);
	err = err
		      ?: timebase__open(&export.timebase, &export.history, &export.data,
					options->input);
	err = err ?: survey(&export);
	err = err ?: write_output(&export);
	progress__end();
	result->lost_events = export.history.lost;

	for (size_t i = 0; export.covered && i < export.resolver.lives.count; i++)
		overlay__free(&export.covered[i].overlay);
	free(export.covered);
	call_tree__free(&export.tree);
	stacks__close(&export.stacks);
	resolver__free(&export.resolver);
	vec_free(&export.timebase.pairs);
	history__close(&export.history);
	perf_data__close(&export.data);
	return err;
}
