/* SPDX-License-Identifier: BSD-2-Clause */
/* /etc/ld.so.cache, glibc's index of the libraries in the system's folders. */
#ifndef JITSNOOP_LD_CACHE_H
#define JITSNOOP_LD_CACHE_H

#include "base/util.h"

/* Adds the path of each library that has this name. A cache of another format has none. */
void ld_cache__find(const bytes_t *cache, const char *name, strings_t *paths);

#endif
