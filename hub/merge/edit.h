/* The steps that change a record while keeping its shadows and debts true. All are pure, and mark it dirty. */
#pragma once

#include "hub/model/record.h"

/* Gives a field a new value, and owes it to every system that has a row, except `from` (may be NULL). The old value
 * first goes into the shadows that relied on it. Notes it in the history, unless the record is new or derived. `value`
 * is copied. Nothing happens if it is the value already. */
void record_set(Records *records, Record *record, const Field *field, Value value, Origin origin, const Binding *from,
                int64_t now_us);

/* Spells the hub's value otherwise, which is no change: nothing is owed or noted, and the shadows stay. It is copied.
 */
void record_restate(Records *records, Record *record, const Field *field, Value value);

/* Says what a system holds in a field. `shadow` is copied. */
void record_set_shadow(Records *records, Record *record, Link *link, const Field *field, Value shadow);

/* A delete is then owed to every system that has a row. `by` may be NULL. */
void record_delete(Records *records, Record *record, const System *by, int64_t now_us);
/* An insert is then owed to every system that has none. */
void record_revive(Records *records, Record *record, const System *by, int64_t now_us);

/* Forgets the record's row in a system, with its shadows, its debts and its rejects. */
void record_unlink(Records *records, Record *record, const Binding *binding, int64_t counter);

/* The row is there, marked as deleted. Its open conflicts are over. */
void record_soft_unlink(Records *records, Record *record, const Binding *binding);

/* The row has another key, and is otherwise as it was. `key` is copied. */
void record_rekey(Records *records, Record *record, const Binding *binding, Value key);

/* The row is gone, and its key may be another's. The link stays, under key_void(), until an import decides. */
void record_void(Records *records, Record *record, const Binding *binding);

/* Closes the field's manual conflict with that system, if there is one. */
void record_end_dispute(Records *records, Record *record, const Binding *binding, const Field *field);

/* Leaves the row alone until an import has read it again. */
void record_remind(Records *records, Record *record, const Binding *binding);

/* Puts or clears the record's reject in a binding, and keeps the link's flag. A message is copied. */
void record_reject(Records *records, Record *record, const Binding *binding, Direction direction, Fault fault,
                   uint64_t row_hash);
void record_clear_reject(Records *records, Record *record, const Binding *binding, Direction direction);

/* Whether an export has anything to do for the record in that system. */
bool record_has_work(const Record *record, const Binding *binding);
/* A hash of the record's values. */
uint64_t record_hash(const Record *record, const Entity *entity);
/* Whether it is new, or its values or its being deleted differ from what is stored. */
bool record_has_changed(const Record *record, const Entity *entity);

static inline bool cell_has_changed(const Cell *cell)
{
    return cell->value.data != cell->stored.data && !value_same_bytes(cell->value, cell->stored);
}
