/* The history of records. */
#include "hub/store/history.h"

#include "hub/store/internal.h"

static const char *const EVENT_KINDS[] = {"change", "link", "linked", "delete", "revive", "merge", "split"};

bool history_add(Store *store, const Records *records, GError **error)
{
    static const Type types[] = {TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER, TYPE_TEXT,
                                 TYPE_INTEGER, TYPE_INTEGER, TYPE_BYTES,   TYPE_BYTES};
    g_autoptr(Batch) rows = batch_new(G_N_ELEMENTS(types));
    Arena *arena = rows->arena;
    for (size_t i = 0; i < records->events->len; i++) {
        const Event *event = &g_array_index(records->events, Event, i);
        const Value row[] = {value_of_int(arena, store_entity_id(store, records->entity)),
                             value_of_int(arena, event->hub_id),
                             value_of_int(arena, event->at_us),
                             value_of(EVENT_KINDS[event->kind]),
                             value_of_id(arena, store_system_id(store, event->system)),
                             value_of_id(arena, store_field_id(store, records->entity, event->field)),
                             event->before,
                             event->after};
        memcpy(batch_add(rows), row, sizeof row);
    }
    return store_insert(store, "navette_history", "entity, hub_id, at_us, kind, system, field, old_value, new_value",
                        types, rows, error);
}

const char *event_kind_name(EventKind kind)
{
    return EVENT_KINDS[kind];
}

bool store_history(Store *store, const Entity *entity, int64_t hub_id, size_t most, Arena *arena, GArray *out,
                   GError **error)
{
    enum { AT, KIND, SYSTEM, FIELD, BEFORE, AFTER, WIDTH };
    g_autoptr(Batch) rows = batch_new(WIDTH);
    if (!store_run(
            store, rows, error,
            "SELECT at_us, kind, system, field, old_value, new_value FROM navette_history WHERE entity = %" PRId64
            " AND hub_id = %" PRId64 " ORDER BY id + 0 DESC LIMIT %zu",
            store_entity_id(store, entity), hub_id, MIN(most, INT32_MAX)))
        return false;
    for (size_t i = rows->count; i-- > 0;) {
        const Value *row = batch_row(rows, i);
        int64_t system = value_to_int(row[SYSTEM]), field = value_to_int(row[FIELD]);
        PastEvent past = {.event = {hub_id, value_to_int(row[AT]), EVENT_CHANGE, store_system_of(store, system),
                                    store_field_of(store, field), value_copy(arena, row[BEFORE]),
                                    value_copy(arena, row[AFTER])},
                          .system_name = store_owner_name(store, system),
                          .field_name = store_owner_name(store, field)};
        while (past.event.kind < EVENT_SPLIT && !g_str_equal(EVENT_KINDS[past.event.kind], row[KIND].data))
            past.event.kind++;
        g_array_append_val(out, past);
    }
    return true;
}
