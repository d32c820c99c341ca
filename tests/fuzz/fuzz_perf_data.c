// SPDX-License-Identifier: BSD-2-Clause
/* The perf.data reader and rewriter: an unwound sample must be a whole record, with its chain. */
#include <assert.h>
#include <sys/mman.h>

#include "base/files.h"
#include "perf/read_tasks.h"
#include "perf/samples.h"
#include "stacks/unwind.h"

struct pass {
	struct perf_data data;
	struct tasks tasks;
	FILE *out;
};

static void check_unwound(const struct perf_record *record, const struct perf_sample *sample)
{
	__cleanup_free char *bytes = NULL;
	size_t size;
	FILE *out = open_memstream(&bytes, &size);

	perf_record__write_unwound(out, record, sample, sample->stack, sample->stack_words);
	fclose(out);
	assert(load_as(struct perf_event_header, bytes).size == size);
}

static const struct code_info *find_code(struct code_map *map, const struct sample_context *context,
					 uint64_t address)
{
	static const struct frame frame = { .name = "f" };
	static const struct code_info infos[] = { { CODE_UNKNOWN, .frames = &frame, 1 },
						  { CODE_JIT, .frames = &frame, 1,
						    .ends_call = true } };

	return &infos[address % 3 != 0];
}

static void check_stack(const struct perf_sample *parsed)
{
	__cleanup_vec chain_t chain = {};
	struct stack stack = {};
	struct sample sample;

	sample__from_perf(&sample, parsed, &chain);
	stack__unwind(&stack, &(struct code_map){ find_code }, &sample);
	assert(stack.frames.count && stack.end < NR_STACK_ENDS);
	chain__from_stack(&chain, parsed, &stack, NULL);
	stack__free(&stack);
}

static int take_record(void *context, const struct perf_record *record)
{
	struct pass *pass = context;
	struct perf_mapping mapping;
	struct perf_sample sample;

	perf_data__write_record(pass->out, record, PERF_CLAIM_MONOTONIC | PERF_CLAIM_UNWOUND);
	if (record->type == PERF_RECORD_MMAP2 &&
	    !perf_record__parse_mapping(&pass->data, record, &mapping))
		perf_record__write_with_id(pass->out, record, &(struct build_id){});
	if (record->type != PERF_RECORD_SAMPLE ||
	    perf_record__parse_sample(&pass->data, record, &sample))
		return 0;
	/* Copying the arrays lets the sanitizer see whether they lie in the record. */
	free(xmemdup(sample.callchain ?: &sample.ip, sample.callchain_length * 8));
	free(xmemdup((const void *)sample.branches ?: &sample.ip,
		     sample.nr_branches * sizeof(*sample.branches)));
	for (unsigned int i = 0; i < 64; i++)
		tasks__mapping(&pass->tasks, sample.pid, sample.time_ns,
			       i ? perf_sample__register(&sample, i) : sample.ip);
	tasks__comm(&pass->tasks, sample.tid, sample.time_ns);
	check_stack(&sample);
	if (perf_attr__has_dumps(sample.attr))
		check_unwound(record, &sample);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup_close int fd = memfd_create("perf.data", 0);
	__cleanup_fclose FILE *out = fopen("/dev/null", "w");
	struct natives natives = {};
	struct pass pass = { .tasks.natives = &natives, .out = out };

	if (!file__write(fd, data, size) && !perf_data__open(&pass.data, fd)) {
		tasks__read_perf_data(&pass.tasks, &pass.data, &(uint64_t){ 0 });
		perf_data__write_head(&pass.data, out);
		perf_data__each_record(&pass.data, take_record, &pass);
		perf_data__write_tail(&pass.data, out, PERF_CLAIM_MONOTONIC | PERF_CLAIM_UNWOUND);
	}
	tasks__free(&pass.tasks);
	natives__free(&natives);
	perf_data__close(&pass.data);
	return 0;
}
