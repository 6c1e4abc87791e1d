/* Between values and SQLite's storage classes. A column's affinity turns text that looks like a number into one; we
 * do that ourselves, so as to refuse what it would alter, and because SQLite's own conversions keep only 15 digits. */
#include <math.h>

#include "connectors/sqlite/internal.h"
#include "hub/model/decimal.h"

#define INEXACT "would be altered, as SQLite keeps it as a number there"

/* As SQLite sees it: decimal notation only, with any spaces around it. */
static bool looks_numeric(Value value, double *out)
{
    if (strspn(value.data, "0123456789+-.eE \t\n\v\f\r") != value.size)
        return false;
    char *end = NULL;
    *out = g_ascii_strtod(value.data, &end);
    return end != value.data && end + strspn(end, " \t\n\v\f\r") == value.data + value.size;
}

static Datum of_real(double real, Affinity affinity)
{
    if (affinity == AFFINITY_NUMERIC && real > -0x1p63 && real < 0x1p63 && real == trunc(real))
        return (Datum){.kind = SQLITE_INTEGER, .integer = (int64_t)real};
    return (Datum){.kind = SQLITE_FLOAT, .real = real == 0 && affinity == AFFINITY_REAL ? 0 : real};
}

/* Whether `value`, kept as the number `datum`, still means the same. */
static bool survives(Value value, Type type, const Datum *datum, Arena *scratch)
{
    /* A double holds any 15 digits. */
    if (type == TYPE_DECIMAL && value.size <= 15 && !strpbrk(value.data, "eE"))
        return true;
    Value kept = datum_value(datum, scratch);
    if (type == TYPE_TEXT || type == TYPE_UUID || type == TYPE_ANY)
        return value_same_bytes(kept, value);
    if (type != TYPE_INTEGER && type != TYPE_DECIMAL && type != TYPE_JSON)
        return true;
    return !value_parse(TYPE_DECIMAL, kept, NULL, scratch, &kept) &&
           !value_parse(TYPE_DECIMAL, value, NULL, scratch, &value) && value_equal(TYPE_DECIMAL, kept, value);
}

const char *datum_make(Value value, Type type, Affinity affinity, Arena *scratch, Datum *out)
{
    *out = (Datum){.kind = !value.data ? SQLITE_NULL : type == TYPE_BYTES ? SQLITE_BLOB : SQLITE_TEXT, .bytes = value};
    bool wordy = type == TYPE_TEXT || type == TYPE_UUID || type == TYPE_JSON;
    if (!value.data || type == TYPE_BYTES || affinity == AFFINITY_TEXT || (affinity == AFFINITY_NONE && wordy))
        return NULL;
    if (type == TYPE_BOOLEAN && (g_str_equal(value.data, "true") || g_str_equal(value.data, "false")))
        value = value_of(value.data[0] == 't' ? "1" : "0");
    if (type == TYPE_FLOAT) {
        char *end = NULL;
        double real = g_ascii_strtod(value.data, &end);
        if (isnan(real))
            return "is NaN, which SQLite would store as null";
        if (value.size && end == value.data + value.size)
            *out = of_real(real, affinity);
        return NULL;
    }
    if (affinity != AFFINITY_REAL && decimal_is_plain_integer(value, &out->integer)) {
        out->kind = SQLITE_INTEGER;
        return NULL;
    }
    double real = 0;
    if (!looks_numeric(value, &real) || (affinity == AFFINITY_NONE && type != TYPE_DECIMAL))
        return NULL;
    Datum number = of_real(real, affinity);
    bool exact = survives(value, type, &number, scratch);
    if (!exact && affinity == AFFINITY_NONE)
        return NULL; /* It stays text. */
    *out = number;
    return exact ? NULL : INEXACT;
}

void datum_bind(sqlite3_stmt *statement, int number, const Datum *datum)
{
    switch (datum->kind) {
    case SQLITE_INTEGER:
        sqlite3_bind_int64(statement, number, datum->integer);
        break;
    case SQLITE_FLOAT:
        sqlite3_bind_double(statement, number, datum->real);
        break;
    case SQLITE_TEXT:
        sqlite3_bind_text64(statement, number, datum->bytes.data, datum->bytes.size, SQLITE_STATIC, SQLITE_UTF8);
        break;
    case SQLITE_BLOB:
        sqlite3_bind_blob64(statement, number, datum->bytes.data, datum->bytes.size, SQLITE_STATIC);
        break;
    default:
        sqlite3_bind_null(statement, number);
    }
}

Value datum_value(const Datum *datum, Arena *arena)
{
    switch (datum->kind) {
    case SQLITE_INTEGER:
        return value_of_int(arena, datum->integer);
    case SQLITE_FLOAT:
        return value_of_double(arena, datum->real);
    case SQLITE_NULL:
        return VALUE_NULL;
    default:
        return value_copy(arena, datum->bytes);
    }
}

void datum_read_row(sqlite3_stmt *statement, Value *row, size_t width, Arena *arena)
{
    for (size_t i = 0; i < width; i++) {
        /* No other thread uses the connection, so the value needs no protection. */
        sqlite3_value *cell = sqlite3_column_value(statement, (int)i);
        Datum datum = {.kind = sqlite3_value_type(cell)};
        if (datum.kind == SQLITE_INTEGER) {
            datum.integer = sqlite3_value_int64(cell);
        } else if (datum.kind == SQLITE_FLOAT) {
            datum.real = sqlite3_value_double(cell);
        } else if (datum.kind != SQLITE_NULL) {
            const void *bytes = datum.kind == SQLITE_TEXT ? sqlite3_value_text(cell) : sqlite3_value_blob(cell);
            datum.bytes = (Value){bytes ? bytes : "", (size_t)sqlite3_value_bytes(cell)};
        }
        row[i] = datum_value(&datum, arena);
    }
}
