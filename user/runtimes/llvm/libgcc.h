/* SPDX-License-Identifier: BSD-2-Clause */
/* The .eh_frame sections that a process has registered with libgcc's unwinder. */
#ifndef JITSNOOP_LIBGCC_H
#define JITSNOOP_LIBGCC_H

#include "jitsnoop/plugin.h"
#include "runtimes/addresses.h"

/* Adds the addresses of the variables that may lead to them. */
void libgcc__find_roots(const struct jit_module *module, addresses_t *roots);
/* Gives each one's address once. What a root that is none leads to is unlikely, not impossible. */
void libgcc__list_frames(struct jit *jit, const addresses_t *roots, addresses_t *frames);
/* Copies one, up to its zero word. */
int libgcc__read_frame(struct jit *jit, uint64_t address, bytes_t *table);

#endif
