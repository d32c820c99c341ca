// SPDX-License-Identifier: BSD-2-Clause
#include "reports/report.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"

typedef void (*writer_fn)(const struct profile *profile, FILE *out);

static const writer_fn writers[] = {
#define REPORT(option, help) option##__write,
#include "reports/formats.def"
#undef REPORT
};

bool report_paths__any(const struct report_paths *paths)
{
	for (size_t i = 0; i < NR_REPORT_FORMATS; i++) {
		if (paths->of[i])
			return true;
	}
	return false;
}

bool report_paths__include(const struct report_paths *paths, const char *path)
{
	for (size_t i = 0; i < NR_REPORT_FORMATS; i++) {
		if (paths->of[i] && !strcmp(paths->of[i], path))
			return true;
	}
	return false;
}

static int write_report(const char *path, writer_fn write_to, const struct profile *profile)
{
	__cleanup_new_file struct new_file file = {};
	int err;

	if (!path)
		return 0;
	if (!strcmp(path, "-")) {
		write_to(profile, stdout);
		/* A reader such as `head` may have had enough. */
		err = (fflush(stdout) || ferror(stdout)) && errno != EPIPE ? -errno : 0;
	} else if (!(err = new_file__open(&file, AT_FDCWD, path))) {
		mode_t mask = umask(0);

		/* Unlike the samples, these hold nothing but names, and are made to be shown. */
		umask(mask);
		fchmod(fileno(file.stream), 0666 & ~mask);
		write_to(profile, file.stream);
		err = new_file__commit(&file);
	}
	return err ? log_error(err, "cannot write %s: %s", path, file__explain(err)) : 0;
}

int reports__write(const struct report_paths *paths, struct profile *profile)
{
	int err = 0;

	call_tree__sort(&profile->tree);
	for (size_t i = 0; !err && i < NR_REPORT_FORMATS; i++)
		err = write_report(paths->of[i], writers[i], profile);
	return err;
}
