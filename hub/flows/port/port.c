/* Attaches a binding to its tables, and says where it does not fit them. */
#include "hub/flows/port/private.h"

#include "hub/base/error.h"
#include "hub/model/decimal.h"

enum { FIXED_COLUMNS = 4 }; /* `changed`, `deleted`, `on`, and a lookup's value. */

static bool open_sheet(Port *port, Sheet *sheet, const char *table, Place place, size_t n_where, GError **error)
{
    const Binding *binding = port->binding;
    size_t most =
        FIXED_COLUMNS + n_where + binding->n_key + port_field_count(port) + binding->n_computed + binding->n_on_insert;
    if (!sheet_open(sheet, port->connector, table, place, most, port->arena, error))
        return false;
    g_ptr_array_add(port->tables, sheet->table);
    return true;
}

static Place place_or(Place place, const Binding *binding)
{
    return place.file ? place : binding->place;
}

static bool add_key(Port *port, GError **error)
{
    const Binding *binding = port->binding;
    const Table *table = port->main.table;
    Names names = binding->n_key ? (Names){binding->key, binding->n_key} : table->key;
    if (!names.count) {
        sheet_error(error, place_or(binding->table_place, binding), "%s \"%s\" in \"%s\" has no primary key",
                    table->is_view ? "view" : "table", table->name, binding->system->name);
        return error_hint(error, "Name the columns that tell its rows apart, as in `key: id`.");
    }
    if (!sheet_add_key(&port->main, names, place_or(binding->key_place, binding), error))
        return false;
    port->key_is_unique = table->key.count && !table->schemaless;
    for (size_t i = 0; i < table->key.count; i++)
        port->key_is_unique &= sheet_position(&port->main, table->key.names[i]) != NOWHERE;
    return true;
}

static bool add_mark(Port *port, GError **error)
{
    const SoftDelete *deleted = &port->binding->deleted;
    Tap *tap = &port->mark.tap;
    if (!deleted->column)
        return true;
    if (!sheet_tap(&port->main, deleted->column, deleted->place, deleted->stamped ? TYPE_TIMESTAMP : TYPE_CODE, tap,
                   error) ||
        !sheet_constant(&port->main, tap->at, deleted->value, deleted->place, &port->mark.deleted, error) ||
        !sheet_constant(&port->main, tap->at, deleted->alive, deleted->place, &port->mark.alive, error))
        return false;
    port->mark.comparable =
        constant_comparable(tap->codec.column, deleted->stamped ? port->mark.alive : port->mark.deleted, port->arena);
    return true;
}

static bool open_main(Port *port, GError **error)
{
    const Binding *binding = port->binding;
    Sheet *sheet = &port->main;
    if (!open_sheet(port, sheet, binding->table, place_or(binding->table_place, binding), binding->n_where, error) ||
        !add_key(port, error) || !sheet_add_conditions(sheet, binding->where, binding->n_where, error) ||
        !add_mark(port, error))
        return false;
    sheet->n_state = sheet->width;
    return sheet_add_changed(sheet, binding->changed, place_or(binding->changed_place, binding), error);
}

/* A side table with no primary key has one row for each owner and filter. */
static Names side_key(const Port *port, const Join *join, const Table *table)
{
    if (table->key.count)
        return table->key;
    Names names = {arena_array(port->arena, const char *, join->n_where + 1), join->n_where + 1};
    names.names[0] = join->on;
    for (size_t i = 0; i < join->n_where; i++)
        names.names[i + 1] = join->where[i].column;
    return names;
}

static bool open_side(Port *port, const Join *join, Side *side, GError **error)
{
    const Binding *binding = port->binding;
    Sheet *sheet = &side->sheet;
    if (sheet_open_part(&port->main) == NOWHERE) {
        return sheet_error(error, join->place,
                           "a join needs a key of one column, and the key of \"%s\" in \"%s\" has %zu", binding->table,
                           binding->system->name, port->main.n_key);
    }
    if (!port->connector->type->savepoint && binding->direction & DIRECTION_EXPORT) {
        sheet_error(error, join->place,
                    "\"%s\" has no transactions, so a row and its side rows cannot be written together",
                    binding->system->name);
        return error_hint(error, "Map \"%s\" as an entity of its own, or set `direction: import`.", join->table);
    }
    if (!open_sheet(port, sheet, join->table, join->place, join->n_where, error) ||
        !sheet_add_key(sheet, side_key(port, join, sheet->table), join->place, error) ||
        !sheet_tap(sheet, join->on, join->place, TYPE_REF, &side->on, error) ||
        !sheet_add_conditions(sheet, join->where, join->n_where, error))
        return false;
    sheet_aim(&port->main, &side->on.codec, port->arena);
    sheet->n_state = sheet->width;
    return sheet_add_changed(sheet, join->changed, join->place, error);
}

static bool open_lookup(Port *port, const Lookup *lookup, Type type, Mapped *mapped, GError **error)
{
    Sheet *sheet = mapped->lookup = arena_array(port->arena, Sheet, 1);
    if (!open_sheet(port, sheet, lookup->table, lookup->place, 0, error) ||
        !sheet_add_key(sheet, (Names){(const char **)&lookup->key, 1}, lookup->place, error) ||
        !sheet_tap(sheet, lookup->value, lookup->place, type, &mapped->looked_up, error))
        return false;
    sheet->n_state = sheet->n_read = sheet->width;
    mapped->tap.codec.key = sheet->columns[0];
    return true;
}

static bool set_scale(Port *port, const Source *source, Codec *codec, GError **error)
{
    if (!source->scale)
        return true;
    size_t digits = value_parse(TYPE_DECIMAL, value_of(source->scale), NULL, port->arena, &codec->scale)
                        ? 0
                        : decimal_significant_digits(codec->scale);
    if (digits && digits <= DECIMAL_FACTOR_DIGITS)
        return true;
    return sheet_error(error, source->place, "`scale` must be a number above zero, of at most %d digits",
                       DECIMAL_FACTOR_DIGITS);
}

static bool map_field(Port *port, const Field *field, GError **error)
{
    const Binding *binding = port->binding;
    const Source *source = &binding->sources[field->index];
    Mapped *mapped = &port->fields[field->index];
    if (!source->column)
        return true;
    mapped->sheet = source->join ? &port->sides[source->join - binding->joins].sheet : &port->main;
    if (!sheet_tap(mapped->sheet, source->column, place_or(source->place, binding),
                   source->lookup ? TYPE_REF : field->type, &mapped->tap, error) ||
        (source->lookup && !open_lookup(port, source->lookup, field->type, mapped, error)))
        return false;
    Codec *codec = &mapped_value_tap(mapped)->codec;
    if (!set_scale(port, source, codec, error))
        return false;
    if (field->type == TYPE_CODE)
        codec_set_codes(codec, field->codes, binding->system, port->arena);
    codec_set_none(&mapped->tap.codec, source->none, source->n_none, port->arena);
    mapped->sheet->uses[mapped->tap.at] = codec_use(&mapped->tap.codec);
    mapped->writes = source->direction & DIRECTION_EXPORT && !mapped->tap.codec.column->generated;
    mapped->sheet->stamp_is_field |= mapped->tap.at == mapped->sheet->changed.at;
    sheet_add_learner(mapped->sheet, &mapped->tap);
    return true;
}

static bool tap_to_write(Port *port, const char *column, Place place, Type type, Tap *tap, GError **error)
{
    if (!sheet_tap(&port->main, column, place, type, tap, error))
        return false;
    if (tap->codec.column->generated) {
        return sheet_error(error, place, "column \"%s\" of \"%s\" in \"%s\" is generated, and cannot be written",
                           column, port->binding->table, port->binding->system->name);
    }
    sheet_add_learner(&port->main, tap);
    return true;
}

static bool add_filler(Port *port, const OnInsert *entry, Filler *filler, GError **error)
{
    static const Type types[] = {[GENERATE_CONSTANT] = TYPE_CODE,
                                 [GENERATE_NOW] = TYPE_TIMESTAMP,
                                 [GENERATE_UUID] = TYPE_UUID,
                                 [GENERATE_KEY] = TYPE_REF};
    filler->generate = entry->generate;
    if (!tap_to_write(port, entry->column, entry->place, types[entry->generate], &filler->tap, error))
        return false;
    if (entry->generate == GENERATE_KEY && sheet_open_part(&port->main) != NOWHERE)
        sheet_aim(&port->main, &filler->tap.codec, port->arena);
    if (entry->generate == GENERATE_KEY && filler->tap.at < port->main.n_key)
        return sheet_error(error, entry->place, "column \"%s\" is part of the key, so it cannot be made from the key",
                           entry->column);
    return entry->generate != GENERATE_CONSTANT ||
           sheet_constant(&port->main, filler->tap.at, entry->constant, entry->place, &filler->constant, error);
}

static bool add_written_columns(Port *port, GError **error)
{
    const Binding *binding = port->binding;
    port->computed = arena_array(port->arena, Tap, binding->n_computed);
    port->fillers = arena_array(port->arena, Filler, binding->n_on_insert);
    for (size_t i = 0; i < binding->n_computed; i++) {
        const Computed *computed = &binding->computed[i];
        if (!tap_to_write(port, computed->column, computed->place, TYPE_TEXT, &port->computed[i], error))
            return false;
    }
    for (size_t i = 0; i < binding->n_on_insert; i++) {
        if (!add_filler(port, &binding->on_insert[i], &port->fillers[i], error))
            return false;
    }
    return true;
}

const Field *port_field_at(const Port *port, const Sheet *sheet, size_t at)
{
    for (size_t i = 0; i < port_field_count(port); i++) {
        if (port->fields[i].sheet == sheet && port->fields[i].tap.at == at)
            return &port->binding->entity->fields[i];
    }
    return NULL;
}

/* A part that `where` fixes, such as a tenant, is as good as mapped. */
static FieldList find_natural_key(const Port *port)
{
    FieldList key = {arena_array(port->arena, const Field *, port->main.n_key), 0};
    for (size_t at = 0; at < port->main.n_key; at++) {
        const Field *field = port_field_at(port, &port->main, at);
        if (field)
            key.fields[key.count++] = field;
        else if (!sheet_fixed_value(&port->main, at).data)
            return (FieldList){0};
    }
    return key;
}

static bool attach(Port *port, GError **error)
{
    const Binding *binding = port->binding;
    if (!open_main(port, error))
        return false;
    for (size_t i = 0; i < binding->n_joins; i++) {
        if (!open_side(port, &binding->joins[i], &port->sides[i], error))
            return false;
    }
    for (size_t i = 0; i < port_field_count(port); i++) {
        if (!map_field(port, &binding->entity->fields[i], error))
            return false;
    }
    for (size_t i = 0; i < binding->n_joins; i++) {
        Sheet *sheet = &port->sides[i].sheet;
        sheet->n_read = sheet->width;
        port->sides[i].bare = sheet->width == sheet->table->n_columns;
    }
    sheet_add_learner(&port->main, &port->mark.tap);
    port->main.n_read = port->main.width;
    port->natural_key = find_natural_key(port);
    return add_written_columns(port, error) && port_check_claims(port, error);
}

Port *port_open(const Mapping *mapping, const Binding *binding, Connector *connector, GError **error)
{
    Arena *arena = arena_new();
    g_autoptr(Port) port = arena_array(arena, Port, 1);
    *port = (Port){
        .arena = arena,
        .mapping = mapping,
        .binding = binding,
        .connector = connector,
        .tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_free),
        .sides = arena_array(arena, Side, binding->n_joins),
        .fields = arena_array(arena, Mapped, binding->entity->n_fields),
        .mark.tap.at = NOWHERE,
        .peers = arena_array(arena, Port *, mapping->n_entities),
        .others = g_hash_table_new(g_str_hash, g_str_equal),
    };
    port->peers[binding->entity->index] = port;
    return attach(port, error) ? g_steal_pointer(&port) : NULL;
}

void port_close(Port *port)
{
    if (!port)
        return;
    g_hash_table_unref(port->others);
    g_ptr_array_unref(port->tables);
    arena_free(port->arena);
}

static bool meet_parent(Port *port, const Field *field, GError **error)
{
    Mapped *mapped = &port->fields[field->index];
    const Port *parent = mapped->sheet && field->type == TYPE_REF ? port->peers[field->target->index] : NULL;
    if (!parent || binding_publishes(port->binding))
        return true;
    Codec *codec = &mapped_value_tap(mapped)->codec;
    if (sheet_open_part(&parent->main) == NOWHERE) {
        sheet_error(error, place_or(port->binding->sources[field->index].place, port->binding),
                    "column \"%s\" cannot refer to \"%s\" in \"%s\", whose key has %zu columns", codec->column->name,
                    parent->binding->table, port->binding->system->name, parent->main.n_key);
        return error_hint(
            error, "Give \"%s\" a `key` of one column: the one that \"%s\" holds. Or fix the others with `where`.",
            field->target->name, codec->column->name);
    }
    sheet_aim(&parent->main, codec, port->arena);
    return true;
}

bool port_meet(Port *port, Port *const *ports, GError **error)
{
    memcpy(port->peers, ports, port->mapping->n_entities * sizeof *ports);
    port->peers[port->binding->entity->index] = port;
    for (size_t i = 0; i < port_field_count(port); i++) {
        if (!meet_parent(port, &port->binding->entity->fields[i], error))
            return false;
    }
    return port_settle_zone(port, error);
}

void port_refresh(Port *port, int64_t skew_us)
{
    port->skew_us = skew_us;
    port->main.sampled = port->main.table->detailed = false;
    for (size_t i = 0; i < port->binding->n_joins; i++)
        port->sides[i].sheet.sampled = false;
}

bool port_detail(Port *port, GError **error)
{
    Table *table = port->main.table;
    const ConnectorType *type = port->connector->type;
    if (!table->detailed && type->detail && !type->detail(port->connector, table, error))
        return false;
    table->detailed = true;
    return true;
}

const Table *port_table(const Port *port)
{
    return port->main.table;
}

FieldList port_natural_key(const Port *port)
{
    return port->natural_key;
}

bool port_writes(const Port *port, const Field *field)
{
    return port->fields[field->index].writes;
}

bool port_takes_null(const Port *port, const Field *field)
{
    const Mapped *mapped = &port->fields[field->index];
    const Join *join = port->binding->sources[field->index].join;
    if (!mapped->sheet || (join && port->sides[join - port->binding->joins].bare))
        return true;
    return mapped->tap.codec.column->nullable || mapped->tap.codec.written_none.data;
}

bool port_has_default(const Port *port, const Field *field)
{
    const Mapped *mapped = &port->fields[field->index];
    if (mapped->sheet != &port->main)
        return mapped->sheet != NULL;
    for (size_t i = 0; i < port->binding->n_on_insert; i++) {
        if (port->fillers[i].tap.at == mapped->tap.at)
            return true;
    }
    const Column *column = mapped->tap.codec.column;
    return column->has_default || column->automatic || column->generated;
}

bool port_is_incremental(const Port *port)
{
    bool stamped = port->main.changed.at != NOWHERE && (!port->main.table->schemaless || port->binding->since);
    for (size_t i = 0; i < port->binding->n_joins; i++)
        stamped &= port->sides[i].sheet.changed.at != NOWHERE;
    return stamped || port->connector->type->stream;
}

bool port_can_fetch(const Port *port)
{
    return !port->connector->type->stream || (!port->binding->n_key && port->binding->direction & DIRECTION_IMPORT);
}
