/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Stands in for the observer, with a fuzzer's input as all that a runtime can see of a process
 * and of its binary. fake_target.py writes such inputs. The name of each load goes to stdout.
 */
#ifndef JITSNOOP_FAKE_TARGET_H
#define JITSNOOP_FAKE_TARGET_H

#include "base/util.h"
#include "jitsnoop/frames.h"

/* For a harness that calls a runtime's parts itself. */
void fake_target__open(const uint8_t *data, size_t size);
void fake_target__play_hits(const struct jit_runtime *runtime, struct jit *jit);
/* Shows the runtime the input's sample. Its stack is the input too. */
void fake_target__read_frames(const struct jit_frames *callbacks, struct jit *jit);
void fake_target__close(void);

extern const struct jit_module fake_module;

/* A harness may define this, to see each function that is loaded. */
void fake_target__check(const struct jit_code *code) __attribute__((weak));

/* A harness may define this, to have fake_target__run() end with fake_target__read_frames(). */
extern const struct jit_frames *const fake_target__frames __attribute__((weak));

/* If the runtime detects the binary: binds it, walks, and then plays the input's events. */
void fake_target__run(const struct jit_runtime *runtime, const uint8_t *data, size_t size);

#endif
