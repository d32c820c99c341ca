// SPDX-License-Identifier: BSD-2-Clause
#include "perf/input.h"

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "recording/folder.h"
#include "recording/layout.h"

static int refuse_format(const struct input *input)
{
	const char *path = input->path, *program = perf_data__decompressor(&input->data);
	__cleanup_free char *quoted = text__quote(path);

	if (program)
		return log_error(-ENOEXEC,
				 "%s is compressed; pipe `%s -dc %s` into this command, with -i -",
				 path, program, quoted);
	if (perf_data__is_big_endian(&input->data))
		return log_error(-ENOEXEC,
				 "%s is from a big-endian machine, which jitsnoop does not observe",
				 path);
	return log_error(-ENOEXEC, "%s is not a perf.data; give the file that `perf record` wrote",
			 path);
}

int input__error(const struct input *input, int err)
{
	const char *path = input->path;

	switch (-err) {
	case ENOEXEC:
		return refuse_format(input);
	case ENODATA:
		return log_error(err, "%s is truncated; copy it again, or record again", path);
	case EINPROGRESS:
		return log_error(
			err, "%s is unfinished; wait for `perf record` to end, and do not kill it",
			path);
	case EBADMSG:
		return log_error(err, "%s is corrupt; copy it again, or record again", path);
	case ENOTSUP:
		return log_error(
			err,
			"%s is a folder or holds a hardware trace; record samples into one file, without --threads or --kcore",
			path);
	case ENOENT:
		return log_error(err,
				 "there is no %s; give the file that `perf record` wrote, with -i",
				 path);
	default:
		return log_error(err, "cannot read %s: %m", path);
	}
}

/* A pipe cannot be read twice, so it is first copied to a file with no name. */
static int open_seekable(const char *path)
{
	__cleanup_close int fd =
		strcmp(path, "-") != 0 ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	__cleanup_fclose FILE *copy = NULL;
	char block[BUFSIZ];
	ssize_t size;

	if (fd < 0)
		return -errno;
	if (lseek(fd, 0, SEEK_CUR) >= 0)
		return take(fd, -1);
	copy = tmpfile();
	while (copy && (size = read(fd, block, sizeof(block))) > 0)
		fwrite(block, size, 1, copy);
	if (!copy || size < 0 || fflush(copy) || ferror(copy))
		return -errno;
	return dup(fileno(copy));
}

/* What was written for a `profile` that was killed is all that there will be. */
static bool is_left_by_profile(const char *path, const char *recording)
{
	__cleanup_close int dir = open(recording, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	__cleanup_free char *samples = xasprintf("%s/" RAW_SAMPLES_FILE, recording);

	return file__is_same(samples, path) && !folder__is_being_written(dir);
}

int input__open(struct input *input, const char *path, const char *recording)
{
	int err;

	*input = (struct input){ path, open_seekable(path) };
	err = input->fd < 0 ? input->fd : perf_data__open(&input->data, input->fd);
	if (err == -EINPROGRESS && is_left_by_profile(path, recording)) {
		log_warn("%s was not finished; it is read up to its last whole record",
			 input->path);
		err = perf_data__recover(&input->data);
	}
	if (err)
		return input__error(input, err);
	vec_for_each(attr, &input->data.attrs) {
		if (perf_attr__defers_chains(attr))
			return log_error(-ENOTSUP, "%s has deferred call chains; " WITHOUT_DEFER,
					 input->path);
	}
	return 0;
}

void input__close(struct input *input)
{
	perf_data__close(&input->data);
	close_pointer(&input->fd);
}
