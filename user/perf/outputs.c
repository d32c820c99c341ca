// SPDX-License-Identifier: BSD-2-Clause
#include "perf/outputs.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"

typedef void (*tree_writer_fn)(const struct call_tree *tree, FILE *out);

static int check_path(const char *path)
{
	__cleanup_free char *copy = xstrdup(path);
	int err = new_file__check(AT_FDCWD, path);

	if (!err && access(dirname(copy), W_OK))
		err = -errno;
	return err ? log_error(err, "cannot write %s: %s", path, file__explain(err)) : 0;
}

int outputs__check(const struct export_options *options)
{
	const char *others[] = { options->folded, options->flamegraph, options->archive };
	int err = check_path(options->output);

	for (size_t i = 0; !err && i < ARRAY_SIZE(others); i++) {
		if (!others[i] || !strcmp(others[i], "-"))
			continue;
		if (file__is_same(others[i], options->input))
			return log_error(-EEXIST, "%s is the input; give another path", others[i]);
		err = check_path(others[i]);
	}
	return err;
}

static int write_tree(const char *path, tree_writer_fn write_to, const struct call_tree *tree)
{
	__cleanup_new_file struct new_file file = {};
	int err;

	if (!path)
		return 0;
	if (!strcmp(path, "-")) {
		write_to(tree, stdout);
		/* A reader such as `head` may have had enough. */
		err = (fflush(stdout) || ferror(stdout)) && errno != EPIPE ? -errno : 0;
	} else if (!(err = new_file__open(&file, AT_FDCWD, path))) {
		mode_t mask = umask(0);

		/* Unlike the samples, these hold nothing but names, and are made to be shown. */
		umask(mask);
		fchmod(fileno(file.stream), 0666 & ~mask);
		write_to(tree, file.stream);
		err = new_file__commit(&file);
	}
	return err ? log_error(err, "cannot write %s: %s", path, file__explain(err)) : 0;
}

int outputs__write_tree(const struct export_options *options, struct call_tree *tree)
{
	int err;

	call_tree__sort(tree);
	err = write_tree(options->folded, call_tree__write_folded, tree);
	return err ?: write_tree(options->flamegraph, call_tree__write_svg, tree);
}
