/* SPDX-License-Identifier: BSD-2-Clause */
/* The state of a JVM's compilers and of its code cache, and its uncommon traps. */
#ifndef JITSNOOP_HOTSPOT_HEALTH_H
#define JITSNOOP_HOTSPOT_HEALTH_H

#include "runtimes/health.h"
#include "runtimes/hotspot/loader.h"

#define UNCOMMON_TRAP "_ZN14Deoptimization13uncommon_trapEP10JavaThreadi*"

/* What a stripped library does not tell is left unseen. */
void hotspot__read_health(struct jit_health *health, struct jit *jit, const struct layout *layout,
			  const struct jit_module *module);
/* The most bytecode that a method may have to be compiled, or 0 if no limit is known. */
uint32_t hotspot__read_size_limit(struct jit *jit, const struct jit_module *module);
/* `pc` is the return address in the compiled method. */
void hotspot__report_trap(struct loader *loader, const struct jit_module *module, uint64_t pc,
			  int32_t request);

#endif
