// SPDX-License-Identifier: BSD-2-Clause
/*
 * Passes over the perf.data: one for its mappings, one that finds the code that samples refer to,
 * and one that writes the copy. No sample is kept, so the last two each unwind it.
 */
#include "perf/export.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/files.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/text.h"
#include "perf/archive.h"
#include "perf/missing_texts.h"
#include "perf/outputs.h"
#include "perf/routes.h"
#include "perf/unobserved_children.h"
#include "recording/folder.h"

struct export_job {
	const struct export_options *options;
	struct export_result *result;
	struct history history;
	struct perf_data data;
	struct timebase timebase;
	struct resolver resolver;
	struct life_overlay *overlays; /* parallel to the resolver's lives */
	struct stacks stacks;
	struct call_tree tree;
	struct hottest hottest;
	perf_mappings_t texts;
	uint64_t
		lost_samples; /* perf's closing count, which repeats most of its PERF_RECORD_LOST */
	unsigned int edits; /* enum perf_attr_edits */
	FILE *out;
	uint64_t copied_samples;
};

static int refuse_format(const struct export_job *job)
{
	const char *path = job->options->input, *program = perf_data__decompressor(&job->data);
	__cleanup_free char *quoted = text__quote(path);

	if (program)
		return log_error(-ENOEXEC,
				 "%s is compressed; pipe `%s -dc %s` into this command, with -i -",
				 path, program, quoted);
	if (perf_data__is_big_endian(&job->data))
		return log_error(-ENOEXEC,
				 "%s is from a big-endian machine, which jitsnoop does not observe",
				 path);
	return log_error(-ENOEXEC, "%s is not a perf.data; give the file that `perf record` wrote",
			 path);
}

static int input_error(const struct export_job *job, int err)
{
	const char *path = job->options->input;

	switch (-err) {
	case ENOEXEC:
		return refuse_format(job);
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

/* What perf wrote for a `profile` that was killed is all that there will be. */
static bool is_left_by_profile(const struct export_options *options)
{
	__cleanup_close int dir = open(options->recording, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	__cleanup_free char *samples = xasprintf("%s/" RAW_SAMPLES_FILE, options->recording);

	return file__is_same(samples, options->input) && !folder__is_being_written(dir);
}

static int open_data(struct export_job *job, int fd)
{
	int err = fd < 0 ? fd : perf_data__open(&job->data, fd);

	if (err == -EINPROGRESS && is_left_by_profile(job->options)) {
		log_warn("perf did not finish %s; it is read up to its last whole record",
			 job->options->input);
		err = perf_data__recover(&job->data);
	}
	if (err)
		return input_error(job, err);
	vec_for_each(attr, &job->data.attrs) {
		if (perf_attr__defers_chains(attr))
			return log_error(-ENOTSUP, "%s has deferred call chains; " WITHOUT_DEFER,
					 job->options->input);
	}
	job->result->is_pipe = job->data.is_pipe;
	return 0;
}

/* A return address may be the first byte after its function. */
static void use_return_address(struct life_index *life, uint64_t address, uint64_t time_ns)
{
	life_index__resolve(life, address, time_ns);
	life_index__resolve(life, address - 1, time_ns);
}

static bool is_unwound(const struct export_job *job, const struct perf_sample *sample)
{
	return (job->edits & PERF_CLAIM_UNWOUND) && perf_attr__has_dumps(sample->attr);
}

static void use_stacks(struct life_index *life, const struct perf_sample *sample, uint64_t time_ns,
		       bool unwound)
{
	for (size_t i = 0; i < sample->callchain_length; i++)
		use_return_address(life, sample->callchain[i], time_ns);
	for (size_t i = 0; i < sample->nr_branches; i++) {
		life_index__resolve(life, sample->branches[i].from, time_ns);
		life_index__resolve(life, sample->branches[i].to, time_ns);
	}
	if (unwound)
		return;
	/* perf is going to unwind these, and any word may turn out to be a frame. */
	for (size_t i = 0; i < sample->nr_registers; i++)
		life_index__resolve(life, sample->registers[i], time_ns);
	for (size_t i = 0; i < sample->stack_words; i++)
		use_return_address(life, sample->stack[i], time_ns);
}

static struct viewpoint view_of(struct export_job *job, const struct perf_sample *sample)
{
	uint64_t time_ns = timebase__to_ours(&job->timebase, sample->time_ns);
	struct known_life *known = resolver__find(&job->resolver, (pid_t)sample->pid, time_ns);

	return (struct viewpoint){ sample->pid, sample->time_ns,
				   known ? resolver__index(&job->resolver, known) : NULL, time_ns };
}

static void count_name(struct export_result *result, const struct past_life *life,
		       const struct span *function)
{
	enum name_source source = span__source(function);

	result->named_samples += !span__is_unnamed(function);
	if (source && !result->own_samples[source]++)
		snprintf(result->own_files[source], sizeof(result->own_files[source]), "%s",
			 life->own.files[source] ?: "");
}

static int survey_record(void *context, const struct perf_record *record)
{
	struct export_job *job = context;
	struct export_result *result = job->result;
	struct perf_sample sample;
	struct viewpoint view;
	struct place place;

	if (record->type == PERF_RECORD_LOST)
		result->lost_by_perf += perf_record__lost(record);
	else if (record->type == PERF_RECORD_LOST_SAMPLES)
		job->lost_samples += perf_record__lost(record);
	if (record->type != PERF_RECORD_SAMPLE)
		return 0;
	if (perf_record__parse_sample(&job->data, record, &sample))
		return -EBADMSG;
	view = view_of(job, &sample);
	result->samples++;
	progress__show("reading sample %" PRIu64, result->samples);
	result->unobserved_samples +=
		view.time_ns < job->timebase.from_ns || view.time_ns > job->timebase.to_ns;
	stacks__add(&job->stacks, &view, &sample);
	if (!view.life)
		return 0;
	place = life_index__resolve(view.life, sample.ip, view.time_ns);
	result->jit_samples += place.function || place.region;
	if (place.function)
		count_name(result, view.life->replay.life, place.function);
	use_stacks(view.life, &sample, view.time_ns, is_unwound(job, &sample));
	return 0;
}

static int survey(struct export_job *job)
{
	const struct export_result *result = job->result;
	int err;

	resolver__init(&job->resolver, &job->history, job->timebase.boot_id);
	err = stacks__open(&job->stacks, &job->data, &job->resolver, &job->timebase);
	if (err)
		return input_error(job, err);
	unobserved_children__add(&job->history, &job->resolver, &job->stacks.tasks, &job->timebase);
	missing_texts__add(&job->resolver, &job->stacks.tasks, &job->timebase, &job->texts);
	err = perf_data__each_record(&job->data, survey_record, job);
	if (err)
		return input_error(job, err);
	if (result->samples && result->unobserved_samples == result->samples)
		return log_error(
			-ERANGE,
			"the samples of %s lie outside the time of the recording %s; run `perf record` while `jitsnoop record` runs",
			job->options->input, job->options->recording);
	job->overlays = xcalloc(job->resolver.lives.count, sizeof(*job->overlays));
	for (size_t i = 0; i < job->resolver.lives.count; i++) {
		job->overlays[i].life = job->resolver.lives.items[i].index;
		if (job->overlays[i].life)
			overlay__build(&job->overlays[i].overlay, job->overlays[i].life);
	}
	return 0;
}

/* `perf inject` would lay it over our marker's dump, which has its names and also their ends. */
static bool is_own_dump(struct export_job *job, const struct perf_mapping *mapping)
{
	const struct known_life *known = resolver__find(&job->resolver, (pid_t)mapping->pid, NEVER);

	return job->options->marker && known && known->life->own.files[NAMED_BY_JITDUMP] &&
	       !fnmatch(DUMP_PATTERN, basename(mapping->path), 0);
}

/* What perf found when it started has time 0, and lies under all of our layers. */
static bool erases_names(struct export_job *job, const struct perf_record *record)
{
	struct perf_mapping mapping;
	struct known_life *known;
	uint64_t time_ns;

	if ((record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2) ||
	    perf_record__parse_mapping(&job->data, record, &mapping))
		return false;
	if (is_own_dump(job, &mapping))
		return true;
	if (!mapping.time_ns)
		return false;
	time_ns = timebase__to_ours(&job->timebase, mapping.time_ns);
	known = resolver__find(&job->resolver, (pid_t)mapping.pid, time_ns);
	return known && known->index &&
	       overlay__is_erased_by(&job->overlays[known - job->resolver.lives.items].overlay,
				     known->index, &mapping, time_ns);
}

/* Without its rounds, perf sorts the whole file by time, so ours can simply come last. */
static int copy_record(void *context, const struct perf_record *record)
{
	struct export_job *job = context;
	struct stack *stack = &job->stacks.stack;
	struct perf_sample sample;

	job->copied_samples += record->type == PERF_RECORD_SAMPLE;
	progress__show("writing sample %" PRIu64 " of %" PRIu64, job->copied_samples,
		       job->result->samples);
	if (record->type == PERF_RECORD_SAMPLE &&
	    !perf_record__parse_sample(&job->data, record, &sample) && is_unwound(job, &sample)) {
		struct viewpoint view = view_of(job, &sample);

		stack__unwind(stack, &job->stacks.spots, &view, &sample);
		perf_record__write_unwound(job->out, record, &sample, stack->chain.items,
					   stack->chain.count);
	} else if (record->type != PERF_RECORD_FINISHED_ROUND && !erases_names(job, record)) {
		perf_data__write_record(job->out, record, job->edits);
	}
	return ferror(job->out) ? -errno : 0;
}

static int add_names(struct export_job *job, struct companion *companion)
{
	__cleanup(free_space__free) struct free_space space = { .data = &job->data };
	struct route route = { &job->data, &job->timebase, companion, job->out, &space };
	__cleanup_vec VEC(struct life_overlay) same_pid = {};
	const struct known_life *lives = job->resolver.lives.items;
	size_t count = job->resolver.lives.count;
	int err = 0;

	for (size_t i = 0; !err && i < count; i++) {
		progress__show("writing the code of process %zu of %zu", i + 1, count);
		if (job->overlays[i].overlay.layers.count && !job->options->marker)
			err = route__write_images(&route, &job->overlays[i]);
		else if (job->overlays[i].overlay.layers.count)
			*vec_add(&same_pid) = job->overlays[i];
		if (same_pid.count &&
		    (i + 1 == count || lives[i + 1].life->pid != lives[i].life->pid))
			err = route__write_marker(&route, same_pid.items, take(same_pid.count, 0));
	}
	return err;
}

static int output_error(const struct export_job *job, int err)
{
	return log_error(err, "cannot write %s: %s", job->options->output, file__explain(err));
}

static int write_samples(struct export_job *job, struct companion *companion)
{
	int err = perf_data__write_head(&job->data, job->out);

	err = err ?: perf_data__each_record(&job->data, copy_record, job);
	if (err)
		return output_error(job, err);
	err = add_names(job, companion);
	if (err)
		return err;
	vec_for_each(text, &job->texts)
		perf_record__write_mapping(&job->data, job->out, text);
	err = perf_data__write_tail(&job->data, job->out, job->edits);
	if (!err && fflush(job->out))
		err = -errno;
	return err ? output_error(job, err) : 0;
}

static int write_others(struct export_job *job, const struct companion *companion)
{
	const struct export_options *options = job->options;
	struct natives *natives = &job->stacks.natives;
	int err;

	archive__keep_strays(natives);
	err = outputs__write_tree(options, &job->tree);
	if (err || !options->archive)
		return err;
	return archive__write(options->archive, fileno(job->out), companion, natives);
}

/* The output is put in place last, so that any failure leaves the earlier one as it was. */
static int write_output(struct export_job *job)
{
	const struct export_options *options = job->options;
	__cleanup_new_file struct new_file file = {};
	struct companion companion;
	int err = new_file__open(&file, AT_FDCWD, options->output);

	if (err)
		return output_error(job, err);
	job->out = file.stream;
	err = companion__open(&companion, options->output, options->stable_names);
	err = err ?: write_samples(job, &companion);
	err = err ?: write_others(job, &companion);
	if (!err && (err = new_file__commit(&file)))
		output_error(job, err);
	companion__close(&companion, !err);
	return err;
}

static unsigned int choose_edits(const struct export_options *options)
{
	if (options->marker)
		return PERF_CLAIM_MONOTONIC;
	return options->keep_dumps ? 0 : PERF_CLAIM_UNWOUND;
}

int export__run(const struct export_options *options, struct export_result *result)
{
	struct export_job job = {
		.options = options,
		.result = result,
		.resolver = { .runtimes = options->runtimes,
			      .stable_names = options->stable_names },
		.stacks = { .stats = &result->stacks,
			    .tree = options->folded || options->flamegraph ? &job.tree : NULL,
			    .hottest = options->prints_hottest ? &job.hottest : NULL },
		.edits = choose_edits(options),
	};
	__cleanup_close int fd = -1;
	int err;

	*result = (struct export_result){};
	progress__begin();
	fd = open_input(options->input);
	err = open_data(&job, fd) ?: history__open(&job.history, options->recording);
	err = err ?: timebase__open(&job.timebase, &job.history, &job.data, options->input);
	err = err ?: survey(&job);
	err = err ?: write_output(&job);
	progress__end();
	if (!err) {
		hottest__print(&job.hottest, stdout);
		fflush(stdout);
	}
	result->lost_events = job.history.lost;
	result->lost_by_perf = MAX(result->lost_by_perf, job.lost_samples);

	for (size_t i = 0; job.overlays && i < job.resolver.lives.count; i++)
		overlay__free(&job.overlays[i].overlay);
	free(job.overlays);
	call_tree__free(&job.tree);
	hottest__free(&job.hottest);
	vec_free(&job.texts);
	stacks__close(&job.stacks);
	resolver__free(&job.resolver);
	vec_free(&job.timebase.pairs);
	history__close(&job.history);
	perf_data__close(&job.data);
	return err;
}
