// SPDX-License-Identifier: BSD-2-Clause
#include "export/outputs.h"

#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"

typedef void (*tree_writer_fn)(const struct call_tree *tree, FILE *out);

static bool is_same_file(const char *first, const char *second)
{
	struct stat a, b;

	return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static int check_path(const char *path)
{
	__cleanup_free char *copy = xstrdup(path);
	int err = new_file__check(AT_FDCWD, path) ?: access(dirname(copy), W_OK) ? -errno : 0;

	return err ? log_error(err, "cannot write %s: %s", path, file__explain(err)) : 0;
}

int outputs__check(const struct export_options *options)
{
	const char *others[] = { options->folded, options->flamegraph, options->archive };
	int err = check_path(options->output);

	for (size_t i = 0; !err && i < ARRAY_SIZE(others); i++) {
		if (!others[i] || !strcmp(others[i], "-"))
			continue;
		err = is_same_file(others[i], options->input)
			      ? log_error(-EEXIST, "%s is the input; give another path", others[i])
			      : check_path(others[i]);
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
	call_tree__sort(tree);
	return write_tree(options->folded, call_tree__write_folded, tree)
		       ?: write_tree(options->flamegraph, call_tree__write_svg, tree);
}

static void summarize_names(const struct export_result *result)
{
	if (result->unobserved_samples)
		log_warn("%" PRIu64
			 " samples were taken before or after the recording, and have no JIT names",
			 result->unobserved_samples);
	if (result->lost_events)
		log_warn("the recording lost %" PRIu64
			 " events; code that they may have changed has only its region's label",
			 result->lost_events);
	if (!result->jit_samples) {
		log_info("none of the %" PRIu64 " samples is in JIT code that was recorded",
			 result->samples);
		return;
	}
	/* Rounded down, so that 100% means all. */
	log_info("named %" PRIu64 " of %" PRIu64 " JIT samples (%" PRIu64 ".%" PRIu64
		 "%%); %" PRIu64 " samples in all",
		 result->named_samples, result->jit_samples,
		 result->named_samples * 100 / result->jit_samples,
		 result->named_samples * 1000 / result->jit_samples % 10, result->samples);
}

void outputs__summarize(const struct export_options *options, const struct export_result *result)
{
	__cleanup_free char *output = text__quote(options->output);
	__cleanup_free char *archive = text__quote(options->archive ?: "");

	summarize_names(result);
	stack_stats__summarize(&result->stacks);
	if (options->archive)
		log_info(
			"on another machine: mkdir -p ~/.debug && tar xf %s -C ~/.debug && perf report -i ~/.debug/perf.data",
			archive);
	if (options->marker)
		log_info("next: perf inject --jit -i - -o jit.data < %s", output);
	else if (result->stacks.deepest > PERF_MAX_STACK_DEPTH)
		log_info("look further with: perf report -i %s --max-stack %zu", output,
			 result->stacks.deepest);
	else
		log_info("look further with: perf report -i %s", output);
}
