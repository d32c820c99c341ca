// SPDX-License-Identifier: BSD-2-Clause
#include "perf/from_profile.h"

#include "base/log.h"
#include "perf/new_data.h"
#include "perf/source_image.h"

struct conversion {
	const struct profile *profile;
	struct perf_data data;
	FILE *out;
	struct source_image image;
	uint64_t *addresses; /* by location */
	uint64_t *named_ns; /* by thread: the earliest time for which its name has been written */
	VEC(uint64_t) chain;
};

static int output_error(const struct sample_list *list, int err)
{
	return err ? log_error(err, "cannot write %s: %s", list->output, file__explain(err)) : 0;
}

int sample_list__open(struct sample_list *list, const char *output)
{
	int err = new_file__open(&list->file, AT_FDCWD, output);

	list->output = output;
	/* Nothing is left of it, however the program ends. */
	if (!err)
		unlink(list->file.temporary);
	return output_error(list, err);
}

void sample_list__add(struct sample_list *list, const struct listed_sample *sample)
{
	fwrite(sample, sizeof(*sample), 1, list->file.stream);
}

static int write_image(struct conversion *conversion, struct companion *companion)
{
	const struct stack_table *table = &conversion->profile->table;
	struct source_image *image = &conversion->image;
	int err;

	for (size_t i = 0; i < table->locations.count; i++) {
		const struct location *location = &table->locations.items[i];

		conversion->addresses[i] = source_image__add(
			image, &(struct frame){ .name = location->name,
						.file = location->line ? location->file : NULL,
						.line = location->line });
	}
	vec_for_each(thread, &table->threads)
		source_image__add_user(image, &(struct tasks){},
				       &(struct sample_context){ thread->pid });
	err = source_image__write(image, companion);
	for (size_t i = 0; i < table->locations.count; i++)
		conversion->addresses[i] = source_image__address(image, conversion->addresses[i]);
	return err;
}

static void write_sample(struct conversion *conversion, const struct listed_sample *sample)
{
	const struct stack_table *table = &conversion->profile->table;
	const struct thread *thread = &table->threads.items[sample->thread];
	uint64_t *named_ns = &conversion->named_ns[sample->thread];

	if (!*named_ns || sample->time_ns < *named_ns) {
		*named_ns = sample->time_ns;
		perf_record__write_comm(&conversion->data, conversion->out,
					&(struct perf_task){ thread->pid, thread->tid,
							     .time_ns = sample->time_ns - 1,
							     .comm = thread__label(thread) });
	}
	conversion->chain.count = 0;
	*vec_add(&conversion->chain) = PERF_CONTEXT_USER;
	for (uint32_t stack = sample->stack; stack != EMPTY_STACK;
	     stack = stack_table__node(table, stack)->caller) {
		if (conversion->chain.count == 1 ||
		    !(stack_table__leaf(table, stack)->flags & LOCATION_MARK))
			*vec_add(&conversion->chain) =
				conversion->addresses[stack_table__node(table, stack)->location];
	}
	new_data__add_sample(
		&conversion->data, conversion->out,
		&(struct new_sample){ PERF_RECORD_MISC_USER, conversion->chain.items[1],
				      thread->pid, thread->tid, sample->time_ns, sample->weight_ns,
				      conversion->chain.items, conversion->chain.count });
}

static int write_data(struct conversion *conversion, FILE *samples)
{
	struct listed_sample sample;

	if (fseeko(samples, 0, SEEK_SET))
		return -errno;
	new_data__init(&conversion->data, conversion->profile->period, true);
	conversion->data.attrs.items->clockid = CLOCK_REALTIME;
	new_data__begin(&conversion->data, conversion->out);
	source_image__write_mappings(&conversion->image, &conversion->data, conversion->out);
	while (fread(&sample, sizeof(sample), 1, samples) == 1)
		write_sample(conversion, &sample);
	return ferror(samples) ? -EIO : new_data__finish(&conversion->data, conversion->out);
}

int sample_list__write(struct sample_list *list, const struct profile *profile, bool stable_names)
{
	__cleanup_free uint64_t *addresses =
		xcalloc(profile->table.locations.count, sizeof(uint64_t));
	__cleanup_free uint64_t *named_ns = xcalloc(profile->table.threads.count, sizeof(uint64_t));
	struct conversion conversion = { profile, .addresses = addresses, .named_ns = named_ns };
	__cleanup_new_file struct new_file file = {};
	struct companion companion;
	int err = new_file__open(&file, AT_FDCWD, list->output);

	if (err)
		return output_error(list, err);
	conversion.out = file.stream;
	err = companion__open(&companion, list->output, stable_names);
	err = err ?: write_image(&conversion, &companion);
	err = err ?: output_error(list, write_data(&conversion, list->file.stream));
	err = err ?: output_error(list, new_file__commit(&file));
	companion__close(&companion, !err);
	source_image__free(&conversion.image);
	vec_free(&conversion.data.attrs);
	vec_free(&conversion.chain);
	return err;
}

void sample_list__close(struct sample_list *list)
{
	new_file__discard(&list->file);
}
