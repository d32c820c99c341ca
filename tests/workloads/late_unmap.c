// SPDX-License-Identifier: BSD-2-Clause
/*
 * late_unmap munmap|mremap rwx|wx: one thread gives memory up, and a userfaultfd keeps its call
 * from returning. Meanwhile the other maps the lower half again and announces `kept` there. `gone`
 * lay in the upper half. It prints a line before and after, and waits for one each time.
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "jitlib.h"

#define HALF (64UL << 10)
#define RWX (PROT_READ | PROT_WRITE | PROT_EXEC)

static uint8_t *memory;

static void *map(void *address, size_t size, int prot)
{
	return mmap(address, size, prot, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void compile(uint8_t *code, const char *name)
{
	emit_function(code, 1);
	register_entry(make_entry(name, code, 0));
}

static void *give_up(void *call)
{
	if (!strcmp(call, "munmap"))
		munmap(memory, 2 * HALF);
	else
		mremap(memory, 2 * HALF, 2 * HALF, MREMAP_MAYMOVE | MREMAP_FIXED,
		       map(NULL, 2 * HALF, PROT_NONE));
	return NULL;
}

static void pause_at(const char *word)
{
	puts(word);
	fflush(stdout);
	getchar();
}

int main(int argc, char **argv)
{
	struct pollfd held = { (int)syscall(SYS_userfaultfd, O_NONBLOCK), POLLIN };
	struct uffdio_api api = { UFFD_API, UFFD_FEATURE_EVENT_UNMAP };
	struct uffdio_register range = { .mode = UFFDIO_REGISTER_MODE_MISSING };
	struct uffd_msg message;
	pthread_t thread;

	memory = map(NULL, 2 * HALF, RWX);
	compile(memory + HALF, "gone");
	range.range = (struct uffdio_range){ (uintptr_t)memory, 2 * HALF };
	if (ioctl(held.fd, UFFDIO_API, &api) || ioctl(held.fd, UFFDIO_REGISTER, &range))
		return 1;
	pause_at("running");
	pthread_create(&thread, NULL, give_up, argv[1]);
	poll(&held, 1, -1);
	if (map(memory, HALF, strcmp(argv[2], "wx") ? RWX : PROT_READ | PROT_WRITE) != memory)
		return 1;
	compile(memory, "kept");
	if (!strcmp(argv[2], "wx"))
		mprotect(memory, HALF, PROT_READ | PROT_EXEC);
	if (read(held.fd, &message, sizeof(message)) < 0)
		return 1;
	pthread_join(thread, NULL);
	printf("%p\n", memory);
	pause_at("done");
	return 0;
}
