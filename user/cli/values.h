/* SPDX-License-Identifier: BSD-2-Clause */
/* Parsers of option values. Each ends the program with a usage error if the value is bad. */
#ifndef JITSNOOP_VALUES_H
#define JITSNOOP_VALUES_H

#include <argp.h>

#include "target/target.h"

uint64_t parse_number(struct argp_state *state, const char *option, const char *text, uint64_t min,
		      uint64_t max);
uint64_t parse_seconds(struct argp_state *state, const char *option, const char *text);
uint64_t parse_time(struct argp_state *state, const char *option, const char *text, uint64_t now);
uint64_t parse_size(struct argp_state *state, const char *option, const char *text, uint64_t min);
/* Anything but an empty string. */
const char *parse_text(struct argp_state *state, const char *option, const char *text);
/* An input, of which a second would drop the first. `earlier` is NULL until one is given. */
const char *parse_once(struct argp_state *state, const char *option, const char *earlier,
		       const char *text);
void parse_pids(struct argp_state *state, const char *text, pids_t *pids);

#endif
