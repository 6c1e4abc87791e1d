/* The match index. Its note is "NATURAL KEY'S FIELD IDS|WHAT THE INDEX WAS BUILT FROM". */
#include "hub/ledger/internal.h"

#include "hub/merge/edit.h"
#include "hub/model/derived.h"

static FieldList list_of(const GPtrArray *fields)
{
    return (FieldList){(const Field **)fields->pdata, fields->len};
}

static bool is_everywhere(const Entity *entity, size_t field)
{
    bool everywhere = entity->fields[field].type != TYPE_JSON;
    for (size_t b = 0; b < entity->n_bindings; b++)
        everywhere &= entity->bindings[b].sources[field].column != NULL;
    return everywhere;
}

/* A derived row that is computed again has a new time, and may carry newer values. */
static bool identifies(const Entity *entity, size_t field)
{
    if (!entity->derived || entity->derived->kind == DERIVED_UNIFY)
        return true;
    if (entity->derived->kind == DERIVED_SEGMENT)
        return is_everywhere(entity, SEGMENT_MEMBER) ? field == SEGMENT_MEMBER : field != SEGMENT_SINCE;
    if (entity->derived->kind == DERIVED_SESSIONS)
        return field == SESSION_BY || field == SESSION_STARTED_AT || !is_everywhere(entity, SESSION_BY) ||
               !is_everywhere(entity, SESSION_STARTED_AT);
    return field != JOURNEY_AT && (field < JOURNEY_CARRIED || !is_everywhere(entity, JOURNEY_MEMBER));
}

/* After `resync --hub`, the fields that every system holds. A derived row may be computed again long afterwards, so
 * those are looked for from then on. */
static void list_whole(Ledger *ledger, const Entity *entity, GPtrArray *whole)
{
    bool relinking = false;
    for (size_t b = 0; b < entity->n_bindings; b++) {
        const Progress *progress = ledger_progress(ledger, &entity->bindings[b]);
        relinking |= progress->relink || (progress->outlived_hub && entity->derived);
    }
    g_ptr_array_set_size(whole, 0);
    for (size_t i = 0; relinking && i < entity->n_fields; i++)
        if (is_everywhere(entity, i) && identifies(entity, i))
            g_ptr_array_add(whole, &entity->fields[i]);
    if (entity_is_journey(entity) && whole->len == 1 && whole->pdata[0] == &entity->fields[JOURNEY_ACTION])
        g_ptr_array_set_size(whole, 0); /* One member's send would be taken for another's. */
}

static void append_fields(GString *text, const Book *book, FieldList list)
{
    for (size_t i = 0; i < list.count; i++)
        g_string_append_printf(text, "%" G_GINT64_FORMAT ":%s ", book->field_ids[list.fields[i]->index],
                               type_name(list.fields[i]->type));
}

/* Makes the matcher that the mapping now asks for, and returns the note that describes it. */
static char *make_matcher(Ledger *ledger, const Entity *entity)
{
    Book *book = &ledger->books[entity->index];
    list_whole(ledger, entity, book->whole);
    book->matcher = matcher_make(entity, list_of(book->natural_key), list_of(book->whole));
    GString *note = g_string_new(NULL);
    append_fields(note, book, list_of(book->natural_key));
    for (size_t i = 0; i < book->matcher.count; i++) {
        const MatchAlternative *alternative = &book->matcher.alternatives[i];
        g_string_append_printf(note, "|%d%d ", alternative->exact, alternative->nulls);
        append_fields(note, book, alternative->fields);
    }
    return g_string_free(note, FALSE);
}

FieldList ledger_natural_key(const Ledger *ledger, const Entity *entity)
{
    return list_of(ledger->books[entity->index].natural_key);
}

void index_read(Ledger *ledger, const Entity *entity, Value note)
{
    Book *book = &ledger->books[entity->index];
    book->indexed_as = g_strdup(note.data ? note.data : "");
    book->natural_key = g_ptr_array_new();
    book->whole = g_ptr_array_new();
    g_auto(GStrv) words = g_strsplit(book->indexed_as, " ", 0);
    for (char **word = words; *word && **word != '|'; word++)
        for (size_t i = 0; i < entity->n_fields; i++)
            if (book->field_ids[i] == g_ascii_strtoll(*word, NULL, 10))
                g_ptr_array_add(book->natural_key, &entity->fields[i]);
    g_free(make_matcher(ledger, entity));
}

void index_clear(Book *book)
{
    g_clear_pointer(&book->indexed_as, g_free);
    g_clear_pointer(&book->natural_key, g_ptr_array_unref);
    g_clear_pointer(&book->whole, g_ptr_array_unref);
}

const Matcher *ledger_matcher(const Ledger *ledger, const Entity *entity)
{
    return &ledger->books[entity->index].matcher;
}

/* A deleted record can be matched until its delete is carried out everywhere. */
static bool is_matchable(const Record *record, const Entity *entity)
{
    if (record->flags & (RECORD_FORGOTTEN | RECORD_ABSORBED))
        return false;
    for (size_t i = 0; record->deleted_us && i < entity->n_bindings; i++) {
        const Link *link = &record->links[i];
        if (!value_is_null(link->key) && !(link->flags & (LINK_SOFT_DELETED | LINK_KEPT)))
            return true;
    }
    return !record->deleted_us;
}

static void add_entry(GArray *entries, uint64_t hash, int64_t id)
{
    MatchEntry entry = {hash, id};
    if (hash)
        g_array_append_val(entries, entry);
}

static bool reindex(Ledger *ledger, Records *records, bool anew, GError **error)
{
    const Entity *entity = records->entity;
    const Matcher *matcher = ledger_matcher(ledger, entity);
    g_autoptr(GArray) added = g_array_new(FALSE, FALSE, sizeof(MatchEntry));
    g_autoptr(GArray) removed = g_array_new(FALSE, FALSE, sizeof(MatchEntry));
    for (guint i = 0; i < records->all->len; i++) {
        Record *record = records_at(records, i);
        if (!record->dirty && !anew)
            continue;
        bool was = record->flags & RECORD_INDEXED, is = is_matchable(record, entity);
        if (was == is && !anew && !record_has_changed(record, entity))
            continue;
        uint64_t before[MATCH_MAX_ALTERNATIVES] = {0}, after[MATCH_MAX_ALTERNATIVES] = {0};
        if (was && !anew)
            matcher_hash_record(matcher, entity, record, true, before);
        if (is)
            matcher_hash_record(matcher, entity, record, false, after);
        for (size_t a = 0; a < matcher->count; a++) {
            if (before[a] != after[a]) {
                add_entry(removed, before[a], record->id);
                add_entry(added, after[a], record->id);
            }
        }
        if (was != is) {
            record->flags ^= RECORD_INDEXED;
            record->dirty = true;
        }
    }
    return (!removed->len ||
            store_match_remove(ledger->store, entity, (const MatchEntry *)removed->data, removed->len, error)) &&
           (!added->len || store_match_add(ledger->store, entity, (const MatchEntry *)added->data, added->len, error));
}

bool index_update(Ledger *ledger, Records *records, GError **error)
{
    return !ledger_matcher(ledger, records->entity)->count || reindex(ledger, records, false, error);
}

static bool index_anew(Records *records, void *ledger, GError **error)
{
    return reindex(ledger, records, true, error);
}

bool ledger_fit_matcher(Ledger *ledger, const Entity *entity, const FieldList *natural_key, GError **error)
{
    Book *book = &ledger->books[entity->index];
    if (natural_key) {
        g_ptr_array_set_size(book->natural_key, 0);
        for (size_t i = 0; i < natural_key->count; i++)
            g_ptr_array_add(book->natural_key, &entity->fields[natural_key->fields[i]->index]);
    }
    g_autofree char *note = make_matcher(ledger, entity);
    if (strcmp(note, book->indexed_as) == 0)
        return true;
    g_free(book->indexed_as);
    book->indexed_as = g_strdup(note);
    return store_note_put(ledger->store, store_entity_id(ledger->store, entity), "match", value_of(note), error) &&
           store_match_clear(ledger->store, entity, error) &&
           (!book->matcher.count || ledger_edit_all(ledger, entity, index_anew, ledger, error));
}
