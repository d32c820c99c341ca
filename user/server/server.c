// SPDX-License-Identifier: BSD-2-Clause
#include "server/server.h"

#include "base/log.h"
#include "reports/html.h"

#define MAX_CONNECTIONS 128U
#define MAX_CONNECTIONS_PER_ADDRESS 48U
#define MAX_REQUEST_BYTES ((size_t)32 << 10)
/* For the whole of a request. libmicrohttpd's own timeout would start again with each byte. */
#define ARRIVAL_NS (5 * NS_PER_SEC)

struct client {
	LIST_ENTRY(client) link;
	int socket;
	uint64_t deadline_ns;
};

static void track_client(void *context, struct MHD_Connection *connection, void **own,
			 enum MHD_ConnectionNotificationCode event)
{
	struct server *server = context;
	struct client *client = *own;

	pthread_mutex_lock(&server->lock);
	if (event == MHD_CONNECTION_NOTIFY_STARTED) {
		*own = client = xcalloc(1, sizeof(*client));
		client->socket =
			MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
				->connect_fd;
		client->deadline_ns = now_ns() + ARRIVAL_NS;
		LIST_INSERT_HEAD(&server->clients, client, link);
	} else if (client) {
		LIST_REMOVE(client, link);
		free(client);
	}
	pthread_mutex_unlock(&server->lock);
}

void server__tick(struct server *server)
{
	struct client *client;

	pthread_mutex_lock(&server->lock);
	LIST_FOREACH(client, &server->clients, link)
	{
		if (now_ns() < read_shared(client->deadline_ns))
			continue;
		write_shared(client->deadline_ns, NEVER);
		add_shared(server->metrics.cut_connections, 1);
		/* Else the kernel would go on offering what it holds of the reply. */
		setsockopt(client->socket, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
			   sizeof(struct linger));
		shutdown(client->socket, SHUT_RDWR);
	}
	pthread_mutex_unlock(&server->lock);
}

static void write_page(const void *context, FILE *out)
{
	html__write_live(out);
}

static void route(struct server *server, struct request *request)
{
	if (!strcmp(request->path, "/"))
		request__reply(request, "text/html; charset=utf-8", write_page, NULL);
	else if (!strcmp(request->path, "/coverage.json"))
		profiles__serve_coverage(&server->profiles, request);
	else if (!strcmp(request->path, "/profile.json"))
		profiles__serve_json(&server->profiles, request);
	else if (!strcmp(request->path, "/debug/pprof/profile"))
		profiles__serve_pprof(&server->profiles, request);
	else if (!strcmp(request->path, "/metrics"))
		metrics__serve(&server->metrics, &server->profiles, request);
	else
		request__refuse(
			request, MHD_HTTP_NOT_FOUND,
			"there is no such page; there are /, /coverage.json, /profile.json, /debug/pprof/profile and /metrics");
}

/* It replies at the first call, when the headers are in, so no body is ever read. */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *body,
			      size_t *body_size, void **own)
{
	struct server *server = context;
	struct client *client =
		MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
			->socket_context;
	struct request request = { connection, client->socket,	   method,
				   path,       server->timeout_ns, now_ns() };

	write_shared(client->deadline_ns, NEVER);
	if (access__admits(&server->access, &request))
		route(server, &request);
	write_shared(client->deadline_ns, now_ns() + ARRIVAL_NS + server->timeout_ns);
	add_shared(server->metrics.replies[request.status], 1);
	log_debug("%u for %s %s", request.status, method, path);
	return request__send(&request);
}

int server__start(struct server *server, const struct listener *listener)
{
	pthread_mutex_init(&server->lock, NULL);
	profiles__init(&server->profiles);
	if (!listen(listener->fd, MAX_CONNECTIONS))
		server->daemon = MHD_start_daemon(
			MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
			0, NULL, NULL, answer, server, MHD_OPTION_LISTEN_SOCKET, listener->fd,
			MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
			MHD_OPTION_PER_IP_CONNECTION_LIMIT, MAX_CONNECTIONS_PER_ADDRESS,
			MHD_OPTION_CONNECTION_MEMORY_LIMIT, MAX_REQUEST_BYTES,
			MHD_OPTION_NOTIFY_CONNECTION, track_client, server, MHD_OPTION_END);
	if (!server->daemon)
		return log_error(-errno, "cannot listen on port %d of %s: %m",
				 listener->address.port, listener->address.host);
	return 0;
}

void server__stop(struct server *server)
{
	MHD_stop_daemon(take(server->daemon, NULL));
}
