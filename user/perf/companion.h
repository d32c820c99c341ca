/* SPDX-License-Identifier: BSD-2-Clause */
/* OUT.jit, the folder beside an exported perf.data. These functions log their errors. */
#ifndef JITSNOOP_COMPANION_H
#define JITSNOOP_COMPANION_H

#include "formats/elf_image.h"

struct companion_image {
	char *path;
	struct build_id id;
};

struct companion {
	char *path; /* absolute */
	int dir;
	char *cache; /* NULL if there is none, or once it has failed */
	VEC(struct companion_image) images; /* this export's ELF files */
	strings_t written; /* their names in the folder */
	strings_t created; /* those that were not there before */
	bool is_new;
	bool same_names; /* each file has a folder of its own, and all have one name */
};

int companion__open(struct companion *companion, const char *output, bool same_names);
/* Gives the descriptor of a folder in it, made if need be. This one does not log. */
int companion__open_folder(const struct companion *companion, const char *name);
/* Writes the file, whose name starts with `stem`, and gives its path, which the companion owns. */
int companion__add_image(struct companion *companion, const char *stem, struct elf_image *image,
			 const char **path);
/* With `keep`, removes an earlier export's files; without, this one's. */
void companion__close(struct companion *companion, bool keep);

#endif
