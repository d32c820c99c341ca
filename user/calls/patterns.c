// SPDX-License-Identifier: BSD-2-Clause
#include "calls/patterns.h"

#include "base/text.h"
#include "formats/demangle.h"

static bool any_matches(const patterns_t *patterns, const char *name)
{
	vec_for_each(pattern, patterns) {
		if (text__matches(name, *pattern))
			return true;
	}
	return false;
}

char *patterns__match(const patterns_t *patterns, const char *symbol)
{
	char buffer[MAX_DEMANGLED_BYTES];
	const char *name = demangle(symbol, false, buffer);
	bool matches = any_matches(patterns, symbol);

	if (name != symbol) {
		matches = matches || any_matches(patterns, name);
		name = demangle(symbol, true, buffer);
		matches = matches || any_matches(patterns, name);
	}
	return matches ? text__clean(name, MAX_DEMANGLED_BYTES) : NULL;
}
