/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A folder laid out as perf's build-id cache: .build-id/xx/rest links to PATH/ID, which holds the
 * files of one binary under fixed names, such as `elf` and `debug`.
 */
#ifndef JITSNOOP_BUILD_ID_CACHE_H
#define JITSNOOP_BUILD_ID_CACHE_H

#include "formats/build_id.h"

/* Where perf looks, unless its configuration says otherwise. NULL if there is no such place. */
char *build_id_cache__find(void);
/* NULL if there is no cache or no id. */
char *build_id_cache__path(const char *cache, const struct build_id *id, const char *name);
/* Copies what `fd` holds, unless the cache has that file. `path` is where the binary was. */
int build_id_cache__add(const char *cache, const char *path, const struct build_id *id,
			const char *name, int fd);
/* The same for an ELF file of our own, which is linked if that can be done. */
int build_id_cache__add_own(const char *cache, const char *path, const struct build_id *id);

#endif
