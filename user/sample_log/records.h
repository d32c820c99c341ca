/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The records in the blocks of a sample file. Each is its type and then its fields, all in LEB128.
 * Texts, locations, threads and stack nodes are numbered in the order in which they appear; a text
 * is referred to by its number plus 1, and by 0 if it is absent.
 */
#ifndef JITSNOOP_SAMPLE_LOG_RECORDS_H
#define JITSNOOP_SAMPLE_LOG_RECORDS_H

#include "stacks/stack_table.h"
#include "stacks/unwind.h"

enum log_record {
	/* Its time after the last one's (signed), its thread, and its stack. */
	LOG_SAMPLE = 1,
	/* A stack, a count, and that many locations: each is a node that the one before calls. */
	LOG_NODES,
	LOG_NEW_SAMPLE, /* a sample without its stack, which is the last node */
	LOG_WEIGHT, /* of the next sample, in periods, if that is not 1 */
	LOG_TEXT, /* its length, and its bytes */
	LOG_LOCATION, /* its texts, and its offset, line and flags */
	LOG_THREAD, /* its texts, and its PID and thread id */
	LOG_DROPPED, /* how many samples, at about the last one's time */
	LOG_POD, /* its texts. It is that of the last thread */
};

#define LOG_TIME_UNIT_NS (10 * NS_PER_MS)
#define LOG_MAX_TEXT_BYTES 4096
/* The calls, the machine frames that they replace, and a mark. */
#define LOG_MAX_DEPTH (2 * MAX_STACK_FRAMES + 1)
/* A writer begins a new file well before these. They bound what a reader holds. */
#define LOG_MAX_SAMPLES (2U << 20)
#define LOG_MAX_NODES (2U << 20)
#define LOG_MAX_ENTRIES (512U << 10) /* of texts, of locations and of threads */
#define LOG_MAX_TEXTS_BYTES (64U << 20)

#define LOCATION_TEXTS(location)                                                                \
	{                                                                                       \
		&(location)->name, &(location)->function, &(location)->tier, &(location)->file, \
			&(location)->runtime, &(location)->binary, &(location)->build_id        \
	}
#define THREAD_TEXTS(thread)                                                              \
	{                                                                                 \
		&(thread)->comm, &(thread)->name, &(thread)->cgroup, &(thread)->container \
	}
#define POD_TEXTS(thread)                            \
	{                                            \
		&(thread)->pod, &(thread)->namespace \
	}

#endif
