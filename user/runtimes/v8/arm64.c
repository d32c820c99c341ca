// SPDX-License-Identifier: BSD-2-Clause
#include "formats/arm64.h"
#include "runtimes/v8/machine.h"

static void describe_frames(bytes_t *cfi, const uint8_t *code, size_t size)
{
	arm64_code__put_cfi(&(struct arm64_code){ code, size, .keeps_fp = true }, cfi);
}

static bool find_branch(const uint8_t *code, size_t size, size_t *at, uint64_t *target)
{
	size_t from = MIN(roundup(*at, ARM64_INSTRUCTION_BYTES), size);
	struct code_cursor cursor = { code + from, size - from, from };
	struct flow flow;

	for (*at = from; arm64__decode_flow(&cursor, &flow); *at = cursor.address) {
		*target = flow.target;
		if (flow.kind == FLOW_BRANCH)
			return true;
	}
	return false;
}

const struct v8_machine v8_machine_arm64 = {
	.describe_frames = describe_frames,
	.find_branch = find_branch,
	.code_alignment = 32,
	.bytecode_register = 20,
	.offset_register = 19,
};
