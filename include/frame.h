/* SPDX-License-Identifier: BSD-2-Clause */
/* What the probe on the registration of an .eh_frame sends. */
#ifndef JITSNOOP_FRAME_H
#define JITSNOOP_FRAME_H

#include <linux/types.h>

struct frame_probe_config {
	/* The first argument points to a start and an end, and not to the .eh_frame itself. */
	__u32 takes_range;
};

#define FRAME_BLOB_TABLE 0 /* the blobs after it are the code that it describes */

#endif
