/* Children whose computed columns quote a field of their parent. */
#include "hub/base/ids.h"
#include "hub/ledger/family.h"
#include "hub/merge/edit.h"

/* The parts of computed columns, in any binding, that quote a field of `parent`. */
typedef struct {
    const Binding *binding;
    const TemplatePart *part;
} Quote;

static GArray *list_quotes(const Mapping *mapping, const Entity *parent)
{
    GArray *quotes = g_array_new(FALSE, FALSE, sizeof(Quote));
    for (size_t e = 0; e < mapping->n_entities; e++) {
        for (size_t b = 0; b < mapping->entities[e]->n_bindings; b++) {
            const Binding *binding = &mapping->entities[e]->bindings[b];
            for (size_t c = 0; c < binding->n_computed; c++) {
                for (size_t p = 0; p < binding->computed[c].n_parts; p++) {
                    Quote quote = {binding, &binding->computed[c].parts[p]};
                    if (quote.part->then && quote.part->field->target == parent)
                        g_array_append_val(quotes, quote);
                }
            }
        }
    }
    return quotes;
}

bool family_is_quoted(const Mapping *mapping, const Entity *parent, const Field *field)
{
    g_autoptr(GArray) quotes = list_quotes(mapping, parent);
    for (guint i = 0; i < quotes->len; i++)
        if (g_array_index(quotes, Quote, i).part->then == field)
            return true;
    return false;
}

GArray *family_quoted(const Ledger *ledger, const Records *records)
{
    GArray *ids = ids_new();
    g_autoptr(GArray) quotes = list_quotes(ledger_mapping(ledger), records->entity);
    for (guint r = 0; quotes->len && r < records->all->len; r++) {
        const Record *record = records_at(records, r);
        bool changed = false;
        for (guint i = 0; i < quotes->len && !record->is_new; i++)
            changed |= cell_has_changed(&record->cells[g_array_index(quotes, Quote, i).part->then->index]);
        if (changed)
            ids_add(ids, record->id);
    }
    return ids;
}

bool records_mark_stale(Records *records, void *data, GError **error G_GNUC_UNUSED)
{
    const Binding *binding = data;
    for (guint i = 0; i < records->all->len; i++) {
        Record *record = records_at(records, i);
        Link *link = &record->links[binding->index];
        if (!value_is_null(link->key)) {
            link->flags |= LINK_STALE;
            record->dirty = true;
        }
    }
    return true;
}

bool family_mark_stale(Ledger *ledger, const Entity *parent, const GArray *ids, GError **error)
{
    if (!ids->len)
        return true;
    g_autoptr(GArray) quotes = list_quotes(ledger_mapping(ledger), parent);
    for (guint i = 0; i < quotes->len; i++) {
        Quote *quote = &g_array_index(quotes, Quote, i);
        Referrer referrer = {quote->binding->entity, quote->part->field};
        g_autoptr(GArray) children = ids_new();
        if (!family_children(ledger, referrer, ids, false, children, error) ||
            !ledger_edit_ids(ledger, referrer.entity, children, records_mark_stale, (Binding *)quote->binding, error))
            return false;
    }
    return true;
}
