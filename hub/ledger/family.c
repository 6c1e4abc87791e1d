#include "hub/ledger/family.h"

#include "hub/base/ids.h"
#include "hub/merge/edit.h"
#include "hub/merge/merge.h"

GArray *family_referrers(const Mapping *mapping, const Entity *parent)
{
    GArray *referrers = g_array_new(FALSE, FALSE, sizeof(Referrer));
    for (size_t e = 0; e < mapping->n_entities; e++) {
        const Entity *entity = mapping->entities[e];
        for (size_t i = 0; i < entity->n_fields && !entity->derived; i++) {
            Referrer referrer = {entity, &entity->fields[i]};
            if (referrer.field->type == TYPE_REF && referrer.field->target == parent && !referrer.field->derived)
                g_array_append_val(referrers, referrer);
        }
    }
    return referrers;
}

bool family_children(Ledger *ledger, Referrer referrer, const GArray *parents, bool deleted, GArray *children,
                     GError **error)
{
    for (size_t done = 0; done < parents->len; done += BATCH_MAX_ROWS)
        if (!store_children(ledger_store(ledger), referrer.entity, referrer.field, ids_at(parents, done),
                            MIN(BATCH_MAX_ROWS, parents->len - done), deleted, children, error))
            return false;
    return true;
}

/* A record that has come back and whose relatives are yet to follow. */
typedef struct {
    const Entity *entity;
    GArray *ids;
    GHashTable *deleted_at; /* id to the time at which it had been deleted. */
    GArray **parents;       /* Per field: the ids that they refer to; or NULL. */
} Wave;

typedef struct {
    Ledger *ledger;
    int64_t now_us;
    GQueue waves;
    const Wave *wave;
    const Field *field;
} Revival;

static void wave_free(void *pointer)
{
    Wave *wave = pointer;
    for (size_t i = 0; i < wave->entity->n_fields; i++)
        g_clear_pointer(&wave->parents[i], g_array_unref);
    g_free(wave->parents);
    g_array_unref(wave->ids);
    g_hash_table_unref(wave->deleted_at);
    g_free(wave);
}

static void note_returned(Revival *revival, const Records *records)
{
    const Entity *entity = records->entity;
    Wave *wave = NULL;
    for (guint r = 0; r < records->all->len; r++) {
        const Record *record = records_at(records, r);
        if (record->deleted_us || !record->stored_deleted_us)
            continue;
        if (!wave) {
            wave = g_new(Wave, 1);
            *wave = (Wave){entity, ids_new(), g_hash_table_new(NULL, NULL), g_new0(GArray *, entity->n_fields)};
            g_queue_push_tail(&revival->waves, wave);
        }
        ids_add(wave->ids, record->id);
        g_hash_table_insert(wave->deleted_at, ID_KEY(record->id), GSIZE_TO_POINTER(record->stored_deleted_us));
        for (size_t i = 0; i < entity->n_fields; i++) {
            const Field *field = &entity->fields[i];
            if (field->type != TYPE_REF || field->target->derived || value_is_null(record->cells[i].value))
                continue;
            int64_t parent = value_to_int(record->cells[i].value);
            wave->parents[i] = wave->parents[i] ? wave->parents[i] : ids_new();
            ids_add(wave->parents[i], parent);
        }
    }
}

static bool can_return(const Record *record)
{
    return record->deleted_us && !(record->flags & (RECORD_FORGOTTEN | RECORD_ABSORBED));
}

static bool revive_parents(Records *records, void *data, GError **error G_GNUC_UNUSED)
{
    Revival *revival = data;
    for (guint i = 0; i < records->all->len; i++)
        if (can_return(records_at(records, i)))
            merge_overrule_delete(records, records_at(records, i), NULL, "still referred to", revival->now_us);
    note_returned(revival, records);
    return true;
}

static bool revive_children(Records *records, void *data, GError **error G_GNUC_UNUSED)
{
    Revival *revival = data;
    for (guint i = 0; i < records->all->len; i++) {
        Record *child = records_at(records, i);
        void *parent = ID_KEY(value_to_int(child->cells[revival->field->index].value));
        int64_t parent_deleted_us = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(revival->wave->deleted_at, parent));
        if (can_return(child) && child->deleted_us == parent_deleted_us)
            record_revive(records, child, NULL, revival->now_us);
    }
    note_returned(revival, records);
    return true;
}

static bool follow_wave(Revival *revival, const Wave *wave, GError **error)
{
    const Entity *entity = wave->entity;
    for (size_t i = 0; i < entity->n_fields; i++)
        if (wave->parents[i] && !ledger_edit_ids(revival->ledger, entity->fields[i].target, wave->parents[i],
                                                 revive_parents, revival, error))
            return false;
    g_autoptr(GArray) referrers = family_referrers(ledger_mapping(revival->ledger), entity);
    for (guint i = 0; i < referrers->len; i++) {
        Referrer referrer = g_array_index(referrers, Referrer, i);
        g_autoptr(GArray) children = ids_new();
        revival->wave = wave;
        revival->field = referrer.field;
        if (!family_children(revival->ledger, referrer, wave->ids, true, children, error) ||
            !ledger_edit_ids(revival->ledger, referrer.entity, children, revive_children, revival, error))
            return false;
    }
    return true;
}

/* Follows every wave if `ok`, and releases them either way. */
static bool finish_revival(Revival *revival, bool ok, GError **error)
{
    for (Wave *wave; (wave = g_queue_pop_head(&revival->waves)); wave_free(wave))
        ok = ok && follow_wave(revival, wave, error);
    return ok;
}

bool family_save(Ledger *ledger, Records *records, int64_t now_us, GError **error)
{
    Revival revival = {.ledger = ledger, .now_us = now_us};
    note_returned(&revival, records);
    return finish_revival(&revival, ledger_save(ledger, records, error), error);
}

typedef struct {
    Revival *revival;
    GArray *needed;     /* Parents that have a live child. */
    GArray *successors; /* Those that children were moved to, which may have been absorbed in their turn. */
} Orphans;

static bool adopt_orphans(Records *children, void *data, GError **error)
{
    Orphans *orphans = data;
    const Field *field = orphans->revival->field;
    size_t count = children->all->len;
    g_autofree int64_t *ids = g_new(int64_t, count);
    g_autofree Record **found = g_new(Record *, count);
    g_autoptr(Records) parents = records_new(field->target);
    for (size_t i = 0; i < count; i++)
        ids[i] = value_to_int(records_at(children, i)->cells[field->index].value);
    if (!store_load_ids(ledger_store(orphans->revival->ledger), parents, ids, count, found, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!found[i] || !found[i]->deleted_us)
            continue;
        int64_t parent = found[i]->flags & RECORD_ABSORBED ? found[i]->successor : ids[i];
        Origin origin = {NULL, orphans->revival->now_us};
        Value value = found[i]->flags & RECORD_FORGOTTEN ? VALUE_NULL : value_of_int(children->arena, parent);
        record_set(children, records_at(children, i), field, value, origin, NULL, origin.stamp_us);
        ids_add(parent == ids[i] ? orphans->needed : orphans->successors, parent);
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as a record was merged into one that was merged. */
bool family_keep_parents(Ledger *ledger, const Entity *entity, const GArray *ids, int64_t now_us, GError **error)
{
    if (!ids->len || entity->derived)
        return true;
    Revival revival = {.ledger = ledger, .now_us = now_us};
    g_autoptr(GArray) needed = ids_new();
    g_autoptr(GArray) successors = ids_new();
    g_autoptr(GArray) referrers = family_referrers(ledger_mapping(ledger), entity);
    for (guint i = 0; i < referrers->len; i++) {
        Referrer referrer = g_array_index(referrers, Referrer, i);
        g_autoptr(GArray) children = ids_new();
        revival.field = referrer.field;
        if (!family_children(ledger, referrer, ids, false, children, error) ||
            !ledger_edit_ids(ledger, referrer.entity, children, adopt_orphans, &(Orphans){&revival, needed, successors},
                             error))
            return false;
    }
    ids_sort(successors);
    return finish_revival(&revival, ledger_edit_ids(ledger, entity, needed, revive_parents, &revival, error), error) &&
           family_keep_parents(ledger, entity, successors, now_us, error);
}
