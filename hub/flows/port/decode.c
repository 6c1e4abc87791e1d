/* From raw rows to rows in the hub's terms. */
#include "hub/flows/port/private.h"

#include "hub/base/clock.h"

GHashTable *key_index_new(void)
{
    return g_hash_table_new(key_hash, key_equal);
}

void key_index_put(GHashTable *index, const Value *key, size_t number)
{
    g_hash_table_insert(index, (Value *)key, GSIZE_TO_POINTER(number + 1));
}

size_t key_index_get(GHashTable *index, Value key)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(index, &key)) - 1;
}

static Value key_part(const Column *column, Value raw, Arena *arena)
{
    Value part = key_from_raw(column, raw, arena);
    if (!part.data || (column->enforced && column->type == TYPE_INTEGER))
        return part;
    bool fits = part.size <= KEY_MAX_BYTES && !memchr(part.data, '\0', part.size) && !key_is_void(part);
    return fits && !value_parse(TYPE_TEXT, part, NULL, arena, &part) ? part : VALUE_NULL;
}

Value port_key(const Port *port, const Value *raw, Arena *arena)
{
    const Sheet *sheet = &port->main;
    if (sheet->n_key == 1)
        return key_part(sheet->columns[0], raw[0], arena);
    Value *parts = arena_array(arena, Value, sheet->n_key);
    for (size_t i = 0; i < sheet->n_key; i++)
        parts[i] = key_part(sheet->columns[i], raw[i], arena);
    Value key = key_join(arena, parts, sheet->n_key);
    return key.size <= KEY_MAX_BYTES ? key : VALUE_NULL;
}

bool port_raw_key(const Port *port, Value key, Value *raw, Arena *arena)
{
    if (!key_split(arena, key, raw, port->main.n_key))
        return false;
    for (size_t i = 0; i < port->main.n_key; i++)
        raw[i] = key_to_raw(port->main.columns[i], raw[i], arena);
    return true;
}

RowState port_state(const Port *port, const Value *raw, Arena *arena)
{
    if (!sheet_admits(&port->main, raw, arena))
        return ROW_OUTSIDE;
    size_t at = port->mark.tap.at;
    if (at == NOWHERE)
        return ROW_LIVE;
    bool same = value_same_bytes(constant_comparable(port->main.columns[at], raw[at], arena), port->mark.comparable);
    return same == port->binding->deleted.stamped ? ROW_LIVE : ROW_SOFT_DELETED;
}

static gint compare_side_rows(gconstpointer a, gconstpointer b, gpointer sheet)
{
    const SideRow *first = a;
    const SideRow *second = b;
    if (first->owner != second->owner)
        return first->owner < second->owner ? -1 : 1;
    for (size_t i = 0; i < ((const Sheet *)sheet)->n_key; i++) {
        Value x = first->raw[i];
        Value y = second->raw[i];
        int order = x.size == y.size ? g_strcmp0(x.data, y.data) : (x.size > y.size) - (x.size < y.size);
        if (order)
            return order;
    }
    return 0;
}

GArray *side_rows(const Side *side, const Value *keys, size_t count, bool lock, Arena *arena, GError **error)
{
    const Column *on = side->on.codec.column;
    g_autoptr(GHashTable) owners = key_index_new();
    g_autofree Value *values = g_new(Value, count);
    Search search = {.by = &on, .n_by = 1, .values = values, .width = side->sheet.n_read, .lock = lock};
    for (size_t i = 0; i < count; i++) {
        if (!keys[i].data)
            continue;
        key_index_put(owners, &keys[i], i);
        values[search.count] = reference_to_raw(&side->on.codec, keys[i], arena);
        search.count += values[search.count].data != NULL;
    }
    g_autoptr(GPtrArray) found = sheet_search(&side->sheet, &search, arena, error);
    if (!found)
        return NULL;
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(SideRow));
    for (guint i = 0; i < found->len; i++) {
        const Value *raw = (const Value *)found->pdata[i] + 1;
        Value key = VALUE_NULL;
        if (transcode_read(&side->on.codec, raw[side->on.at], arena, &key) || !sheet_admits(&side->sheet, raw, arena))
            continue;
        SideRow row = {key_index_get(owners, key), raw};
        if (row.owner != NOWHERE)
            g_array_append_val(rows, row);
    }
    g_array_sort_with_data(rows, compare_side_rows, (Sheet *)&side->sheet);
    return rows;
}

typedef struct {
    Port *port;
    const Value *const *raws;
    Row *rows;
    size_t count;
    Arena *arena;
    int64_t now_us;
    const Write *writes; /* If the rows are read back: one for each. */
    Value stamp;         /* The last one read. Rows that were written together share theirs. */
    int64_t stamp_us;
} Decoder;

static bool is_wanted(const Decoder *decoder, size_t row)
{
    return decoder->raws[row] && decoder->rows[row].state != ROW_OUTSIDE;
}

static void note_fault(const Decoder *decoder, Row *row, Fault fault, const Codec *codec, Value raw)
{
    row->values[fault.field->index] = VALUE_SKIP;
    row->raw_hash = value_hash(raw, row->raw_hash);
    if (row->state != ROW_LIVE)
        return;
    fault.message = arena_printf(decoder->arena, "column \"%s\" holds %s, which %s", codec->column->name,
                                 value_quote(decoder->arena, codec->column->type, raw), fault.message);
    port_fault_row(decoder->port, row, fault, raw);
}

static void read_value(const Decoder *decoder, Row *row, size_t field, const Codec *codec, Value raw)
{
    const char *problem = transcode_read(codec, raw, decoder->arena, &row->values[field]);
    if (!problem)
        return;
    Fault fault = {REASON_BAD_VALUE, &decoder->port->binding->entity->fields[field], problem};
    if (codec->type == TYPE_CODE) {
        fault.reason = REASON_UNKNOWN_CODE;
        fault.message = arena_printf(decoder->arena, "is not in code list \"%s\"", fault.field->codes->name);
    }
    note_fault(decoder, row, fault, codec, raw);
}

/* `raw` is NULL where a row has no side row. */
static void read_sheet(Decoder *decoder, const Sheet *sheet, const Value *raw, Row *row)
{
    const Port *port = decoder->port;
    const Value *sent = decoder->writes ? decoder->writes[row - decoder->rows].values : NULL;
    for (size_t i = 0, count = port_field_count(port); i < count; i++) {
        const Mapped *mapped = &port->fields[i];
        if (mapped->sheet != sheet)
            continue;
        Value value = raw ? raw[mapped->tap.at] : VALUE_NULL;
        if (sent && value.data && value_same_bytes(value, sent[i]) && !mapped->lookup &&
            codec_is_plain(&mapped->tap.codec))
            row->values[i] = value;
        else
            read_value(decoder, row, i, &mapped->tap.codec, value);
    }
    if (!raw || sheet->changed.at == NOWHERE)
        return;
    if (!value_same_bytes(raw[sheet->changed.at], decoder->stamp)) {
        decoder->stamp = raw[sheet->changed.at];
        decoder->stamp_us = stamp_read(&sheet->changed.codec.time, decoder->stamp, decoder->now_us, decoder->arena);
    }
    row->stamp_us = MAX(row->stamp_us, decoder->stamp_us);
}

/* Such a row is known by a description of its key, so that it can be listed as a reject. */
static void note_bad_key(const Decoder *decoder, const Value *raw, Row *row)
{
    const Sheet *sheet = &decoder->port->main;
    size_t bad = 0;
    Value *parts = arena_array(decoder->arena, Value, sheet->n_key);
    for (size_t i = 0; i < sheet->n_key; i++) {
        parts[i] = key_part(sheet->columns[i], raw[i], decoder->arena);
        if (parts[i].data && parts[i].size < KEY_MAX_BYTES / sheet->n_key / 2)
            continue;
        bad = !parts[i].data || raw[i].size > raw[bad].size ? i : bad;
        parts[i] = value_of(arena_printf(decoder->arena, "(%s)", value_quote(decoder->arena, TYPE_TEXT, raw[i])));
    }
    row->key = key_join(decoder->arena, parts, sheet->n_key);
    if (row->state != ROW_LIVE)
        return;
    Fault fault = {REASON_BAD_VALUE, port_field_at(decoder->port, sheet, bad),
                   arena_printf(decoder->arena, "column \"%s\" holds %s, which cannot serve as a key",
                                sheet->columns[bad]->name, value_quote(decoder->arena, TYPE_TEXT, raw[bad]))};
    port_fault_row(decoder->port, row, fault, raw[bad]);
}

static bool note_unreadable(const Decoder *decoder, const Value *raw, Row *row)
{
    const Sheet *sheet = &decoder->port->main;
    for (size_t i = 0; i < sheet->n_read; i++) {
        const char *why = value_unreadable(raw[i]);
        if (why) {
            row->state = ROW_LIVE;
            row->fault = (Fault){0};
            port_fault_row(decoder->port, row, (Fault){REASON_BAD_VALUE, port_field_at(decoder->port, sheet, i), why},
                           raw[i]);
            row->raw_hash = value_hash(raw[i], 0);
            return true;
        }
    }
    return false;
}

static void read_main(Decoder *decoder)
{
    const Port *port = decoder->port;
    size_t n_fields = port_field_count(port);
    Value *values = arena_array(decoder->arena, Value, decoder->count * n_fields);
    for (size_t i = 0; i < decoder->count * n_fields; i++)
        values[i] = VALUE_SKIP;
    for (size_t i = 0; i < decoder->count; i++) {
        const Value *raw = decoder->raws[i];
        Row *row = &decoder->rows[i];
        row->values = values + i * n_fields;
        if (!raw)
            continue;
        row->key = port_key(port, raw, decoder->arena);
        row->state = port_state(port, raw, decoder->arena);
        if (!row->key.data)
            note_bad_key(decoder, raw, row);
        if (port->main.table->schemaless && note_unreadable(decoder, raw, row))
            continue;
        if (row->state != ROW_OUTSIDE)
            read_sheet(decoder, &port->main, raw, row);
    }
}

static bool read_side(Decoder *decoder, Side *side, bool lock, GError **error)
{
    decoder->stamp = VALUE_NULL;
    decoder->stamp_us = 0;
    g_autofree Value *keys = g_new0(Value, decoder->count);
    g_autofree const Value **raws = g_new0(const Value *, decoder->count);
    for (size_t i = 0; i < decoder->count; i++)
        keys[i] = is_wanted(decoder, i) ? decoder->rows[i].key : VALUE_NULL;
    g_autoptr(GArray) found = side_rows(side, keys, decoder->count, lock, decoder->arena, error);
    if (!found)
        return false;
    for (guint i = found->len; i-- > 0;)
        raws[g_array_index(found, SideRow, i).owner] = g_array_index(found, SideRow, i).raw;
    sheet_learn(&side->sheet, raws, decoder->count);
    for (size_t i = 0; i < decoder->count; i++) {
        if (keys[i].data)
            read_sheet(decoder, &side->sheet, raws[i], &decoder->rows[i]);
    }
    return true;
}

/* So far the field holds the key of a row of the lookup table. */
static bool look_up(const Decoder *decoder, const Field *field, GError **error)
{
    const Mapped *mapped = &decoder->port->fields[field->index];
    const Sheet *sheet = mapped->lookup;
    g_autoptr(GHashTable) index = key_index_new();
    g_autofree Value *keys = g_new(Value, decoder->count);
    g_autofree Value *wanted = g_new(Value, decoder->count);
    g_autofree const Value **raws = g_new0(const Value *, decoder->count);
    Search search = {.by = sheet->columns, .n_by = 1, .values = wanted, .width = sheet->width};
    for (size_t i = 0; i < decoder->count; i++) {
        keys[i] = decoder->rows[i].values[field->index];
        if (!keys[i].data || key_index_get(index, keys[i]) != NOWHERE)
            continue;
        key_index_put(index, &keys[i], i);
        wanted[search.count++] = key_to_raw(sheet->columns[0], keys[i], decoder->arena);
    }
    g_autoptr(GPtrArray) found = sheet_search(sheet, &search, decoder->arena, error);
    if (!found)
        return false;
    for (guint i = 0; i < found->len; i++) {
        const Value *raw = found->pdata[i];
        size_t first = key_index_get(index, key_from_raw(sheet->columns[0], raw[0], decoder->arena));
        if (first != NOWHERE)
            raws[first] = raw + 1;
    }
    Fault fault = {REASON_UNKNOWN_REFERENCE, field,
                   arena_printf(decoder->arena, "is the key of no row of \"%s\"", sheet->table->name)};
    for (size_t i = 0; i < decoder->count; i++) {
        const Value *raw = keys[i].data ? raws[key_index_get(index, keys[i])] : NULL;
        if (raw)
            read_value(decoder, &decoder->rows[i], field->index, &mapped->looked_up.codec, raw[mapped->looked_up.at]);
        else if (keys[i].data)
            note_fault(decoder, &decoder->rows[i], fault, &mapped->tap.codec, keys[i]);
    }
    return true;
}

static bool decode(Decoder *decoder, bool lock, GError **error)
{
    Port *port = decoder->port;
    const Entity *entity = port->binding->entity;
    decoder->now_us = clock_now_us() + port->skew_us;
    sheet_learn(&port->main, decoder->raws, decoder->count);
    read_main(decoder);
    for (size_t i = 0; i < port->binding->n_joins; i++) {
        if (!read_side(decoder, &port->sides[i], lock, error))
            return false;
    }
    for (size_t i = 0; i < entity->n_fields; i++) {
        if (port->fields[i].lookup && !look_up(decoder, &entity->fields[i], error))
            return false;
    }
    for (Row *row = decoder->rows; row < decoder->rows + decoder->count; row++) {
        for (size_t field = 0; row->fault.reason && field < entity->n_fields; field++)
            row->raw_hash = value_hash(row->values[field], row->raw_hash);
    }
    return true;
}

bool port_decode(Port *port, const Value *const *raws, bool lock, Rows *out, GError **error)
{
    return decode(&(Decoder){port, raws, out->rows, out->count, out->arena, .writes = NULL}, lock, error);
}

bool port_decode_written(Port *port, const Value *const *raws, const Write *writes, Rows *out, GError **error)
{
    return decode(&(Decoder){port, raws, out->rows, out->count, out->arena, .writes = writes}, false, error);
}
