/* SPDX-License-Identifier: BSD-2-Clause */
/* The probes of one file, and their attachments to processes. Any thread may use them. */
#ifndef JITSNOOP_PROBES_H
#define JITSNOOP_PROBES_H

#include "observer/guard.h"
#include "observer/kernel.h"
#include "observer/links.h"
#include "target/binary.h"
#include "target/hazards.h"

struct subscriber {
	const struct jit_runtime *runtime;
	const struct jit_probe *probe;
};

/* One program on one instruction. Its hits go to every subscriber. */
struct site {
	uint32_t id;
	uint64_t address;
	uint64_t offset;
	elf_bytes_fn object;
	const char *program;
	union site_config config;
	VEC(struct subscriber) subscribers;
};

struct attachment {
	struct attachment *prev, *next;
	links_t links;
};

/* A sink's own probes in a file. They are guarded, attached and removed along with the sites. */
struct extra_probes {
	/* Completes `uprobes`, which says how to reach the process, and adds to `links`. */
	void (*link)(struct extra_probes *extra, pid_t pid, struct uprobes uprobes, links_t *links);
};

struct probes {
	struct kernel *kernel;
	struct jit_binary *binary;
	VEC(struct site) sites;
	bool is_partial; /* the kernel's map had no room for some of them */
	struct extra_probes *extra; /* or NULL. They are never machine-wide */

	pthread_mutex_t lock;
	struct attachment *attachments;
	struct attachment *machine_wide;
	enum hazard hazard; /* of every process that maps the file */
	bool never_machine_wide; /* some process that maps it has a hazard */
	uint64_t withdrawn_ns; /* when machine-wide probes were removed for that reason, or 0 */
	uint64_t attached_ns; /* when the latest attachment was made */
	struct guard guard; /* set while there are attachments */
	bool stale; /* the file may have changed: it is never probed again */
};

/* Loads the program that serves a runtime's probe. NULL, after one message, if it cannot be. */
struct bpf_program *probe__program(const struct jit_probe *probe, struct kernel *kernel);

/* `kernel` may be NULL, when nothing is going to be attached. */
void probes__init(struct probes *probes, struct kernel *kernel, struct jit_binary *binary,
		  const struct stat *parsed);
void probes__add(struct probes *probes, const struct jit_runtime *runtime);
/* Loads their programs, which takes tens of milliseconds, ahead of an attach. */
void probes__preload(const struct probes *probes);
void probes__free(struct probes *probes);
const struct site *probes__site(const struct probes *probes, uint32_t id);
bool probes__include(const struct probes *probes, const struct jit_probe *probe);

/* `tid` is a live thread of the process. -ESTALE if the file has changed, -E2BIG if partial. */
int probes__attach(struct probes *probes, pid_t pid, pid_t tid, struct attachment **result);
/*
 * Attaches to every process, once, until the probes are freed or withdrawn. -EPERM if they have to
 * be attached to each, because this process or an earlier one has a hazard.
 */
int probes__attach_everywhere(struct probes *probes, enum hazard hazard);
/* A process has copied the file's text. The guard's thread withdraws machine-wide probes. */
void probes__note_copy(struct probes *probes, enum hazard hazard);
/* Removes the machine-wide probes, if there are any, and waits for that. */
void probes__withdraw(struct probes *probes);
void probes__detach(struct probes *probes, struct attachment *attachment, bool wait);
/* Removes the probes that a writer waits for, or that have become unsafe. True if it did. */
bool probes__check_guard(struct probes *probes);
/* Is the content certain to be as it was parsed, whatever has happened to the inode's times? */
bool probes__are_guarded(struct probes *probes);

#endif
