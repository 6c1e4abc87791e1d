/* The column navette_state: all of a record that has no column of its own.
 *
 * It is a series of entries, each a tag and then varints. Systems, fields and bindings go by their owner numbers. What
 * has no entry is zero. A run is a first field and a count of consecutive numbers. A value is its size plus one (0 for
 * null), its bytes and a NUL. Zeros may follow the last entry, as room to grow. */
#include "hub/base/buffer.h"
#include "hub/store/internal.h"

typedef enum {
    TAG_END,
    TAG_RECORD, /* flags, hops, deleted by, successor */
    TAG_CELLS,  /* run, system * 2 + given, stamp less modified_at */
    TAG_EXACT,  /* field, value: its column holds less */
    TAG_LINK,   /* binding, flags, epoch, counter, since; the next three belong to the last link */
    TAG_SLOTS,  /* run, flags, counter */
    TAG_SHADOW, /* field, value */
    TAG_FORMER, /* 0, value: the former key */
} Tag;

enum { VARINT_BITS = 7, VARINT_MORE = 0x80, VARINT_MOST_BYTES = 10 };
enum { ROOM_FOR_LINK = 16 }; /* An integer key and its entry. */

/* Differences wrap around, and a small one of either sign stays short. */
static uint64_t distance(int64_t value, int64_t base)
{
    uint64_t difference = (uint64_t)value - (uint64_t)base;
    return difference << 1 ^ (0 - (difference >> 63));
}

static int64_t at_distance(uint64_t folded, int64_t base)
{
    return (int64_t)((uint64_t)base + (folded >> 1 ^ (0 - (folded & 1))));
}

static void put_numbers(GString *out, const uint64_t *numbers, size_t count)
{
    char *next = buffer_extend(out, count * VARINT_MOST_BYTES);
    for (size_t i = 0; i < count; i++) {
        uint64_t number = numbers[i];
        for (; number >= VARINT_MORE; number >>= VARINT_BITS)
            *next++ = (char)(number | VARINT_MORE);
        *next++ = (char)number;
    }
    out->len = (size_t)(next - out->str);
}

#define PUT(out, ...) put_numbers(out, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static void put_value(GString *out, Tag tag, int64_t field, Value value)
{
    PUT(out, tag, field, value.data ? value.size + 1 : 0);
    if (value.data)
        buffer_append(out, value.data, value.size + 1);
}

Fit state_fit(const Store *store, Type type, Value value)
{
    const DatabaseType *engine = store->database->type;
    if (value_is_null(value))
        return FIT_EXACT;
    return engine->rough_types >> type & 1 ? FIT_ROUGH : engine->fit(type, value);
}

/* The end of the run that starts at `first` in the layout's order. */
static size_t run_end(const Layout *layout, size_t n_fields, size_t first, const void *items,
                      bool (*alike)(const void *items, size_t a, size_t b))
{
    const size_t *order = layout->order;
    size_t end = first + 1;
    while (end < n_fields && layout->fields[order[end]].id == layout->fields[order[end - 1]].id + 1 &&
           alike(items, order[first], order[end]))
        end++;
    return end;
}

static bool cells_alike(const void *items, size_t a, size_t b)
{
    const Cell *cells = items;
    return cells[a].given == cells[b].given && cells[a].origin.system == cells[b].origin.system &&
           cells[a].origin.stamp_us == cells[b].origin.stamp_us;
}

static bool slots_alike(const void *items, size_t a, size_t b)
{
    const Slot *slots = items;
    return slots[a].flags == slots[b].flags && slots[a].counter == slots[b].counter;
}

static void write_cells(const Store *store, const Entity *entity, const Record *record, GString *out)
{
    const Layout *layout = layout_of(store, entity);
    for (size_t first = 0, end = 0; first < entity->n_fields; first = end) {
        end = run_end(layout, entity->n_fields, first, record->cells, cells_alike);
        const Cell *cell = &record->cells[layout->order[first]];
        if (cell->given || cell->origin.system || cell->origin.stamp_us)
            PUT(out, TAG_CELLS, layout->fields[layout->order[first]].id, end - first,
                store_system_id(store, cell->origin.system) * 2 + cell->given,
                distance(cell->origin.stamp_us, record->modified_us));
    }
    for (size_t i = 0; i < entity->n_fields; i++)
        if (state_fit(store, entity->fields[i].type, record->cells[i].value) != FIT_EXACT)
            put_value(out, TAG_EXACT, layout->fields[i].id, record->cells[i].value);
}

static void write_link(const Layout *layout, size_t n_fields, int64_t binding, const Link *link, GString *out)
{
    size_t before = out->len;
    PUT(out, TAG_LINK, binding, link->flags, link->epoch, link->counter, link->since_us);
    size_t after = out->len;
    for (size_t first = 0, end = 0; first < n_fields; first = end) {
        end = run_end(layout, n_fields, first, link->slots, slots_alike);
        const Slot *slot = &link->slots[layout->order[first]];
        if (slot->flags || slot->counter)
            PUT(out, TAG_SLOTS, layout->fields[layout->order[first]].id, end - first, slot->flags, slot->counter);
    }
    for (size_t i = 0; i < n_fields; i++)
        if (link->slots[i].flags & SLOT_SHADOW && link->slots[i].shadow.data)
            put_value(out, TAG_SHADOW, layout->fields[i].id, link->slots[i].shadow);
    if (link->former_key.data)
        put_value(out, TAG_FORMER, 0, link->former_key);
    if (out->len == after && !link->flags && !link->epoch && !link->counter && !link->since_us)
        g_string_truncate(out, before);
}

/* New rows fill their pages. If each then grew by the keys of its inserts, every page would split. */
static size_t room_to_reserve(const Entity *entity, const Record *record)
{
    size_t keyless = 0, longest = 0;
    for (size_t i = 0; i < entity->n_bindings; i++) {
        const Binding *binding = &entity->bindings[i];
        Value key = record->links[i].key;
        keyless += value_is_null(key) && binding->direction & DIRECTION_EXPORT && binding->create;
        longest = MAX(longest, key.size > ROOM_FOR_LINK / 2 ? key.size : 0);
    }
    return record->deleted_us ? 0 : keyless * (ROOM_FOR_LINK + longest);
}

void state_write(const Store *store, const Entity *entity, const Record *record, GString *out)
{
    const Layout *layout = layout_of(store, entity);
    if (record->flags || record->hops || record->deleted_by || record->successor)
        PUT(out, TAG_RECORD, record->flags, record->hops, store_system_id(store, record->deleted_by),
            record->successor);
    write_cells(store, entity, record, out);
    if (record->dormant.data && !(record->flags & RECORD_FORGOTTEN))
        g_string_append_len(out, record->dormant.data, (gssize)record->dormant.size);
    for (size_t i = 0; i < entity->n_bindings; i++)
        write_link(layout, entity->n_fields, layout->keys[i].id, &record->links[i], out);
    size_t room = store->database->type->in_place ? room_to_reserve(entity, record) : 0;
    memset(buffer_extend(out, room), TAG_END, room);
}

typedef struct {
    const Store *store;
    Records *records;
    Record *record;
    Link *link; /* NULL if the last link's binding is not in the mapping. */
    const char *next, *end;
    bool damaged;
} Reader;

static uint64_t get(Reader *reader)
{
    uint64_t number = 0;
    for (int shift = 0; reader->next < reader->end && shift < 64; shift += VARINT_BITS) {
        uint8_t byte = (uint8_t)*reader->next++;
        number |= (uint64_t)(byte & (VARINT_MORE - 1)) << shift;
        if (byte < VARINT_MORE)
            return number;
    }
    reader->damaged = true;
    return 0;
}

static Value get_value(Reader *reader)
{
    uint64_t length = get(reader);
    reader->damaged = reader->damaged || length > (uint64_t)(reader->end - reader->next);
    if (!length || reader->damaged)
        return VALUE_NULL;
    reader->next += length;
    return (Value){reader->next - length, length - 1};
}

/* NULL unless the mapping has it, in this entity. */
static const void *own(const Reader *reader, uint64_t id, OwnerKind kind)
{
    const Owner *owner = catalog_owner(reader->store, (int64_t)id);
    bool ours = owner && owner->kind == kind && owner->entity == layout_of(reader->store, reader->records->entity)->id;
    return ours ? owner->object : NULL;
}

static void read_run(Reader *reader, Tag tag)
{
    uint64_t first = get(reader), count = get(reader), a = get(reader), b = get(reader);
    if (reader->records->only)
        return;
    const System *system = tag == TAG_CELLS ? store_system_of(reader->store, (int64_t)(a / 2)) : NULL;
    for (uint64_t id = first; id - first < count && id < reader->store->owners->len; id++) {
        const Field *field = own(reader, id, OWNER_FIELD);
        if (field && tag == TAG_CELLS) {
            reader->record->cells[field->index].given = a & 1;
            reader->record->cells[field->index].origin = (Origin){system, at_distance(b, reader->record->modified_us)};
        } else if (field && reader->link) {
            reader->link->slots[field->index].flags = (uint8_t)a;
            reader->link->slots[field->index].counter = (int64_t)b;
        }
    }
}

/* The exact value of a field that has left the mapping is data, and is carried along. */
static void keep_dormant(Reader *reader, const char *entry)
{
    Value before = reader->record->dormant;
    size_t size = (size_t)(reader->next - entry);
    char *joined = arena_text(reader->records->arena, before.size + size);
    if (before.data)
        memcpy(joined, before.data, before.size);
    memcpy(joined + before.size, entry, size);
    reader->record->dormant = (Value){joined, before.size + size};
}

static void read_value(Reader *reader, Tag tag)
{
    const char *entry = reader->next - 1;
    const Field *field = own(reader, get(reader), OWNER_FIELD);
    Value value = get_value(reader);
    if (tag == TAG_EXACT && field)
        reader->record->cells[field->index].value = value;
    else if (tag == TAG_EXACT)
        keep_dormant(reader, entry);
    else if (tag == TAG_FORMER && reader->link)
        reader->link->former_key = value;
    else if (field && reader->link)
        reader->link->slots[field->index].shadow = value;
}

static void read_link(Reader *reader)
{
    const Binding *binding = own(reader, get(reader), OWNER_BINDING);
    reader->link = binding ? &reader->record->links[binding->index] : NULL;
    Link unused = {0};
    Link *link = binding ? reader->link : &unused;
    link->flags = (uint32_t)get(reader);
    link->epoch = (uint32_t)get(reader);
    link->counter = (int64_t)get(reader);
    link->since_us = (int64_t)get(reader);
}

bool state_read(const Store *store, Records *records, Record *record, Value state)
{
    if (value_is_null(state))
        return false;
    Reader reader = {store, records, record, NULL, state.data, state.data + state.size, false};
    while (!reader.damaged && reader.next < reader.end) {
        Tag tag = (Tag)*reader.next++;
        switch (tag) {
        case TAG_END:
            return true;
        case TAG_RECORD:
            record->flags = (uint32_t)get(&reader);
            record->hops = (uint32_t)get(&reader);
            record->deleted_by = store_system_of(store, (int64_t)get(&reader));
            record->successor = (int64_t)get(&reader);
            break;
        case TAG_CELLS:
        case TAG_SLOTS:
            read_run(&reader, tag);
            break;
        case TAG_EXACT:
        case TAG_SHADOW:
        case TAG_FORMER:
            read_value(&reader, tag);
            break;
        case TAG_LINK:
            if (records->only)
                return true; /* Nothing but links follows. */
            read_link(&reader);
            break;
        default:
            return false;
        }
    }
    return !reader.damaged;
}

bool state_damaged(const Store *store, const Entity *entity, int64_t id, GError **error)
{
    error_set(error, ERROR_HUB, "%s: the state of %s hub:%" PRId64 " is damaged", store->database->label, entity->name,
              id);
    return error_hint(error,
                      "Only Navette may write to the hub. Restore it from a backup; then `navette resync --hub`.");
}
