/* Who else wants to hear of an entity's changes. The list is one note: a line of "ID SWEPT NAME" for each. */
#include "hub/ledger/internal.h"

#include "hub/base/ids.h"
#include "hub/ledger/survey.h"
#include "hub/merge/edit.h"

static void follower_clear(void *follower)
{
    g_free(((Follower *)follower)->name);
}

void followers_read(Book *book, Value note)
{
    book->followers = g_array_new(FALSE, FALSE, sizeof(Follower));
    g_array_set_clear_func(book->followers, follower_clear);
    g_auto(GStrv) lines = g_strsplit(note.data ? note.data : "", "\n", 0);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", 3);
        if (g_strv_length(words) < 3)
            continue;
        Follower follower = {g_strdup(words[2]), value_to_int(value_of(words[0])), value_to_int(value_of(words[1])),
                             false};
        g_array_append_val(book->followers, follower);
    }
}

void followers_clear(Book *book)
{
    g_clear_pointer(&book->followers, g_array_unref);
}

static bool followers_write(Ledger *ledger, const Entity *entity, GError **error)
{
    const GArray *followers = ledger->books[entity->index].followers;
    g_autoptr(GString) note = g_string_new(NULL);
    for (guint i = 0; i < followers->len; i++) {
        const Follower *follower = &g_array_index(followers, Follower, i);
        g_string_append_printf(note, "%" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %s\n", follower->id, follower->swept_id,
                               follower->name);
    }
    return store_note_put(ledger->store, store_entity_id(ledger->store, entity), "followers", value_of(note->str),
                          error);
}

static guint place_of(const GArray *followers, const char *name)
{
    guint at = 0;
    while (at < followers->len && strcmp(g_array_index(followers, Follower, at).name, name) != 0)
        at++;
    return at;
}

Follower *followers_find(Ledger *ledger, const Entity *entity, const char *name, GError **error)
{
    GArray *followers = ledger->books[entity->index].followers;
    guint at = place_of(followers, name);
    if (at < followers->len)
        return &g_array_index(followers, Follower, at);
    Follower follower = {0};
    if (!store_follower_id(ledger->store, entity, name, &follower.id, error))
        return NULL;
    follower.name = g_strdup(name);
    g_array_append_val(followers, follower);
    return &g_array_index(followers, Follower, followers->len - 1);
}

bool followers_tell(Ledger *ledger, const Entity *entity, const int64_t *ids, size_t count, GError **error)
{
    const GArray *followers = ledger->books[entity->index].followers;
    for (guint f = 0; f < followers->len; f++) {
        const Follower *follower = &g_array_index(followers, Follower, f);
        g_autoptr(GArray) passed = ids_new();
        for (size_t i = 0; i < count && !follower->deaf; i++)
            if (ids[i] <= follower->swept_id)
                ids_add(passed, ids[i]);
        if (!ledger_enqueue(ledger, follower->id, passed, error))
            return false;
    }
    return true;
}

bool followers_notify(Ledger *ledger, const Records *records, GError **error)
{
    if (!ledger->books[records->entity->index].followers->len)
        return true;
    g_autoptr(GArray) ids = ids_new();
    for (guint i = 0; i < records->all->len; i++) {
        const Record *record = records_at(records, i);
        if (record->dirty && record_has_changed(record, records->entity))
            ids_add(ids, record->id);
    }
    return followers_tell(ledger, records->entity, ids_at(ids, 0), ids->len, error);
}

static bool dequeue(const Ledger *ledger, const Follower *follower, const Records *records, GError **error)
{
    size_t count = records->all->len;
    g_autofree int64_t *ids = g_new(int64_t, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = records_at(records, i)->id;
    return store_queue_remove(ledger->store, follower->id, ids, count, error);
}

bool ledger_follow(Ledger *ledger, const char *name, Records *records, GError **error)
{
    const Entity *entity = records->entity;
    Follower *follower = followers_find(ledger, entity, name, error);
    if (!follower ||
        !ledger_next(ledger, follower->id, follower->swept_id, 0, records_batch_size(entity), records, error))
        return false;
    size_t count = records->all->len;
    if (!count)
        return true;
    if (records_at(records, count - 1)->id > follower->swept_id) {
        follower->swept_id = records_at(records, count - 1)->id;
        return followers_write(ledger, entity, error);
    }
    return dequeue(ledger, follower, records, error);
}

bool ledger_survey(Ledger *ledger, const char *name, const Survey *survey, GError **error)
{
    size_t most = records_batch_size(survey->entity);
    g_autoptr(Records) queued = records_new(survey->entity);
    queued->only = survey->only;
    Follower *follower = followers_find(ledger, survey->entity, name, error);
    if (!follower || (g_hash_table_contains(ledger->queues_in_use, ID_KEY(follower->id)) &&
                      !store_load_queued(ledger->store, queued, follower->id, 0, most, error)))
        return false;
    survey_show(survey, queued);
    if (queued->all->len)
        return dequeue(ledger, follower, queued, error);
    int64_t before = follower->swept_id;
    return store_survey(ledger->store, survey, &follower->swept_id, most, error) &&
           (follower->swept_id == before || followers_write(ledger, survey->entity, error));
}

static bool empty_queue(Ledger *ledger, const Entity *entity, const char *name, GError **error)
{
    Follower *follower = followers_find(ledger, entity, name, error);
    if (!follower)
        return false;
    follower->swept_id = INT64_MAX;
    for (bool more = true; more;) {
        g_autoptr(Records) records = records_new(entity);
        if (!ledger_follow(ledger, name, records, error))
            return false;
        more = records->all->len > 0;
    }
    follower->swept_id = 0;
    return true;
}

bool ledger_follow_anew(Ledger *ledger, const Entity *entity, const char *name, GError **error)
{
    return empty_queue(ledger, entity, name, error) && followers_write(ledger, entity, error);
}

bool ledger_keep_followers(Ledger *ledger, const Entity *entity, const char *prefix, GPtrArray *names, GError **error)
{
    GArray *followers = ledger->books[entity->index].followers;
    guint before = followers->len;
    for (guint i = followers->len; i-- > 0;) {
        const char *name = g_array_index(followers, Follower, i).name;
        if (!g_str_has_prefix(name, prefix) || g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            continue;
        if (!empty_queue(ledger, entity, name, error))
            return false;
        g_array_remove_index(followers, i);
    }
    return followers->len == before || followers_write(ledger, entity, error);
}

bool ledger_is_followed(const Ledger *ledger, const Entity *entity, const char *name)
{
    const GArray *followers = ledger->books[entity->index].followers;
    return place_of(followers, name) < followers->len;
}

bool ledger_unfollow(Ledger *ledger, const Entity *entity, const char *name, GError **error)
{
    GArray *followers = ledger->books[entity->index].followers;
    if (!empty_queue(ledger, entity, name, error))
        return false;
    g_array_remove_index(followers, place_of(followers, name));
    return followers_write(ledger, entity, error);
}
