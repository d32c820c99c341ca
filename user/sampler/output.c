// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/output.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include "stacks/unwind.h"

/* The features that perf and samply ask for, by their bits in the header. */
enum {
	FEATURE_RELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_CPUS = 7
};

struct string_feature {
	uint32_t size;
	char text[68];
};

struct file_tail {
	struct perf_section sections[3];
	struct string_feature release, arch;
	uint32_t cpus[2]; /* present, and online */
};

struct file_head {
	struct perf_file_header header;
	struct perf_event_attr attr;
	struct perf_section ids;
};

struct sample_head {
	struct perf_event_header header;
	uint64_t address;
	uint32_t pid, tid;
	uint64_t time_ns;
	uint64_t period;
};

_Static_assert(sizeof(struct sample_head) +
			       sizeof(uint64_t) * (3 + MAX_KERNEL_FRAMES + MAX_STACK_FRAMES) <=
		       UINT16_MAX,
	       "the deepest stack fits in a record");
_Static_assert(NR_STACK_ENDS <= PERF_MISC_END_MASK + 1, "a stack's end fits in a record's header");

/* As with perf, a size of 0 says that the file is unfinished. */
static void write_head(struct sample_file *file, uint64_t data_bytes)
{
	struct file_head head = {
		.header = { .size = sizeof(head.header),
			    .attr_size = sizeof(head.attr) + sizeof(head.ids),
			    .attrs = { sizeof(head.header), sizeof(head.attr) + sizeof(head.ids) },
			    .data = { sizeof(head), data_bytes } },
		.attr = file->data.attrs.items[0],
	};

	if (data_bytes)
		head.header.features[0] =
			1 << FEATURE_RELEASE | 1 << FEATURE_ARCH | 1 << FEATURE_CPUS;
	memcpy(head.header.magic, "PERFILE2", sizeof(head.header.magic));
	fwrite(&head, sizeof(head), 1, file->stream);
}

int sample_file__create(struct sample_file *file, const char *path, uint64_t period_ns,
			bool with_stacks)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	*file = (struct sample_file){ fd < 0 ? NULL : fdopen(fd, "w") };
	if (!file->stream)
		return -errno;
	*vec_add(&file->data.attrs) = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(struct perf_event_attr),
		.config = period_ns ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_CONTEXT_SWITCHES,
		.config2 = PERF_OWN_SAMPLER,
		.sample_period = period_ns ?: 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | (with_stacks ? PERF_SAMPLE_CALLCHAIN : 0),
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};
	write_head(file, 0);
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

	bytes__put(chain, uint64_t, 0);
	if (kernel.count) {
		bytes__put(chain, uint64_t, PERF_CONTEXT_KERNEL);
		bytes__append(chain, kernel.addresses, kernel.count * sizeof(uint64_t));
	}
	if (sample->frames.count)
		bytes__put(chain, uint64_t, PERF_CONTEXT_USER);
	for (size_t i = 0; i < MIN(sample->frames.count, MAX_STACK_FRAMES); i++)
		bytes__put(chain, uint64_t, sample->frames.items[i].address);
	memcpy(chain->items, &(uint64_t){ chain->count / sizeof(uint64_t) - 1 }, sizeof(uint64_t));
}

void sample_file__add(struct sample_file *file, const struct taken_sample *sample)
{
	const struct sample_header *header = &sample->record.header;
	const struct perf_event_attr *attr = file->data.attrs.items;
	/* A wait is charged to where the thread has entered the kernel. */
	uint64_t address = header->type == SAMPLE_RUNNING ? header->address
							  : sample->record.registers[ARCH_RETURN];
	struct sample_head head = {
		{ PERF_RECORD_SAMPLE,
		  (int64_t)address < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER },
		address,
		header->pid,
		header->tid,
		header->time_ns,
		sample->weight * attr->sample_period,
	};
	__cleanup_vec bytes_t chain = {};

	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		make_chain(&chain, file, sample);
		head.header.misc |= sample->end << PERF_MISC_END_SHIFT;
	}
	head.header.size = sizeof(head) + chain.count;
	stored_calls__write(&sample->calls, file->stream);
	fwrite(&head, sizeof(head), 1, file->stream);
	if (chain.count)
		fwrite(chain.items, chain.count, 1, file->stream);
}

int sample_file__flush(struct sample_file *file)
{
	if (fflush(file->stream))
		return -errno;
	return ferror(file->stream) ? -EIO : 0;
}

static void write_tail(struct sample_file *file, uint64_t offset)
{
	struct file_tail tail = {
		{ { offset + offsetof(struct file_tail, release), sizeof(tail.release) },
		  { offset + offsetof(struct file_tail, arch), sizeof(tail.arch) },
		  { offset + offsetof(struct file_tail, cpus), sizeof(tail.cpus) } },
		.release = { sizeof(tail.release.text) },
		.arch = { sizeof(tail.arch.text), ARCH_NAME },
		.cpus = { sysconf(_SC_NPROCESSORS_CONF), sysconf(_SC_NPROCESSORS_ONLN) },
	};
	struct utsname system;

	uname(&system);
	memcpy(tail.release.text, system.release, sizeof(system.release));
	fwrite(&tail, sizeof(tail), 1, file->stream);
}

int sample_file__finish(struct sample_file *file, uint64_t dropped)
{
	struct {
		struct perf_event_header header;
		uint64_t count, ids, time_ns;
	} lost = { { PERF_RECORD_LOST_SAMPLES, 0, sizeof(lost) }, dropped };
	uint64_t size;
	int err;

	if (dropped)
		fwrite(&lost, sizeof(lost), 1, file->stream);
	size = ftello(file->stream);
	write_tail(file, size);
	err = sample_file__flush(file);
	if (err)
		return err;
	rewind(file->stream);
	write_head(file, size - sizeof(struct file_head));
	return sample_file__flush(file);
}

void sample_file__close(struct sample_file *file)
{
	fclose_pointer(&file->stream);
	vec_free(&file->data.attrs);
	replacement_writer__free(&file->functions);
}
