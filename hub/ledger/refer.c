/* A derived reference, such as each event's person. It may be set on millions of records at once, so they are loaded
 * and saved only if something in them follows from it. */
#include "hub/ledger/internal.h"

#include "hub/base/ids.h"
#include "hub/ledger/family.h"
#include "hub/merge/edit.h"
#include "hub/store/sql.h"

static bool has_consequences(const Ledger *ledger, const Entity *entity, const Field *field)
{
    for (size_t i = 0; i < entity->n_bindings; i++)
        if (entity->bindings[i].direction & DIRECTION_EXPORT)
            return true;
    return ledger_matcher(ledger, entity)->count || family_is_quoted(ledger->mapping, entity, field);
}

static bool edit_records(Ledger *ledger, const References *references, int64_t now_us, GError **error)
{
    g_autoptr(Records) records = records_new(references->entity);
    Record **found = arena_array(records->arena, Record *, references->count);
    if (!store_load_ids(ledger->store, records, references->ids, references->count, found, error))
        return false;
    for (size_t i = 0; i < references->count; i++)
        if (found[i])
            record_set(records, found[i], references->field, value_of_id(records->arena, references->targets[i]),
                       (Origin){.stamp_us = now_us}, NULL, now_us);
    return ledger_save(ledger, records, error);
}

static bool write_column(Ledger *ledger, const References *references, GError **error)
{
    ledger->changed += (int64_t)references->count;
    return store_refer(ledger->store, references, error) &&
           followers_tell(ledger, references->entity, references->ids, references->count, error);
}

bool ledger_refer(Ledger *ledger, const char *name, const References *references, int64_t now_us, GError **error)
{
    Follower *follower = followers_find(ledger, references->entity, name, error);
    if (!follower)
        return false;
    follower->deaf = true;
    bool ok = has_consequences(ledger, references->entity, references->field)
                  ? edit_records(ledger, references, now_us, error)
                  : write_column(ledger, references, error);
    follower->deaf = false;
    return ok;
}
