// SPDX-License-Identifier: BSD-2-Clause
#include "formats/xray.h"

#define TABLE_VERSION 2
#define SLED_ENTRY_WITH_ARGUMENT 3
#define LOG_VERSION 3
#define LOG_STEADY_CLOCK 0x3

enum opcode {
	MOV_TO_R10 = 0xba,
	RET_AND_POP = 0xc2,
	RET = 0xc3,
	CALL = 0xe8,
	JUMP = 0xe9,
	SHORT_JUMP = 0xeb,
};

/* Each address is relative to its own field. */
struct table_entry {
	uint64_t sled;
	uint64_t function;
	uint8_t kind;
	uint8_t always_instrument;
	uint8_t version;
	uint8_t unused[13];
};

struct log_header {
	uint16_t version;
	uint16_t mode;
	uint32_t flags;
	uint64_t ticks_per_second;
	uint8_t unused[16];
};

struct log_record {
	uint16_t type;
	uint8_t cpu;
	uint8_t kind;
	uint32_t function_id;
	uint64_t time;
	uint32_t tid;
	uint32_t pid;
	uint8_t unused[8];
};

int xray__parse_sleds(const void *table, size_t size, uint64_t address, xray_sleds_t *sleds)
{
	struct xray_sled sled = {};

	if (size % sizeof(struct table_entry))
		return -EBADMSG;
	for (size_t at = 0; at < size; at += sizeof(struct table_entry)) {
		struct table_entry entry = load_as(struct table_entry, (const char *)table + at);
		uint64_t function =
			address + at + offsetof(struct table_entry, function) + entry.function;

		if (entry.version != TABLE_VERSION)
			return -ENOTSUP;
		sled.function_id += !at || function != sled.function;
		sled.function = function;
		sled.address = address + at + entry.sled;
		sled.kind = entry.kind == SLED_ENTRY_WITH_ARGUMENT ? SLED_ENTRY : entry.kind;
		if (sled.kind <= SLED_TAIL)
			*vec_add(sleds) = sled;
	}
	return 0;
}

bool xray__is_idle(const struct xray_sled *sled, const uint8_t code[XRAY_SLED_BYTES])
{
	if (sled->kind == SLED_EXIT)
		return code[0] == RET || code[0] == RET_AND_POP;
	return code[0] == SHORT_JUMP && code[1] == XRAY_SLED_BYTES - 2;
}

/* The first byte may be a breakpoint, and the top of the id tells which library it is. */
bool xray__is_patched(const struct xray_sled *sled, const uint8_t code[XRAY_SLED_BYTES])
{
	return code[1] == MOV_TO_R10 &&
	       load_as(uint16_t, code + 2) == (uint16_t)sled->function_id &&
	       code[6] == (sled->kind == SLED_EXIT ? JUMP : CALL);
}

void xray_log__begin(FILE *log)
{
	const struct log_header header = { .version = LOG_VERSION,
					   .flags = LOG_STEADY_CLOCK,
					   .ticks_per_second = NS_PER_SEC };

	fwrite(&header, sizeof(header), 1, log);
}

void xray_log__add(FILE *log, uint32_t function_id, const struct call_event *event)
{
	const struct log_record record = {
		.cpu = event->cpu,
		.kind = event->kind,
		.function_id = function_id,
		.time = event->time_ns,
		.tid = event->tid,
		.pid = event->call.pid,
	};

	fwrite(&record, sizeof(record), 1, log);
}
