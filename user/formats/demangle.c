// SPDX-License-Identifier: BSD-2-Clause
#include "formats/demangle.h"

#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

struct output {
	char *text;
	size_t length;
	jmp_buf too_long;
};

/* A short symbol can stand for gigabytes. This demangler allocates nothing, so it can be left. */
static void append(const char *piece, size_t length, void *context)
{
	struct output *output = context;

	if (length >= MAX_DEMANGLED_BYTES - output->length)
		longjmp(output->too_long, 1);
	memcpy(output->text + output->length, piece, length);
	output->length += length;
	output->text[output->length] = '\0';
}

static bool fill(struct output *output, const char *symbol, int options)
{
	if (setjmp(output->too_long))
		return false;
	return cplus_demangle_v3_callback(symbol, options, append, output) && output->length;
}

const char *demangle(const char *symbol, bool with_parameters, char buffer[MAX_DEMANGLED_BYTES])
{
	struct output output = { buffer };
	int options = DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0);

	return fill(&output, symbol, options) ? buffer : symbol;
}
