// SPDX-License-Identifier: BSD-2-Clause
/* An instrumented binary, whose own bytes also stand in for its process's memory. */
#include <sys/mman.h>

#include "base/files.h"
#include "counters/snapshot.h"

#define MAX_FUZZED_BYTES (1U << 20)

static bool is_small(const struct profraw *layout)
{
	for (enum profraw_part part = 0; part < NR_PROFRAW_PARTS; part++) {
		if (layout->sections[part].size > MAX_FUZZED_BYTES)
			return false;
	}
	return true;
}

static void take_snapshot(const struct program *program, int fd)
{
	__cleanup_fclose FILE *written = fdopen(memfd_create("profraw", 0), "w+");
	const struct target target = { .dir = -1, .mem = fd };
	struct baseline baseline = {};
	struct profraw_places places;
	struct snapshot snapshot;

	snapshot__init(&snapshot, program, 0);
	profraw__locate(&snapshot.profile, fd, &places);
	if (!snapshot__read_live(&snapshot, &target)) {
		baseline__set(&baseline, &snapshot);
		if (!snapshot__write(&snapshot, &baseline, &target, written) && !fflush(written) &&
		    profraw__locate(&snapshot.profile, fileno(written), &places))
			abort();
	}
	baseline__free(&baseline);
	snapshot__free(&snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup_close int fd = memfd_create("binary", 0);
	struct program program = {};
	struct jit_binary *binary;

	if (file__write(fd, data, size) || binary__open(fd, "binary", &binary))
		return 0;
	if (program__is_instrumented(binary) && !program__open(&program, binary) &&
	    is_small(&program.layout))
		take_snapshot(&program, fd);
	program__close(&program);
	binary__free(binary);
	return 0;
}
