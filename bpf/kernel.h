/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel types that the programs use. CO-RE finds each field in the running kernel. */
#ifndef JITSNOOP_BPF_KERNEL_H
#define JITSNOOP_BPF_KERNEL_H

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#ifdef __aarch64__
#include "arm64.h"
#else
#include "x86_64.h"
#endif

/* The smallest page. Where the real size matters, the loader gives it. */
#define PAGE_SIZE 4096ULL
#define PROT_EXEC 0x4
#define MAP_SHARED 0x01
#define MAP_ANONYMOUS 0x20
#define VM_EXEC 0x04
#define VM_MAYSHARE 0x80
#define PF_KTHREAD 0x00200000
#define TASK_INTERRUPTIBLE 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define SIGNAL_GROUP_EXIT 0x00000004
#define ENOENT 2
#define MAX_ERRNO 4095

/* A hash map that takes memory only for the entries that it has. */
#define SPARSE_MAP(name, key_type, value_type, entries) \
	struct {                                        \
		__uint(type, BPF_MAP_TYPE_HASH);        \
		__uint(map_flags, BPF_F_NO_PREALLOC);   \
		__uint(max_entries, entries);           \
		__type(key, key_type);                  \
		__type(value, value_type);              \
	} name SEC(".maps")

/*
 * Linux 6.1 verifies a single round of a bpf_loop(), and removes the branches that this round
 * cannot take. So whatever one round leaves for the next must be forgotten before the loop: this
 * keeps its value, and hides it from the verifier. It must hold no pointer.
 */
#define forget(variable)                                                   \
	({                                                                 \
		typeof(variable) known = (variable);                       \
		bpf_probe_read_kernel(&(variable), sizeof(known), &known); \
	})

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	int counter;
} atomic_t;

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct kernfs_node {
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct signal_struct {
	atomic_t live;
	unsigned int flags;
};

struct mm_struct {
	unsigned long start_code;
	unsigned long start_stack;
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int flags;
	int pid;
	int tgid;
	char comm[16];
	__u64 start_boottime;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct signal_struct *signal;
	struct css_set *cgroups;
	struct mm_struct *mm;
	unsigned int __state;
	struct sched_entity se;
	struct thread_struct thread;
};

struct bpf_iter__task {
	struct task_struct *task;
};

struct super_block {
	__u32 s_dev;
};

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

struct inode {
	unsigned long i_ino;
	long long i_size;
	struct super_block *i_sb;
	__s64 i_ctime_sec;
	__u32 i_ctime_nsec;
};

struct inode___6_6 {
	struct timespec64 __i_ctime;
};

struct inode___6_1 {
	struct timespec64 i_ctime;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct qstr d_name;
};

struct path {
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	unsigned long vm_flags;
	struct file *vm_file;
};

#pragma clang attribute pop

#endif
