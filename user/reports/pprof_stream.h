/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Writes a pprof file piece by piece, so that it is never whole in memory: protobuf reads messages
 * that follow each other as one. Entries are numbered from 1 as they are written, as Parca demands.
 */
#ifndef JITSNOOP_PPROF_STREAM_H
#define JITSNOOP_PPROF_STREAM_H

#include <pprof.pb-c.h>
#include <zlib.h>

#include "base/id_table.h"

struct text_pair {
	const char *first, *second;
};

struct pprof_stream {
	FILE *out;
	z_stream gzip;
	bytes_t packed; /* and not yet compressed */
	ID_TABLE(const char *) texts;
	ID_TABLE(struct text_pair) mappings, functions;
};

void pprof_stream__open(struct pprof_stream *stream, FILE *out);
void pprof_stream__put(struct pprof_stream *stream, const Pprof__Profile *piece);
/* These give an entry's number, and write it if it is new. Texts are compared as pointers. */
int64_t pprof_stream__text(struct pprof_stream *stream, const char *text);
uint32_t pprof_stream__mapping(struct pprof_stream *stream, const char *path, const char *build_id);
uint32_t pprof_stream__function(struct pprof_stream *stream, const char *name, const char *file);
/* A failure shows in ferror() of the file. */
void pprof_stream__close(struct pprof_stream *stream);

/* A piece that is one entry of a repeated field. */
#define pprof_stream__put_one(stream, field, entry)              \
	({                                                       \
		Pprof__Profile one_piece = PPROF__PROFILE__INIT; \
		typeof(*one_piece.field) one_entry = (entry);    \
                                                                 \
		one_piece.n_##field = 1;                         \
		one_piece.field = &one_entry;                    \
		pprof_stream__put(stream, &one_piece);           \
	})

#endif
