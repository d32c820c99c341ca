/* SPDX-License-Identifier: BSD-2-Clause */
/* uthash, for tables whose handle is called `hh`. */
#ifndef JITSNOOP_HASH_H
#define JITSNOOP_HASH_H

#include <uthash.h>

#include "base/util.h"

/* Empties the table, and hands each entry to `release`. */
#define hash_free(table, release)                                   \
	do {                                                        \
		typeof(table) unlinked = (table);                   \
                                                                    \
		HASH_CLEAR(hh, table);                              \
		while (unlinked)                                    \
			release(take(unlinked, unlinked->hh.next)); \
	} while (0)

#endif
