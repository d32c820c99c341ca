// SPDX-License-Identifier: BSD-2-Clause
/*
 * perf's clock is measured by taking a page fault, which perf stamps, between two readings of
 * CLOCK_MONOTONIC. The narrowest of a few such brackets is some microseconds wide.
 */
#include "recording/clocks.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/files.h"

#define BRACKETS 4
#define RING_BYTES (2 * page_bytes())

const struct clock_name clock_names[NR_CLOCKS] = {
	{ CLOCK_PERF, "perf" },	    { CLOCK_MONOTONIC_RAW, "raw" }, { CLOCK_BOOTTIME, "boot" },
	{ CLOCK_REALTIME, "real" }, { CLOCK_TAI, "tai" },	    { CLOCK_LOCAL, "local" },
};

struct clock_meter {
	int fd;
	struct perf_event_mmap_page *ring;
	char *pages;
};

struct fault_sample {
	struct perf_event_header header;
	uint64_t time_ns;
};

void boot_id__read(char id[BOOT_ID_LENGTH + 1])
{
	__cleanup_close int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);

	id[file__read_at(fd, id, BOOT_ID_LENGTH, 0) ? 0 : BOOT_ID_LENGTH] = '\0';
}

struct clock_meter *clock_meter__new(void)
{
	struct clock_meter *meter = xcalloc(1, sizeof(*meter));
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TIME,
		.disabled = 1,
	};

	meter->fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	meter->ring = mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, meter->fd, 0);
	meter->pages =
		mmap(NULL, BRACKETS * page_bytes(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return meter;
}

static bool measure_perf_clock(struct clock_meter *meter, int64_t *offset_ns)
{
	uint64_t narrowest = NEVER;

	if (meter->ring == MAP_FAILED || meter->pages == MAP_FAILED)
		return false;
	madvise(meter->pages, BRACKETS * page_bytes(), MADV_DONTNEED);
	ioctl(meter->fd, PERF_EVENT_IOC_ENABLE, 0);
	for (size_t i = 0; i < BRACKETS; i++) {
		uint64_t head = read_shared(meter->ring->data_head), before = now_ns(), width;
		const struct fault_sample *sample =
			(void *)((char *)meter->ring + page_bytes() + head % page_bytes());

		(void)*(volatile char *)&meter->pages[i * page_bytes()];
		width = now_ns() - before;
		if (read_shared(meter->ring->data_head) == head + sizeof(*sample) &&
		    width < narrowest && head % page_bytes() + sizeof(*sample) <= page_bytes() &&
		    sample->header.type == PERF_RECORD_SAMPLE) {
			narrowest = width;
			*offset_ns = (int64_t)(sample->time_ns - before - width / 2);
		}
	}
	ioctl(meter->fd, PERF_EVENT_IOC_DISABLE, 0);
	write_shared(meter->ring->data_tail, meter->ring->data_head);
	return narrowest != NEVER;
}

static int64_t measure_clock(clockid_t id)
{
	uint64_t narrowest = NEVER;
	int64_t offset_ns = 0;

	for (size_t i = 0; i < BRACKETS; i++) {
		uint64_t before = now_ns(), time_ns = kernel_clock_ns(id),
			 width = now_ns() - before;

		if (width < narrowest) {
			narrowest = width;
			offset_ns = (int64_t)(time_ns - before - width / 2);
		}
	}
	return offset_ns;
}

void clock_meter__read(struct clock_meter *meter, struct clock_reading *reading)
{
	reading->time_ns = now_ns();
	for (size_t i = 0; i < NR_CLOCKS; i++) {
		clockid_t id = clock_names[i].id;
		int64_t *offset_ns = &reading->offsets_ns[i];

		if (id == CLOCK_PERF) {
			reading->known[i] = measure_perf_clock(meter, offset_ns);
			continue;
		}
		*offset_ns = id == CLOCK_LOCAL ? (int64_t)monotonic_offset_ns : measure_clock(id);
		reading->known[i] = id != CLOCK_LOCAL || *offset_ns;
	}
}

void clock_meter__free(struct clock_meter *meter)
{
	if (!meter)
		return;
	if (meter->ring != MAP_FAILED)
		munmap(meter->ring, RING_BYTES);
	if (meter->pages != MAP_FAILED)
		munmap(meter->pages, BRACKETS * page_bytes());
	close_pointer(&meter->fd);
	free(meter);
}
