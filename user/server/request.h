/* SPDX-License-Identifier: BSD-2-Clause */
/* A request while it is being answered, and its reply. Each connection carries one. */
#ifndef JITSNOOP_SERVER_REQUEST_H
#define JITSNOOP_SERVER_REQUEST_H

#include <microhttpd.h>

#include "base/util.h"

struct request {
	struct MHD_Connection *connection;
	int socket;
	const char *method, *path;
	uint64_t timeout_ns;
	uint64_t started_ns; /* of the work that the timeout bounds */

	unsigned int status;
	struct MHD_Response *response;
};

typedef void (*body_fn)(const void *context, FILE *out);

/* NULL if it is absent. */
const char *request__header(const struct request *request, const char *name);
/* False if the client goes, or the server ends, before that time has passed. */
bool request__sleep(const struct request *request, uint64_t duration_ns);
/* -ETIMEDOUT, or -ECANCELED if no one waits for the reply. */
int request__check(const struct request *request);

/* Each of these sets the reply. A body that passes a limit becomes a refusal. */
void request__reply(struct request *request, const char *type, body_fn write_body,
		    const void *context);
/* With one line of clean text. */
void request__refuse(struct request *request, unsigned int status, const char *format, ...)
	__printf(3);
/* For an error of request__check(), -E2BIG, or -EBUSY. */
void request__give_up(struct request *request, int err);
/* Of a reply that is set. */
void request__add_header(struct request *request, const char *name, const char *value);
enum MHD_Result request__send(struct request *request);

#endif
