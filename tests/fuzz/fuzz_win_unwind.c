// SPDX-License-Identifier: BSD-2-Clause
/* An UNWIND_INFO followed by the code that it describes, taken as a body and as a funclet. */
#include "formats/win_unwind.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__cleanup_free uint8_t *info = NULL;
	struct win_unwind unwind = {};
	size_t info_bytes;

	if (size < WIN_UNWIND_HEADER_BYTES || size < win_unwind__info_bytes(data))
		return 0;
	info_bytes = win_unwind__info_bytes(data);
	info = xmemdup(data, info_bytes);
	size -= info_bytes;
	win_unwind__add(&unwind, info, data + info_bytes, 0, size / 2);
	win_unwind__add(&unwind, info, data + info_bytes, size / 2, size);
	vec_free(&unwind.cfi);
	return 0;
}
