/* Each part is a note of little-endian words and values: the epoch, the ids of the fields, then the outcomes. If they
 * are settled already, it has SETTLED and then only their records' ids. */
#include "hub/flows/export/pending.h"

#include <inttypes.h>

#include "hub/base/buffer.h"
#include "hub/base/ids.h"
#include "hub/merge/edit.h"

#define SETTLED (-1)

/* A value starts with one byte. From TAG_BYTES on, it gives the size; TAG_LONG says that a word does instead. */
enum { TAG_NULL, TAG_SKIP, TAG_AS_SENT, TAG_BYTES, TAG_LONG = 255 };

static char *name_of(int64_t part)
{
    return g_strdup_printf("pending %" PRId64, part);
}

static void put_word(GString *note, int64_t word)
{
    word = GINT64_TO_LE(word);
    buffer_append(note, &word, sizeof word);
}

static void put_value(GString *note, Value value, Value sent)
{
    bool repeats = value.data && value_same_bytes(value, sent);
    size_t tag = repeats ? TAG_AS_SENT : value.data ? TAG_BYTES + value.size : value.size ? TAG_SKIP : TAG_NULL;
    g_string_append_c(note, (char)MIN(tag, TAG_LONG));
    if (tag >= TAG_LONG)
        put_word(note, (int64_t)tag);
    if (tag >= TAG_BYTES)
        buffer_append(note, value.data, value.size + 1);
}

static bool put_part(Flow *flow, int64_t part, Value note, GError **error)
{
    g_autofree char *name = name_of(part);
    return flow_note_put(flow, name, note, error);
}

bool pending_add_settled(Flow *flow, const Outcome *outcomes, size_t count, GError **error)
{
    g_autoptr(GString) note = g_string_new(NULL);
    put_word(note, SETTLED);
    for (size_t i = 0; i < count; i++)
        put_word(note, outcomes[i].id);
    return put_part(flow, flow->progress->pending_parts++, (Value){note->str, note->len}, error);
}

bool pending_add(Flow *flow, const Outcome *outcomes, size_t count, GError **error)
{
    Store *store = flow->cycle->store;
    const Entity *entity = flow->entity;
    g_autoptr(GString) note = g_string_sized_new(count * 128);
    put_word(note, flow->progress->epoch);
    put_word(note, (int64_t)entity->n_fields);
    for (size_t i = 0; i < entity->n_fields; i++)
        put_word(note, store_field_id(store, entity, &entity->fields[i]));
    for (const Outcome *outcome = outcomes; outcome < outcomes + count; outcome++) {
        put_word(note, outcome->id);
        put_word(note, outcome->operation);
        put_word(note, outcome->stamp_us);
        put_word(note, outcome->linked_us);
        put_value(note, outcome->key, VALUE_NULL);
        for (size_t i = 0; outcome->sent && i < entity->n_fields; i++) {
            put_value(note, outcome->sent[i], VALUE_NULL);
            put_value(note, outcome->shadow[i], outcome->sent[i]);
            put_value(note, outcome->answer[i], outcome->sent[i]);
        }
    }
    return put_part(flow, flow->progress->pending_parts++, (Value){note->str, note->len}, error);
}

/* Reading past the end gives zeros, and sets `is_cut`. */
typedef struct {
    Value rest;
    bool is_cut;
} Cursor;

static const char *take(Cursor *cursor, size_t size)
{
    static const char zeros[sizeof(int64_t)];
    cursor->is_cut |= size > cursor->rest.size;
    if (cursor->is_cut)
        return zeros;
    cursor->rest = (Value){cursor->rest.data + size, cursor->rest.size - size};
    return cursor->rest.data - size;
}

static int64_t take_word(Cursor *cursor)
{
    int64_t word = 0;
    memcpy(&word, take(cursor, sizeof word), sizeof word);
    return GINT64_FROM_LE(word);
}

static Value take_value(Cursor *cursor, Value sent)
{
    size_t tag = (uint8_t)*take(cursor, 1);
    if (tag == TAG_LONG)
        tag = (size_t)take_word(cursor);
    if (tag < TAG_BYTES)
        return tag == TAG_AS_SENT ? sent : tag == TAG_SKIP ? VALUE_SKIP : VALUE_NULL;
    return (Value){take(cursor, tag - TAG_BYTES + 1), tag - TAG_BYTES};
}

/* The mapping may have changed since: each of the note's fields (const Field *), or NULL for one that has left it. */
static GPtrArray *take_fields(const Flow *flow, Cursor *cursor)
{
    GPtrArray *fields = g_ptr_array_new();
    for (int64_t left = take_word(cursor); left > 0 && !cursor->is_cut; left--) {
        int64_t id = take_word(cursor);
        Field *field = NULL;
        for (size_t i = 0; i < flow->entity->n_fields; i++)
            if (store_field_id(flow->cycle->store, flow->entity, &flow->entity->fields[i]) == id)
                field = &flow->entity->fields[i];
        g_ptr_array_add(fields, field);
    }
    return fields;
}

static Outcome take_outcome(const Flow *flow, Cursor *cursor, const GPtrArray *fields, Arena *arena)
{
    int64_t id = take_word(cursor);
    Outcome outcome = outcome_make(arena, flow->entity, id, (Operation)take_word(cursor));
    outcome.stamp_us = take_word(cursor);
    outcome.linked_us = take_word(cursor);
    outcome.key = take_value(cursor, VALUE_NULL);
    for (guint i = 0; outcome.sent && i < fields->len; i++) {
        const Field *field = fields->pdata[i];
        Value sent = take_value(cursor, VALUE_NULL);
        Value shadow = take_value(cursor, sent);
        Value answer = take_value(cursor, sent);
        if (field) {
            outcome.sent[field->index] = sent;
            outcome.shadow[field->index] = shadow;
            outcome.answer[field->index] = answer;
        }
    }
    return outcome;
}

static bool get_part(Flow *flow, int64_t part, Arena *arena, Cursor *cursor, GError **error)
{
    g_autofree char *name = name_of(part);
    *cursor = (Cursor){0};
    return flow_note_get(flow, name, arena, &cursor->rest, error);
}

static bool settle_part(Flow *flow, int64_t part, GError **error)
{
    g_autoptr(Records) records = records_new(flow->entity);
    g_autoptr(GArray) outcomes = g_array_new(FALSE, FALSE, sizeof(Outcome));
    Cursor cursor;
    if (!get_part(flow, part, records->arena, &cursor, error))
        return false;
    int64_t epoch = take_word(&cursor);
    if (epoch == SETTLED)
        return true;
    g_autoptr(GPtrArray) fields = take_fields(flow, &cursor);
    while (cursor.rest.size && !cursor.is_cut) {
        Outcome outcome = take_outcome(flow, &cursor, fields, records->arena);
        g_array_append_val(outcomes, outcome);
    }
    if (cursor.is_cut) {
        error_set(error, ERROR_HUB, "the hub's note of its last write of \"%s\" to \"%s\" is damaged",
                  flow->entity->name, flow->binding->system->name);
        return error_hint(error, "Restore the hub from a backup, then run `navette resync --hub`.");
    }
    return outcomes_settle(flow, records, (const Outcome *)outcomes->data, outcomes->len, epoch, error) &&
           flow_save(flow, records, error);
}

static void take_link_back(Flow *flow, Records *records, Record *record)
{
    record_unlink(records, record, flow->binding, 0);
    record->links[flow->binding->index].former_key = VALUE_NULL;
}

static bool undo_part(Flow *flow, int64_t part, GError **error)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) ids = ids_new();
    Cursor cursor;
    if (!get_part(flow, part, arena, &cursor, error))
        return false;
    for (bool is_settled = take_word(&cursor) == SETTLED; is_settled && cursor.rest.size && !cursor.is_cut;)
        ids_add(ids, take_word(&cursor));
    return flow_edit(flow, ids, take_link_back, error);
}

static bool remove_parts(Flow *flow, GError **error)
{
    while (flow->progress->pending_parts)
        if (!put_part(flow, --flow->progress->pending_parts, VALUE_NULL, error))
            return false;
    return true;
}

bool pending_drop(Flow *flow, GError **error)
{
    for (int64_t part = 0; part < flow->progress->pending_parts; part++)
        if (!undo_part(flow, part, error))
            return false;
    return remove_parts(flow, error);
}

bool pending_close(Flow *flow, GError **error)
{
    flow->progress->written = ++flow->progress->counter;
    flow->progress->owes_receipt = false;
    return remove_parts(flow, error);
}

bool pending_settle(Flow *flow, GError **error)
{
    for (int64_t part = 0; part < flow->progress->pending_parts; part++)
        if (!settle_part(flow, part, error))
            return false;
    return pending_close(flow, error);
}
