/* What a SQLSTATE means for us. */
#include "connectors/postgres/wire.h"
#include "hub/base/error.h"

static bool is_among(const char *state, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (g_str_has_prefix(state, *prefixes))
            return true;
    return false;
}
#define IS_AMONG(state, ...) is_among(state, (const char *const[]){__VA_ARGS__, NULL})

Reason pg_reason(const char *state)
{
    if (IS_AMONG(state, "23505"))
        return REASON_DUPLICATE;
    return IS_AMONG(state, "22", "54000") && !IS_AMONG(state, "2200H") ? REASON_BAD_VALUE : REASON_REFUSED;
}

const char *pg_message(Arena *arena, const char *state, const char *primary, const char *detail)
{
    if (IS_AMONG(state, "NV001"))
        return SQL_SWALLOWED;
    if (IS_AMONG(state, "NV002"))
        return SQL_KEY_NOT_UNIQUE;
    /* For these, the detail spells out the whole row, with columns that are none of our business. */
    bool brief = !detail || !*detail || IS_AMONG(state, "23502", "23514", "44000");
    return arena_printf(arena, "%s%s%s", primary, brief ? "" : ": ", brief ? "" : detail);
}

static const char *field(const PGresult *result, int code)
{
    const char *text = PQresultErrorField(result, code);
    return text ? text : "";
}

bool pg_fail(Postgres *self, const PGresult *result, GError **error)
{
    const char *state = field(result, PG_DIAG_SQLSTATE);
    self->refusal[0] = '\0';
    if (!*state) {
        self->lost = true;
        const char *message = result ? PQresultErrorMessage(result) : PQerrorMessage(self->connection);
        return error_set(error, ERROR_SYSTEM, "%.*s (%s:%s)", (int)strcspn(message, "\n"), message,
                         PQhost(self->connection), PQport(self->connection));
    }
    /* A trigger may raise any code it likes, and a row policy shares one with a missing right. */
    bool of_row = IS_AMONG(field(result, PG_DIAG_SOURCE_FUNCTION), "exec_stmt_raise", "ExecWithCheckOptions");
    ErrorCode code = ERROR_TABLE;
    bool is_standby = IS_AMONG(state, "25006") && !(self->in_transaction && self->reads_only);
    /* XX000 is no failure of the server: any error that names no code has it, such as PostGIS's for a bad value. */
    if (IS_AMONG(state, "40", "55P03"))
        code = ERROR_RETRY;
    else if (self->lost || !IS_AMONG(field(result, PG_DIAG_SEVERITY_NONLOCALIZED), "ERROR") ||
             IS_AMONG(state, "08", "53", "57", "58", "XX001", "XX002") || is_standby)
        code = ERROR_SYSTEM;
    else if (of_row || !IS_AMONG(state, "0A", "25", "3F", "42", "55"))
        g_strlcpy(self->refusal, state, sizeof self->refusal);
    g_autoptr(Arena) arena = arena_new();
    error_set(error, code, "%s",
              pg_message(arena, state, field(result, PG_DIAG_MESSAGE_PRIMARY), field(result, PG_DIAG_MESSAGE_DETAIL)));
    if (is_standby)
        error_hint(error, "It is a standby, or read-only for this role. Connect to the primary, or give its bindings "
                          "`direction: import`.");
    return false;
}
