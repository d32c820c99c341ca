// SPDX-License-Identifier: BSD-2-Clause
#include "server/profiles.h"

#include <malloc.h>

#include "base/json.h"
#include "base/times.h"
#include "reports/html.h"
#include "reports/report.h"
#include "sample_log/files.h"
#include "server/parameters.h"

#define QUERIES_PER_LANE 2
#define TURN_POLL_US 20000
#define MAX_ENTRIES (4U << 20)
#define MAX_SCRAPES 16
#define DEFAULT_SCRAPE_SECONDS 30
/* By then a sample is in its file. */
#define LAG_NS (2 * NS_PER_SEC)

struct job {
	struct profiles *profiles;
	struct request *request;
	sem_t *turn; /* once it has one */
	patterns_t recordings; /* those that exist */
	struct parameters parameters;
	struct query query;
	struct query_result result; /* of the last side */
	struct profile profile;
};

#define __cleanup_job __cleanup(end_job)

void profiles__init(struct profiles *profiles)
{
	for (enum lane lane = 0; lane < NR_LANES; lane++)
		sem_init(&profiles->turns[lane], 0, QUERIES_PER_LANE);
}

static void count_file(void *context, const struct found_file *file)
{
	size_t *counts = context;

	counts[file->err == -EACCES]++;
}

char *recording__problem(const char *path, int *err)
{
	size_t files[2] = {}; /* the second are those that we may not read */
	__cleanup(file_search__free) struct file_search search = { count_file, files };

	*err = file_search__run(&search, path) ?: files[1] && !files[0] ? -EACCES : 0;
	if (*err == -ENOENT || *err == -EMEDIUMTYPE) {
		*err = -ENOENT;
		return xasprintf(
			"there is no recording in %s yet; `jitsnoop record --sample` makes one",
			path);
	}
	if (*err == -EACCES)
		return xasprintf(
			"the server may not read the recording %s; record with --sample, and --share-samples or --owner",
			path);
	return *err ? xasprintf("cannot open the recording %s: %s", path, strerror(-*err)) : NULL;
}

static int check_request(struct query *query)
{
	return request__check(container_of(query, struct job, query)->request);
}

static bool find_recordings(struct job *job)
{
	vec_for_each(path, &job->profiles->recordings) {
		int err;
		__cleanup_free char *problem = recording__problem(*path, &err);

		if (!err) {
			*vec_add(&job->recordings) = *path;
		} else if (err != -ENOENT) {
			request__refuse(job->request, MHD_HTTP_INTERNAL_SERVER_ERROR, "%s",
					problem);
			return false;
		}
	}
	return true;
}

/* This and the next two give false once they have set the reply. */
static bool begin_job(struct job *job, enum lane lane)
{
	while (sem_trywait(&job->profiles->turns[lane])) {
		if (request__check(job->request)) {
			request__give_up(job->request, -EBUSY);
			return false;
		}
		usleep(TURN_POLL_US);
	}
	job->turn = &job->profiles->turns[lane];
	job->query = (struct query){
		.filter = job->parameters.filter,
		.namer = { job->profiles->runtimes, .stable_names = parameters__give_window(
							    &job->parameters, SIDE_BASELINE) },
		.max_entries = MAX_ENTRIES,
		.is_quiet = true,
		.check = check_request,
		.profile = &job->profile,
	};
	return find_recordings(job);
}

static void explain_none(struct job *job, const struct selection *selection, enum side side)
{
	__cleanup_free char *cause = NULL;
	int err;

	if (job->recordings.count)
		cause = query__explain_none(selection, &job->result);
	else
		cause = recording__problem(job->profiles->recordings.items[0], &err);
	request__refuse(job->request, MHD_HTTP_NOT_FOUND, "%s%s",
			side == SIDE_BASELINE ? "baseline: " : "", cause ?: "no samples yet");
}

static bool read_side(struct job *job, enum side side, bool may_be_empty)
{
	struct selection selection = job->parameters.windows[side];
	int err;

	selection.recordings = job->recordings;
	vec_free(&job->result.covered);
	err = query__run(&job->query, &selection, side, &job->result);
	/* Any other error is that of a recording that is being replaced, and passes. */
	if (err)
		request__give_up(job->request, err);
	else if (!job->result.selected && !may_be_empty)
		explain_none(job, &selection, side);
	return !job->request->status;
}

/* Nothing can be compared with nothing. */
static bool read_profile(struct job *job, enum lane lane, bool may_be_empty)
{
	bool has_baseline = parameters__give_window(&job->parameters, SIDE_BASELINE);

	return begin_job(job, lane) && (!has_baseline || read_side(job, SIDE_BASELINE, false)) &&
	       read_side(job, SIDE_CURRENT, may_be_empty && !has_baseline);
}

static void end_job(struct job *job)
{
	profile__clear(&job->profile);
	namer__free(&job->query.namer);
	sample_filter__free(&job->parameters.filter);
	vec_free(&job->result.covered);
	vec_free(&job->recordings);
	if (job->turn) {
		/* Else each thread's arena would stay as large as its largest query. */
		malloc_trim(0);
		sem_post(job->turn);
	}
}

static json_object *new_seconds(uint64_t time_ns)
{
	__cleanup_free char *text = xasprintf("%.3f", (double)time_ns / NS_PER_SEC);

	return json_object_new_double_s((double)time_ns / NS_PER_SEC, text);
}

static void write_coverage(const void *context, FILE *out)
{
	const struct query_result *result = context;
	__cleanup_json json_object *object = json_object_new_object();
	json_object *spans = json_object_new_array();

	vec_for_each(span, &result->covered) {
		json_object *ends = json_object_new_array();

		json_object_array_add(ends, new_seconds(span->first_ns));
		json_object_array_add(ends, new_seconds(span->last_ns));
		json_object_array_add(spans, ends);
	}
	json__add(object, "now", new_seconds(wall_ns()));
	json__add(object, "covered", spans);
	fprintf(out, "%s\n", json__line(object));
}

void profiles__serve_coverage(struct profiles *profiles, struct request *request)
{
	/* An empty window, as only the spans are wanted. */
	__cleanup_job struct job job = { profiles, request,
					 .parameters.windows[SIDE_CURRENT] = { .since_ns = 1,
									       .until_ns = 1 } };

	if (read_profile(&job, LANE_RECENT, true))
		request__reply(request, "application/json", write_coverage, &job.result);
}

static void write_json(const void *profile, FILE *out)
{
	html__write_data(profile, out);
}

void profiles__serve_json(struct profiles *profiles, struct request *request)
{
	__cleanup_job struct job job = {
		profiles, request, .profile = { .keeps_threads = true, .keeps_times = true }
	};

	if (!parameters__read(&job.parameters, request))
		return;
	if (job.parameters.seconds)
		request__refuse(request, MHD_HTTP_BAD_REQUEST,
				"seconds is only for /debug/pprof/profile; give since and until");
	else if (read_profile(&job, LANE_ANY_TIME, false))
		request__reply(request, "application/json", write_json, &job.profile);
}

static void write_pprof(const void *profile, FILE *out)
{
	pprof__write(profile, out);
}

static void reply_with_pprof(struct job *job, enum lane lane)
{
	if (read_profile(job, lane, true))
		request__reply(job->request, "application/octet-stream", write_pprof,
			       &job->profile);
	if (job->request->status == MHD_HTTP_OK)
		request__add_header(job->request, MHD_HTTP_HEADER_CONTENT_DISPOSITION,
				    "attachment; filename=\"jitsnoop.pb.gz\"");
}

/*
 * The window lags, so that the reply takes no longer than was asked for. It begins on a whole
 * second, and the reply comes just after one. So a scrape that follows within that second begins
 * where this one has ended, with no need to know whose it is.
 */
static void scrape(struct job *job)
{
	struct selection *window = &job->parameters.windows[SIDE_CURRENT];
	uint64_t duration_ns = (job->parameters.seconds ?: DEFAULT_SCRAPE_SECONDS) * NS_PER_SEC;
	uint64_t now = wall_ns();

	window->since_ns = now - now % NS_PER_SEC - LAG_NS;
	window->until_ns = window->since_ns + duration_ns;
	if (!request__sleep(job->request, duration_ns - now % NS_PER_SEC)) {
		request__give_up(job->request, -ECANCELED);
		return;
	}
	job->request->started_ns = now_ns();
	reply_with_pprof(job, parameters__give_window(&job->parameters, SIDE_BASELINE)
				      ? LANE_ANY_TIME
				      : LANE_RECENT);
}

void profiles__serve_pprof(struct profiles *profiles, struct request *request)
{
	__cleanup_job struct job job = {
		profiles, request, .profile = { .keeps_lines = true, .keeps_threads = true }
	};

	if (!parameters__read(&job.parameters, request))
		return;
	if (!parameters__give_window(&job.parameters, SIDE_CURRENT)) {
		if (add_shared(profiles->nr_scrapes, 1) < MAX_SCRAPES)
			scrape(&job);
		else
			request__give_up(request, -EBUSY);
		add_shared(profiles->nr_scrapes, -1);
	} else if (job.parameters.seconds) {
		request__refuse(
			request, MHD_HTTP_BAD_REQUEST,
			"give seconds for the present, or since and until for the past, and not both");
	} else {
		reply_with_pprof(&job, LANE_ANY_TIME);
	}
}
