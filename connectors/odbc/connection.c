#include "connectors/odbc/connection.h"

#include "connectors/sql/bulk.h"
#include "connectors/sql/statement.h"
#include "hub/base/error.h"

static const ErrorRule standard_errors[] = {
    {TROUBLE_BAD_VALUE, .state = "22"}, {TROUBLE_DUPLICATE, .state = "23505"},
    {TROUBLE_SYSTEM, .state = "40003"}, /* The statement's fate is unknown. */
    {TROUBLE_RETRY, .state = "40"},     {TROUBLE_RETRY, .state = "HYT00"},
    {TROUBLE_TABLE, .state = "42"},     {TROUBLE_TABLE, .state = "07"},
    {TROUBLE_TABLE, .state = "0A"},     {TROUBLE_TABLE, .state = "25"},
    {TROUBLE_TABLE, .state = "3"},      {TROUBLE_TABLE, .state = "HYC00"},
    {TROUBLE_SYSTEM, .state = "08"},    {TROUBLE_SYSTEM, .state = "28"},
    {TROUBLE_SYSTEM, .state = "HY001"}, {TROUBLE_SYSTEM, .state = "HY008"},
    {TROUBLE_SYSTEM, .state = "HY010"}, {TROUBLE_SYSTEM, .state = "HYT01"},
    {TROUBLE_SYSTEM, .state = "IM"},    {0},
};

static const ErrorRule *find_rule(const ErrorRule *rules, const Diagnostic *diagnostic)
{
    for (; rules && rules->trouble; rules++)
        if ((rules->native ? rules->native == diagnostic->native : g_str_has_prefix(diagnostic->state, rules->state)) &&
            (!rules->words || strstr(diagnostic->text, rules->words)))
            return rules;
    return NULL;
}

/* Triggers raise errors of their own making, so one that no rule knows is taken for a refusal of the row. */
static const ErrorRule *rule_of(const Odbc *self, const Diagnostic *diagnostic)
{
    static const ErrorRule other = {.trouble = TROUBLE_REFUSED};
    const ErrorRule *rule = find_rule(self->dialect.errors, diagnostic);
    rule = rule ? rule : find_rule(standard_errors, diagnostic);
    return rule ? rule : &other;
}

static Reason reason_of(const ErrorRule *rule)
{
    if (rule->trouble == TROUBLE_BAD_VALUE)
        return REASON_BAD_VALUE;
    return rule->trouble == TROUBLE_DUPLICATE ? REASON_DUPLICATE : REASON_REFUSED;
}

Reason odbc_reason(const Odbc *self, const char *state, int native)
{
    Diagnostic diagnostic = {.native = native};
    g_strlcpy(diagnostic.state, state, sizeof diagnostic.state);
    return reason_of(rule_of(self, &diagnostic));
}

static Outcome judge(Odbc *self, Verdict *refusal, GError **error)
{
    const Diagnostic *diagnostic = link_diagnostic(self->link);
    const ErrorRule *rule = rule_of(self, diagnostic);
    self->spoiled = self->in_transaction && (self->dialect.errors_abort || rule->trouble >= TROUBLE_RETRY);
    if (refusal && rule->trouble <= TROUBLE_REFUSED) {
        *refusal = (Verdict){.reason = reason_of(rule), .message = diagnostic->text};
        return OUTCOME_REFUSED;
    }
    ErrorCode code = rule->trouble == TROUBLE_RETRY ? ERROR_RETRY : ERROR_TABLE;
    error_set(error, rule->trouble == TROUBLE_SYSTEM ? ERROR_SYSTEM : code, "%s", diagnostic->text);
    if (rule->hint)
        error_hint(error, "%s", rule->hint);
    return OUTCOME_FAILED;
}

Outcome odbc_call(Odbc *self, const Call *call, const Reply **reply, Verdict *refusal, GError **error)
{
    const Reply *answer = blocks_call(self->blocks, call);
    if (reply)
        *reply = answer;
    return answer ? OUTCOME_DONE : judge(self, refusal, error);
}

/* SQL files number their placeholders, and may use one twice. Their comments would mislead a driver's parser. */
static void renumber(const char *text, const Value *values, GString *sql, GArray *parameters)
{
    for (char quote = 0; *text;) {
        if (!quote && g_str_has_prefix(text, "-- ")) {
            text = strchrnul(text, '\n');
            continue;
        }
        if (values && !quote && *text == '$' && g_ascii_isdigit(text[1])) {
            char *end = NULL;
            Parameter parameter = {.value = values[g_ascii_strtoull(text + 1, &end, 10) - 1]};
            g_array_append_val(parameters, parameter);
            g_string_append_c(sql, '?');
            text = end;
            continue;
        }
        if (*text == quote || (!quote && strchr("'\"`", *text)))
            quote = quote ? '\0' : *text;
        g_string_append_c(sql, *text++);
    }
}

static Call compose(const char *text, const Value *values, size_t count, GString *sql, GArray *parameters)
{
    if (count || g_str_has_prefix(text, "-- "))
        renumber(text, values, sql, parameters);
    else
        g_string_assign(sql, text);
    for (size_t i = 0, unnumbered = parameters->len ? 0 : count; i < unnumbered; i++)
        g_array_append_vals(parameters, &(Parameter){.value = values[i]}, 1);
    return (Call){.sql = g_strchug(sql->str), .parameters = (void *)parameters->data, .n_parameters = parameters->len};
}

static const Reply *ask(Odbc *self, const char *text, const Value *values, size_t count, GError **error)
{
    g_autoptr(GString) sql = g_string_new("");
    g_autoptr(GArray) parameters = g_array_new(FALSE, FALSE, sizeof(Parameter));
    Call call = compose(text, values, count, sql, parameters);
    const Reply *reply = NULL;
    odbc_call(self, &call, &reply, NULL, error);
    return reply;
}

void odbc_foresee(Odbc *self, const char *sql, const Value *parameters, size_t count)
{
    if (!sql || !self->dialect.block)
        return;
    g_autoptr(GString) text = g_string_new("");
    g_autoptr(GArray) bound = g_array_new(FALSE, FALSE, sizeof(Parameter));
    Call call = compose(sql, parameters, count, text, bound);
    blocks_foresee(self->blocks, &call);
}

const Batch *odbc_rows(Odbc *self, const char *sql, const Value *parameters, size_t count, GError **error)
{
    const Reply *reply = ask(self, sql, parameters, count, error);
    return reply ? reply->rows : NULL;
}

bool odbc_run_unhurried(Odbc *self, const char *sql, GError **error)
{
    return odbc_call(self, &(Call){.sql = sql, .unhurried = true}, NULL, NULL, error) == OUTCOME_DONE;
}

bool odbc_query(SqlConnector *base, const char *sql, const Value *parameters, size_t count, Batch *out,
                int64_t *matched, GError **error)
{
    if (g_str_has_prefix(sql, "CREATE INDEX") || g_str_has_prefix(sql, "ALTER TABLE")) /* After a bulk load. */
        return odbc_run_unhurried((Odbc *)base, sql, error);
    const Reply *reply = ask((Odbc *)base, sql, parameters, count, error);
    if (!reply)
        return false;
    for (size_t i = 0; out && i < reply->rows->count; i++) {
        g_assert(reply->rows->width >= out->width);
        batch_append(out, batch_row(reply->rows, i));
    }
    if (matched)
        *matched = reply->affected;
    return true;
}

bool odbc_control(SqlConnector *base, const char *sql, GError **error)
{
    Odbc *self = (Odbc *)base;
    if (!g_str_has_prefix(sql, base->dialect->rollback_to))
        return odbc_run_all(self, STATEMENTS(sql), error);
    if (!odbc_rows(self, sql, NULL, 0, error))
        return false;
    self->spoiled = false;
    return true;
}

const char *odbc_with_timeout(Odbc *self, Arena *arena, const char *sql)
{
    int64_t timeout_ms = MIN(self->sql.base.system->timeout_ms, INT_MAX);
    return sql_fill_in(arena, sql,
                       (const char *[]){"ms", value_of_int(arena, timeout_ms).data, "s",
                                        value_of_int(arena, (timeout_ms + 999) / 1000).data, NULL});
}

bool odbc_run_all(Odbc *self, const char *const *statements, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    for (; statements && *statements; statements++) {
        const char *sql = odbc_with_timeout(self, arena, *statements);
        if (self->dialect.block)
            blocks_hold(self->blocks, sql);
        else if (!odbc_rows(self, sql, NULL, 0, error))
            return false;
    }
    return true;
}

const TypeFact *odbc_fact(Odbc *self, const Column *column)
{
    const TypeFact *fact = g_hash_table_lookup(self->facts, column->declared);
    if (fact)
        return fact;
    g_autofree char *declared = g_ascii_strdown(column->declared, -1);
    for (fact = self->dialect.types; !g_pattern_match_simple(fact->declared, declared);)
        fact++;
    g_hash_table_insert(self->facts, g_strdup(column->declared), (void *)fact);
    return fact;
}

bool odbc_begin(Connector *connector, BeginMode mode, GError **error)
{
    Odbc *self = (Odbc *)connector;
    if (!link_product(self->link)->transactional) /* Then it is only read. */
        return true;
    self->sql.depth = 0;
    self->spoiled = false;
    self->inspected = NULL;
    self->in_transaction =
        self->dialect.block || odbc_call(self, &(Call){.kind = CALL_BEGIN}, NULL, NULL, error) == OUTCOME_DONE;
    return self->in_transaction && (!self->dialect.own.begin || self->dialect.own.begin(connector, mode, error)) &&
           odbc_run_all(self, mode == BEGIN_SNAPSHOT ? self->dialect.on_snapshot : self->dialect.on_write, error);
}

bool odbc_begin_alone(Odbc *self, BeginMode mode, bool *began, GError **error)
{
    *began = !self->in_transaction && self->dialect.errors_abort;
    return !*began || odbc_begin(&self->sql.base, mode, error);
}

static bool end_transaction(Odbc *self, CallKind how)
{
    if (!self->dialect.block)
        return link_call(self->link, &(Call){.kind = how}) != NULL;
    return blocks_end(self->blocks, how == CALL_COMMIT ? self->dialect.commit : self->dialect.rollback);
}

bool odbc_commit(Connector *connector, GError **error)
{
    Odbc *self = (Odbc *)connector;
    /* The server may have dropped the transaction's work already, and would still report a success. */
    if (self->spoiled)
        return error_set(error, ERROR_TABLE, "the transaction had failed, so nothing of it was kept");
    if (!sql_bulk_is_over(&self->sql, error))
        return false;
    if (self->in_transaction && !end_transaction(self, CALL_COMMIT)) {
        judge(self, NULL, error);
        return false;
    }
    self->in_transaction = false;
    return true;
}

void odbc_rollback(Connector *connector)
{
    Odbc *self = (Odbc *)connector;
    /* Work that could not be undone must not ride along with the next commit. */
    if (self->in_transaction && !end_transaction(self, CALL_ROLLBACK))
        link_condemn(self->link);
    self->in_transaction = self->spoiled = false;
    sql_bulk_forget(&self->sql);
}
