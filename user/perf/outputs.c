// SPDX-License-Identifier: BSD-2-Clause
#include "perf/outputs.h"

#include <libgen.h>

#include "base/files.h"
#include "base/log.h"

static int check_path(const char *path)
{
	__cleanup_free char *copy = xstrdup(path);
	int err = new_file__check(AT_FDCWD, path);

	if (!err && access(dirname(copy), W_OK))
		err = -errno;
	return err ? log_error(err, "cannot write %s: %s", path, file__explain(err)) : 0;
}

static int check_other(const struct export_options *options, const char *path)
{
	if (!path || !strcmp(path, "-"))
		return 0;
	if (file__is_same(path, options->input))
		return log_error(-EEXIST, "%s is the input; give another path", path);
	return check_path(path);
}

int outputs__check(const struct export_options *options)
{
	int err = check_path(options->output);

	for (size_t i = 0; !err && i < NR_REPORT_FORMATS; i++)
		err = check_other(options, options->reports.of[i]);
	return err ?: check_other(options, options->archive);
}
