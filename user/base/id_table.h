/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An array of distinct items, which are known by their places in it. It costs some 8 bytes an item
 * where uthash takes 56, for the tables that have millions.
 */
#ifndef JITSNOOP_ID_TABLE_H
#define JITSNOOP_ID_TABLE_H

#include "base/util.h"

struct id_index {
	uint32_t *slots; /* an item's place plus 1, or 0 */
	size_t size;
};

/* All zeros is an empty one. It can be read like a VEC. */
#define ID_TABLE(type)                 \
	struct {                       \
		type *items;           \
		size_t count;          \
		size_t capacity;       \
		struct id_index index; \
	}

/*
 * Gives the place of the item that begins with the same `key_size` bytes, after adding this one if
 * there is none. A key is a multiple of 8 bytes, and has no padding.
 */
#define id_table__add_by_key(table, item, key_size)                                     \
	({                                                                              \
		const typeof(*(table)->items) *wanted_item = (item);                    \
		uint32_t *item_slot =                                                   \
			id_index__find(&(table)->index, (table)->items, (table)->count, \
				       sizeof(*wanted_item), wanted_item, key_size);    \
                                                                                        \
		if (!*item_slot) {                                                      \
			*vec_add(table) = *wanted_item;                                 \
			*item_slot = (table)->count;                                    \
		}                                                                       \
		*item_slot - 1;                                                         \
	})
#define id_table__add(table, item) id_table__add_by_key(table, item, sizeof(*(table)->items))
#define id_table__free(table) (free((table)->index.slots), vec_free(table))

/* The key's slot, or the empty one that it is to take. */
uint32_t *id_index__find(struct id_index *index, const void *items, size_t count, size_t item_size,
			 const void *key, size_t key_size);

#endif
