#include "hub/flows/columns.h"

enum { WORD_SIZE = 9 }; /* Eight digits and a space. */

static void spell(const Column *column, char word[WORD_SIZE + 1])
{
    g_autofree char *folded = g_ascii_strdown(column->name, -1);
    g_snprintf(word, WORD_SIZE + 1, "%08x ", (unsigned)value_hash(value_of(folded), 0));
}

static char *order_of(const Table *table)
{
    char *order = g_malloc0(table->n_columns * WORD_SIZE + 1);
    for (size_t i = 0; i < table->n_columns; i++)
        spell(&table->columns[i], order + i * WORD_SIZE);
    return order;
}

static bool is_new(const Table *table, const Column *column, const char *before)
{
    char word[WORD_SIZE + 1];
    spell(column, word);
    const char *followers = strstr(before, word);
    for (const Column *earlier = table->columns; followers && earlier < column; earlier++) {
        spell(earlier, word);
        if (strstr(followers, word))
            return true;
    }
    return !followers;
}

static void follow(Flow *flow, const Table *table)
{
    Progress *progress = flow->progress;
    g_autofree char *now = order_of(table);
    if (g_strcmp0(progress->columns, now) == 0)
        return;
    for (size_t i = 0; progress->columns && i < flow->entity->n_fields; i++) {
        const Source *source = &flow->binding->sources[i];
        const Column *column = source->column && !source->join ? table_column(table, source->column) : NULL;
        if (column && is_new(table, column, progress->columns)) {
            progress->retypings[i] = (Retyping){(uint32_t)++progress->epoch, flow->entity->fields[i].type};
            progress->reread = true;
        }
    }
    g_free(progress->columns);
    progress->columns = g_steal_pointer(&now);
}

void columns_follow(Flow *flow)
{
    Connector *connector = flow->site->connector;
    g_autoptr(Table) misfit = NULL;
    if (site_is_up(flow->site) && error_is(flow->error, ERROR_TABLE))
        (void)ASK(flow->site, (misfit = connector->type->describe(connector, flow->binding->table, NULL)) != NULL);
    const Table *table = flow_is_up(flow) ? port_table(flow->port) : misfit;
    if (table && !table->schemaless && !table->is_view)
        follow(flow, table);
}
