// SPDX-License-Identifier: BSD-2-Clause
#include "target/pods.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/log.h"

/* A static pod's UID is a hash of this many digits. Others have four dashes too. */
#define MIN_UID_LENGTH 32
#define MAX_UID_LENGTH 36
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-._"
#define READ_PERIOD_NS (250 * NS_PER_MS)

/*
 * The folder is podUID, or with the systemd driver kubepods-CLASS-podUID.slice, with '_' for '-'.
 * The outermost counts, since a pod may name the cgroups below its own.
 */
static bool find_uid(const char *cgroup, char uid[MAX_UID_LENGTH + 1])
{
	for (const char *at = cgroup; (at = strstr(at, "pod"));) {
		size_t length = strspn(at += strlen("pod"), "0123456789abcdef-_");

		if (length < MIN_UID_LENGTH || length > MAX_UID_LENGTH)
			continue;
		for (uid[length] = '\0'; length--;)
			uid[length] = at[length] == '_' ? (char)'-' : at[length];
		return true;
	}
	return false;
}

/* No name in Kubernetes has a '_'. */
static int read_pods(struct pods *pods)
{
	int err;

	pods__free(pods);
	err = file__list(AT_FDCWD, pods->folder ?: POD_LOGS, &pods->texts);
	vec_for_each(text, &pods->texts) {
		char *rest = *text;
		struct pod pod;

		if (rest[strspn(rest, NAME_CHARACTERS)])
			continue;
		pod.namespace = strsep(&rest, "_");
		pod.name = strsep(&rest, "_");
		pod.uid = rest;
		if (rest)
			*vec_add(&pods->all) = pod;
	}
	return err;
}

static const struct pod *with_uid(const struct pods *pods, const char *uid)
{
	vec_for_each(pod, &pods->all) {
		if (!strcmp(pod->uid, uid))
			return pod;
	}
	return NULL;
}

const struct pod *pods__find(struct pods *pods, const char *cgroup)
{
	static bool has_warned;
	char uid[MAX_UID_LENGTH + 1];
	const struct pod *pod;
	int err;

	if (!find_uid(cgroup, uid))
		return NULL;
	pod = with_uid(pods, uid);
	if (pod || now_ns() < pods->next_read_ns)
		return pod;
	err = read_pods(pods);
	pods->next_read_ns = now_ns() + READ_PERIOD_NS;
	if (err && !__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED))
		log_warn("samples get no pod or namespace, as " POD_LOGS
			 " cannot be read: %s; mount the node's there, read-only",
			 strerror(-err));
	return with_uid(pods, uid);
}

void pods__free(struct pods *pods)
{
	strings__free(&pods->texts);
	vec_free(&pods->all);
	pods->next_read_ns = 0;
}
