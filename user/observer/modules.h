/* SPDX-License-Identifier: BSD-2-Clause */
/* The modules of a process: adds them, binds them to their runtimes, and removes them. */
#ifndef JITSNOOP_MODULES_H
#define JITSNOOP_MODULES_H

#include "observer/module.h"
#include "observer/process.h"

/* A private executable mapping that has been found to be of an ELF file. */
struct elf_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t inode;
};

/* By ascending start. */
typedef VEC(struct elf_mapping) elf_mappings_t;

void modules__init(struct process *process);
void modules__free(struct process *process);
void modules__clear(struct process *process);
void modules__fork(struct process *parent, struct process *child, uint64_t time_ns);

/* Gives the module, which may be known already, or NULL if the process has too many. */
struct module *modules__add(struct process *process, struct file *file, uint64_t bias,
			    uint64_t seen_ns);
/* Binds and probes those that wait for it. They have been mapped since `since_ns`. */
void modules__bind_all(struct process *process, uint64_t since_ns);
/*
 * The bound module that a hit came from. The hit alone is enough to make one, so a process can be
 * decoded even if it ended before its mappings were read. NULL if the site is gone.
 */
struct module *modules__for_hit(struct process *process, const struct hit_event *hit,
				const struct site **site);
/* Removes those whose files have lost their probes to a writer. They are examined afresh. */
void modules__remove_stale(struct process *process);
void modules__unmap(struct process *process, uint64_t start, uint64_t end, uint64_t time_ns);

/* Takes over the list of all ELF mappings that a scan has found. */
void modules__set_examined(struct process *process, elf_mappings_t mappings);
bool modules__was_examined(const struct process *process, const struct jit_mapping *mapping);
/* Does any of them overlap the range? */
bool modules__overlap(const struct process *process, uint64_t start, uint64_t end);
/* Have the mappings been read since the exec, and since a module was last removed? */
bool modules__are_scanned(const struct process *process);

#endif
