#include "hub/flows/columns.h"

#include "hub/flows/wipes.h"

enum { NAME_SIZE = 9, WORD_SIZE = 14 }; /* A hash of the name, a colon, the column's number and a space. */

static void spell(const Column *column, char word[WORD_SIZE + 1])
{
    g_autofree char *folded = g_ascii_strdown(column->name, -1);
    g_snprintf(word, WORD_SIZE + 1, "%08x:%04x ", (unsigned)value_hash(value_of(folded), 0), column->number);
}

static char *order_of(const Table *table)
{
    char *order = g_malloc0(table->n_columns * WORD_SIZE + 1);
    for (size_t i = 0; i < table->n_columns; i++)
        spell(&table->columns[i], order + i * WORD_SIZE);
    return order;
}

static const char *find_name(const char *order, const Column *column)
{
    char word[WORD_SIZE + 1];
    spell(column, word);
    word[NAME_SIZE] = '\0';
    return strstr(order, word);
}

/* A dump and a restore may lower its number. */
static bool is_new(const Table *table, const Column *column, const char *before)
{
    const char *word = find_name(before, column);
    for (const Column *earlier = table->columns; word && earlier < column; earlier++)
        if (find_name(word, earlier))
            return true;
    int64_t number = word ? g_ascii_strtoll(word + NAME_SIZE, NULL, 16) : 0;
    return !word || (number && column->number > number);
}

static void renew(Flow *flow, size_t field)
{
    Progress *progress = flow->progress;
    progress->retypings[field] = (Retyping){(uint32_t)++progress->epoch, flow->entity->fields[field].type};
    progress->reread = true;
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
        if (column && is_new(table, column, progress->columns))
            renew(flow, i);
    }
    g_free(progress->columns);
    progress->columns = g_steal_pointer(&now);
}

bool columns_follow_revision(Flow *flow, GError **error)
{
    Progress *progress = flow->progress;
    const char *revision = port_table(flow->port)->revision;
    if (port_table(flow->port)->is_view || g_strcmp0(progress->revision, revision) == 0)
        return true;
    g_autofree bool *wiped = g_new0(bool, flow->entity->n_fields);
    if (progress->revision && !wipes_find(flow, wiped, error))
        return false;
    for (size_t i = 0; i < flow->entity->n_fields; i++) {
        if (!wiped[i])
            continue;
        renew(flow, i);
        g_ptr_array_add(flow->cycle->warnings,
                        g_strdup_printf("column \"%s\" of \"%s\" in \"%s\" seems to have been dropped and added again. "
                                        "That was not taken as an edit; the column is linked like a new one.",
                                        flow->binding->sources[i].column, flow->binding->table,
                                        flow->site->system->name));
    }
    g_free(progress->revision);
    progress->revision = g_strdup(revision);
    return true;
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
