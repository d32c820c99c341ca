// SPDX-License-Identifier: BSD-2-Clause
/* The frame of PHP's loop, its registers, and the stubs through which traces are left. */
#include "formats/x86_64.h"
#include "runtimes/php/php.h"

#define EXITS_PER_GROUP 32
#define EXIT_STUB_BYTES 4

const size_t php_frame_register = X86_R14, php_opline_register = X86_R15;

/* Its prologue is some pushes, perhaps mov rbp, rsp among them, and then sub rsp, N. */
void php__put_loop_cfi(bytes_t *cfi, const uint8_t *code, size_t size)
{
	struct cfi_row row = FRAMELESS;
	struct cfi_writer writer;

	for (size_t at = x86_64__landing_pad_bytes(code, size); at + 7 <= size;) {
		if (code[at] == 0x48 && (code[at + 1] | 2) == 0x83 && code[at + 2] == 0xec) {
			row.cfa.offset += code[at + 1] == 0x83 ? code[at + 3]
							       : load_as(uint16_t, code + at + 3);
			cfi_writer__init(&writer, cfi);
			cfi_writer__set_row(&writer, 0, row);
			return;
		}
		if (!memcmp(code + at, "\x48\x89\xe5", 3)) {
			at += 3;
			continue;
		}
		if ((code[at + (code[at] == 0x41)] & 0xf8) != 0x50)
			return;
		row.cfa.offset += 8;
		if (code[at] == 0x55)
			row.fp = (struct cfi_place)CFI_SAVED(row.cfa.offset);
		at += 1 + (code[at] == 0x41);
	}
}

/*
 * A stub is push N; jmp to its group's end. There, add [rsp], FIRST makes the exit's number of
 * that. The last stub of a group needs no jump.
 */
int php__exit_at(struct reader *reader, uint64_t address)
{
	uint8_t stub[2], end[8];
	const uint8_t *add;

	if (reader__read(reader, address, stub, sizeof(stub)) || stub[0] != 0x6a ||
	    stub[1] >= EXITS_PER_GROUP ||
	    reader__read(reader, address + (EXITS_PER_GROUP - stub[1]) * EXIT_STUB_BYTES - 2, end,
			 sizeof(end)))
		return -1;
	add = end + (end[0] == 0x48);
	if ((add[0] | 2) != 0x83 || add[1] != 0x04 || add[2] != 0x24)
		return -1;
	return stub[1] + (add[0] == 0x83 ? add[3] : load_as(uint16_t, add + 3));
}
