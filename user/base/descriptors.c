// SPDX-License-Identifier: BSD-2-Clause
#include "base/descriptors.h"

#include <sys/resource.h>

/* For BPF's programs and maps, and for what each thread has open for a moment. */
#define UNSHARED_DESCRIPTORS 128

static const unsigned int eighths[NR_DESCRIPTOR_USES] = {
	[DESCRIPTORS_LINKS] = 5,
	[DESCRIPTORS_BINARIES] = 1,
	[DESCRIPTORS_CACHED] = 2,
};

static size_t shared = SIZE_MAX;
static size_t claimed[NR_DESCRIPTOR_USES];

void descriptors__raise_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	shared = limit.rlim_max - MIN(limit.rlim_max * 3 / 4, UNSHARED_DESCRIPTORS);
}

bool descriptors__claim(enum descriptor_use use, size_t count)
{
	if (add_shared(claimed[use], count) + count <= shared / 8 * eighths[use])
		return true;
	descriptors__release(use, count);
	return false;
}

void descriptors__release(enum descriptor_use use, size_t count)
{
	add_shared(claimed[use], -count);
}
