// SPDX-License-Identifier: BSD-2-Clause
/* with_pid PID COMMAND...: runs the command in a child that has this PID, and waits for it. */
#include <err.h>
#include <linux/sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	pid_t pid = argc > 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = (uintptr_t)&pid,
				   .set_tid_size = 1 };
	long child = syscall(SYS_clone3, &args, sizeof(args));
	int status;

	if (child < 0)
		err(1, "clone3");
	if (child)
		return waitpid(pid, &status, 0) != pid || status;
	execv(argv[2], argv + 2);
	err(1, "%s", argv[2]);
}
