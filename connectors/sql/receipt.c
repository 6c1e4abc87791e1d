/* navette_receipt: the counters that show, after a crash or a restore, which of our batches a system holds. */
#include "connectors/sql/statement.h"

#include "hub/base/error.h"

char *sql_receipt_definition(const Dialect *dialect, const char *quoted)
{
    return g_strdup_printf("CREATE TABLE %s (hub VARCHAR(36) NOT NULL, binding %s NOT NULL, counter %s NOT NULL, "
                           "written %s NOT NULL, PRIMARY KEY (hub, binding))%s",
                           quoted, dialect->bigint, dialect->bigint, dialect->bigint,
                           dialect->table_options ? dialect->table_options : "");
}

/* With no row locks there is no server either, so no commit outlives the process that began it. A lock is a write to
 * the server's log, which idle cycles are spared. */
static bool must_lock(const SqlConnector *self, const Receipt *receipts, size_t count)
{
    bool in_doubt = !self->has_read_receipts;
    for (size_t i = 0; i < count; i++)
        in_doubt |= receipts[i].pending;
    return in_doubt && (self->dialect->lock_hint || self->dialect->lock_clause);
}

/* Only the rows asked for are locked: other machines may be at work on the hub's other entities. */
static bool select_rows(SqlConnector *self, Receipt *receipts, size_t count, bool *found, GError **error)
{
    const Dialect *dialect = self->dialect;
    bool locks = must_lock(self, receipts, count);
    g_autoptr(GString) sql = g_string_new("SELECT binding, counter, written FROM " SQL_RECEIPT_TABLE);
    g_string_append_printf(sql, " %s WHERE hub = ", locks && dialect->lock_hint ? dialect->lock_hint : "");
    sql_append_placeholder(sql, dialect, 1);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(sql, "%s%" G_GINT64_FORMAT, i ? ", " : " AND binding IN (", receipts[i].binding);
    g_string_append_printf(sql, ") %s", locks && dialect->lock_clause ? dialect->lock_clause : "");

    g_autoptr(Batch) rows = batch_new(3);
    Value hub = value_of(receipts[0].hub);
    bool ok = (!locks || self->base.type->begin(&self->base, BEGIN_WRITE, error)) &&
              self->driver->query(self, sql->str, &hub, 1, rows, NULL, error);
    self->base.type->rollback(&self->base);
    self->has_read_receipts |= ok;
    for (size_t r = 0; ok && r < rows->count; r++) {
        const Value *row = batch_row(rows, r);
        int64_t binding = value_to_int(row[0]);
        for (size_t i = 0; i < count; i++) {
            if (receipts[i].binding != binding)
                continue;
            receipts[i].counter = value_to_int(row[1]);
            receipts[i].written = value_to_int(row[2]);
            found[i] = true;
        }
    }
    return ok;
}

static bool insert_rows(SqlConnector *self, const Receipt *receipts, size_t count, const bool *found, GError **error)
{
    if (!memchr(found, false, count))
        return true;
    bool ok = self->base.type->begin(&self->base, BEGIN_WRITE, error);
    for (size_t i = 0; ok && i < count; i++) {
        if (found[i])
            continue;
        g_autoptr(GString) sql =
            g_string_new("INSERT INTO " SQL_RECEIPT_TABLE " (hub, binding, counter, written) VALUES (");
        sql_append_placeholder(sql, self->dialect, 1);
        g_string_append_printf(sql, ", %" G_GINT64_FORMAT ", 0, 0)", receipts[i].binding);
        Value hub = value_of(receipts[i].hub);
        ok = self->driver->query(self, sql->str, &hub, 1, NULL, NULL, error);
    }
    ok = ok && self->base.type->commit(&self->base, error);
    self->base.type->rollback(&self->base);
    return ok;
}

static bool create_table(SqlConnector *self, GError **error)
{
    g_autofree char *sql = sql_receipt_definition(self->dialect, SQL_RECEIPT_TABLE);
    g_autoptr(GError) failure = NULL;
    bool exists = false; /* Another machine may have made it just now. */
    if (sql_query(self, sql, NULL, &failure) ||
        (self->driver->has_table(self, SQL_RECEIPT_TABLE, &exists, NULL) && exists))
        return true;
    if (!strstr(failure->message, "hint: "))
        error_hint(&failure, "Have an administrator run the SQL that `navette prepare` prints.");
    g_propagate_prefixed_error(error, g_steal_pointer(&failure), "could not create " SQL_RECEIPT_TABLE ": ");
    return false;
}

bool sql_receipts_read(Connector *connector, Receipt *receipts, size_t count, bool create, GError **error)
{
    SqlConnector *self = (SqlConnector *)connector;
    if (!count)
        return true;
    for (size_t i = 0; i < count; i++)
        receipts[i].counter = receipts[i].written = 0;
    g_autofree bool *found = g_new0(bool, count);
    g_autoptr(GError) failure = NULL;
    if (!select_rows(self, receipts, count, found, &failure)) {
        bool exists = true;
        if (error_is(failure, ERROR_TABLE) && !self->driver->has_table(self, SQL_RECEIPT_TABLE, &exists, error))
            return false;
        if (exists) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        if (create && !create_table(self, error))
            return false;
    }
    return !create || insert_rows(self, receipts, count, found, error);
}

bool sql_receipt_advance(Connector *connector, const Receipt *receipt, int64_t expected, GError **error)
{
    SqlConnector *self = (SqlConnector *)connector;
    g_autoptr(GString) sql = g_string_new("");
    g_string_printf(sql,
                    "UPDATE " SQL_RECEIPT_TABLE " SET counter = %" G_GINT64_FORMAT ", written = %" G_GINT64_FORMAT
                    " WHERE binding = %" G_GINT64_FORMAT " AND counter = %" G_GINT64_FORMAT " AND hub = ",
                    receipt->counter, receipt->written, receipt->binding, expected);
    sql_append_placeholder(sql, self->dialect, 1);
    Value hub = value_of(receipt->hub);
    g_autoptr(GError) complaint = NULL;
    error_set(&complaint, ERROR_SYSTEM, "the counter in " SQL_RECEIPT_TABLE " is no longer %" G_GINT64_FORMAT,
              expected);
    error_hint(&complaint, "The system was restored during the cycle, or a copy of this hub writes to it.");
    if (connector->may_hope && self->driver->insist)
        return self->driver->insist(self, sql->str, hub, g_steal_pointer(&complaint), error);
    int64_t matched = 0;
    if (!self->driver->query(self, sql->str, &hub, 1, NULL, &matched, error))
        return false;
    if (matched != 1)
        g_propagate_error(error, g_steal_pointer(&complaint));
    return matched == 1;
}
