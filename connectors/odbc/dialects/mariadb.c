/* MariaDB 10.5 and later, and MySQL 8.0 and later. */
#include "connectors/odbc/dialects/mariadb.h"

#include "connectors/odbc/values.h"
#include "hub/base/clock.h"
#include "hub/model/calendar.h"

enum { MOST_OFFSET_S = 13 * 3600 }; /* MariaDB takes -12:59 to +13:00. */

/* Whether `size` bytes at `text` are among the quoted members in a type such as enum('a','it''s'). */
static bool is_member(const Column *column, const char *text, size_t size)
{
    g_autoptr(GString) member = g_string_new("");
    for (const char *at = strchr(column->declared, '\''); at; at = strchr(at + 1, '\'')) {
        g_string_truncate(member, 0);
        for (at++; *at && (*at != '\'' || at[1] == '\''); at++) {
            at += *at == '\'' || (*at == '\\' && at[1] == '\\');
            g_string_append_c(member, *at);
        }
        if (member->len == size && memcmp(member->str, text, size) == 0)
            return true;
        if (!*at)
            break;
    }
    return false;
}

/* Even in strict mode the server changes a member's case, and takes a number for a position in the list. */
static const char *vet_enum(const Column *column, Value value)
{
    return is_member(column, value.data, value.size) ? NULL : "is not one of the ENUM's members";
}

static const char *vet_set(const Column *column, Value value)
{
    for (size_t start = 0, size = 0; value.size && start <= value.size; start += size + 1) {
        size = strcspn(value.data + start, ",");
        if (!is_member(column, value.data + start, size))
            return "is not a list of the SET's members";
    }
    return NULL;
}

/* The server would take 27 for 2027. */
static const char *vet_year(G_GNUC_UNUSED const Column *column, Value value)
{
    int64_t year = value_to_int(value);
    return year > 0 && year < 100 ? "is not a year of four digits" : NULL;
}

/* Its latin1 is Windows-1252, with the five gaps of that filled by control characters. The server judges other sets. */
static bool charset_has(const char *charset, gunichar character)
{
    if (g_str_equal(charset, "latin1"))
        return (character <= 0xff && (character < 0x80 || character >= 0xa0)) ||
               g_utf8_strchr("€\xc2\x81‚ƒ„…†‡ˆ‰Š‹Œ\xc2\x8dŽ\xc2\x8f\xc2\x90‘’“”•–—˜™š›œ\xc2\x9džŸ", -1, character);
    if (g_str_equal(charset, "ascii"))
        return character < 0x80;
    return character <= 0xffff || !g_strv_contains((const char *const[]){"utf8", "utf8mb3", "ucs2", NULL}, charset);
}

static const char *vet_charset(const Column *column, Value value)
{
    if (!column->charset || g_str_equal(column->charset, "utf8mb4"))
        return NULL;
    for (const char *at = value.data; at < value.data + value.size; at = g_utf8_next_char(at))
        if (!charset_has(column->charset, g_utf8_get_char(at)))
            return "has a character that the column's character set lacks";
    return NULL;
}

/* A TEXT's limit is in bytes, and spaces past it are dropped in silence. */
static const char *vet_text(const Column *column, Value value)
{
    bool over = column->length && value.size > (size_t)column->length;
    return over && value.data[value.size - 1] == ' ' ? "is too long" : vet_charset(column, value);
}

/* Text would be compared with these as a double, which has too few digits. */
#define AS_SIGNED "CAST(? AS SIGNED)"
#define AS_UNSIGNED "CAST(CAST(? AS DECIMAL(20)) AS UNSIGNED)"

static const TypeFact types[] = {
    /* They sort by position but compare as text. */
    {"enum(*", TYPE_TEXT, .order = "CONCAT($)", .vet = vet_enum},
    {"set(*", TYPE_TEXT, .order = "CONCAT($)", .vet = vet_set},
    {"tinyint*", TYPE_INTEGER, .bits = 8},
    {"smallint*", TYPE_INTEGER, .bits = 16},
    {"mediumint*", TYPE_INTEGER, .bits = 24},
    {"int*", TYPE_INTEGER, .bits = 32},
    {"bigint*unsigned*", TYPE_INTEGER, 64, .match = AS_UNSIGNED},
    {"bigint*", TYPE_INTEGER, 64, .match = AS_SIGNED},
    {"bit(1)", TYPE_BOOLEAN, .read = "$ + 0", .write = AS_UNSIGNED},
    {"bit*", TYPE_INTEGER, 64, .read = "CAST($ AS UNSIGNED)", .write = AS_UNSIGNED},
    {"year*", TYPE_INTEGER, 16, .read = "$ + 0", .write = AS_SIGNED, .vet = vet_year},
    {"decimal(*,0)*", TYPE_DECIMAL, .match = "CAST(? AS DECIMAL(65))"},
    {"decimal*", TYPE_DECIMAL, .match = "CAST(? AS DECIMAL(65, 30))"},
    /* As text, a FLOAT has six digits and a DOUBLE(8,2) two decimals. */
    {"float*", TYPE_FLOAT, 32, .read = "$ + 0e0"},
    {"double*", TYPE_FLOAT, 64, .read = "$ + 0e0"},
    /* Drivers read a zero date as null. */
    {"date", TYPE_DATE, .read = "CONCAT($)"},
    {"datetime*", TYPE_DATETIME, .read = "CONCAT($)"},
    {"timestamp*", TYPE_TIMESTAMP, .read = "CONCAT($)", .zoneless = true},
    {"time*", TYPE_TIME, .read = "CONCAT($)"},
    {"binary*", TYPE_BYTES, .vet = vet_fixed_bytes},
    {"*binary*", .type = TYPE_BYTES},
    {"*blob*", .type = TYPE_BYTES},
    {"*geom*", .type = TYPE_BYTES},
    {"*point", .type = TYPE_BYTES},
    {"*linestring", .type = TYPE_BYTES},
    {"*polygon", .type = TYPE_BYTES},
    {"vector*", .type = TYPE_BYTES},
    {"*text*", TYPE_TEXT, .vet = vet_text},
    {"uuid", .type = TYPE_UUID},
    {"json", TYPE_JSON, .read = "CAST($ AS CHAR)"},
    {"*", TYPE_TEXT, .vet = vet_charset},
};

/* CAST takes only a few of the types that a column may have. */
static const char *cast_type(const Column *column)
{
    switch (column->type) {
    case TYPE_INTEGER:
    case TYPE_BOOLEAN:
        return column->is_unsigned ? "UNSIGNED" : "SIGNED";
    case TYPE_DECIMAL:
        return "DECIMAL(65, 30)";
    case TYPE_FLOAT:
        return "DOUBLE";
    case TYPE_DATE:
        return "DATE";
    case TYPE_TIME:
        return "TIME(6)";
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return "DATETIME(6)";
    default:
        return NULL;
    }
}

/* By number, since MySQL's own driver gives most of them the general SQLSTATE. */
static const ErrorRule errors[] = {
    {TROUBLE_DUPLICATE, .native = 1062},
    {TROUBLE_DUPLICATE, .native = 1586},
    {TROUBLE_BAD_VALUE, .native = 1264}, /* Out of range. */
    {TROUBLE_BAD_VALUE, .native = 1690},
    {TROUBLE_BAD_VALUE, .native = 1292}, /* Not a date, */
    {TROUBLE_BAD_VALUE, .native = 1367}, /* a number, */
    {TROUBLE_BAD_VALUE, .native = 1416}, /* a geometry */
    {TROUBLE_BAD_VALUE, .native = 3140}, /* or JSON. */
    {TROUBLE_BAD_VALUE, .native = 1406}, /* Too long. */
    {TROUBLE_BAD_VALUE, .native = 1265}, /* Would be truncated. */
    {TROUBLE_BAD_VALUE, .native = 1366}, /* Not of the column's type or character set, */
    {TROUBLE_BAD_VALUE, .native = 1267}, /* nor comparable with it. */
    {TROUBLE_BAD_VALUE, .native = 1270},
    {TROUBLE_BAD_VALUE, .native = 1271},
    {TROUBLE_BAD_VALUE, .native = 1525},
    {TROUBLE_BAD_VALUE, .native = 3988},
    {TROUBLE_BAD_VALUE, .native = 1118}, /* The row is too large. */
    {TROUBLE_REFUSED, .native = 1644},   /* SIGNAL, with any state. */
    {TROUBLE_RETRY, .native = 1205},     /* Lock time-out. */
    {TROUBLE_RETRY, .native = 1213},     /* Deadlock. */
    {TROUBLE_RETRY, .native = 1020},     /* The row changed after the snapshot, */
    {TROUBLE_RETRY, .native = 1412},     /* or the table did. */
    {TROUBLE_RETRY, .native = 1615},     /* The statement must be prepared again. */
    {TROUBLE_TABLE, .native = 1142},     /* No right on the table, */
    {TROUBLE_TABLE, .native = 1143},     /* or on a column. */
    {TROUBLE_TABLE, .native = 1305},     /* The savepoint went with its transaction. */
    {TROUBLE_TABLE, .native = 1206},     /* Too many locks, which ends the transaction. */
    {TROUBLE_TABLE, .native = 1356},     /* A broken view. */
    {TROUBLE_TABLE, .native = 1288},     /* A view that cannot be updated, */
    {TROUBLE_TABLE, .native = 1471},     /* or inserted into. */
    {TROUBLE_TABLE, .native = 1665, .hint = "Navette writes under READ COMMITTED: set binlog_format to MIXED or ROW."},
    {TROUBLE_TABLE, .native = 1419, .hint = "Have an administrator run the SQL that `navette prepare` prints."},
    {TROUBLE_TABLE, .native = 4119, .hint = "Add the column yourself, or leave `changed` out."}, /* It has a history. */
    {TROUBLE_TABLE, .native = 1290},  /* The server is read-only, */
    {TROUBLE_TABLE, .native = 1836},  /* or its engine, */
    {TROUBLE_TABLE, .native = 1036},  /* or the table. */
    {TROUBLE_TABLE, .native = 1877},  /* The table is corrupt, */
    {TROUBLE_TABLE, .native = 1712},  /* or an index. */
    {TROUBLE_SYSTEM, .native = 1021}, /* Disk full. */
    {TROUBLE_SYSTEM, .native = 1026}, /* A file, such as the binary log, cannot be written. */
    {TROUBLE_SYSTEM, .native = 1041}, /* Out of memory. */
    {TROUBLE_SYSTEM, .native = 1030}, /* The storage engine failed. */
    {TROUBLE_SYSTEM, .native = 1114}, /* The table is full. */
    {TROUBLE_SYSTEM, .native = 1180}, /* The commit failed. */
    {TROUBLE_SYSTEM, .native = 1317}, /* The statement was killed, */
    {TROUBLE_SYSTEM, .native = 1927}, /* or the connection. */
    {TROUBLE_SYSTEM, .native = 1969}, /* max_statement_time, */
    {TROUBLE_SYSTEM, .native = 3024}, /* or MySQL's max_execution_time. */
    {TROUBLE_SYSTEM, .native = 2006}, /* The server is gone. */
    {TROUBLE_SYSTEM, .native = 2013},
    {TROUBLE_SYSTEM, .native = 4031}, /* MySQL has closed an idle connection. */
    {0},
};

/* Defaults and triggers must tell the time as they do for the application, in the system's zone. But a TIMESTAMP
 * would be ambiguous there for an hour each year, so the session takes the zone's present offset instead. */
static bool follow_zone(Connector *connector, BeginMode mode, GError **error)
{
    Odbc *self = (Odbc *)connector;
    int64_t now_us = clock_now_us();
    if (mode != BEGIN_WRITE || now_us < self->offset_until_us)
        return true;
    int64_t offset_s = (zone_wall(connector->system->zone, now_us) - now_us) / US_PER_SECOND;
    if (!connector->system->timezone) {
        const Batch *rows = odbc_rows(self, MARIADB_OFFSET_QUERY, NULL, 0, error);
        if (!rows)
            return false;
        offset_s = value_to_int(rows->values[0]);
    }
    offset_s = CLAMP(offset_s, -MOST_OFFSET_S + 60, MOST_OFFSET_S);
    char offset[OFFSET_SIZE];
    values_spell_offset((int)offset_s, offset);
    g_autofree char *sql = g_strdup_printf("SET time_zone = '%s'", offset);
    if (offset_s != self->offset_s && !odbc_rows(self, sql, NULL, 0, error))
        return false;
    self->offset_s = (int)offset_s;
    self->offset_until_us = now_us - now_us % US_PER_MINUTE + US_PER_MINUTE; /* Zones change on the minute. */
    return true;
}

/* Whatever the server's defaults: no value is cut, key 0 is a key, the rules are on, and every row is returned. */
#define SESSION(modes)                                                                                                 \
    "SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION" modes "', "               \
    "time_zone = '+00:00', foreign_key_checks = 1, unique_checks = 1, sql_auto_is_null = 0, "                          \
    "sql_safe_updates = 0, sql_big_selects = 1, sql_select_limit = 18446744073709551615, "                             \
    "max_sort_length = 4096, completion_type = 0, autocommit = 1, "                                                    \
    "innodb_lock_wait_timeout = {s}, lock_wait_timeout = {s}"

#define SNAPSHOT                                                                                                       \
    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"

/* Rows go in lists. The bulk protocol behind parameter arrays is MariaDB's alone, and has lost rows on tables with
 * triggers (MDEV-24411). There is no `bulk_begin`: dropping an index would commit. */
#define COMMON                                                                                                         \
    .sql = {.quote_open = '`',                                                                                         \
            .quote_close = '`',                                                                                        \
            .lock_clause = "FOR UPDATE",                                                                               \
            .savepoint = "SAVEPOINT",                                                                                  \
            .rollback_to = "ROLLBACK TO SAVEPOINT",                                                                    \
            .cast_type = cast_type,                                                                                    \
            .bigint = "BIGINT",                                                                                        \
            .table_options = " ENGINE=InnoDB CHARSET=utf8mb4 COLLATE=utf8mb4_bin"},                                    \
    .types = types, .errors = errors,                                                                                  \
    .on_connect = STATEMENTS("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"), .limit = "LIMIT $",            \
    .size = "LENGTH($)", .key_hint = "FORCE INDEX (PRIMARY)", .packet_query = "SELECT @@max_allowed_packet",           \
    .schema_query = "SELECT DATABASE()",                                                                               \
    .zone_query = "SELECT IF(@@global.time_zone = 'SYSTEM', @@system_time_zone, @@global.time_zone) FROM "             \
                  "(SELECT UTC_TIMESTAMP() AS day UNION SELECT UTC_TIMESTAMP() + INTERVAL 6 MONTH) days "              \
                  "WHERE CONVERT_TZ(day, '+00:00', @@global.time_zone) <> day",                                        \
    .session_query = "SELECT CONCAT(id, ' ', host) FROM information_schema.processlist WHERE id = CONNECTION_ID()",    \
    .lookout_query =                                                                                                   \
        "SELECT command <> 'Sleep' AND COALESCE(state, '') NOT REGEXP ' (net|client)$', CONCAT('KILL ', id) "          \
        "FROM information_schema.processlist WHERE CONCAT(id, ' ', host) = ? AND id <> CONNECTION_ID() "               \
        "AND user = SUBSTRING_INDEX(USER(), '@', 1)",                                                                  \
    .own.begin = follow_zone, .lists_rows = true, .counts_rows = true, .holds_nul = true,                              \
    .has_table = mariadb_has_table, .own.describe = mariadb_describe, .own.detail = mariadb_detail,                    \
    .own.read_rules = mariadb_read_rules, .own.list_tables = mariadb_list_tables,                                      \
    .own.may_create_tables = mariadb_may_create_tables, .own.preparation = mariadb_preparation,                        \
    .own.deleted_keys = mariadb_deleted_keys

/* A long IN list would become a join, which may lock rows that are not in it. A write turns autocommit off, so that
 * no statement commits alone once the server has ended the transaction. */
const OdbcDialect mariadb_dialect = {
    COMMON,
    .engine = "*MariaDB*",
    .set_up = SESSION(",TIME_ROUND_FRACTIONAL") ", in_predicate_conversion_threshold = 0",
    .block = "BEGIN NOT ATOMIC",
    .on_snapshot = STATEMENTS("ROLLBACK", SNAPSHOT), /* It may be run twice. */
    .on_write = STATEMENTS("SET autocommit = 0"),
    .commit = STATEMENTS("COMMIT", "SET autocommit = 1"),
    .rollback = STATEMENTS("ROLLBACK", "SET autocommit = 1"),
    .count_query = "SELECT ROW_COUNT()",
    .most_parameters = 12000,
    .most_rows = BATCH_MAX_ROWS,
    .keys = KEYS_RETURNING,
    .screen = mariadb_screen,
    .try_each = mariadb_try_each,
    .own.describe_ahead = mariadb_describe_ahead,
    .own.read_ahead = mariadb_read_ahead,
    .own.horizon = mariadb_horizon,
};

const OdbcDialect mysql_dialect = {
    COMMON,
    .engine = "MySQL*",
    .set_up = SESSION(""),
    .on_snapshot = STATEMENTS(SNAPSHOT),
    .most_parameters = 8000,
    .keys = KEYS_LAST_INSERT_ID,
    .own.horizon = mysql_horizon,
};
