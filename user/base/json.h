/* SPDX-License-Identifier: BSD-2-Clause */
/* The project's JSON conventions, on json-c: one object a line, addresses as "0x..." strings. */
#ifndef JITSNOOP_JSON_H
#define JITSNOOP_JSON_H

#include <json-c/json.h>

#include "base/util.h"

static inline void json_put_pointer(json_object **object)
{
	json_object_put(*object);
}

#define __cleanup_json __cleanup(json_put_pointer)

/* Keys must be string literals. A NULL string is left out; others must be clean text. */
void json__add(json_object *object, const char *key, json_object *value);
void json__add_string(json_object *object, const char *key, const char *value);
void json__add_number(json_object *object, const char *key, uint64_t value);
void json__add_address(json_object *object, const char *key, uint64_t value);
/* Without a newline. It lasts as long as the object. */
const char *json__line(json_object *object);

/* A missing field is "" or 0. */
const char *json__string(json_object *object, const char *key);
uint64_t json__number(json_object *object, const char *key);
uint64_t json__address(json_object *object, const char *key);

#endif
