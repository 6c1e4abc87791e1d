/* What a change to a record means for its parents and its children. */
#pragma once

#include "hub/ledger/ledger.h"

/* A reference field, with the entity that has it. */
typedef struct {
    const Entity *entity;
    const Field *field;
} Referrer;

/* The references to `parent` (Referrer) that systems own; the hub keeps derived ones true itself. */
GArray *family_referrers(const Mapping *mapping, const Entity *parent);

/* Appends to `children` the records, live or deleted as asked, that refer to one of `parents` (both int64_t). */
bool family_children(Ledger *ledger, Referrer referrer, const GArray *parents, bool deleted, GArray *children,
                     GError **error);

/* ledger_save(); then each record that has come back brings its deleted parents with it, and the children that were
 * deleted along with it. It may change other copies of `records`: see ledger_watch(). */
bool family_save(Ledger *ledger, Records *records, int64_t now_us, GError **error);

/* A live record never refers to a deleted one. Those of `ids` (int64_t) that are deleted and have a live child come
 * back, with a conflict recorded; the children of one that `merge` absorbed move to its successor, and those of
 * one that was forgotten lose the reference. */
bool family_keep_parents(Ledger *ledger, const Entity *entity, const GArray *ids, int64_t now_us, GError **error);

/* Whether the field shows in a child's computed column. */
bool family_is_quoted(const Mapping *mapping, const Entity *parent, const Field *field);
/* For the ledger: the records whose change shows in a child's computed column, and the marking of those children. */
GArray *family_quoted(const Ledger *ledger, const Records *records);
bool family_mark_stale(Ledger *ledger, const Entity *parent, const GArray *ids, GError **error);
/* A RecordsEdit: their rows are owed the computed columns of the Binding `data`. */
bool records_mark_stale(Records *records, void *data, GError **error);
