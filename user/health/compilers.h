/* SPDX-License-Identifier: BSD-2-Clause */
/* How the runtimes' compilers show in samples, and what helps each of them. */
#ifndef JITSNOOP_HEALTH_COMPILERS_H
#define JITSNOOP_HEALTH_COMPILERS_H

#include "stacks/stack_table.h"

#define TIER_LLVM "LLVM"

/* The tier that a native frame or a thread compiles for, or NULL. */
const char *compilers__tier_of_frame(const struct location *location);
const char *compilers__tier_of_thread(const struct thread *thread);
/* Are the runtime's compilers told from the rest in every build? */
bool compilers__always_show(const char *runtime);
bool compilers__deoptimises(const struct location *location);
/* Is it a routine that does what optimised code would do in place? */
bool compilers__is_helper(const struct location *location);
/* Does the runtime have a better tier for hot code? Either may be NULL. */
bool compilers__is_low_tier(const char *runtime, const char *tier);

/* NULL for a reason that throws no code away. */
const char *compilers__advise_on_deopt(const char *runtime, const char *reason);
const char *compilers__advise_on_size(const char *runtime);
const char *compilers__advise_on_low_tier(const char *runtime);
/* `program` is the name of the process. */
const char *compilers__advise_on_churn(const char *runtime, const char *program);
/* For a full code cache of that size. The caller frees it. */
char *compilers__advise_on_cache(uint64_t mib);

#endif
