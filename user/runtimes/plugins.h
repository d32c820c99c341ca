/* SPDX-License-Identifier: BSD-2-Clause */
/* Runtimes from shared objects. They run as root, so only files that root controls are loaded. */
#ifndef JITSNOOP_PLUGINS_H
#define JITSNOOP_PLUGINS_H

#include "runtimes/registry.h"

#define NO_STATIC_PLUGINS "the static build loads no plugins; use --probe, or the usual build"

struct plugin {
	char *path;
	const struct jit_runtime *runtime; /* NULL if it was refused */
	char *refusal; /* the cause and the fix */
};

typedef VEC(struct plugin) plugins_t;

/* PREFIX/lib/jitsnoop/plugins, for the PREFIX/bin that this program is in, or NULL. */
char *plugins__installed_folder(void);
/* Adds a runtime for each NAME.so. A plugin that is refused gets a warning, and is no error. */
int plugins__load(const char *folder, runtimes_t *runtimes);
/* All that were tried. None is ever unloaded. */
const plugins_t *plugins__list(void);

#endif
