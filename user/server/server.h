/* SPDX-License-Identifier: BSD-2-Clause */
/* The HTTP server of `serve`: a thread for each connection, and a deadline for it. */
#ifndef JITSNOOP_SERVER_SERVER_H
#define JITSNOOP_SERVER_SERVER_H

#include <pthread.h>
#include <sys/queue.h>

#include "server/access.h"
#include "server/metrics.h"

struct server {
	/* The owner sets these, and leaves the rest zeros. */
	struct access access;
	struct profiles profiles;
	uint64_t timeout_ns; /* to make a reply, and again to send it */

	struct MHD_Daemon *daemon;
	struct server_metrics metrics;
	pthread_mutex_t lock; /* of the list */
	LIST_HEAD(, client) clients;
};

/* Takes over the socket. Logs its errors. */
int server__start(struct server *server, const struct listener *listener);
/* Closes the connections that are past their deadlines. Call it about once a second. */
void server__tick(struct server *server);
/* Requests that are under way get no reply. */
void server__stop(struct server *server);

#endif
