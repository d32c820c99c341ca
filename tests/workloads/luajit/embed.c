// SPDX-License-Identifier: BSD-2-Clause
/* embed SCRIPT: runs it in one VM after another, all on malloc's heap, and keeps them open. */
#include <stdio.h>
#include <stdlib.h>

#include <luajit-2.1/lauxlib.h>
#include <luajit-2.1/lualib.h>

static void *allocate(void *context, void *block, size_t old_size, size_t size)
{
	if (size)
		return realloc(block, size);
	free(block);
	return NULL;
}

int main(int argc, char **argv)
{
	while (argc == 2 && !feof(stdin)) {
		lua_State *state = lua_newstate(allocate, NULL);

		luaL_openlibs(state);
		if (luaL_dofile(state, argv[1])) {
			fprintf(stderr, "%s\n", lua_tostring(state, -1));
			return 1;
		}
		puts("done");
		fflush(stdout);
	}
	return 0;
}
