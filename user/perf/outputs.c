// SPDX-License-Identifier: BSD-2-Clause
#include "perf/outputs.h"

#include "base/files.h"
#include "base/log.h"

static int check_is_no_input(const struct export_options *options, const char *path)
{
	if (!path || !strcmp(path, "-") || !file__is_same(path, options->input))
		return 0;
	return log_error(-EEXIST, "%s is the input; give another path", path);
}

int outputs__check(const struct export_options *options)
{
	int err = output__check(options->output);

	for (size_t i = 0; !err && i < NR_REPORT_FORMATS; i++)
		err = check_is_no_input(options, options->reports.paths[i]);
	err = err ?: check_is_no_input(options, options->archive);
	err = err ?: reports__check(&options->reports);
	return err || !options->archive ? err : output__check(options->archive);
}
