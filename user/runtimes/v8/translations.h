/* SPDX-License-Identifier: BSD-2-Clause */
/* A translation tells how to rebuild the interpreter's frames at one point of optimised code. */
#ifndef JITSNOOP_V8_TRANSLATIONS_H
#define JITSNOOP_V8_TRANSLATIONS_H

#include "base/util.h"

struct v8_translations {
	bytes_t table; /* all those of one function */
	const bytes_t *operand_counts; /* an int32_t for each opcode */
	size_t nr_steps; /* taken so far. They are limited */
};

struct v8_translated_frame {
	int32_t bytecode_offset;
	int32_t literal; /* its SharedFunctionInfo */
};

typedef VEC(struct v8_translated_frame) v8_translated_frames_t;

/* Adds the frames of the one that begins at an offset, outermost first. */
bool v8_translations__read_frames(struct v8_translations *translations, size_t offset,
				  v8_translated_frames_t *frames);

#endif
