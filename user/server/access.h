/* SPDX-License-Identifier: BSD-2-Clause */
/* Who is answered: the checks of the method, the Host header and the token. */
#ifndef JITSNOOP_SERVER_ACCESS_H
#define JITSNOOP_SERVER_ACCESS_H

#include <sha2.h>

#include "server/address.h"
#include "server/request.h"

#define TOKEN_VARIABLE "JITSNOOP_TOKEN"
#define TOKEN_PARAMETER "token"

/* All zeros has no token, and takes only the names of loopback. */
struct access {
	VEC(struct address) hosts; /* further names */
	bool takes_any_number; /* as a host. Only a name can be rebound to our address */
	bool has_token;
	char token_digest[SHA256_DIGEST_STRING_LENGTH];
	char cookie[SHA256_DIGEST_STRING_LENGTH];
	char cookie_name[32];
};

/* From the file, or with NULL from the environment, which need not have one. Logs its errors. */
int access__read_token(struct access *access, const char *path);
/* Fails, and says so, if that address needs a token and there is none. */
int access__guard(struct access *access, const struct listener *listener);
/* If not, the reply is set. */
bool access__admits(const struct access *access, struct request *request);

#endif
