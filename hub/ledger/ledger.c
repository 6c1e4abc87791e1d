#include "hub/ledger/internal.h"

#include "hub/base/error.h"
#include "hub/base/ids.h"
#include "hub/ledger/family.h"
#include "hub/merge/edit.h"

static void mark_saved(Account *account)
{
    g_free(account->saved.bookmark);
    memcpy(&account->saved, &account->now, sizeof(Progress));
    account->saved.bookmark = g_strdup(account->now.bookmark);
}

static bool is_saved(const Account *account)
{
    Progress saved;
    memcpy(&saved, &account->saved, sizeof saved);
    saved.bookmark = account->now.bookmark;
    /* NOLINTNEXTLINE(*-memory-comparison,cert-exp42-c,cert-flp37-c): the padding was copied too. */
    return memcmp(&saved, &account->now, sizeof saved) == 0 && g_strcmp0(account->saved.bookmark, saved.bookmark) == 0;
}

static bool load(Ledger *ledger, GError **error)
{
    g_autoptr(Batch) progress = batch_new(2);
    g_autoptr(Batch) followers = batch_new(2);
    g_autoptr(Batch) indexes = batch_new(2);
    g_autoptr(GArray) queues = ids_new();
    Store *store = ledger->store;
    if (!store_notes(store, "progress", progress, error) || !store_notes(store, "followers", followers, error) ||
        !store_notes(store, "match", indexes, error) || !store_queues_in_use(store, queues, error))
        return false;
    for (guint i = 0; i < queues->len; i++)
        g_hash_table_add(ledger->queues_in_use, ID_KEY(*ids_at(queues, i)));

    for (size_t e = 0; e < ledger->mapping->n_entities; e++) {
        const Entity *entity = ledger->mapping->entities[e];
        Book *book = &ledger->books[e];
        book->last_id = -1;
        book->field_ids = g_new(int64_t, entity->n_fields);
        for (size_t i = 0; i < entity->n_fields; i++)
            book->field_ids[i] = store_field_id(store, entity, &entity->fields[i]);
        for (size_t i = 0; i < entity->n_bindings; i++) {
            Account *account = &ledger->accounts[entity->bindings[i].number];
            account->id = store_binding_id(store, &entity->bindings[i]);
            if (!progress_read(&account->now, entity, book->field_ids, notes_find(progress, account->id))) {
                error_set(error, ERROR_HUB, "the hub's note on \"%s\" in \"%s\" is damaged", entity->name,
                          entity->bindings[i].system->name);
                return error_hint(error, "Restore the hub from a backup, then run `navette resync --hub`.");
            }
            mark_saved(account);
        }
        followers_read(book, notes_find(followers, store_entity_id(store, entity)));
        index_read(ledger, entity, notes_find(indexes, store_entity_id(store, entity)));
    }
    return true;
}

static void unload(Ledger *ledger)
{
    for (size_t e = 0; e < ledger->mapping->n_entities; e++) {
        const Entity *entity = ledger->mapping->entities[e];
        g_clear_pointer(&ledger->books[e].field_ids, g_free);
        followers_clear(&ledger->books[e]);
        index_clear(&ledger->books[e]);
        for (size_t i = 0; i < entity->n_bindings; i++) {
            Account *account = &ledger->accounts[entity->bindings[i].number];
            progress_clear(&account->now, entity);
            g_clear_pointer(&account->saved.bookmark, g_free);
        }
    }
}

Ledger *ledger_open(Store *store, const Mapping *mapping, GError **error)
{
    g_autoptr(Ledger) ledger = g_new0(Ledger, 1);
    ledger->store = store;
    ledger->mapping = mapping;
    ledger->books = g_new0(Book, mapping->n_entities);
    ledger->accounts = g_new0(Account, mapping->n_bindings);
    ledger->queues_in_use = g_hash_table_new(NULL, NULL);
    ledger->watched = g_ptr_array_new();
    return load(ledger, error) ? g_steal_pointer(&ledger) : NULL;
}

void ledger_close(Ledger *ledger)
{
    if (!ledger)
        return;
    unload(ledger);
    g_free(ledger->books);
    g_free(ledger->accounts);
    g_hash_table_unref(ledger->queues_in_use);
    g_ptr_array_unref(ledger->watched);
    g_free(ledger);
}

Store *ledger_store(const Ledger *ledger)
{
    return ledger->store;
}

const Mapping *ledger_mapping(const Ledger *ledger)
{
    return ledger->mapping;
}

Progress *ledger_progress(Ledger *ledger, const Binding *binding)
{
    return &ledger->accounts[binding->number].now;
}

int64_t ledger_changed_count(const Ledger *ledger)
{
    return ledger->changed;
}

int64_t ledger_conflict_count(const Ledger *ledger)
{
    return ledger->conflicts;
}

bool ledger_commit(Ledger *ledger, bool durable, GError **error)
{
    for (size_t e = 0; e < ledger->mapping->n_entities; e++) {
        const Entity *entity = ledger->mapping->entities[e];
        for (size_t i = 0; i < entity->n_bindings; i++) {
            Account *account = &ledger->accounts[entity->bindings[i].number];
            if (is_saved(account))
                continue;
            g_autofree char *note = progress_write(&account->now, entity, ledger->books[e].field_ids);
            if (!store_note_put(ledger->store, account->id, "progress", value_of(note), error))
                return false;
            mark_saved(account);
        }
    }
    if (!store_commit(ledger->store, durable, error))
        return false;
    ledger->committed_changed = ledger->changed;
    ledger->committed_conflicts = ledger->conflicts;
    return true;
}

bool ledger_rollback(Ledger *ledger, GError **error)
{
    store_rollback(ledger->store);
    ledger->changed = ledger->committed_changed;
    ledger->conflicts = ledger->committed_conflicts;
    unload(ledger);
    return load(ledger, error);
}

static bool ledger_last_id(Ledger *ledger, const Entity *entity, int64_t *id, GError **error)
{
    Book *book = &ledger->books[entity->index];
    if (book->last_id < 0 && !store_last_id(ledger->store, entity, &book->last_id, error))
        return false;
    *id = book->last_id;
    return true;
}

Record *ledger_create(Ledger *ledger, Records *records, GError **error)
{
    int64_t id = 0;
    if (!ledger_last_id(ledger, records->entity, &id, error))
        return NULL;
    ledger->books[records->entity->index].last_id = ++id;
    Record *record = records_add(records, id);
    record->is_new = record->dirty = true;
    return record;
}

void ledger_watch(Ledger *ledger, Records *records)
{
    g_ptr_array_add(ledger->watched, records);
}

void ledger_unwatch(Ledger *ledger, Records *records)
{
    g_ptr_array_remove_fast(ledger->watched, records);
}

static void outdate_copies(const Ledger *ledger, const Records *records)
{
    for (guint w = 0; w < ledger->watched->len; w++) {
        Records *other = ledger->watched->pdata[w];
        if (other == records || other->entity != records->entity)
            continue;
        for (guint i = 0; i < records->all->len && !other->outdated; i++) {
            const Record *record = records_at(records, i);
            other->outdated = record->dirty && !record->is_new && records_find(other, record->id);
        }
    }
}

bool ledger_enqueue(Ledger *ledger, int64_t queue, const GArray *ids, GError **error)
{
    if (!ids->len)
        return true;
    g_hash_table_add(ledger->queues_in_use, ID_KEY(queue));
    return store_queue_add(ledger->store, queue, ids_at(ids, 0), ids->len, error);
}

static void count_key(Progress *progress, Value key, int sign)
{
    if (value_is_null(key))
        return;
    progress->links += sign;
    progress->digest += sign * key_fingerprint(key);
}

/* Brings one binding's queue and digest in step with the records. */
static bool update_account(Ledger *ledger, const Binding *binding, Records *records, GError **error)
{
    Account *account = &ledger->accounts[binding->number];
    g_autoptr(GArray) added = ids_new();
    g_autoptr(GArray) removed = ids_new();
    for (guint i = 0; i < records->all->len; i++) {
        Record *record = records_at(records, i);
        Link *link = &record->links[binding->index];
        if (record->dirty && !value_same_bytes(link->key, link->stored_key)) {
            count_key(&account->now, link->stored_key, -1);
            count_key(&account->now, link->key, 1);
        }
        bool has_work = record_has_work(record, binding);
        if (!has_work && record->id == account->now.swept_id + 1)
            account->now.swept_id++;
        bool queued = has_work && record->id <= account->now.swept_id;
        if (queued != ((link->flags & LINK_QUEUED) != 0)) {
            ids_add(queued ? added : removed, record->id);
            link->flags ^= LINK_QUEUED;
            record->dirty = true;
        }
    }
    return ledger_enqueue(ledger, account->id, added, error) &&
           (!removed->len || store_queue_remove(ledger->store, account->id, ids_at(removed, 0), removed->len, error));
}

static void count_changes(Ledger *ledger, const Records *records)
{
    for (guint i = 0; i < records->all->len; i++) {
        const Record *record = records_at(records, i);
        ledger->changed +=
            record->dirty && !(record->flags & RECORD_INCOMPLETE) && record_has_changed(record, records->entity);
    }
    for (guint i = 0; i < records->conflicts->len; i++) {
        const Conflict *conflict = &g_array_index(records->conflicts, Conflict, i);
        ledger->conflicts += !conflict->settles && !conflict->repeated;
    }
}

bool ledger_save(Ledger *ledger, Records *records, GError **error)
{
    const Entity *entity = records->entity;
    records->is_held = false;
    for (size_t i = 0; i < entity->n_bindings; i++)
        if (!update_account(ledger, &entity->bindings[i], records, error))
            return false;
    if (!index_update(ledger, records, error) || !followers_notify(ledger, records, error))
        return false;
    count_changes(ledger, records);
    outdate_copies(ledger, records);
    g_autoptr(GArray) quoted = family_quoted(ledger, records);
    return store_save(ledger->store, records, error) && family_mark_stale(ledger, entity, quoted, error);
}

bool ledger_next(Ledger *ledger, int64_t queue, int64_t swept_id, int64_t after, size_t most, Records *records,
                 GError **error)
{
    if (after < swept_id && g_hash_table_contains(ledger->queues_in_use, ID_KEY(queue)) &&
        !store_load_queued(ledger->store, records, queue, after, most, error))
        return false;
    if (records->all->len)
        return true;
    int64_t last_id = 0;
    if (!ledger_last_id(ledger, records->entity, &last_id, error))
        return false;
    after = MAX(after, swept_id);
    return after >= last_id || store_load_after(ledger->store, records, after, most, error);
}

bool ledger_next_owed(Ledger *ledger, const Binding *binding, int64_t after, size_t most, Records *records,
                      GError **error)
{
    const Account *account = &ledger->accounts[binding->number];
    if (!ledger_next(ledger, account->id, account->now.swept_id, after, most, records, error))
        return false;
    /* While a binding was out of the mapping, its queue may have outlived the flag. */
    for (guint i = 0; i < records->all->len; i++)
        if (records_at(records, i)->id <= account->now.swept_id)
            records_at(records, i)->links[binding->index].flags |= LINK_QUEUED;
    return true;
}

void ledger_pass(Ledger *ledger, const Binding *binding, int64_t last_id)
{
    Progress *progress = ledger_progress(ledger, binding);
    progress->swept_id = MAX(progress->swept_id, last_id);
}

typedef struct {
    Ledger *ledger;
    const Binding *binding;
} Debts;

static bool load_owed(Records *records, int64_t after, void *source, GError **error)
{
    const Debts *debts = source;
    return ledger_next_owed(debts->ledger, debts->binding, after, records_batch_size(records->entity), records, error);
}

bool ledger_each_owed(Ledger *ledger, const Binding *binding, RecordsEdit visit, void *data, GError **error)
{
    return records_page_through(binding->entity, load_owed, &(Debts){ledger, binding}, visit, data, error);
}

typedef struct {
    Ledger *ledger;
    RecordsEdit edit;
    void *data;
} Editing;

static bool edit_and_save(Records *records, void *data, GError **error)
{
    const Editing *editing = data;
    return editing->edit(records, editing->data, error) && ledger_save(editing->ledger, records, error);
}

bool ledger_edit_all(Ledger *ledger, const Entity *entity, RecordsEdit edit, void *data, GError **error)
{
    return store_each_page(ledger->store, entity, edit_and_save, &(Editing){ledger, edit, data}, error);
}

bool ledger_edit_ids(Ledger *ledger, const Entity *entity, const GArray *ids, RecordsEdit edit, void *data,
                     GError **error)
{
    size_t step = records_batch_size(entity);
    for (size_t done = 0; done < ids->len; done += step) {
        g_autoptr(Records) records = records_new(entity);
        if (!store_load_ids(ledger->store, records, ids_at(ids, done), MIN(step, ids->len - done), NULL, error) ||
            !edit(records, data, error) || !ledger_save(ledger, records, error))
            return false;
    }
    return true;
}
