/* A binding, attached to its live table: it reads and writes rows in the hub's terms.
 *
 * All of the binding language that concerns one system's rows is here: columns, codes, zones, `scale`, `none`,
 * `lookup`, `joins`, `where`, `on_insert`, `deleted` and the spelling of stamps. A port knows nothing of the hub, so
 * it works on its system's thread. The caller begins and ends the connector's transactions. */
#pragma once

#include "hub/model/row.h"

typedef struct Port Port;

/* A binding that does not fit its table is an ERROR_TABLE whose message starts with the place in the mapping file.
 * `mapping`, `binding` and `connector` must outlive the port. */
Port *port_open(const Mapping *mapping, const Binding *binding, Connector *connector, GError **error);
void port_close(Port *port);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Port, port_close)

/* Once a system's ports are all open: `ports` has one per entity index, NULL where there is none. From them a port
 * learns how its parents' keys are spelled, and which tables are mapped. It may be an ERROR_TABLE, as above. The
 * others must stay open while this one deletes, unless it meets them anew. */
bool port_meet(Port *port, Port *const *ports, GError **error);
/* At the start of each cycle. Drops what was cached; `skew_us` is the system's clock less ours, for new stamps. */
void port_refresh(Port *port, int64_t skew_us);

const Table *port_table(const Port *port);
/* The fields that make up the key, if all of its columns are mapped; otherwise empty. */
FieldList port_natural_key(const Port *port);
/* The key that an insert of `values` (one per field) would give its row; null unless it is natural, with no reference.
 */
Value port_foresee_key(const Port *port, const Value *values, Arena *arena);
/* Whether the field's column can be written: mapped, not generated, and not `direction: import`. */
bool port_writes(const Port *port, const Field *field);
/* Whether null can be written to it, as it is or through `none`; and whether it has a default. */
bool port_takes_null(const Port *port, const Field *field);
bool port_has_default(const Port *port, const Field *field);
/* Whether a scan since a time can leave any row out. */
bool port_is_incremental(const Port *port);
/* Whether port_fetch() works. On a stream it does only with the default key, and a missing row has merely expired. */
bool port_can_fetch(const Port *port);

/* Reading. Each call replaces the contents of `out`, whose arena the caller owns; it clears that arena first. */
typedef struct PortScan PortScan;
#define SINCE_EVER INT64_MIN
/* The rows stamped at or after `since_us` by the system's clock, or not at all, and those whose side rows may have
 * changed; perhaps more. It allows for the hour that daylight saving repeats. A key comes once in a batch.
 * `bookmark` (may be NULL) is kept between cycles along with the position, for streams and for side tables. */
PortScan *port_scan(Port *port, int64_t since_us, char **bookmark, GError **error);
/* Every row of the table, even outside the filter, with only `key` filled in. */
PortScan *port_scan_keys(Port *port, GError **error);
bool port_next(PortScan *scan, Rows *out, GError **error); /* No rows means done. */
void port_scan_close(PortScan *scan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PortScan, port_scan_close)

/* One row per key, in their order; ROW_MISSING, with the key, where there is none. `keys` are not in `out`'s arena. */
bool port_fetch(Port *port, const Value *keys, size_t count, bool lock, Rows *out, GError **error);
bool port_is_empty(Port *port, bool *empty, GError **error); /* Of live rows inside the filter. */

/* The connector's `digest` of all the table's keys; `*known` is false if it has none for this key. */
bool port_digest(Port *port, bool *known, int64_t *count, int64_t *sum, GError **error);
/* The connector's `deleted_keys`, as rows with `key`, which may be null, and `stamp_us`. */
bool port_deleted_keys(Port *port, int64_t since_us, size_t most, Rows *out, bool *complete, GError **error);

/* For the connector's `read_ahead`: a scan since `since_us`, and with `deletes` the cheapest look for those. */
Intent port_intent(Port *port, int64_t since_us, bool deletes, Arena *arena);

/* Carries out deletes, then updates, then inserts, and reads back into `arena`. It sets `changed`, fills `where` and
 * `on_insert`, and keeps side rows. A write with a fault has changed nothing.
 *
 * Updates that a unique index refuses are tried again after the others; those that still refuse each other are parked
 * on null or a temporary value first.
 *
 * A delete of a row that a mapped row still refers to is REASON_WAITING, unless that row goes in the same call. One
 * that would cascade into other rows is REASON_REFUSED, unless the binding allows it. A soft delete sets its mark,
 * and an insert whose natural key is that of a row so marked revives the row. */
bool port_write(Port *port, Write *writes, size_t count, Arena *arena, GError **error);
