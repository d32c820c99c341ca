/* SPDX-License-Identifier: BSD-2-Clause */
/* What is known about each file that targets execute, so that it is parsed once. Thread-safe. */
#ifndef JITSNOOP_CATALOG_H
#define JITSNOOP_CATALOG_H

#include "observer/probes.h"
#include "runtimes/registry.h"

/* A binary that holds a runtime, or that a sink wants. */
struct file {
	struct file *prev, *next;
	struct catalog *catalog;
	struct file_id id;
	size_t references;
	uint64_t idle_since_ns;

	struct jit_binary *binary;
	struct probes probes;
	bool incidental; /* it matters only in a process that has JIT code */
	uint8_t detections[]; /* enum jit_detection, for each runtime in turn */
};

typedef VEC(struct file *) files_t;
typedef bool (*binary_filter_fn)(void *context, struct probes *probes);

/* `kernel` may be NULL. Files that `wanted` accepts are kept even if they hold no runtime. */
struct catalog *catalog__new(struct kernel *kernel, const runtimes_t *runtimes,
			     binary_filter_fn wanted, void *context);
void catalog__free(struct catalog *catalog);
/* Gives a reference, or NULL for an ordinary binary. -ENOEXEC if the file is not ELF. */
int catalog__look_up(struct catalog *catalog, int path_fd, const char *name, struct file **result);
/* Machine-wide, has a process be looked at also when it maps a file that is incidental. */
void catalog__report_incidental(struct catalog *catalog);
/* Gives a reference to the file that has this probe site, or NULL. */
struct file *catalog__find_site(struct catalog *catalog, uint32_t site);
/* Frees files that have long been unused. True if some file has lost its probes. */
bool catalog__maintain(struct catalog *catalog);
/*
 * Removes the machine-wide probes, and with them the last leases. No other thread may be using it.
 */
void catalog__withdraw_probes(struct catalog *catalog);

struct file *file__get(struct file *file);
void file__put(struct file *file);
/* Adds a reference to the list, unless it has one. */
void files__add(files_t *files, struct file *file);
void files__free(files_t *files);

#endif
