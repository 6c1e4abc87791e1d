/* What the files of the port share. */
#pragma once

#include "hub/flows/port/sheet.h"
#include "hub/flows/port/survey.h"
#include "hub/model/key.h"

typedef struct {
    Sheet sheet;
    Tap on;    /* Holds the key of the row that a side row belongs to. */
    bool bare; /* Its rows hold nothing but our fields, so one goes when they are all null. */
} Side;

/* Where one field is kept. */
typedef struct {
    Sheet *sheet; /* NULL if the system does not hold it. */
    Tap tap;      /* With a lookup, this gives the key of a row of `lookup`, and `looked_up` gives the value there. */
    Sheet *lookup;
    Tap looked_up;
    bool writes;
} Mapped;

/* The tap whose codec has the field's own type. */
static inline Tap *mapped_value_tap(Mapped *mapped)
{
    return mapped->lookup ? &mapped->looked_up : &mapped->tap;
}

/* One entry of `on_insert`. */
typedef struct {
    Tap tap;
    Generate generate;
    Value constant;
} Filler;

struct Port {
    Arena *arena;
    const Mapping *mapping;
    const Binding *binding;
    Connector *connector;
    GPtrArray *tables; /* Table *: all that were described. */
    Sheet main;
    Side *sides;    /* One per join. */
    Mapped *fields; /* One per field. */
    Tap *computed;
    Filler *fillers;
    struct {
        Tap tap; /* At NOWHERE if deletes are real. */
        Value deleted, alive;
        Value comparable; /* Of `alive` if the mark is a stamp, else of `deleted`. */
    } mark;
    bool key_is_unique; /* The primary key is among its columns. */
    FieldList natural_key;
    Port **peers;         /* By entity index; NULL where there is none. */
    GHashTable *others;   /* Sheet * by name, for tables that refer to ours. */
    bool zone_is_settled; /* The server's own zone is known to be UTC. */
    int64_t skew_us;
    FaultWatcher watcher;
    void *watcher_data;
};

static inline size_t port_field_count(const Port *port)
{
    return port->binding->entity->n_fields;
}

/* A live row's first fault is the one that counts. */
static inline void port_fault_row(const Port *port, Row *row, Fault fault, Value raw)
{
    if (port->watcher)
        port->watcher(port->watcher_data, row->key, fault, raw);
    if (!row->fault.reason)
        row->fault = fault;
}

/* port.c */
bool port_detail(Port *port, GError **error);
const Field *port_field_at(const Port *port, const Sheet *sheet, size_t at); /* NULL if no field is there. */

/* decode.c. A raw row is at least as wide as what each of these looks at. */
Value port_key(const Port *port, const Value *raw, Arena *arena); /* Null if it has none that can be used. */
bool port_raw_key(const Port *port, Value key, Value *raw, Arena *arena);
RowState port_state(const Port *port, const Value *raw, Arena *arena);
/* Fills in each row of `out` whose raw row is not NULL, reading side rows and lookups as it needs. */
bool port_decode(Port *port, const Value *const *raws, bool lock, Rows *out, GError **error);
bool port_decode_written(Port *port, const Value *const *raws, const Write *writes, Rows *out, GError **error);

/* A set of keys, each with a number. The keys stay where they are. */
GHashTable *key_index_new(void);
void key_index_put(GHashTable *index, const Value *key, size_t number);
size_t key_index_get(GHashTable *index, Value key); /* NOWHERE if it is not there. */

typedef struct {
    size_t owner; /* Index into the keys. */
    const Value *raw;
} SideRow;
/* The side rows (SideRow) of `keys`, of which null ones are skipped. Each owner's lowest key comes first. */
GArray *side_rows(const Side *side, const Value *keys, size_t count, bool lock, Arena *arena, GError **error);

/* read.c. `raws[i]` gets the first `width` columns of the row with `keys[i]`, or NULL. `doubled` (may be NULL) is
 * set where several rows have the key. */
bool port_fetch_raw(Port *port, const Value *keys, size_t count, size_t width, bool lock, const Value **raws,
                    bool *doubled, Arena *arena, GError **error);

/* tally.c. Gives the next bookmark, and makes `*since_us` SINCE_EVER if side rows may have been deleted. */
char *port_tally_sides(Port *port, const char *bookmark, int64_t *since_us, GError **error);

/* claims.c. Fails if a column has two uses that cannot go together. */
bool port_check_claims(const Port *port, GError **error);

/* zone.c. Fails if a column needs a `timezone`, none is given, and the server's is not UTC. */
bool port_settle_zone(Port *port, GError **error);
