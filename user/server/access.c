// SPDX-License-Identifier: BSD-2-Clause
#include "server/access.h"

#include <ctype.h>

#include "base/files.h"
#include "base/log.h"

#define MIN_TOKEN_BYTES 16
#define MAX_TOKEN_BYTES 1024
#define BEARER "Bearer "

static char *digest_of(const char *text, char digest[SHA256_DIGEST_STRING_LENGTH])
{
	return SHA256Data((const uint8_t *)text, strlen(text), digest);
}

static int set_token(struct access *access, const char *token, size_t size, const char *source)
{
	__cleanup_free char *word = NULL, *salted = NULL;
	size_t length = 0;

	while (size && isspace(token[size - 1]))
		size--;
	while (length < size && isgraph(token[length]))
		length++;
	if (length < size || size < MIN_TOKEN_BYTES || size > MAX_TOKEN_BYTES)
		return log_error(
			-EINVAL,
			"the token in %s must be one word of %d to %d ASCII characters; `openssl rand -hex 16` makes one",
			source, MIN_TOKEN_BYTES, MAX_TOKEN_BYTES);
	word = xasprintf("%.*s", (int)size, token);
	digest_of(word, access->token_digest);
	/* A browser sends a cookie to every port of the host, so it does not hold the token. */
	salted = xasprintf("cookie %s", word);
	digest_of(salted, access->cookie);
	access->has_token = true;
	return 0;
}

int access__read_token(struct access *access, const char *path)
{
	const char *variable = getenv(TOKEN_VARIABLE);
	__cleanup_vec bytes_t content = {};
	int err;

	if (!path)
		return variable ? set_token(access, variable, strlen(variable), TOKEN_VARIABLE) : 0;
	err = file__read(AT_FDCWD, path, 2 * MAX_TOKEN_BYTES, &content);
	if (err)
		return log_error(err, "cannot read the token in %s: %m", path);
	return set_token(access, (const char *)content.items, content.count, path);
}

int access__guard(struct access *access, const struct listener *listener)
{
	if (!listener->is_loopback && !access->has_token)
		return log_error(
			-EPERM,
			"other machines can reach %s, so it needs a token; give --token-file FILE, or set " TOKEN_VARIABLE,
			listener->address.host);
	access->takes_any_number = !listener->is_loopback;
	snprintf(access->cookie_name, sizeof(access->cookie_name), "jitsnoop-%d",
		 listener->address.port);
	return 0;
}

/* Any port will do, since a tunnel changes it. */
static bool is_our_host(const struct access *access, const char *header)
{
	struct address asked;

	if (!address__parse(header, &asked))
		return false;
	vec_for_each(allowed, &access->hosts) {
		if (!strcasecmp(allowed->host, asked.host))
			return true;
	}
	return address__is_loopback(&asked) ||
	       (access->takes_any_number && address__is_numeric(&asked));
}

/* Its time tells nothing of where they differ. */
static bool is_digest(const char *text, const char digest[SHA256_DIGEST_STRING_LENGTH])
{
	volatile char difference = 0;

	if (!text || strlen(text) != SHA256_DIGEST_STRING_LENGTH - 1)
		return false;
	for (size_t i = 0; text[i]; i++)
		difference |= text[i] ^ digest[i];
	return !difference;
}

/* In a URL, the pluses of a token in base64 have become blanks. */
static bool is_token(const struct access *access, const char *text)
{
	__cleanup_free char *word = xstrdup(text ?: "");
	char digest[SHA256_DIGEST_STRING_LENGTH];

	for (char *blank = word; (blank = strchr(blank, ' '));)
		*blank = '+';
	return is_digest(digest_of(word, digest), access->token_digest);
}

/* The token then leaves the address bar. The browser keeps the fragment. */
static void give_cookie(const struct access *access, struct request *request)
{
	__cleanup_free char *cookie =
		xasprintf("%s=%s; HttpOnly; SameSite=Lax", access->cookie_name, access->cookie);

	request__refuse(request, MHD_HTTP_SEE_OTHER, "the token is now in a cookie");
	request__add_header(request, MHD_HTTP_HEADER_SET_COOKIE, cookie);
	request__add_header(request, MHD_HTTP_HEADER_LOCATION, "./");
}

static void check_token(const struct access *access, struct request *request)
{
	const char *header = request__header(request, MHD_HTTP_HEADER_AUTHORIZATION) ?: "";
	const char *bearer =
		strncasecmp(header, BEARER, strlen(BEARER)) ? NULL : header + strlen(BEARER);
	const char *cookie = MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND,
							 access->cookie_name);
	bool is_in_url = is_token(access, MHD_lookup_connection_value(request->connection,
								      MHD_GET_ARGUMENT_KIND,
								      TOKEN_PARAMETER));

	if (is_in_url && !strcmp(request->path, "/")) {
		give_cookie(access, request);
	} else if (!is_in_url && !is_token(access, bearer) && !is_digest(cookie, access->cookie)) {
		request__refuse(
			request, MHD_HTTP_UNAUTHORIZED,
			"the token is missing or wrong; send `Authorization: Bearer TOKEN`, or open /?token=TOKEN");
		request__add_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
	}
}

static bool has_body(const struct request *request)
{
	return request__header(request, MHD_HTTP_HEADER_TRANSFER_ENCODING) ||
	       strcmp(request__header(request, MHD_HTTP_HEADER_CONTENT_LENGTH) ?: "0", "0") != 0;
}

/* Another site's page cannot read a reply, but it could time a search. A link to us is fine. */
static bool is_from_another_site(const struct request *request)
{
	const char *site = request__header(request, "Sec-Fetch-Site") ?: "";

	return (!strcmp(site, "cross-site") || !strcmp(site, "same-site")) &&
	       strcmp(request__header(request, "Sec-Fetch-Dest") ?: "", "document") != 0;
}

bool access__admits(const struct access *access, struct request *request)
{
	const char *host = request__header(request, MHD_HTTP_HEADER_HOST);

	if (!host) {
		request__refuse(request, MHD_HTTP_BAD_REQUEST, "the request has no Host header");
	} else if (!is_our_host(access, host)) {
		request__refuse(
			request, MHD_HTTP_FORBIDDEN,
			"this server does not answer to the name '%.255s'; start it with --allow-host NAME",
			host);
	} else if (is_from_another_site(request)) {
		request__refuse(request, MHD_HTTP_FORBIDDEN,
				"another site's page has sent this request");
	} else if (strcmp(request->method, MHD_HTTP_METHOD_GET) != 0 &&
		   strcmp(request->method, MHD_HTTP_METHOD_HEAD) != 0) {
		request__refuse(request, MHD_HTTP_METHOD_NOT_ALLOWED,
				"only GET and HEAD are served");
		request__add_header(request, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	} else if (has_body(request)) {
		request__refuse(request, MHD_HTTP_CONTENT_TOO_LARGE, "a request takes no body");
	} else if (access->has_token) {
		check_token(access, request);
	}
	return !request->status;
}
