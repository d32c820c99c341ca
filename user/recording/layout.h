/* SPDX-License-Identifier: BSD-2-Clause */
/* What the writer and the reader of a recording agree on. docs/formats.md describes it. */
#ifndef JITSNOOP_LAYOUT_H
#define JITSNOOP_LAYOUT_H

#include <inttypes.h>

#include "code/span.h"

#define RECORDING_FORMAT "jitsnoop"
#define RECORDING_VERSION 1
#define DEFAULT_ARCH "x86_64" /* of a timeline whose header names none */
#define DEFAULT_RECORDING "jitsnoop.data"

#define TIMELINE_FILE "timeline.jsonl"
#define COUNTERS_INDEX_FILE "counters-index.jsonl"
#define COUNTERS_FOLDER "counters"
#define HISTORY_FOLDER "counters-history"
#define OLD_FOLDER "old"
#define DUMP_FILE "jit-%d.dump"
#define DUMP_PATTERN "jit-[0-9]*.dump"
#define EARLIER_DUMP_FILE "jit-%d.%u.dump"
#define OWN_NAMES_FILE "own-%" PRIu64 ".dump" /* by life */
#define RAW_SAMPLES_FILE "samples.data" /* `profile`'s samples, until they are exported */
#define SAMPLES_FILE "samples-%u.bin" /* `record --sample`'s, from 1 */
#define SAMPLES_PATTERN "samples-[0-9]*.bin"
#define HEALTH_FILE "health.jsonl"
#define PERF_MAP_FILE "perf-%d.map"
#define STATS_JSON_FILE "stats.json"
#define STATS_PROM_FILE "stats.prom"
/* An export's files, which `profile` keeps in the same folder. */
#define IMAGE_PATTERN "jit-[0-9]*.so"
#define MARKER_FOLDER "marker"

/*
 * A load record's code_index has a serial number in its low half and a kind's id above that. In
 * OWN_NAMES_FILE, an enum name_source stands for the kind.
 */
#define INDEX_KIND_SHIFT 32

/* As `symbols` shows it, for the two that are not a runtime. */
static inline const char *name_source__word(enum name_source source)
{
	return source == NAMED_BY_JITDUMP ? "jitdump" : "perf-map";
}

#endif
