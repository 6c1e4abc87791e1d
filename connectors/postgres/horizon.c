/* The safe read position: before the start of every open transaction, whether or not we may see that start. */
#include "connectors/postgres/server.h"
#include "connectors/sql/catalog.h"
#include "connectors/sql/floors.h"
#include "hub/base/embedded.h"

#define SECOND_LOOK_US (100 * US_PER_MS)

enum { CLOCK_BEFORE, CLOCK_NOW, SERVER_START, IN_RECOVERY, LAST_REPLAY, OPEN_ID, OPEN_PREPARED, OPEN_START, WIDTH };

/* `*blind` tells that a transaction was open whose start we could not see. */
static bool look(SqlConnector *self, char **memory, Horizon *out, bool *blind, GError **error)
{
    g_autoptr(Batch) rows = batch_new(WIDTH);
    if (!sql_query(self, embedded_text("connectors/postgres/horizon.sql"), rows, error))
        return false;
    const Value *clocks = rows->values;
    *out = (Horizon){.now_us = value_to_int(clocks[CLOCK_NOW])};
    if (sql_is_true(clocks[IN_RECOVERY])) {
        int64_t replayed_us =
            value_is_null(clocks[LAST_REPLAY]) ? value_to_int(clocks[SERVER_START]) : value_to_int(clocks[LAST_REPLAY]);
        out->safe_us = MIN(out->now_us, replayed_us) - SQL_WIDE_MARGIN_US;
        out->is_replica = true;
        out->caveat = "it is a hot standby, which cannot see the primary's open transactions: connect to the primary";
        return true;
    }
    size_t count = value_is_null(clocks[OPEN_ID]) ? 0 : rows->count;
    OpenTransaction *open = arena_array(rows->arena, OpenTransaction, count);
    int64_t earliest_us = value_to_int(clocks[SERVER_START]);
    for (size_t i = 0; i < count; i++) {
        const Value *row = batch_row(rows, i);
        open[i] = (OpenTransaction){row[OPEN_ID].data, value_to_int(row[OPEN_START]), sql_is_true(row[OPEN_PREPARED])};
        *blind |= !open[i].start_us;
        if (open[i].renamed)
            earliest_us = 0; /* A prepared transaction outlives a restart. */
    }
    out->safe_us = sql_floors_advance(memory, value_to_int(clocks[CLOCK_BEFORE]), open, count, earliest_us);
    return true;
}

bool pg_horizon(Connector *connector, char **memory, Horizon *out, GError **error)
{
    bool first = !*memory, blind = false;
    if (!look((SqlConnector *)connector, memory, out, &blind, error))
        return false;
    if (!first || !blind)
        return true;
    /* With no earlier look, such a transaction would have the next cycle read everything again. Most end soon. */
    g_usleep(SECOND_LOOK_US);
    return look((SqlConnector *)connector, memory, out, &blind, error);
}
