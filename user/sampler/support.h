/* SPDX-License-Identifier: BSD-2-Clause */
/* Whether this kernel can be sampled by BPF. */
#ifndef JITSNOOP_SAMPLER_SUPPORT_H
#define JITSNOOP_SAMPLER_SUPPORT_H

#include "base/util.h"

/*
 * Can reading user memory in a timer interrupt deadlock the machine? It can from Linux 5.19 with
 * CONFIG_HARDENED_USERCOPY, up to the fix of June 2023. The two are as uname has them.
 */
bool kernel__can_deadlock(const char *release, const char *version);
bool kernel__may_copy_stacks(void);
/* Logs why this kernel's stacks are not to be copied, if so. */
int kernel__check_for_sampling(void);

#endif
