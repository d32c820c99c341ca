/* SPDX-License-Identifier: BSD-2-Clause */
/* The HOST:PORT of --listen and of a Host header, and the socket that listens there. */
#ifndef JITSNOOP_SERVER_ADDRESS_H
#define JITSNOOP_SERVER_ADDRESS_H

#include <netdb.h>

#include "base/util.h"

struct address {
	char host[256]; /* an IPv6 one without its brackets */
	int port; /* or -1 */
};

struct listener {
	int fd;
	struct address address; /* in numbers, with the port that it has got */
	bool is_loopback;
};

/* HOST, HOST:PORT, [HOST] or [HOST]:PORT. HOST may be empty. */
bool address__parse(const char *text, struct address *address);
bool address__is_numeric(const struct address *address);
/* Only by its text: localhost, or a number. */
bool address__is_loopback(const struct address *address);

/* Binds, and leaves it to the caller to listen. Logs its errors. */
int listener__bind(struct listener *listener, const struct address *address);
/* The caller frees it. */
char *listener__url(const struct listener *listener);

#endif
