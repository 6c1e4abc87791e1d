/* Canonical values into and out of PostgreSQL. Private to hub/store. */
#pragma once

#include <libpq-fe.h>

#include "hub/store/database.h"

Fit postgres_hub_fit(Type type, Value value);

/* Parameters travel in the binary form of text or of bytea, which is their bytes, and are cast in the statement. */
Oid postgres_hub_wire_type(Type type);
Value postgres_hub_wire_value(Arena *arena, Type type, Value value);
/* One column of `rows` as a binary array: of its own type if every value has a binary form, or else of text. */
Value postgres_hub_array(Arena *arena, const Batch *rows, size_t column, Type type, Type *sent_as);

/* Each appends the data of a COPY. `columns` is a result with the table's types. False if a value has no binary form.
 */
void postgres_hub_copy_text(GString *out, const Batch *rows, const Type *types);
bool postgres_hub_copy_binary(GString *out, const Batch *rows, const Type *types, const PGresult *columns);

void postgres_hub_read(const PGresult *result, Batch *out);
