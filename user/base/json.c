// SPDX-License-Identifier: BSD-2-Clause
#include "base/json.h"

#include <inttypes.h>

void json__add(json_object *object, const char *key, json_object *value)
{
	json_object_object_add_ex(object, key, value,
				  JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_ADD_CONSTANT_KEY);
}

void json__add_string(json_object *object, const char *key, const char *value)
{
	if (value)
		json__add(object, key, json_object_new_string(value));
}

void json__add_number(json_object *object, const char *key, uint64_t value)
{
	json__add(object, key, json_object_new_uint64(value));
}

void json__add_address(json_object *object, const char *key, uint64_t value)
{
	char text[sizeof("0x") + 16];

	snprintf(text, sizeof(text), "0x%" PRIx64, value);
	json__add_string(object, key, text);
}

const char *json__line(json_object *object)
{
	return json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN |
							      JSON_C_TO_STRING_NOSLASHESCAPE);
}

const char *json__string(json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key)) ?: "";
}

uint64_t json__number(json_object *object, const char *key)
{
	return json_object_get_uint64(json_object_object_get(object, key));
}

uint64_t json__address(json_object *object, const char *key)
{
	return strtoull(json__string(object, key), NULL, 16);
}
