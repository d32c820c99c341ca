// SPDX-License-Identifier: BSD-2-Clause
#include "sample_log/filter.h"

#include "base/text.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

static bool passes(const patterns_t *patterns, const char *text,
		   bool (*matches)(const char *text, const char *pattern))
{
	vec_for_each(pattern, patterns) {
		if (text && matches(text, *pattern))
			return true;
	}
	return !patterns->count;
}

static bool begins_id(const char *id, const char *start)
{
	return !strncasecmp(id, start, strlen(start));
}

/* The root may be given as `record --cgroup` takes it. */
static bool is_within(const char *path, const char *root)
{
	size_t length;

	root += starts_with(root, CGROUP_MOUNT) ? strlen(CGROUP_MOUNT) : 0;
	root += strspn(root, "/");
	path += strspn(path, "/");
	for (length = strlen(root); length && root[length - 1] == '/';)
		length--;
	return !length || (!strncmp(path, root, length) && (!path[length] || path[length] == '/'));
}

bool sample_filter__takes_thread(const struct sample_filter *filter, const struct thread *thread)
{
	return (!filter->pids.count || pids__contain(&filter->pids, (pid_t)thread->pid)) &&
	       passes(&filter->comms, thread->comm, text__matches) &&
	       passes(&filter->threads, thread->name, text__matches) &&
	       passes(&filter->pods, thread->pod, text__matches) &&
	       passes(&filter->namespaces, thread->namespace, text__matches) &&
	       passes(&filter->containers, thread->container, begins_id) &&
	       passes(&filter->cgroups, thread->cgroup, is_within);
}

bool sample_filter__takes_location(const struct sample_filter *filter,
				   const struct location *location)
{
	return passes(&filter->frames, location->name, text__matches);
}

void sample_filter__free(struct sample_filter *filter)
{
	vec_free(&filter->pids);
	vec_free(&filter->comms);
	vec_free(&filter->threads);
	vec_free(&filter->pods);
	vec_free(&filter->namespaces);
	vec_free(&filter->containers);
	vec_free(&filter->cgroups);
	vec_free(&filter->frames);
}
