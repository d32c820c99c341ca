// SPDX-License-Identifier: BSD-2-Clause
/* Owns the shared maps. It loads first, so that the programs can then load in parallel. */
#include "maps.h"
