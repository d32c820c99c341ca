// SPDX-License-Identifier: BSD-2-Clause
/*
 * Code whose tables the collector had in hand is reported without lines. Once they can be read, it
 * is reported again, as of the time when it came to its place.
 */
#include "runtimes/v8/v8.h"

#define MAX_RETRIES 4096
#define MAX_ATTEMPTS 40

void v8_retries__add(struct v8 *v8, const struct v8_js_function *function)
{
	if (v8->retries.count == MAX_RETRIES)
		return;
	*vec_add(&v8->retries) = (struct v8_retry){
		.code = function->code,
		.name = xstrdup(function->name),
		.script_name = xstrdup(function->script_name),
		.origin = function->origin,
		.since_ns = jit_event_time(v8->jit),
	};
}

void v8_retries__move(struct v8 *v8, uint64_t from, uint64_t to)
{
	vec_for_each(retry, &v8->retries) {
		if (retry->code.start == from) {
			retry->code.start = to;
			retry->since_ns = jit_event_time(v8->jit);
		}
	}
}

static void free_retry(struct v8_retry *retry)
{
	free(retry->name);
	free(retry->script_name);
}

void v8_retries__run(struct v8 *v8, typeof(v8__report_again) *report)
{
	size_t kept = 0;

	vec_for_each(retry, &v8->retries) {
		struct v8_js_function function = { .code = retry->code,
						   .name = retry->name,
						   .script_name = retry->script_name,
						   .origin = retry->origin };

		if (report(v8, &function, retry->since_ns) || ++retry->attempts == MAX_ATTEMPTS)
			free_retry(retry);
		else
			v8->retries.items[kept++] = *retry;
	}
	v8->retries.count = kept;
}

void v8_retries__free(struct v8 *v8)
{
	vec_for_each(retry, &v8->retries)
		free_retry(retry);
	vec_free(&v8->retries);
}
