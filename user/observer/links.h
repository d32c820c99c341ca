/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Uprobe links: uprobe_multi where the kernel has it, classic ones elsewhere. Closing a link waits
 * for the kernel's grace periods, 0.1 s for a classic one, so it is done on other threads.
 */
#ifndef JITSNOOP_LINKS_H
#define JITSNOOP_LINKS_H

#include <bpf/libbpf.h>

#include "base/util.h"

#define MAX_CLOSE_BACKLOG 128

struct link {
	struct bpf_link *classic;
	int multi_fd;
};

typedef VEC(struct link) links_t;

struct uprobes {
	struct bpf_program *program;
	bool multi; /* the program was loaded after links__prepare_multi() */
	int file_fd;
	const uint64_t *offsets;
	const uint64_t *cookies;
	size_t count;
	pid_t tid; /* 0 for every process. For a multi link it must be the main thread's */
};

bool links__multi_works(void);
/* Has this process the capability that classic links need? */
bool links__classic_are_allowed(void);
void links__prepare_multi(struct bpf_object *object);
/* Adds to `links` what it attaches, also when it fails part way. */
int links__attach(links_t *links, const struct uprobes *uprobes);
/* Both leave `links` empty. */
void links__close_later(links_t *links);
void links__close_now(links_t *links);
/* True while so many links wait to be closed that no more should be made. */
bool links__congested(void);
void links__wait_until_closed(void);

#endif
