/* `forget`: finds every record that holds the person's values, and has them erased. */
#include "hub/base/wording.h"
#include "hub/model/derived.h"
#include "hub/service/steward/internal.h"
#include "hub/service/upkeep.h"
#include "hub/store/history.h"
#include "hub/store/upkeep.h"

typedef struct {
    Case *self;
    const Mapping *mapping;
    ForgetOptions options;
    GArray **doomed; /* Per entity index: the ids to erase. */
    int64_t erased, references;
} Forgetting;

static void forgetting_clear(Forgetting *forgetting)
{
    for (size_t i = 0; i < forgetting->mapping->n_entities; i++)
        g_array_unref(forgetting->doomed[i]);
    g_free(forgetting->doomed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Forgetting, forgetting_clear)

static bool note_successor(const Record *record, void *successors)
{
    if (record->successor)
        g_hash_table_insert(successors, ID_KEY(record->id), ID_KEY(record->successor));
    return true;
}

/* Those that were merged into it, however long ago, are the same person. */
static bool add_absorbed(Store *store, const Entity *entity, GArray *ids, GError **error)
{
    g_autoptr(GHashTable) successors = g_hash_table_new(NULL, NULL);
    if (!find_among_deleted(store, entity, note_successor, successors, error))
        return false;
    for (guint i = 0; i < ids->len; i++) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, successors);
        for (void *id, *successor; g_hash_table_iter_next(&iterator, &id, &successor);) {
            if ((int64_t)GPOINTER_TO_SIZE(successor) != *ids_at(ids, i))
                continue;
            ids_add(ids, (int64_t)GPOINTER_TO_SIZE(id));
            g_hash_table_iter_remove(&iterator);
        }
    }
    return true;
}

/* A journey's rows stay for good, with the values that they carry. Other derived records are withdrawn in a cycle. */
static bool goes_with_parent(const Forgetting *forgetting, const Entity *entity, const Field *field)
{
    if (field->type != TYPE_REF || field->target->index >= entity->index)
        return false;
    return entity->derived ? entity->derived->kind == DERIVED_JOURNEY : forgetting->options.cascade && !field->derived;
}

/* Parents come first in the mapping, so one pass finds all descendants. */
static bool add_descendants(Forgetting *forgetting, GError **error)
{
    Ledger *ledger = forgetting->self->desk.ledger;
    for (size_t e = 0; e < forgetting->mapping->n_entities; e++) {
        const Entity *entity = forgetting->mapping->entities[e];
        for (const Field *field = entity->fields; field < entity->fields + entity->n_fields; field++) {
            if (!goes_with_parent(forgetting, entity, field))
                continue;
            const GArray *parents = forgetting->doomed[field->target->index];
            for (int deleted = 0; deleted <= 1; deleted++)
                if (!family_children(ledger, (Referrer){entity, field}, parents, deleted, forgetting->doomed[e], error))
                    return false;
        }
        ids_sort(forgetting->doomed[e]);
        forgetting->erased += forgetting->doomed[e]->len;
    }
    return true;
}

/* Up to a split, the other record's past is this one's too. */
static bool erase_shared_past(Case *self, int64_t id, GError **error)
{
    g_autoptr(GArray) history = g_array_new(FALSE, FALSE, sizeof(PastEvent));
    if (!store_history(self->desk.store, self->entity, id, SIZE_MAX, self->records->arena, history, error))
        return false;
    for (guint i = 0; i < history->len; i++) {
        const Event *event = &g_array_index(history, PastEvent, i).event;
        if (event->kind == EVENT_SPLIT &&
            !store_erase_past(self->desk.store, self->entity, value_to_int(event->after), event->at_us, error))
            return false;
    }
    return true;
}

static void list_rows(Case *self, const Record *record)
{
    json_object *deletes = json_put_list(self->result, "deletes"), *remains = json_put_list(self->result, "remains");
    for (const Binding *binding = self->entity->bindings; binding < self->entity->bindings + self->entity->n_bindings;
         binding++) {
        if (value_is_null(record->links[binding->index].key))
            continue;
        bool goes = links_can_delete(record, binding) && !binding->deleted.column;
        json_put_text(goes ? deletes : remains, NULL, case_row(self, record, binding));
    }
}

static bool erase_all(Forgetting *forgetting, GError **error)
{
    Case *self = forgetting->self;
    const GArray *own = forgetting->doomed[self->entity->index];
    for (guint i = 0; i < own->len; i++)
        if (!erase_shared_past(self, *ids_at(own, i), error))
            return false;
    for (size_t e = 0; e < forgetting->mapping->n_entities; e++)
        if (forgetting->doomed[e]->len &&
            !upkeep_forget(self->desk.ledger, forgetting->mapping->entities[e], forgetting->doomed[e], error))
            return false;
    for (size_t e = 0; e < forgetting->mapping->n_entities; e++) {
        const GArray *ids = forgetting->doomed[e];
        for (guint i = 0; i < ids->len; i++)
            if (!references_move(&self->desk, forgetting->mapping->entities[e], &(Move){.from = *ids_at(ids, i)},
                                 &forgetting->references, error))
                return false;
    }
    return true;
}

static bool refuse(const Forgetting *forgetting, const char *name, GError **error)
{
    g_autofree char *others = wording_count(forgetting->erased - 1, "other record");
    g_autofree char *references = wording_count(forgetting->references, "reference");
    error_set(error, ERROR_USAGE, "forgetting %s deletes it in every system, and cannot be undone", name);
    if (forgetting->erased > 1 || forgetting->references)
        error_detail(error, "It would also erase %s, and set %s to null.", others, references);
    return error_hint(error, "Nothing was changed. Add --yes to go ahead%s.",
                      forgetting->references && !forgetting->options.cascade
                          ? ", and --cascade to erase the records that refer to it too"
                          : "");
}

/* A row that was rejected at its first import gets a blank record, by which it is deleted like any other. */
static const Record *find_or_adopt(Case *self, const char *row, GError **error)
{
    bool is_stray = false;
    if (!find_stray(self->desk.store, self->entity, row, &is_stray, error))
        return NULL;
    if (!is_stray)
        return find_record(self->desk.store, self->records, row, error);
    Record *record = case_create(self, error);
    if (!record)
        return NULL;
    Value key;
    const Binding *binding = find_binding(self->entity, row, &key);
    links_adopt(self, record, binding, key);
    return ledger_save(self->desk.ledger, self->records, error) ? record : NULL;
}

static bool forget_row(Case *self, const char *row, ForgetOptions options, GError **error)
{
    const Mapping *mapping = ledger_mapping(self->desk.ledger);
    g_auto(Forgetting) forgetting = {self, mapping, options, g_new(GArray *, mapping->n_entities), 0, 0};
    for (size_t i = 0; i < mapping->n_entities; i++)
        forgetting.doomed[i] = ids_new();
    const Record *record = find_or_adopt(self, row, error);
    if (!record)
        return false;
    if (record->flags & RECORD_ABSORBED && !(record->flags & RECORD_FORGOTTEN))
        return case_check_live(self, record, error);
    ids_add(forgetting.doomed[self->entity->index], record->id);
    /* Unconfirmed, it is done all the same and never committed, so that the refusal tells what it comes to. */
    if (!add_absorbed(self->desk.store, self->entity, forgetting.doomed[self->entity->index], error) ||
        !add_descendants(&forgetting, error) || !erase_all(&forgetting, error))
        return false;
    if (!options.confirmed)
        return refuse(&forgetting, case_name(self, record), error);
    list_rows(self, record);
    json_put_int(self->result, "erased", forgetting.erased);
    json_put_int(self->result, "references", forgetting.references);
    case_conclude(self, record, "Erased %s from the hub.", case_name(self, record));
    return true;
}

json_object *steward_forget(const Mapping *mapping, const char *entity, const char *row, ForgetOptions options,
                            GError **error)
{
    g_auto(Case) self = {0};
    if (!case_open(&self, mapping, entity, error) || !forget_row(&self, row, options, error))
        return NULL;
    g_autoptr(json_object) result = desk_commit(&self.desk, self.result, error);
    if (!result || store_scrub(self.desk.store, error))
        return g_steal_pointer(&result);
    error_detail(error, "The record is erased, but its bytes may be in the hub's files until a cycle rewrites them.");
    return NULL;
}
