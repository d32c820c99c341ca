// SPDX-License-Identifier: BSD-2-Clause
#include "counters/merging.h"

#include "base/log.h"
#include "base/programs.h"
#include "base/text.h"
#include "formats/profraw.h"
#include "recording/layout.h"

/* Distributions put the release in the name. */
static char *find_tool(const struct profraw_version *version)
{
	for (unsigned int llvm = version->first_llvm; llvm <= version->last_llvm; llvm++) {
		__cleanup_free char *name = xasprintf("llvm-profdata-%u", llvm);
		__cleanup_free char *path = programs__find(name);

		if (path)
			return take(name, NULL);
	}
	return xstrdup("llvm-profdata");
}

static void print_releases(const struct profraw_version *version)
{
	if (version->first_llvm == version->last_llvm)
		log_info("raw version %u is read by LLVM %u; merge it with:", version->number,
			 version->first_llvm);
	else
		log_info("raw version %u is read by LLVM %u to %u; merge it with:", version->number,
			 version->first_llvm, version->last_llvm);
}

static bool are_alike(const builds_t *builds)
{
	vec_for_each(build, builds) {
		if (build->version_word != builds->items->version_word)
			return false;
	}
	return true;
}

/* It does not go through the log, which would cut it and add a prefix: it is for pasting. */
static void print_command(const builds_t *builds, const char *dir, uint64_t version_word,
			  size_t number)
{
	const struct profraw_version *version = profraw__version(version_word);
	const char *options = version_word & PROFRAW_DEBUG_INFO ? " --debug-info=BINARY" : "";
	__cleanup_free char *tool = find_tool(version);

	print_releases(version);
	if (are_alike(builds)) {
		fprintf(stderr,
			"  %s merge -o merged.profdata%s %s/" COUNTERS_FOLDER "/*/*.profraw\n",
			tool, options, dir);
		return;
	}
	fprintf(stderr, "  %s merge -o merged-%zu.profdata%s", tool, number, options);
	vec_for_each(build, builds) {
		if (build->version_word == version_word)
			fprintf(stderr, " %s/" COUNTERS_FOLDER "/%s/*.profraw", dir, build->folder);
	}
	fputc('\n', stderr);
}

void merging__print_commands(const builds_t *builds, const char *dir)
{
	__cleanup_free char *quoted = text__quote(dir);
	size_t printed = 0;

	vec_for_each(build, builds) {
		const struct build *first = builds->items;

		while (first->version_word != build->version_word)
			first++;
		if (first == build)
			print_command(builds, quoted, build->version_word, ++printed);
	}
}
