// SPDX-License-Identifier: BSD-2-Clause
/* __jit_debug_register_code: copies the symfile, and the code that an ELF symfile describes. */
#include <linux/elf.h>

#include "code_runs.h"
#include "gdb_jit.h"

#define ELF_MAGIC 0x464c457f
#define MAX_SECTIONS 4096

struct section_scan {
	struct hit hit;
	__u64 headers;
	struct code_runs runs;
	__u32 count;
};

/* The round after the last section sends the last run. */
static long scan_section(__u32 n, struct section_scan *scan)
{
	bool last = n == scan->count;
	Elf64_Shdr section = {};

	if (!last) {
		if (bpf_probe_read_user(&section, sizeof(section),
					(void *)(scan->headers + n * sizeof(section))))
			return 1;
		if (!(section.sh_flags & SHF_EXECINSTR) || !section.sh_addr || !section.sh_size)
			return 0;
	}
	code_runs_add(&scan->runs, &scan->hit, section.sh_addr, section.sh_size, false);
	return 0;
}

static __always_inline void send_code(struct section_scan *scan, __u64 symfile)
{
	Elf64_Ehdr header;

	if (bpf_probe_read_user(&header, sizeof(header), (void *)symfile) ||
	    *(__u32 *)header.e_ident != ELF_MAGIC || header.e_shnum > MAX_SECTIONS)
		return;
	scan->headers = symfile + header.e_shoff;
	scan->count = header.e_shnum;
	forget(scan->runs);
	bpf_loop(scan->count + 1, scan_section, scan, 0);
}

SEC("uprobe")
int gdb_register(struct pt_regs *ctx)
{
	struct section_scan scan = {};
	const struct gdb_probe_config *config = hit_begin(&scan.hit, ctx);
	struct gdb_descriptor descriptor;
	struct gdb_entry entry;

	if (!config)
		return 0;
	if (bpf_probe_read_user(&descriptor, sizeof(descriptor),
				(void *)(PT_REGS_IP(ctx) + config->descriptor_offset)) ||
	    bpf_probe_read_user(&entry, sizeof(entry), (void *)descriptor.relevant_entry)) {
		hit_fail(&scan.hit, GDB_BLOB_SYMFILE);
	} else {
		scan.hit.values[GDB_VALUE_ACTION] = descriptor.action;
		hit_copy(&scan.hit, GDB_BLOB_SYMFILE, entry.symfile, entry.symfile_size);
		if (descriptor.action == GDB_REGISTER)
			send_code(&scan, entry.symfile);
	}
	hit_end(&scan.hit, ctx);
	return 0;
}
