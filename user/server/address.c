// SPDX-License-Identifier: BSD-2-Clause
#include "server/address.h"

#include <arpa/inet.h>
#include <bsd/stdlib.h>
#include <ctype.h>
#include <nss.h>

#include "base/log.h"
#include "base/programs.h"

bool address__parse(const char *text, struct address *address)
{
	bool in_brackets = *text == '[';
	const char *host = text + in_brackets, *problem = NULL;
	size_t length = strcspn(host, in_brackets ? "]" : ":");
	const char *rest = host + length;

	if ((in_brackets && *rest++ != ']') || length >= sizeof(address->host))
		return false;
	*address = (struct address){ .port = -1 };
	memcpy(address->host, host, length);
	if (*rest == ':' && isdigit(rest[1]))
		address->port = (int)strtonum(rest + 1, 0, UINT16_MAX, &problem);
	return !*rest || (address->port >= 0 && !problem);
}

/* An IPv4 address comes as IPv6 maps it. */
static bool read_number(const char *host, struct in6_addr *number)
{
	*number = (struct in6_addr){ .s6_addr = { [10] = 0xff, 0xff } };
	return inet_pton(AF_INET, host, &number->s6_addr[12]) > 0 ||
	       inet_pton(AF_INET6, host, number) > 0;
}

bool address__is_numeric(const struct address *address)
{
	return read_number(address->host, &(struct in6_addr){});
}

bool address__is_loopback(const struct address *address)
{
	struct in6_addr number;

	if (!read_number(address->host, &number))
		return !strcasecmp(address->host, "localhost");
	return IN6_IS_ADDR_LOOPBACK(&number) ||
	       (IN6_IS_ADDR_V4MAPPED(&number) && number.s6_addr[12] == IN_LOOPBACKNET);
}

static int bind_to(struct listener *listener, const struct addrinfo *place)
{
	__cleanup_close int fd =
		socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct address *address = &listener->address;
	struct sockaddr_storage bound;
	socklen_t size = sizeof(bound);
	char port[NI_MAXSERV];

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, place->ai_addr, place->ai_addrlen) ||
	    getsockname(fd, (struct sockaddr *)&bound, &size))
		return -errno;
	if (getnameinfo((struct sockaddr *)&bound, size, address->host, sizeof(address->host), port,
			sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV))
		return -EAFNOSUPPORT;
	address->port = (int)strtol(port, NULL, 10);
	listener->is_loopback = address__is_loopback(address);
	listener->fd = take(fd, -1);
	return 0;
}

int listener__bind(struct listener *listener, const struct address *address)
{
	__cleanup_free char *port = xasprintf("%d", address->port);
	struct addrinfo hints = { AI_NUMERICSERV, .ai_socktype = SOCK_STREAM }, *places, *place;
	int err;

	if (programs__is_static())
		__nss_configure_lookup("hosts", "files dns");
	err = getaddrinfo(address->host, port, &hints, &places);
	if (err)
		return log_error(-EADDRNOTAVAIL, "cannot listen on %s: %s", address->host,
				 gai_strerror(err));
	/* A port that is taken at one address of a name would get some of our requests. */
	for (place = places; place; place = place->ai_next) {
		err = bind_to(listener, place);
		if (err != -EADDRNOTAVAIL && err != -EAFNOSUPPORT)
			break;
	}
	freeaddrinfo(places);
	if (err)
		return log_error(err,
				 "cannot listen on port %s of %s: %m; give another with --listen",
				 port, address->host);
	return 0;
}

char *listener__url(const struct listener *listener)
{
	const struct address *address = &listener->address;

	return xasprintf(strchr(address->host, ':') ? "http://[%s]:%d/" : "http://%s:%d/",
			 address->host, address->port);
}
