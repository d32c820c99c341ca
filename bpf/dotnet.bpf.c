// SPDX-License-Identifier: BSD-2-Clause
/*
 * CILJit::compileMethod(this, host, info, ...): which method is about to be compiled. A dynamic
 * method's descriptor is soon used again for another, so its name is copied too.
 */
#include "dotnet_jit.h"
#include "hit.h"

SEC("uprobe")
int dotnet_compile(struct pt_regs *ctx)
{
	struct hit hit = {};
	const struct dotnet_probe_config *config = hit_begin(&hit, ctx);
	__u64 method = 0, name = 0;
	__u16 flags = 0;

	if (!config)
		return 0;
	if (bpf_probe_read_user(&method, sizeof(method), (void *)PT_REGS_PARM3(ctx)) ||
	    bpf_probe_read_user(&flags, sizeof(flags), (void *)(method + config->flags_offset)))
		hit_fail(&hit, DOTNET_VALUE_METHOD);
	hit.values[DOTNET_VALUE_METHOD] = method;
	if ((flags & DOTNET_METHOD_KIND_MASK) == DOTNET_METHOD_DYNAMIC) {
		bpf_probe_read_user(&name, sizeof(name), (void *)(method + config->name_offset));
		hit_copy_string(&hit, DOTNET_BLOB_NAME, name);
	}
	hit_end(&hit, ctx);
	return 0;
}
