// SPDX-License-Identifier: BSD-2-Clause
/* Cgroups and log folders as the kubelet names them, with either cgroup driver. */
#include <sys/stat.h>

#include "target/pods.h"
#include "unit.h"

#define UID "0b1c2d3e-4f50-6172-8394-a5b6c7d8e9f0"
#define SYSTEMD_UID "0b1c2d3e_4f50_6172_8394_a5b6c7d8e9f0"
#define STATIC_UID "00112233445566778899aabbccddeeff"
#define HOSTILE_UID "ffeeddccbbaa99887766554433221100"

static const char *const folders[] = { "shop_web-7d4b9.x_" UID, "kube-system_etcd-node_" STATIC_UID,
				       "a\033[2J_b_" HOSTILE_UID, "lost+found" };

static void assert_pod(void **state, const char *cgroup, const char *namespace, const char *name)
{
	const struct pod *pod = pods__find(*state, cgroup);

	assert_non_null(pod);
	assert_string_equal(pod->namespace, namespace);
	assert_string_equal(pod->name, name);
}

static void either_driver_names_the_pod(void **state)
{
	assert_pod(state, "/kubepods/burstable/pod" UID "/3f9c2a", "shop", "web-7d4b9.x");
	assert_pod(state,
		   "/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod" SYSTEMD_UID
		   ".slice/cri-containerd-3f9c2a.scope",
		   "shop", "web-7d4b9.x");
	assert_pod(state, "/kubepods/pod" STATIC_UID, "kube-system", "etcd-node");
}

static void a_pod_cannot_pass_for_another(void **state)
{
	assert_pod(state, "/kubepods/pod" UID "/3f9c2a/pod" STATIC_UID, "shop", "web-7d4b9.x");
}

static void other_cgroups_and_folders_are_no_pods(void **state)
{
	assert_null(pods__find(*state, "/system.slice/podman.service"));
	assert_null(pods__find(*state, "/machine.slice/libpod-" STATIC_UID STATIC_UID ".scope"));
	assert_null(pods__find(*state, "/kubepods/pod" HOSTILE_UID));
}

static int make_folders(void **state)
{
	static char folder[] = "/tmp/pods-XXXXXX";
	static struct pods pods = { folder };
	int err = !mkdtemp(folder) || chdir(folder);

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		err = err ?: mkdir(folders[i], 0700);
	*state = &pods;
	return err;
}

static int remove_folders(void **state)
{
	struct pods *pods = *state;

	pods__free(pods);
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		rmdir(folders[i]);
	return rmdir(pods->folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(either_driver_names_the_pod),
		cmocka_unit_test(a_pod_cannot_pass_for_another),
		cmocka_unit_test(other_cgroups_and_folders_are_no_pods),
	};

	return cmocka_run_group_tests(tests, make_folders, remove_folders);
}
