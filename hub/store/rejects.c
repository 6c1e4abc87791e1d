/* Rejects, with their counts and their match hashes. The puts and clears of one save are played on what the hub has,
 * in memory, and only the differences are written. */
#include "hub/base/clock.h"
#include "hub/store/internal.h"

enum { ID, BINDING, DIRECTION, KEY, HUB_ID, STATE, REASON, FIELD, MESSAGE, ROW_HASH, RETRY, MATCHES, SINCE, WIDTH };
#define COLUMNS "binding, direction, key, hub_id, state, reason, field, message, row_hash, retry, matches, since_us"
static const Type TYPES[WIDTH] = {TYPE_INTEGER, TYPE_INTEGER, TYPE_TEXT,    TYPE_ANY,  TYPE_INTEGER,
                                  TYPE_TEXT,    TYPE_TEXT,    TYPE_INTEGER, TYPE_TEXT, TYPE_INTEGER,
                                  TYPE_INTEGER, TYPE_BYTES,   TYPE_INTEGER};

enum { TOTAL = 4 }; /* In navette_reject_count, after what it counts. */

/* The one reject that a row or a record may have in one binding and direction. */
typedef struct {
    const Reject *first; /* Says which. */
    const Value *before; /* NULL if the hub has none. */
    Value after[WIDTH];
    bool present;
} Subject;

typedef struct {
    Store *store;
    Batch *added, *changed, *removed, *hashes_added, *hashes_removed;
    Batch *tallies; /* What to add to lines of navette_reject_count. */
} Edits;

static Edits edits_make(Store *store)
{
    return (Edits){store,        batch_new(WIDTH - 1), batch_new(WIDTH),    batch_new(1),
                   batch_new(3), batch_new(3),         batch_new(TOTAL + 1)};
}

static void edits_clear(Edits *edits)
{
    Batch *batches[] = {edits->added,        edits->changed,        edits->removed,
                        edits->hashes_added, edits->hashes_removed, edits->tallies};
    for (size_t i = 0; i < G_N_ELEMENTS(batches); i++)
        batch_free(batches[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Edits, edits_clear)

static bool is_state(const Value *row, const char *state)
{
    return g_strcmp0(row[STATE].data, state) == 0;
}

static bool same_columns(const Value *a, const Value *b, size_t first, size_t last)
{
    while (a && b && first <= last && value_same_bytes(a[first], b[first]))
        first++;
    return first > last;
}

/* Rejects come in runs of one kind, which share a line. */
static void tally(Edits *edits, const Value *row, int step)
{
    const Value kind[] = {row[STATE], row[BINDING], row[DIRECTION], row[REASON]};
    Batch *tallies = edits->tallies;
    if (!tallies->count || !same_columns(batch_row(tallies, tallies->count - 1), kind, 0, TOTAL - 1))
        memcpy(batch_add(tallies), kind, sizeof kind);
    Value *total = &batch_row(tallies, tallies->count - 1)[TOTAL];
    *total = value_of_int(tallies->arena, value_to_int(*total) + step);
}

static void list_hashes(Batch *out, const Value *row)
{
    for (size_t at = 0; row && at < row[MATCHES].size; at += sizeof(uint64_t)) {
        uint64_t hash = 0;
        memcpy(&hash, row[MATCHES].data + at, sizeof hash);
        const Value line[] = {row[BINDING], value_of_int(out->arena, (int64_t)GUINT64_FROM_LE(hash)), row[KEY]};
        memcpy(batch_add(out), line, sizeof line);
    }
}

/* Either may be NULL. Both must outlive the edits. */
static void edits_add(Edits *edits, const Value *before, const Value *after)
{
    if ((!before && !after) || same_columns(before, after, BINDING, MATCHES))
        return;
    if (!after)
        *batch_add(edits->removed) = before[ID];
    else if (before)
        memcpy(batch_add(edits->changed), after, WIDTH * sizeof(Value));
    else
        memcpy(batch_add(edits->added), after + 1, (WIDTH - 1) * sizeof(Value));
    if (!same_columns(before, after, MATCHES, MATCHES)) {
        list_hashes(edits->hashes_removed, before);
        list_hashes(edits->hashes_added, after);
    }
    if (same_columns(before, after, STATE, REASON))
        return;
    if (before)
        tally(edits, before, -1);
    if (after)
        tally(edits, after, 1);
}

static bool edits_write(const Edits *edits, GError **error)
{
    static const char *const hash_columns[] = {"binding", "hash", "key"};
    static const Type hash_types[] = {TYPE_INTEGER, TYPE_INTEGER, TYPE_ANY};
    static const Type tally_types[] = {TYPE_TEXT, TYPE_INTEGER, TYPE_TEXT, TYPE_TEXT, TYPE_INTEGER};
    Store *store = edits->store;
    g_auto(GStrv) names = g_strsplit("id, " COLUMNS, ", ", -1);
    const char *const *columns = (const char *const *)names;
    return store_remove(store, &(Bulk){"navette_reject", columns, TYPES, edits->removed}, error) &&
           store_update(store, &(Bulk){"navette_reject", columns, TYPES, edits->changed}, error) &&
           store_insert(store, "navette_reject", COLUMNS, TYPES + 1, edits->added, error) &&
           store_remove(store, &(Bulk){"navette_reject_match", hash_columns, hash_types, edits->hashes_removed},
                        error) &&
           store_query_rows(store,
                            "INSERT INTO navette_reject_match SELECT c0, c1, c2 FROM {rows} WHERE true "
                            "ON CONFLICT DO NOTHING",
                            hash_types, edits->hashes_added, NULL, error) &&
           store_query_rows(store,
                            "INSERT INTO navette_reject_count SELECT c0, c1, c2, c3, sum(c4) FROM {rows} WHERE true "
                            "GROUP BY c0, c1, c2, c3 ON CONFLICT (state, binding, direction, reason) "
                            "DO UPDATE SET total = navette_reject_count.total + excluded.total",
                            tally_types, edits->tallies, NULL, error);
}

static guint hash_subject(const void *data)
{
    const Reject *reject = data;
    return (guint)(reject->direction == DIRECTION_IMPORT ? value_hash(reject->key, 0) : (uint64_t)reject->hub_id);
}

static gboolean same_subject(const void *left, const void *right)
{
    const Reject *a = left, *b = right;
    return a->binding == b->binding && a->direction == b->direction &&
           (a->direction == DIRECTION_IMPORT ? value_same_bytes(a->key, b->key) : a->hub_id == b->hub_id);
}

/* Records that are rejected for the first time often have a run of ids, which one look at the index shows. */
static bool may_find_records(Store *store, const Binding *binding, const Probe *probe, int64_t *may, GError **error)
{
    enum { FEWEST_IDS = 256 };
    const Batch *ids = probe->rows;
    *may = true;
    return ids->count < FEWEST_IDS ||
           store_number(store, may, error,
                        "SELECT 1 FROM navette_reject WHERE binding = %" PRId64 " AND hub_id BETWEEN %s AND %s LIMIT 1",
                        store_binding_id(store, binding), ids->values[0].data, ids->values[ids->count - 1].data);
}

/* Fills in what the hub has for those of `subjects` that are of the same binding and direction as the first, and
 * takes them out. Their rows live in `arena`. */
static bool load_group(Store *store, GPtrArray *subjects, Arena *arena, GError **error)
{
    const Reject *model = ((Subject *)subjects->pdata[0])->first;
    bool import = model->direction == DIRECTION_IMPORT;
    Subject **group = arena_array(arena, Subject *, subjects->len);
    Value *keys = arena_array(arena, Value, subjects->len);
    int64_t *ids = arena_array(arena, int64_t, subjects->len);
    size_t count = 0, left = 0;
    for (size_t i = 0; i < subjects->len; i++) {
        Subject *subject = subjects->pdata[i];
        if (subject->first->binding != model->binding || subject->first->direction != model->direction) {
            subjects->pdata[left++] = subject;
            continue;
        }
        keys[count] = subject->first->key;
        ids[count] = subject->first->hub_id;
        group[count++] = subject;
    }
    g_ptr_array_set_size(subjects, (int)left);
    g_auto(Probe) probe = import ? probe_of_keys(keys, count) : probe_of_ids(ids, count);
    int64_t may = true;
    if (!import && !may_find_records(store, model->binding, &probe, &may, error))
        return false;
    Batch rows = {.width = 1 + WIDTH, .arena = arena};
    bool ok =
        !may || probe_run(store, &probe, &rows, error,
                          "id, " COLUMNS " FROM {rows} LEFT JOIN navette_reject ON binding = %" PRId64 " AND %s = r.c0",
                          store_binding_id(store, model->binding), import ? "direction = 'import' AND key" : "hub_id");
    for (size_t i = 0; i < rows.count; i++) {
        const Value *row = batch_row(&rows, i);
        if (g_strcmp0(row[1 + DIRECTION].data, import ? "import" : "export") != 0)
            continue;
        Subject *subject = group[probe_position(&probe, row)];
        subject->before = memcpy(arena_array(arena, Value, WIDTH), row + 1, sizeof subject->after);
        memcpy(subject->after, row + 1, sizeof subject->after);
        subject->present = true;
    }
    g_free(rows.values);
    return ok;
}

static Value pack_hashes(Arena *arena, const Reject *reject)
{
    if (!reject->n_matches || reject->direction != DIRECTION_IMPORT)
        return VALUE_NULL;
    uint64_t *packed = arena_array(arena, uint64_t, reject->n_matches + 1);
    for (size_t i = 0; i < reject->n_matches; i++)
        packed[i] = GUINT64_TO_LE(reject->matches[i]);
    return (Value){(const char *)packed, reject->n_matches * sizeof *packed};
}

static void play(const Store *store, Subject *subject, const Reject *reject, Arena *arena)
{
    Value *row = subject->after;
    bool was_real = subject->present && !is_state(row, "provisional");
    bool keeps_matches = subject->present && reject->provisional && !reject->n_matches;
    subject->present = reject->fault.reason != REASON_NONE;
    if (!subject->present)
        return;
    row[MATCHES] = keeps_matches ? row[MATCHES] : pack_hashes(arena, reject);
    row[RETRY] = value_of(reject->provisional && reject->direction == DIRECTION_IMPORT ? "1" : "0");
    if (reject->provisional && was_real)
        return;
    Value row_hash = value_of_int(arena, (int64_t)reject->row_hash);
    const Value *before = subject->before;
    bool dismissed = before && is_state(before, "dismissed") && value_same_bytes(before[ROW_HASH], row_hash);
    Value message = value_of(reject->fault.message ? reject->fault.message : "");
    g_autofree char *mended = g_utf8_validate(message.data, -1, NULL) ? NULL : g_utf8_make_valid(message.data, -1);
    row[BINDING] = value_of_int(arena, store_binding_id(store, reject->binding));
    row[DIRECTION] = value_of(direction_name(reject->direction));
    row[KEY] = store_key_encode(arena, reject->key);
    row[HUB_ID] = value_of_id(arena, reject->hub_id);
    row[STATE] = value_of(reject->provisional ? "provisional" : dismissed ? "dismissed" : "open");
    row[REASON] = value_of(reason_name(reject->fault.reason));
    row[FIELD] = value_of_id(arena, store_field_id(store, reject->binding->entity, reject->fault.field));
    row[MESSAGE] = mended ? value_copy(arena, value_of(mended)) : message;
    row[ROW_HASH] = row_hash;
    if (value_is_null(row[SINCE]))
        row[SINCE] = value_of_int(arena, clock_now_us());
}

bool rejects_apply(Store *store, const GArray *rejects, GError **error)
{
    if (!rejects->len)
        return true;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) index = g_hash_table_new(hash_subject, same_subject);
    g_autoptr(GPtrArray) subjects = g_ptr_array_new();
    for (size_t i = 0; i < rejects->len; i++) {
        Reject *reject = &g_array_index(rejects, Reject, i);
        if (g_hash_table_contains(index, reject))
            continue;
        Subject *subject = arena_array(arena, Subject, 1);
        subject->first = reject;
        g_hash_table_insert(index, reject, subject);
        g_ptr_array_add(subjects, subject);
    }
    g_autoptr(GPtrArray) unread = g_ptr_array_copy(subjects, NULL, NULL);
    while (unread->len)
        if (!load_group(store, unread, arena, error))
            return false;
    for (size_t i = 0; i < rejects->len; i++) {
        const Reject *reject = &g_array_index(rejects, Reject, i);
        play(store, g_hash_table_lookup(index, reject), reject, arena);
    }
    g_auto(Edits) edits = edits_make(store);
    for (size_t i = 0; i < subjects->len; i++) {
        const Subject *subject = subjects->pdata[i];
        edits_add(&edits, subject->before, subject->present ? subject->after : NULL);
    }
    return edits_write(&edits, error);
}

bool store_rejects_dismiss(Store *store, const int64_t *ids, size_t count, int64_t *dismissed, GError **error)
{
    g_auto(Probe) probe = probe_of_ids(ids, count);
    g_autoptr(Batch) rows = batch_new(1 + WIDTH);
    if (!probe_run(store, &probe, rows, error, "id, " COLUMNS " FROM {rows} LEFT JOIN navette_reject ON id = r.c0"))
        return false;
    g_auto(Edits) edits = edits_make(store);
    for (size_t i = 0; i < rows->count; i++) {
        const Value *before = batch_row(rows, i) + 1;
        if (!is_state(before, "open") || (i > 0 && value_same_bytes(before[ID], batch_row(rows, i - 1)[1 + ID])))
            continue;
        Value *after = memcpy(arena_array(rows->arena, Value, WIDTH), before, WIDTH * sizeof(Value));
        after[STATE] = value_of("dismissed");
        edits_add(&edits, before, after);
        ++*dismissed;
    }
    return edits_write(&edits, error);
}

bool store_reject_counts(Store *store, RejectCount *counts, GError **error)
{
    g_autoptr(Batch) rows = batch_new(4);
    memset(counts, 0, store->mapping->n_bindings * sizeof *counts);
    if (!store_run(
            store, rows, error,
            "SELECT binding, sum(total) FILTER (WHERE state = 'open'), sum(total) FILTER (WHERE direction = "
            "'import'), (SELECT id FROM navette_reject j WHERE j.binding = c.binding AND j.direction = 'import' "
            "ORDER BY j.binding DESC, id DESC LIMIT 1) FROM navette_reject_count c WHERE total > 0 GROUP BY binding"))
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        const Value *row = batch_row(rows, i);
        const Binding *binding = store_binding_of(store, value_to_int(row[0]));
        if (binding)
            counts[binding->number] = (RejectCount){value_to_int(row[1]), value_to_int(row[2]), value_to_int(row[3])};
    }
    return true;
}

bool store_rejects_to_retry(Store *store, const Binding *binding, int64_t after, int64_t through, Batch *out,
                            GError **error)
{
    size_t first = out->count;
    g_autofree char *select = g_strdup_printf("SELECT id, key FROM navette_reject WHERE binding = %" PRId64,
                                              store_binding_id(store, binding));
    bool ok = after >= through || store_run(store, out, error,
                                            "%s AND direction = 'import' AND id > %" PRId64 " AND id <= %" PRId64
                                            " AND (retry = 1 OR state <> 'dismissed') ORDER BY id LIMIT %d",
                                            select, after, through, BATCH_MAX_ROWS);
    if (ok && out->count == first)
        ok = store_run(store, out, error, "%s AND retry = 1 AND id > %" PRId64 " ORDER BY id LIMIT %d", select,
                       MAX(after, through), BATCH_MAX_ROWS);
    for (size_t i = first; i < out->count; i++)
        batch_row(out, i)[1] = store_key_decode(out->arena, batch_row(out, i)[1]);
    return ok;
}

bool store_rejects_exist(Store *store, const Binding *binding, const Value *keys, size_t count, bool *exist,
                         GError **error)
{
    g_auto(Probe) probe = probe_of_keys(keys, count);
    g_autoptr(Batch) rows = batch_new(2);
    bool ok = probe_run(store, &probe, rows, error,
                        "id FROM {rows} LEFT JOIN navette_reject ON binding = %" PRId64
                        " AND direction = 'import' AND key = r.c0",
                        store_binding_id(store, binding));
    for (size_t i = 0; i < count; i++)
        exist[i] = false;
    for (size_t i = 0; i < rows->count; i++)
        exist[probe_position(&probe, batch_row(rows, i))] = !value_is_null(batch_row(rows, i)[1]);
    return ok;
}
