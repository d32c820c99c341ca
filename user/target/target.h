/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A read-only view of a process. Every read goes through one folder laid out like /proc/PID, so a
 * saved image (`maps`, a sparse `mem`, `map_files/`) serves as well as a live process.
 */
#ifndef JITSNOOP_TARGET_H
#define JITSNOOP_TARGET_H

#include <sys/types.h>

#include "base/util.h"
#include "jitsnoop/plugin.h"
#include "target/pids.h"

struct target {
	int dir; /* -1 once closed: every read then fails */
	int mem;
	pid_t tid; /* the live thread that `dir` belongs to */
};

#define TARGET_CLOSED ((struct target){ .dir = -1, .mem = -1 })

struct target_status {
	pid_t tgid;
	pid_t ppid;
	pid_t ns_pid; /* as the process itself sees it */
	uid_t uid;
	gid_t gid;
	bool has_memory; /* false for a kernel thread, and for a thread that has ended */
	char comm[16];
};

/* What tells a process from another with its PID, and a program from the next that it runs. */
struct target_identity {
	uint64_t start_ns;
	uint64_t program; /* made of its random addresses; 0 while they are not known */
};

/* Takes a live thread if the main one has ended. -ESRCH if there is none. */
int target__open(struct target *target, pid_t pid);
int target__open_image(struct target *target, const char *folder);
void target__close(struct target *target);

int target__read(const struct target *target, uint64_t address, void *buffer, size_t size);
int target__read_string(const struct target *target, uint64_t address, char *buffer, size_t size);
int target__each_mapping(const struct target *target, jit_mapping_fn fn, void *context);
int target__pages_in_use(const struct target *target, uint64_t start, size_t nr_pages,
			 bool *in_use);
/* An O_PATH descriptor of the very file that is mapped, even if deleted or in a container. */
int target__mapped_file(const struct target *target, const struct jit_mapping *mapping);
/* Opens, for reading, the first regular file among its lowest descriptors whose path matches. */
int target__reopen_file(const struct target *target, const char *glob);

/* An O_PATH descriptor of a path below its root, with further RESOLVE_* flags of openat2(). */
int target__open_in_root(const struct target *target, const char *path, uint64_t resolve);

/* A field of its `stat` file, by its number in proc(5), from 4 up. 0 if it cannot be read. */
uint64_t target__stat_field(const struct target *target, unsigned int number);
/*
 * Is the kernel setting up another program in it? The files of that may be mapped, but its
 * environment may not be there yet. With `is_forked`, any exec since its fork counts.
 */
bool target__is_in_exec(const struct target *target, bool is_forked);
struct target_identity target__identify(const struct target *target, pid_t pid);
/* The program's file name, without its folder, or NULL. */
char *target__program(const struct target *target);

/* When a process was made, by the kernel's CLOCK_BOOTTIME, rounded down to a tick. */
uint64_t target__start_boottime_ns(pid_t pid);
/* The CPU time that all of a process's threads have had, or 0. */
uint64_t target__cpu_ns(pid_t pid);
/* The oldest live thread of a process other than its main one, or 0. */
pid_t target__other_thread(pid_t pid);
/* For any thread's id. -ESRCH if there is no such thread. */
int target__status(pid_t tid, struct target_status *status);

#endif
