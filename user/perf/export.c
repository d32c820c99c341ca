// SPDX-License-Identifier: BSD-2-Clause
/*
 * An export reads the perf.data for its mappings, surveys its samples, and then copies it. The call
 * chains of the survey wait for the copy in a file beside the output.
 */
#include "perf/export.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/files.h"
#include "base/log.h"
#include "base/owner.h"
#include "base/progress.h"
#include "perf/archive.h"
#include "perf/routes.h"
#include "sample_log/health_lines.h"

struct export_job {
	const struct export_options *options;
	struct input input;
	struct survey survey;
	struct new_file chains; /* never committed */
	struct life_overlay *overlays; /* parallel to the resolver's lives */
	unsigned int edits; /* enum perf_attr_edits */
	FILE *out;
	uint64_t copied_samples;
};

static void build_overlays(struct export_job *job)
{
	const struct resolver *resolver = &job->survey.resolver;

	job->overlays = xcalloc(resolver->lives.count, sizeof(*job->overlays));
	for (size_t i = 0; i < resolver->lives.count; i++) {
		job->overlays[i].life = resolver->lives.items[i].index;
		if (job->overlays[i].life)
			overlay__build(&job->overlays[i].overlay, job->overlays[i].life);
	}
}

/* `perf inject` would lay it over our marker's dump, which has its names and also their ends. */
static bool is_own_dump(struct export_job *job, const struct perf_mapping *mapping)
{
	const struct known_life *known =
		resolver__find(&job->survey.resolver, (pid_t)mapping->pid, NEVER);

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
	    perf_record__parse_mapping(&job->input.data, record, &mapping))
		return false;
	if (is_own_dump(job, &mapping) || source_image__holds(mapping.start))
		return true;
	if (!mapping.time_ns)
		return false;
	time_ns = timebase__to_ours(&job->survey.timebase, mapping.time_ns);
	known = resolver__find(&job->survey.resolver, (pid_t)mapping.pid, time_ns);
	return known && known->index &&
	       overlay__is_erased_by(
		       &job->overlays[known - job->survey.resolver.lives.items].overlay,
		       known->index, &mapping, time_ns);
}

/* Without its rounds, perf sorts the whole file by time, so ours can simply come last. */
static int copy_record(void *context, const struct perf_record *record)
{
	struct export_job *job = context;
	const chain_t *chain = &job->survey.chain;
	struct perf_sample sample;
	int has_new_chain = 0;

	job->copied_samples += record->type == PERF_RECORD_SAMPLE;
	progress__show("writing sample %" PRIu64 " of %" PRIu64, job->copied_samples,
		       job->survey.result->samples);
	if (record->type == PERF_RECORD_SAMPLE &&
	    !perf_record__parse_sample(&job->input.data, record, &sample))
		has_new_chain = survey__next_chain(&job->survey, &sample);
	if (has_new_chain < 0)
		return has_new_chain;
	if (has_new_chain)
		perf_record__write_unwound(job->out, record, &sample, chain->items, chain->count);
	else if (record->type != PERF_RECORD_FINISHED_ROUND &&
		 !perf_record__is_replacement(record) && !erases_names(job, record))
		perf_data__write_record(job->out, record, job->edits);
	return ferror(job->out) ? -errno : 0;
}

static int add_names(struct export_job *job, struct companion *companion)
{
	__cleanup(free_space__free) struct free_space space = { .data = &job->input.data };
	struct route route = { &job->input.data, &job->survey.timebase, companion, job->out,
			       &space };
	__cleanup_vec VEC(struct life_overlay) same_pid = {};
	const struct known_life *lives = job->survey.resolver.lives.items;
	size_t count = job->survey.resolver.lives.count;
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
	FILE *chains = job->survey.chains;
	int err = perf_data__write_head(&job->input.data, job->out);

	if (fseeko(chains, 0, SEEK_SET) || ferror(chains))
		err = -errno;
	err = err ?: perf_data__each_record(&job->input.data, copy_record, job);
	if (err)
		return output_error(job, err);
	err = add_names(job, companion);
	if (err)
		return err;
	source_image__write_mappings(&job->survey.image, &job->input.data, job->out);
	vec_for_each(text, &job->survey.texts)
		perf_record__write_mapping(&job->input.data, job->out, text);
	err = perf_data__write_tail(&job->input.data, job->out, job->edits);
	if (!err && fflush(job->out))
		err = -errno;
	return err ? output_error(job, err) : 0;
}

static int write_others(struct export_job *job, const struct companion *companion)
{
	const struct export_options *options = job->options;
	struct natives *natives = &job->survey.natives;
	int err;

	archive__keep_strays(natives);
	profile__read_activity(&job->survey.profile, options->recording);
	err = reports__write(&options->reports, &job->survey.profile);
	if (err || !options->archive)
		return err;
	return archive__write(options->archive, fileno(job->out), companion, natives);
}

/* As perf does. A link, so that the name is never without a file. */
static void keep_earlier_output(const char *path)
{
	__cleanup_free char *old = xasprintf("%s.old", path);

	if (access(path, F_OK) || new_file__check(AT_FDCWD, old))
		return;
	if ((unlink(old) && errno != ENOENT) || link(path, old))
		log_warn("cannot keep the earlier %s as %s: %m", path, old);
}

/* The output is put in place last, so that any failure leaves the earlier one as it was. */
static int write_output(struct export_job *job)
{
	const struct export_options *options = job->options;
	__cleanup_new_file struct new_file file = {};
	struct companion companion;
	int err;

	if (options->keeps_earlier)
		keep_earlier_output(options->output);
	err = new_file__open(&file, AT_FDCWD, options->output);
	if (err)
		return output_error(job, err);
	job->out = file.stream;
	err = companion__open(&companion, options->output, options->reports.stable_names);
	err = err ?: source_image__write(&job->survey.image, &companion);
	err = err ?: write_samples(job, &companion);
	err = err ?: write_others(job, &companion);
	if (!err && (err = new_file__commit(&file)))
		output_error(job, err);
	companion__close(&companion, !err);
	return err;
}

static unsigned int choose_edits(const struct export_options *options)
{
	return (options->marker ? PERF_CLAIM_MONOTONIC : 0) |
	       (options->keep_dumps ? 0 : PERF_CLAIM_UNWOUND);
}

static int open_chains(struct export_job *job)
{
	int err = new_file__open(&job->chains, AT_FDCWD, job->options->output);

	if (err)
		return output_error(job, err);
	job->survey.chains = job->chains.stream;
	/* Nothing is left of it, however the export ends. */
	unlink(job->chains.temporary);
	return 0;
}

int export__run(const struct export_options *options, struct survey_result *result)
{
	struct export_job job = {
		.options = options,
		.survey = { &job.input, result, .keeps_dumps = options->keep_dumps,
			    .frame_options = options->reports.frames,
			    .resolver = { .runtimes = options->runtimes,
					  .stable_names = options->reports.stable_names },
			    .keeps_stacks = reports__any(&options->reports),
			    .keeps_hottest = options->prints_hottest,
			    .profile = reports__new_profile(&options->reports) },
		.edits = choose_edits(options),
	};
	int err;

	*result = (struct survey_result){};
	if (options->natives)
		job.survey.natives = take(*options->natives, (struct natives){});
	progress__begin();
	err = input__open(&job.input, options->input, options->recording) ?: open_chains(&job);
	err = err ?: survey__run(&job.survey, options->recording);
	/* Root has read what only it can. The outputs are written by their owner. */
	if (!err && options->archive)
		natives__hold_kallsyms(&job.survey.natives);
	err = err ?: owner__become();
	if (!err) {
		build_overlays(&job);
		err = write_output(&job);
	}
	progress__end();
	if (!err) {
		hottest__print(&job.survey.hottest, stdout);
		fflush(stdout);
	}
	for (size_t i = 0; job.overlays && i < job.survey.resolver.lives.count; i++)
		overlay__free(&job.overlays[i].overlay);
	free(job.overlays);
	new_file__discard(&job.chains);
	survey__free(&job.survey);
	input__close(&job.input);
	return err;
}
