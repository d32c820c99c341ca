/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the sampler knows of its processes: their mappings and their threads' names. Each fact goes
 * both to the unwinder's table and to the file.
 */
#ifndef JITSNOOP_SAMPLER_PROCESSES_H
#define JITSNOOP_SAMPLER_PROCESSES_H

#include "sampler/output.h"
#include "stacks/tasks.h"

#define NR_VERSIONS 1024

struct process_exit {
	uint32_t pid;
	uint64_t time_ns;
};

struct processes {
	struct sample_file *file;
	struct natives natives;
	struct tasks tasks;
	/* A bit for each PID: its mappings are in the table; an earlier process has had it. */
	uint8_t *known, *ended;
	VEC(struct process_exit) exits; /* of those that are still known */
	uint32_t versions[NR_VERSIONS]; /* by PID, and shared by some */
	size_t opened; /* binaries, ahead of their first samples */
	const struct native *last_opened;
};

void processes__init(struct processes *processes, struct sample_file *file);
/* This and those that follow write to the file. */
void processes__add_kernel(struct processes *processes, bool finds_scheduler);
bool processes__know(const struct processes *processes, pid_t pid);
/* Reads a process from /proc, unless it is known by now. It has run since before `time_ns`. */
void processes__add_running(struct processes *processes, pid_t pid, uint64_t time_ns);
/* Takes one of the kernel's records. */
int processes__add_record(void *processes, const struct perf_record *record);
/* Every sample before that time has been taken in, and the table is sorted. */
void processes__age(struct processes *processes, uint64_t time_ns);
/* Opens the binaries that have been mapped, before they can be deleted or their containers end. */
void processes__open_binaries(struct processes *processes);
/* Gives up what only samples from before that time would need. */
void processes__forget(struct processes *processes, uint64_t before_ns);
void processes__free(struct processes *processes);

/* It stays the same as long as each address of the process that has had code has that code. */
static inline uint32_t processes__version(const struct processes *processes, uint32_t pid)
{
	return processes->versions[pid % NR_VERSIONS];
}

static inline void processes__note_change(struct processes *processes, uint32_t pid)
{
	processes->versions[pid % NR_VERSIONS]++;
}

#endif
