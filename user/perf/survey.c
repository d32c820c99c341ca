// SPDX-License-Identifier: BSD-2-Clause
#include "perf/survey.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/progress.h"
#include "formats/build_id_cache.h"
#include "perf/unobserved_children.h"
#include "stacks/unwind.h"

/* Is perf to be given the stack in place of what the sample has? */
static bool gets_chain(const struct survey *survey, const struct sample *sample,
		       const struct perf_sample *parsed)
{
	if (perf_attr__has_dumps(parsed->attr))
		return !survey->keeps_dumps;
	return (sample->user == USER_CHAIN || sample->user == USER_UNWOUND) &&
	       (sample->nr_replacements || stack__has_source_frames(&survey->stack));
}

/* Each sample that has a call chain gets a count, which is 0 if it is to keep that chain. */
static void write_chain(struct survey *survey, const struct sample *sample,
			const struct perf_sample *parsed)
{
	chain_t *chain = &survey->chain;
	size_t count = 0;

	if (gets_chain(survey, sample, parsed)) {
		chain__from_stack(chain, parsed, &survey->stack, &survey->image);
		if (stack__has_source_frames(&survey->stack))
			source_image__add_user(&survey->image, &survey->tasks, &sample->context);
		count = chain->count + 1;
	}
	fwrite(&count, sizeof(count), 1, survey->chains);
	if (count > 1)
		fwrite(chain->items, sizeof(*chain->items), chain->count, survey->chains);
}

static bool has_chain(const struct perf_sample *sample)
{
	return sample->callchain_length || perf_attr__has_dumps(sample->attr);
}

int survey__next_chain(struct survey *survey, const struct perf_sample *sample)
{
	size_t count;

	if (!has_chain(sample))
		return 0;
	survey->chain.count = 0;
	if (fread(&count, sizeof(count), 1, survey->chains) != 1)
		return -EIO;
	if (!count--)
		return 0;
	if (fread(vec_grow(&survey->chain, count), sizeof(uint64_t), count, survey->chains) !=
	    count)
		return -EIO;
	vec_for_each(entry, &survey->chain)
		*entry = source_image__address(&survey->image, *entry);
	return 1;
}

static void report_stack(struct survey *survey, const struct sample *sample)
{
	const struct timebase *timebase = &survey->timebase;
	struct thread thread = symbolizer__thread(&survey->symbolizer, &sample->context,
						  sample->tid, survey->replacements.cgroup);
	struct profile *profile = &survey->profile;

	if (survey->keeps_hottest)
		hottest__add(&survey->hottest, profile, &thread, &survey->stack, sample->weight);
	if (survey->keeps_stacks)
		profile__count(
			profile, SIDE_CURRENT,
			stack_table__add(&profile->table, &survey->stack, profile->keeps_lines),
			profile__add_thread(profile, &thread),
			sample->context.time_ns + timebase->wall_offset_ns,
			sample->weight * (profile->tick_weight ?: 1));
}

static void add_stack(struct survey *survey, const struct sample *sample,
		      const struct perf_sample *parsed)
{
	bool is_counted = survey->event && perf_attr__is_same_event(parsed->attr, survey->event);
	bool is_reported = survey->keeps_stacks || survey->keeps_hottest;
	struct survey_result *result = survey->result;

	result->other_events += is_reported && !is_counted;
	/* With no call chain and no report, there is nothing to count and no name to look up. */
	if (!is_reported && !has_chain(parsed)) {
		symbolizer__note(&survey->symbolizer, &sample->context, sample->address);
		return;
	}
	stack__unwind(&survey->stack, &survey->symbolizer.map, sample);
	stack_stats__add(&result->stacks, &survey->stack);
	result->dump_bytes = MAX(result->dump_bytes, parsed->attr->sample_stack_user);
	if (is_reported && is_counted)
		report_stack(survey, sample);
	if (has_chain(parsed))
		write_chain(survey, sample, parsed);
}

/* A return address may be the first byte after its function. */
static void use_return_address(struct life_index *life, uint64_t address, uint64_t time_ns)
{
	life_index__resolve(life, address, time_ns);
	life_index__resolve(life, address - 1, time_ns);
}

/* Marks all code that perf may come to look up for the sample. */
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

static void count_name(struct survey_result *result, const struct past_life *life,
		       const struct span *function)
{
	enum name_source source = span__source(function);

	result->named_samples += !span__is_unnamed(function);
	if (source && !result->own_samples[source]++)
		snprintf(result->own_files[source], sizeof(result->own_files[source]), "%s",
			 life->own.files[source] ?: "");
}

static void add_sample(struct survey *survey, const struct perf_sample *parsed)
{
	uint64_t time_ns = timebase__to_ours(&survey->timebase, parsed->time_ns);
	struct life_index *life = resolver__index_at(&survey->resolver, parsed->pid, time_ns);
	struct survey_result *result = survey->result;
	struct sample sample;
	struct place place;

	result->samples++;
	progress__show("reading sample %" PRIu64, result->samples);
	result->unobserved_samples +=
		time_ns < survey->timebase.from_ns || time_ns > survey->timebase.to_ns;
	sample__from_perf(&sample, parsed, &survey->chain);
	sample.context.time_ns = time_ns;
	sample.replacements = survey->replacements.next.items;
	sample.nr_replacements = take(survey->replacements.next.count, 0);
	if (survey->frame_options.machine_only)
		sample.nr_replacements = 0;
	add_stack(survey, &sample, parsed);
	if (!life)
		return;
	place = life_index__resolve(life, parsed->ip, time_ns);
	result->jit_samples += place.function || place.region;
	if (place.function)
		count_name(result, life->replay.life, place.function);
	use_stacks(life, parsed, time_ns,
		   perf_attr__has_dumps(parsed->attr) && !survey->keeps_dumps);
}

static int add_record(void *context, const struct perf_record *record)
{
	struct survey *survey = context;
	struct perf_sample parsed;

	if (perf_record__is_replacement(record))
		return replacement_reader__add(&survey->replacements, record);
	if (record->type == PERF_RECORD_LOST)
		survey->result->lost_by_perf += perf_record__lost(record);
	else if (record->type == PERF_RECORD_LOST_SAMPLES)
		survey->lost_samples += perf_record__lost(record);
	if (record->type != PERF_RECORD_SAMPLE)
		return 0;
	if (perf_record__parse_sample(&survey->input->data, record, &parsed))
		return -EBADMSG;
	add_sample(survey, &parsed);
	return 0;
}

static const struct perf_event_attr *first_event(const struct perf_data *data)
{
	vec_for_each(attr, &data->attrs) {
		if (attr->type != PERF_TYPE_SOFTWARE || attr->config != PERF_COUNT_SW_DUMMY)
			return attr;
	}
	return NULL;
}

static enum weight_unit unit_of(const struct perf_event_attr *event)
{
	return event && event->type == PERF_TYPE_SOFTWARE &&
			       (event->config == PERF_COUNT_SW_CPU_CLOCK ||
				event->config == PERF_COUNT_SW_TASK_CLOCK)
		       ? UNIT_CPU_NS
		       : UNIT_EVENTS;
}

static int read_tasks(struct survey *survey)
{
	const struct timebase *timebase = &survey->timebase;
	uint64_t first_sample_ns;
	int err;

	survey->natives.cache = survey->natives.cache ?: build_id_cache__find();
	survey->natives.same_boot = timebase->is_this_boot;
	survey->natives.ended_wall_ns = timebase->ended_wall_ns;
	natives__forget_changed(&survey->natives);
	survey->tasks.natives = &survey->natives;
	err = tasks__read_perf_data(&survey->tasks, &survey->input->data, &first_sample_ns);
	if (err)
		return err;
	unobserved_children__add(&survey->history, &survey->resolver, &survey->tasks, timebase);
	missing_texts__add(&survey->resolver, &survey->tasks, timebase, first_sample_ns,
			   &survey->texts);
	return 0;
}

int survey__run(struct survey *survey, const char *recording)
{
	struct survey_result *result = survey->result;
	struct input *input = survey->input;
	int err = history__open(&survey->history, recording);

	err = err ?: timebase__open(&survey->timebase, &survey->history, &input->data, input->path);
	if (err)
		return err;
	if (arch != survey->timebase.arch)
		arch = survey->timebase.arch;
	resolver__init(&survey->resolver, &survey->history, survey->timebase.boot_id);
	symbolizer__init(&survey->symbolizer, &survey->resolver.source, &survey->tasks,
			 survey->resolver.runtimes);
	survey->symbolizer.options = survey->frame_options;
	survey->symbolizer.namer.stable_names = survey->resolver.stable_names;
	survey->replacements.namer = &survey->symbolizer.namer;
	survey->symbolizer.names_kernel = survey->keeps_stacks || survey->keeps_hottest;
	vec_for_each(attr, &input->data.attrs)
		survey->symbolizer.finds_rules |= perf_attr__has_dumps(attr);
	survey->event = first_event(&input->data);
	result->is_own = survey->event && perf_attr__is_own(survey->event);
	result->is_off_cpu = survey->event && perf_attr__is_off_cpu(survey->event);
	survey->profile.unit = result->is_off_cpu ? UNIT_WAIT_US : unit_of(survey->event);
	survey->profile.tick_weight = result->is_own ? survey->event->sample_period : 0;
	err = read_tasks(survey) ?: perf_data__each_record(&input->data, add_record, survey);
	if (err)
		return input__error(input, err);
	if (result->samples && result->unobserved_samples == result->samples)
		return log_error(
			-ERANGE,
			"the samples of %s lie outside the time of the recording %s; run `perf record` while `jitsnoop record` runs",
			input->path, recording);
	result->is_pipe = input->data.is_pipe;
	result->lost_events = survey->history.lost;
	if (result->is_own)
		result->dropped_samples = survey->lost_samples;
	else
		result->lost_by_perf = MAX(result->lost_by_perf, survey->lost_samples);
	return 0;
}

void survey__free(struct survey *survey)
{
	profile__clear(&survey->profile);
	hottest__free(&survey->hottest);
	stack__free(&survey->stack);
	replacement_reader__free(&survey->replacements);
	source_image__free(&survey->image);
	vec_free(&survey->chain);
	vec_free(&survey->texts);
	symbolizer__clear(&survey->symbolizer);
	tasks__free(&survey->tasks);
	natives__free(&survey->natives);
	resolver__free(&survey->resolver);
	vec_free(&survey->timebase.pairs);
	history__close(&survey->history);
}
