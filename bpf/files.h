/* SPDX-License-Identifier: BSD-2-Clause */
/* What backs an address, and whether it is a file that is known to hold no JIT. */
#ifndef JITSNOOP_BPF_FILES_H
#define JITSNOOP_BPF_FILES_H

#include "maps.h"

struct vma_info {
	struct file *file;
	__u64 flags;
};

static long read_vma(struct task_struct *task, struct vm_area_struct *vma, struct vma_info *info)
{
	info->file = BPF_CORE_READ(vma, vm_file);
	info->flags = BPF_CORE_READ(vma, vm_flags);
	return 0;
}

/* False if nothing is mapped there, or if another thread is changing the address space. */
static __always_inline bool find_vma(__u64 address, struct vma_info *info)
{
	return !bpf_find_vma(bpf_get_current_task_btf(), address, read_vma, info, 0);
}

/* The top bit of the nanoseconds is a flag since Linux 6.13. */
static __always_inline __u64 ctime_ns(struct inode *inode)
{
	struct inode___6_6 *inode_6_6 = (void *)inode;
	struct inode___6_1 *inode_6_1 = (void *)inode;

	if (bpf_core_field_exists(inode_6_1->i_ctime))
		return BPF_CORE_READ(inode_6_1, i_ctime.tv_sec) * 1000000000 +
		       BPF_CORE_READ(inode_6_1, i_ctime.tv_nsec);
	if (bpf_core_field_exists(inode_6_6->__i_ctime))
		return BPF_CORE_READ(inode_6_6, __i_ctime.tv_sec) * 1000000000 +
		       BPF_CORE_READ(inode_6_6, __i_ctime.tv_nsec);
	return BPF_CORE_READ(inode, i_ctime_sec) * 1000000000 +
	       (BPF_CORE_READ(inode, i_ctime_nsec) & 0x7fffffff);
}

static __always_inline void read_file_id(struct file *file, struct file_id *id)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);

	id->ino = BPF_CORE_READ(inode, i_ino);
	id->size = BPF_CORE_READ(inode, i_size);
	id->ctime_ns = ctime_ns(inode);
	id->dev = BPF_CORE_READ(inode, i_sb, s_dev);
	id->reserved = 0;
}

static __always_inline bool is_quiet_file_at(__u64 address)
{
	struct vma_info vma = {};
	struct file_id id;

	if (!find_vma(address, &vma) || !vma.file)
		return false;
	read_file_id(vma.file, &id);
	return bpf_map_lookup_elem(&quiet_files, &id);
}

#endif
