// SPDX-License-Identifier: BSD-2-Clause
#include "sampler/recent_code.h"

#define ADDRESS_BITS 14

struct recent_address {
	uint64_t address;
	uint32_t pid;
	uint32_t version; /* of the process's code */
	const struct code_info *info;
	uint64_t serial; /* the info's, as the symbolizer uses its place again */
};

static const struct code_info *find(struct code_map *map, const struct sample_context *context,
				    uint64_t address)
{
	struct recent_code *recent = container_of(map, struct recent_code, map);
	uint32_t version = processes__version(recent->processes, context->pid);
	struct recent_address *known =
		&recent->addresses[(address + context->pid) * 0x9e3779b97f4a7c15ULL >>
				   (64 - ADDRESS_BITS)];
	uint64_t labels = recent->live->labels_met;
	const struct code_info *info;

	if (known->address == address && known->pid == context->pid && known->version == version &&
	    known->info && known->info->serial == known->serial)
		return known->info;
	info = recent->symbolizer->find(recent->symbolizer, context, address);
	/* New code changes no version, so what has no name yet is asked about again. */
	if (info->type != CODE_UNKNOWN && recent->live->labels_met == labels)
		*known = (struct recent_address){ address, context->pid, version, info,
						  info->serial };
	return info;
}

void recent_code__init(struct recent_code *recent, struct code_map *symbolizer,
		       const struct processes *processes, struct live_code *live)
{
	*recent = (struct recent_code){ { find },
					symbolizer,
					processes,
					live,
					xcalloc(1U << ADDRESS_BITS, sizeof(*recent->addresses)) };
}

void recent_code__clear(struct recent_code *recent)
{
	memset(recent->addresses, 0, sizeof(*recent->addresses) << ADDRESS_BITS);
}

void recent_code__free(struct recent_code *recent)
{
	free(recent->addresses);
}
