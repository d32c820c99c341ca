/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Divides RLIMIT_NOFILE among the uses that grow with the number of targets, so that none of them
 * leaves the others, or a short-lived open(), without a descriptor. Thread-safe.
 */
#ifndef JITSNOOP_DESCRIPTORS_H
#define JITSNOOP_DESCRIPTORS_H

#include "base/util.h"

enum descriptor_use {
	DESCRIPTORS_LINKS,
	DESCRIPTORS_BINARIES,
	DESCRIPTORS_CACHED, /* kept open only to save opening them again */
	NR_DESCRIPTOR_USES
};

/* Allows this process as many descriptors as it may have. Until then no use is limited. */
void descriptors__raise_limit(void);
/* False if that use has had its share. */
bool descriptors__claim(enum descriptor_use use, size_t count);
void descriptors__release(enum descriptor_use use, size_t count);

#endif
