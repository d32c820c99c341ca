// SPDX-License-Identifier: BSD-2-Clause
#include "sample_log/query.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/times.h"
#include "sample_log/files.h"
#include "sample_log/health_lines.h"
#include "sample_log/translation.h"

#define SMALL_GAP_NS (60 * NS_PER_SEC)
#define MAX_SHOWN_SPANS 4
#define SAMPLES_BETWEEN_CHECKS 4096

struct run {
	struct query *query;
	enum side side;
	uint64_t since_ns, until_ns;
	struct query_result *result;
	bool reads_unfinished; /* wherever they lie, to learn what they cover */
	size_t passed_unfinished;
	int err;
};

/* The table of functions takes a profile of each file, so that its memory is that of one. */
struct file_run {
	struct log_reader reader;
	struct profile own_profile;
	struct translation to_profile, to_functions;
	struct time_span span;
};

static size_t count_entries(const struct query *query)
{
	const struct profile *profile = query->profile;
	const struct stack_table *table = &profile->table;

	return table->nodes.count + table->threads.count + profile->counts.count +
	       (table->locations.count * sizeof(struct location) + query->namer.texts.bytes) /
		       sizeof(struct stack_count);
}

static int check_limits(struct query *query)
{
	if (query->profile && query->max_entries && count_entries(query) > query->max_entries)
		return -E2BIG;
	return query->check ? query->check(query) : 0;
}

static bool count_in(struct translation *translation, enum side side, struct log_sample *sample)
{
	if (!translation->profile || !translation__apply(translation, sample))
		return false;
	profile__count(translation->profile, side, sample->stack, sample->thread, sample->time_ns,
		       sample->weight_ns);
	return true;
}

/* Files with different periods have no tick in common. */
static void note_period(struct profile *profile, uint64_t period_ns)
{
	profile->tick_weight =
		!profile->tick_weight || profile->tick_weight == period_ns ? period_ns : 1;
}

static void add_sample(struct run *run, struct file_run *file, struct log_sample sample)
{
	struct log_sample own = sample;
	bool is_selected;

	file->span.first_ns = MIN(file->span.first_ns, sample.time_ns);
	file->span.last_ns = MAX(file->span.last_ns, sample.time_ns);
	if (sample.time_ns < run->since_ns || sample.time_ns >= run->until_ns)
		return;
	is_selected = count_in(&file->to_profile, run->side, &sample);
	if (is_selected)
		note_period(run->query->profile, file->reader.blocks.header.period_ns);
	if (is_selected && run->query->on_sample)
		run->query->on_sample(run->query, &sample);
	is_selected |= count_in(&file->to_functions, run->side, &own);
	run->result->selected += is_selected;
	run->result->dropped += sample.dropped;
	if (++run->result->in_window % SAMPLES_BETWEEN_CHECKS)
		return;
	progress__show("reading sample %" PRIu64, run->result->in_window);
	run->err = check_limits(run->query);
}

static int read_samples(struct run *run, struct file_run *file)
{
	struct query *query = run->query;
	struct log_sample sample;
	int result = 0;

	file->to_profile = file->to_functions =
		(struct translation){ &file->reader, &query->filter, &query->frames,
				      query->profile };
	file->to_functions.profile = query->functions ? &file->own_profile : NULL;
	file->own_profile.keeps_lines = true;
	while (!run->err && (result = log_reader__next(&file->reader, &sample)) > 0)
		add_sample(run, file, sample);
	if (!run->err && file->span.last_ns >= run->since_ns && file->span.last_ns < run->until_ns)
		run->result->dropped += sample.dropped;
	if (query->functions)
		functions__add(query->functions, &file->own_profile);
	translation__free(&file->to_profile);
	translation__free(&file->to_functions);
	profile__clear(&file->own_profile);
	return MIN(result, 0);
}

static void warn_of(struct run *run, const char *path, int err, const struct time_span *whole)
{
	__cleanup_free char *kept = whole->last_ns ? xasprintf("its samples up to %s are whole",
							       time__format(whole->last_ns).text)
						   : xstrdup("it gives no samples");

	run->result->damaged_files++;
	if (run->query->is_quiet)
		return;
	if (err == -ENODATA)
		log_warn("%s is cut short, as when its recorder is killed; %s", path, kept);
	else if (err == -EBADMSG)
		log_warn("%s is damaged; %s", path, kept);
	else if (err == -EPROTONOSUPPORT)
		log_warn("%s is damaged, or of a later version than this jitsnoop reads", path);
	else
		log_warn("cannot read %s: %s", path, strerror(-err));
}

static bool reaches_window(const struct run *run, struct time_span span)
{
	return span.last_ns >= run->since_ns && span.first_ns < run->until_ns;
}

static void visit(void *context, const struct found_file *found)
{
	struct run *run = context;
	struct file_run file = { .span.first_ns = NEVER };
	const struct block_reader *blocks = &file.reader.blocks;
	int err = found->err ?: block_reader__open(&file.reader.blocks, found->stream);
	bool matters = err || reaches_window(run, blocks->span);

	file.reader.namer = &run->query->namer;
	run->err = run->err ?: check_limits(run->query);
	if (!err && (matters || (run->reads_unfinished && !blocks->is_finished)))
		err = read_samples(run, &file);
	else if (!err && blocks->is_finished)
		file.span = blocks->span;
	else
		run->passed_unfinished += !err;
	if (file.span.last_ns)
		*vec_add(&run->result->covered) = file.span;
	if (err && matters && !(err == -ENODATA && found->is_being_written))
		warn_of(run, found->path, err, &file.span);
	log_reader__free(&file.reader);
}

static int compare_spans(const void *first, const void *second)
{
	const struct time_span *a = first, *b = second;

	return COMPARE(a->first_ns, b->first_ns);
}

static void join_spans(struct query_result *result)
{
	struct time_span *spans = result->covered.items;
	size_t count = 0;

	vec_sort(&result->covered, compare_spans);
	vec_for_each(span, &result->covered) {
		if (count && span->first_ns <= spans[count - 1].last_ns + SMALL_GAP_NS)
			spans[count - 1].last_ns = MAX(spans[count - 1].last_ns, span->last_ns);
		else
			spans[count++] = *span;
	}
	result->covered.count = count;
}

static int recording_error(const char *path, int err)
{
	if (err == -EMEDIUMTYPE || err == -ENOTDIR)
		return log_error(err, "%s is not a recording; give the folder of `jitsnoop record`",
				 path);
	if (err == -EACCES)
		return log_error(
			err,
			"cannot open the recording %s: %m; run as its owner, or record with --owner or --share-samples",
			path);
	return log_error(err, "cannot open the recording %s: %m", path);
}

static int search_all(struct run *run, const struct selection *selection)
{
	__cleanup(file_search__free) struct file_search search = { visit, run };

	vec_for_each(path, &selection->recordings) {
		int err = file_search__run(&search, *path);

		if (err)
			return recording_error(*path, err);
	}
	return run->err;
}

int query__run(struct query *query, const struct selection *selection, enum side side,
	       struct query_result *result)
{
	struct run run = { query, side, selection->since_ns, selection->until_ns ?: NEVER, result };
	int err;

	*result = (struct query_result){};
	if (query->profile) {
		query->profile->sides[side].since_ns = selection->since_ns;
		query->profile->sides[side].until_ns = selection->until_ns;
	}
	err = search_all(&run, selection);
	/* With a window that is empty in itself, only the spans are gathered. */
	if (!err && !result->in_window && run.passed_unfinished) {
		result->covered.count = 0;
		err = search_all(&(struct run){ query, side, NEVER, 0, result, true }, selection);
	}
	join_spans(result);
	vec_for_each(path, &selection->recordings) {
		if (!err && query->profile && side == SIDE_CURRENT)
			profile__read_activity(query->profile, *path);
	}
	return err;
}

static void print_spans(FILE *out, const struct query_result *result)
{
	size_t count = result->covered.count;

	for (size_t i = 0; i < count; i++) {
		const struct time_span *span = &result->covered.items[i];

		if (count > MAX_SHOWN_SPANS && i && i <= count - MAX_SHOWN_SPANS) {
			fputs(i == 1 ? ", ..." : "", out);
			continue;
		}
		fprintf(out, "%s%s to %s", i ? ", " : "", time__format(span->first_ns).text,
			time__format(span->last_ns + NS_PER_SEC).text);
	}
}

char *query__explain_none(const struct selection *selection, const struct query_result *result)
{
	const char *recordings =
		selection->recordings.count > 1 ? "the recordings" : selection->recordings.items[0];
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (result->in_window) {
		fprintf(out,
			"none of the %" PRIu64
			" samples passes the filters; a GLOB matches a whole name, so a part needs stars, as in '*parse*'",
			result->in_window);
	} else if (!result->covered.count) {
		fprintf(out,
			"there are no samples in %s; `jitsnoop record --sample` keeps them, while its target uses the CPU",
			recordings);
	} else {
		fputs("no samples", out);
		if (selection->since_ns)
			fprintf(out, " since %s", time__format(selection->since_ns).text);
		if (selection->until_ns)
			fprintf(out, " until %s", time__format(selection->until_ns).text);
		fprintf(out, "; those of %s cover ", recordings);
		print_spans(out, result);
	}
	fclose(out);
	return text;
}

void query__free(struct query *query)
{
	sample_filter__free(&query->filter);
	namer__free(&query->namer);
}
