/* SPDX-License-Identifier: BSD-2-Clause */
/* From a MethodDesc to "Namespace.Type`1[Argument]::Method[Argument](parameters)". */
#ifndef JITSNOOP_DOTNET_NAMES_H
#define JITSNOOP_DOTNET_NAMES_H

#include "formats/ecma335.h"
#include "runtimes/reader.h"

struct clr_namer {
	struct reader reader;
	struct clr_module *modules; /* those whose metadata is open */
	size_t types_left; /* for the current name */
	struct ecma335_text name;
	const char *dynamic_name; /* the part of `name` that a dynamic method was given, or NULL */
};

void clr_namer__free(struct clr_namer *namer);
/* Sets `name` and `dynamic_name`. */
int clr_namer__spell(struct clr_namer *namer, uint64_t method);

#endif
