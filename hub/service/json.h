/* Each user action is written once, in this folder, and returns a json-c document (or NULL and an error). The command
 * line and the HTTP API only parse, call and render. hub/base/json.h builds the documents; this adds the hub's values.
 */
#pragma once

#include "hub/base/json.h"
#include "hub/model/value.h"

/* A string, or null. Timestamps are RFC 3339 in UTC, bytes are "\x" and hexadecimal digits, and all else is in its
 * canonical spelling. A key is TYPE_TEXT. */
void json_put_value(json_object *object, const char *name, Type type, Value value);
/* A number; or null for 0, which is no record. */
void json_put_hub_id(json_object *object, const char *name, int64_t hub_id);

/* For a list that is too long for a tree. Each appends a member (an element, if `name` is NULL) to the object or list
 * that is open at the end of `out`. */
void json_text_open(GString *out, const char *name); /* An object. */
void json_text_close(GString *out);
void json_text_true(GString *out, const char *name);
void json_text_value(GString *out, const char *name, Type type, Value value);
void json_text_number(GString *out, const char *name, double number, int decimals); /* Of at most 15 digits. */
