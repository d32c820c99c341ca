// SPDX-License-Identifier: BSD-2-Clause
/* __register_frame: copies the .eh_frame, and the code that it describes, which is final by now. */
#include "frame.h"
#include "code_runs.h"

#define MAX_ENTRIES 65536
#define AUGMENTATION_AT 9
#define MAX_AUGMENTATION 8
#define PCREL_4 0x1b
#define PCREL_8 0x1c

struct frame_scan {
	struct hit hit;
	__u64 at;
	__u64 limit; /* 0 if a zero word ends the table */
	struct code_runs runs;
	__u8 encoding;
	bool is_complete;
};

struct entry {
	__u32 length;
	__u32 cie;
};

/*
 * A guess that holds for compilers' output: the alignments take a byte each, and the encoding of
 * addresses comes last. A wrong one only has the wrong memory copied, which nothing then uses.
 */
static __always_inline __u8 read_encoding(__u64 cie)
{
	char augmentation[MAX_AUGMENTATION] = {};
	long length = bpf_probe_read_user_str(augmentation, sizeof(augmentation),
					      (void *)(cie + AUGMENTATION_AT));
	__u64 data = cie + AUGMENTATION_AT + length + 3;
	__u8 size = 0, encoding = 0;

	if (augmentation[0] == 'z' && !bpf_probe_read_user(&size, 1, (void *)data))
		bpf_probe_read_user(&encoding, 1, (void *)(data + size));
	return encoding;
}

static __always_inline void read_range(__u64 field, __u8 encoding, __u64 range[2])
{
	__s32 narrow[2];

	if (encoding != PCREL_4) {
		if (!bpf_probe_read_user(range, 2 * sizeof(*range), (void *)field) &&
		    encoding == PCREL_8)
			range[0] += field;
	} else if (!bpf_probe_read_user(narrow, sizeof(narrow), (void *)field)) {
		range[0] = field + narrow[0];
		range[1] = narrow[1];
	}
}

static long scan_entry(__u32 n, struct frame_scan *scan)
{
	struct entry entry = {};
	__u64 at = scan->at, range[2] = {};

	if (scan->is_complete)
		return 1;
	if (!scan->limit || at < scan->limit) {
		if (bpf_probe_read_user(&entry.length, sizeof(entry.length), (void *)at))
			return 1;
		scan->at += sizeof(entry.length) + entry.length;
	}
	if (scan->limit ? at < scan->limit : entry.length) {
		if (!entry.length || bpf_probe_read_user(&entry, sizeof(entry), (void *)at))
			return 0;
		if (!entry.cie) {
			scan->encoding = read_encoding(at);
			return 0;
		}
		read_range(at + sizeof(entry), scan->encoding, range);
	} else {
		scan->is_complete = true;
	}
	code_runs_add(&scan->runs, &scan->hit, range[0], range[1], true);
	return 0;
}

SEC("uprobe")
int frame_register(struct pt_regs *ctx)
{
	struct frame_scan scan = {};
	const struct frame_probe_config *config = hit_begin(&scan.hit, ctx);
	__u64 table[2] = { PT_REGS_PARM1(ctx) };

	if (!config)
		return 0;
	if (!config->takes_range ||
	    !bpf_probe_read_user(table, sizeof(table), (void *)PT_REGS_PARM1(ctx))) {
		forget(scan.runs);
		forget(scan.encoding);
		scan.at = table[0];
		scan.limit = table[1];
		bpf_loop(MAX_ENTRIES, scan_entry, &scan, 0);
	}
	scan.hit.values[FRAME_BLOB_TABLE] = table[0];
	if (scan.is_complete)
		hit_copy(&scan.hit, FRAME_BLOB_TABLE, table[0], (scan.limit ?: scan.at) - table[0]);
	else
		hit_fail(&scan.hit, FRAME_BLOB_TABLE);
	hit_end(&scan.hit, ctx);
	return 0;
}
