// SPDX-License-Identifier: BSD-2-Clause
#include "server/request.h"

#include <poll.h>

#include "base/text.h"

#define MAX_MESSAGE_BYTES 1024
#define MAX_BODY_BYTES (64U << 20)
#define MAX_HELD_BYTES (192U << 20)
/* A client that has only closed its own half looks as if it had gone, and gets what is quick. */
#define PATIENCE_NS NS_PER_SEC

struct body {
	const struct request *request; /* while it is being written */
	bytes_t bytes;
	int err;
};

/* Of all bodies that are being written or sent. */
static size_t held_bytes;

const char *request__header(const struct request *request, const char *name)
{
	return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

/* libmicrohttpd shuts every socket down when it stops. */
bool request__sleep(const struct request *request, uint64_t duration_ns)
{
	struct pollfd hangup = { request->socket, POLLRDHUP };
	struct timespec duration = { duration_ns / NS_PER_SEC, duration_ns % NS_PER_SEC };

	return !ppoll(&hangup, 1, &duration, NULL);
}

int request__check(const struct request *request)
{
	uint64_t spent_ns = now_ns() - request->started_ns;

	if (spent_ns > request->timeout_ns)
		return -ETIMEDOUT;
	return spent_ns < PATIENCE_NS || request__sleep(request, 0) ? 0 : -ECANCELED;
}

static ssize_t extend_body(void *cookie, const char *data, size_t size)
{
	struct body *body = cookie;

	if (!body->err && body->bytes.count + size > MAX_BODY_BYTES)
		body->err = -E2BIG;
	if (!body->err && read_shared(held_bytes) + size > MAX_HELD_BYTES)
		body->err = -EBUSY;
	/* What is small is not worth giving up. */
	if (!body->err && body->bytes.count > MAX_BODY_BYTES / 64)
		body->err = request__check(body->request);
	if (body->err)
		return 0;
	add_shared(held_bytes, size);
	bytes__append(&body->bytes, data, size);
	return (ssize_t)size;
}

static void free_body(void *pointer)
{
	struct body *body = pointer;

	add_shared(held_bytes, -body->bytes.count);
	vec_free(&body->bytes);
	free(body);
}

void request__reply(struct request *request, const char *type, body_fn write_body,
		    const void *context)
{
	struct body *body = xmemdup(&(struct body){ request }, sizeof(*body));
	FILE *out = fopencookie(body, "w", (cookie_io_functions_t){ .write = extend_body });

	if (out) {
		write_body(context, out);
		fclose(out);
	}
	if (out && !body->err)
		request->response = MHD_create_response_from_buffer_with_free_callback_cls(
			body->bytes.count, body->bytes.items, free_body, body);
	if (request->response) {
		request->status = MHD_HTTP_OK;
		request__add_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	} else {
		request__give_up(request, body->err ?: -EBUSY);
		free_body(body);
	}
}

void request__refuse(struct request *request, unsigned int status, const char *format, ...)
{
	__cleanup_free char *message = NULL, *clean = NULL, *line = NULL;
	va_list args;

	va_start(args, format);
	message = xvasprintf(format, args);
	va_end(args);
	clean = text__clean(message, MAX_MESSAGE_BYTES);
	line = xasprintf("%s\n", clean);
	request->status = status;
	request->response =
		MHD_create_response_from_buffer(strlen(line), line, MHD_RESPMEM_MUST_COPY);
	request__add_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; charset=utf-8");
	/* With this, pprof shows the line. */
	request__add_header(request, "X-Go-Pprof", "1");
}

void request__give_up(struct request *request, int err)
{
	static const char advice[] =
		"ask for a shorter time, add a filter, or use `jitsnoop report`";

	if (err == -E2BIG) {
		request__refuse(request, MHD_HTTP_UNPROCESSABLE_CONTENT,
				"the profile is too large to serve; %s", advice);
	} else if (err == -ETIMEDOUT) {
		request__refuse(request, MHD_HTTP_UNPROCESSABLE_CONTENT,
				"the profile takes longer than the server's --timeout of %g s; %s",
				(double)request->timeout_ns / NS_PER_SEC, advice);
	} else if (err == -ECANCELED) {
		request__refuse(request, MHD_HTTP_REQUEST_TIMEOUT,
				"the connection was closed before the reply was ready");
	} else {
		request__refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE,
				"the server is busy with other requests; try again");
		request__add_header(request, MHD_HTTP_HEADER_RETRY_AFTER, "5");
	}
}

void request__add_header(struct request *request, const char *name, const char *value)
{
	if (request->response)
		MHD_add_response_header(request->response, name, value);
}

enum MHD_Result request__send(struct request *request)
{
	static const char *const headers[][2] = {
		{ MHD_HTTP_HEADER_CONNECTION, "close" },
		{ MHD_HTTP_HEADER_CACHE_CONTROL, "no-store" },
		{ "Content-Security-Policy",
		  "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
		  "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
		  "frame-ancestors 'none'" },
		{ "Cross-Origin-Resource-Policy", "same-origin" },
		{ "Referrer-Policy", "no-referrer" },
		{ "X-Content-Type-Options", "nosniff" },
	};
	enum MHD_Result result;

	if (!request->response)
		return MHD_NO;
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
		request__add_header(request, headers[i][0], headers[i][1]);
	result = MHD_queue_response(request->connection, request->status, request->response);
	MHD_destroy_response(take(request->response, NULL));
	return result;
}
