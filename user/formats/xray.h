/* SPDX-License-Identifier: BSD-2-Clause */
/* LLVM XRay on x86-64: the sled table of a binary, and the basic-mode log. */
#ifndef JITSNOOP_XRAY_H
#define JITSNOOP_XRAY_H

#include "base/util.h"
#include "call_counts.h"

#define XRAY_SECTION "xray_instr_map"
#define XRAY_SLED_BYTES 11

struct xray_sled {
	uint64_t address;
	uint64_t function;
	uint32_t function_id; /* from 1, as XRay's tools number them */
	enum sled_kind kind;
};

typedef VEC(struct xray_sled) xray_sleds_t;

/*
 * Adds the entry, exit and tail-call sleds of the table that lies at `address`. -ENOTSUP for the
 * tables of clang 10 and older, and -EBADMSG for what is no table.
 */
int xray__parse_sleds(const void *table, size_t size, uint64_t address, xray_sleds_t *sleds);
/* Is this code the sled as the compiler left it? */
bool xray__is_idle(const struct xray_sled *sled, const uint8_t code[XRAY_SLED_BYTES]);
/* Is this code the sled as XRay's runtime rewrites it? */
bool xray__is_patched(const struct xray_sled *sled, const uint8_t code[XRAY_SLED_BYTES]);

/* Errors are left in the stream. */
void xray_log__begin(FILE *log);
void xray_log__add(FILE *log, uint32_t function_id, const struct call_event *event);

#endif
