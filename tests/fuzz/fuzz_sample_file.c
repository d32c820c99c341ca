// SPDX-License-Identifier: BSD-2-Clause
/*
 * A sample file as it is, or else its records, which a mutation would never get past the checksums.
 * Every report is made of what it gives.
 */
#include <assert.h>

#include "base/files.h"
#include "reports/function_list.h"
#include "reports/report.h"
#include "sample_log/query.h"

static char folder[] = "/tmp/fuzz-samples-XXXXXX";

static void remove_folder(void)
{
	file__remove_tree(folder);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	if (!mkdtemp(folder))
		abort();
	return atexit(remove_folder);
}

static void write_file(const uint8_t *data, size_t size)
{
	__cleanup_free char *path = xasprintf("%s/samples-1.bin", folder);
	__cleanup_close int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	__cleanup_vec bytes_t file = {};
	ZSTD_CCtx *stream = NULL;

	if (size && data[0] != 'J') {
		block_file__put_header(&file, NS_PER_MS, (struct time_span){ 0, NEVER });
		block_file__put_block(&file, &stream, &(bytes_t){ (uint8_t *)data, size });
		ZSTD_freeCCtx(stream);
	} else {
		bytes__append(&file, data, size);
	}
	if (file__write(fd, file.items, file.count))
		abort();
}

static void write_reports(const struct profile *profile, struct functions *functions)
{
	__cleanup_fclose FILE *out = fopen("/dev/null", "w");

#define REPORT(option, help) option##__write(profile, out);
#include "reports/formats.def"
#undef REPORT
	functions__finish(functions);
	functions__print(functions, SIZE_MAX, out);
	functions__print_json(functions, SIZE_MAX, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup(profile__clear) struct profile profile = { true, true, true, size & 1 };
	__cleanup(functions__free) struct functions functions = { .by_line = size & 1 };
	struct query query = { .frames = { size & 2, size & 4 },
			       .is_quiet = true,
			       .profile = &profile,
			       .functions = &functions };
	struct selection selection = { { (const char *[]){ folder }, 1 } };
	struct query_result result;

	write_file(data, size);
	for (enum side side = 0; side < (size & 8 ? NR_SIDES : 1); side++) {
		int err = query__run(&query, &selection, side, &result);

		assert(!err && result.selected == profile.sides[side].samples);
		assert(functions.sides[side].weight == profile.sides[side].weight);
		vec_free(&result.covered);
	}
	write_reports(&profile, &functions);
	query__free(&query);
	return 0;
}
