// SPDX-License-Identifier: BSD-2-Clause
#include "reports/report.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"

typedef void (*writer_fn)(const struct profile *profile, FILE *out);

static const writer_fn writers[] = {
#define REPORT(option, help) option##__write,
#include "reports/formats.def"
#undef REPORT
};

bool reports__any(const struct report_options *options)
{
	for (size_t i = 0; i < NR_REPORT_FORMATS; i++) {
		if (options->paths[i])
			return true;
	}
	return false;
}

bool reports__go_to(const struct report_options *options, const char *path)
{
	for (size_t i = 0; i < NR_REPORT_FORMATS; i++) {
		if (options->paths[i] && !strcmp(options->paths[i], path))
			return true;
	}
	return false;
}

struct profile reports__new_profile(const struct report_options *options)
{
	return (struct profile){
		.keeps_lines = options->with_lines || options->paths[REPORT_pprof],
		.keeps_threads = true,
		.keeps_times = options->paths[REPORT_html],
		.shows_lines = options->with_lines,
	};
}

int output__check(const char *path)
{
	__cleanup_free char *copy = xstrdup(path);
	int err = new_file__check(AT_FDCWD, path);

	if (!err && access(dirname(copy), W_OK))
		err = -errno;
	return err ? log_error(err, "cannot write %s: %s", path, file__explain(err)) : 0;
}

int reports__check(const struct report_options *options)
{
	int err = 0;

	for (size_t i = 0; !err && i < NR_REPORT_FORMATS; i++) {
		if (options->paths[i] && strcmp(options->paths[i], "-") != 0)
			err = output__check(options->paths[i]);
	}
	return err;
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

int reports__write(const struct report_options *options, const struct profile *profile)
{
	int err = 0;

	for (size_t i = 0; !err && i < NR_REPORT_FORMATS; i++)
		err = write_report(options->paths[i], writers[i], profile);
	return err;
}
