// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/output.h"

#include <fcntl.h>

#include "perf/new_data.h"
#include "stacks/unwind.h"

_Static_assert(sizeof(uint64_t) * (8 + MAX_KERNEL_FRAMES + MAX_STACK_FRAMES) <= UINT16_MAX,
	       "the deepest stack fits in a record");
_Static_assert(NR_STACK_ENDS <= PERF_MISC_END_MASK + 1, "a stack's end fits in a record's header");

int sample_file__create(struct sample_file *file, const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	file->stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (!file->stream)
		return -errno;
	new_data__begin(&file->data, file->stream);
	return sample_file__flush(file);
}

/* The chain of a wait begins in the BPF program and the tracepoint. */
static struct call_chain kernel_chain_of(const struct sample_file *file,
					 const struct sample_record *record)
{
	const uint64_t *frames = (const uint64_t *)record->kernel_frames;
	size_t count = MIN(record->nr_kernel_frames, MAX_KERNEL_FRAMES);

	for (size_t i = 0; record->header.type == SAMPLE_BLOCKED && i < count; i++) {
		if (frames[i] >= file->scheduler_start && frames[i] < file->scheduler_end)
			return (struct call_chain){ frames + i, count - i };
	}
	return (struct call_chain){ frames, count };
}

static void make_chain(bytes_t *chain, const struct sample_file *file,
		       const struct taken_sample *sample)
{
	struct call_chain kernel = kernel_chain_of(file, &sample->record);

	if (kernel.count) {
		bytes__put(chain, uint64_t, PERF_CONTEXT_KERNEL);
		bytes__append(chain, kernel.addresses, kernel.count * sizeof(uint64_t));
	}
	if (sample->frames.count)
		bytes__put(chain, uint64_t, PERF_CONTEXT_USER);
	for (size_t i = 0; i < MIN(sample->frames.count, MAX_STACK_FRAMES); i++)
		bytes__put(chain, uint64_t, sample->frames.items[i].address);
}

void sample_file__add(struct sample_file *file, const struct taken_sample *sample)
{
	const struct sample_header *header = &sample->record.header;
	const struct perf_event_attr *attr = file->data.attrs.items;
	/* A wait is charged to where the thread has entered the kernel. */
	uint64_t address = header->type == SAMPLE_RUNNING ? header->address
							  : sample->record.registers[arch->pc];
	struct new_sample record = {
		(int64_t)address < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
		address,
		header->pid,
		header->tid,
		header->time_ns,
		sample->weight * attr->sample_period,
	};
	__cleanup_vec bytes_t chain = {};

	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		make_chain(&chain, file, sample);
		record.misc |= sample->end << PERF_MISC_END_SHIFT;
		record.chain = (const uint64_t *)chain.items;
		record.length = chain.count / sizeof(uint64_t);
		if (take(file->cgroup_id, header->cgroup_id) != header->cgroup_id)
			perf_record__write_cgroup(
				file->stream,
				cgroup_names__find(&file->cgroups, header->cgroup_id) ?: "");
	}
	stored_calls__write(&sample->calls, file->stream);
	new_data__add_sample(&file->data, file->stream, &record);
}

int sample_file__flush(struct sample_file *file)
{
	if (fflush(file->stream))
		return -errno;
	return ferror(file->stream) ? -EIO : 0;
}

int sample_file__finish(struct sample_file *file, uint64_t dropped)
{
	struct {
		struct perf_event_header header;
		uint64_t count, ids, time_ns;
	} lost = { { PERF_RECORD_LOST_SAMPLES, 0, sizeof(lost) }, dropped };

	if (dropped)
		fwrite(&lost, sizeof(lost), 1, file->stream);
	return new_data__finish(&file->data, file->stream);
}

void sample_file__close(struct sample_file *file)
{
	fclose_pointer(&file->stream);
	vec_free(&file->data.attrs);
	cgroup_names__free(&file->cgroups);
	replacement_writer__free(&file->functions);
}
