/* The binary forms of PostgreSQL's protocol, in which both the hub and the connector send values. */
#pragma once

#include "hub/model/value.h"

/* Fixed in pg_type.dat. */
enum {
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_JSON = 114,
    OID_FLOAT4 = 700,
    OID_FLOAT8 = 701,
    OID_MONEY = 790,
    OID_BYTEA_ARRAY = 1001,
    OID_TEXT_ARRAY = 1009,
    OID_BPCHAR = 1042,
    OID_VARCHAR = 1043,
    OID_DATE = 1082,
    OID_TIME = 1083,
    OID_TIMESTAMP = 1114,
    OID_TIMESTAMPTZ = 1184,
    OID_NUMERIC = 1700,
    OID_UUID = 2950,
    OID_JSONB = 3802,
};

void pg_put_integer(GString *out, int64_t number, size_t size); /* Its last `size` bytes, in the network's order. */
void pg_put_bytes(GString *out, Value value);                   /* After their size; or the mark of a null. */
/* As pg_put_bytes(), for the binary form of that type. False, with nothing appended, if we know of none. */
bool pg_put_binary(GString *out, uint32_t oid, Value value);

/* What comes before the elements of an array, and before the rows of a COPY. */
void pg_put_array_head(GString *out, uint32_t element_oid, size_t count);
void pg_put_copy_head(GString *out);

/* The number of digits after the point, or -1 unless the server would print the number this way. */
int pg_plain_scale(Value value);
