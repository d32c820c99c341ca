// SPDX-License-Identifier: BSD-2-Clause
#include "perf/new_data.h"

#include <sys/utsname.h>

#include "arch/arch.h"

struct string_feature {
	uint32_t size;
	char text[68];
};

/* The features that perf and samply ask for. */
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

/* As with perf, a size of 0 says that the file is unfinished. */
static void write_head(const struct perf_data *data, FILE *out, uint64_t data_bytes)
{
	struct file_head head = {
		.header = { .size = sizeof(head.header),
			    .attr_size = sizeof(head.attr) + sizeof(head.ids),
			    .attrs = { sizeof(head.header), sizeof(head.attr) + sizeof(head.ids) },
			    .data = { sizeof(head), data_bytes } },
		.attr = data->attrs.items[0],
	};

	if (data_bytes)
		head.header.features[0] =
			1 << FEATURE_RELEASE | 1 << FEATURE_ARCH | 1 << FEATURE_CPUS;
	memcpy(head.header.magic, "PERFILE2", sizeof(head.header.magic));
	fwrite(&head, sizeof(head), 1, out);
}

void new_data__init(struct perf_data *data, uint64_t period_ns, bool with_chains)
{
	*vec_add(&data->attrs) = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(struct perf_event_attr),
		.config = period_ns ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_CONTEXT_SWITCHES,
		.config2 = PERF_OWN_SAMPLER,
		.sample_period = period_ns ?: 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			       PERF_SAMPLE_PERIOD | (with_chains ? PERF_SAMPLE_CALLCHAIN : 0),
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};
}

void new_data__begin(const struct perf_data *data, FILE *out)
{
	write_head(data, out, 0);
}

void new_data__add_sample(const struct perf_data *data, FILE *out, const struct new_sample *sample)
{
	struct sample_head head = {
		{ PERF_RECORD_SAMPLE, sample->misc, sizeof(head) },
		sample->address,
		sample->pid,
		sample->tid,
		sample->time_ns,
		sample->period,
	};
	uint64_t length = MIN(sample->length, (UINT16_MAX - sizeof(head)) / sizeof(uint64_t) - 1);
	bool has_chain = data->attrs.items->sample_type & PERF_SAMPLE_CALLCHAIN;

	head.header.size += has_chain ? (1 + length) * sizeof(uint64_t) : 0;
	fwrite(&head, sizeof(head), 1, out);
	if (has_chain)
		fwrite(&length, sizeof(length), 1, out);
	if (has_chain && length)
		fwrite(sample->chain, sizeof(uint64_t), length, out);
}

static void write_tail(FILE *out, uint64_t offset)
{
	struct file_tail tail = {
		{ { offset + offsetof(struct file_tail, release), sizeof(tail.release) },
		  { offset + offsetof(struct file_tail, arch), sizeof(tail.arch) },
		  { offset + offsetof(struct file_tail, cpus), sizeof(tail.cpus) } },
		.release = { sizeof(tail.release.text) },
		.arch = { sizeof(tail.arch.text) },
		.cpus = { sysconf(_SC_NPROCESSORS_CONF), sysconf(_SC_NPROCESSORS_ONLN) },
	};
	struct utsname system;

	uname(&system);
	memcpy(tail.release.text, system.release, sizeof(system.release));
	snprintf(tail.arch.text, sizeof(tail.arch.text), "%s", arch->name);
	fwrite(&tail, sizeof(tail), 1, out);
}

int new_data__finish(const struct perf_data *data, FILE *out)
{
	uint64_t size = ftello(out);

	write_tail(out, size);
	if (fseeko(out, 0, SEEK_SET))
		return -errno;
	if (ferror(out))
		return -EIO;
	write_head(data, out, size - sizeof(struct file_head));
	return fflush(out) ? -errno : 0;
}
