/* What the stewarding actions share. */
#pragma once

#include <inttypes.h>

#include "hub/base/error.h"
#include "hub/base/ids.h"
#include "hub/ledger/family.h"
#include "hub/merge/edit.h"
#include "hub/service/desk.h"
#include "hub/service/steward.h"

/* One action on records of one entity. */
typedef struct {
    Desk desk;
    const Entity *entity;
    Records *records;
    json_object *result;
} Case;

/* case.c. `self` is zeroed, and is to be cleared whatever the outcome. */
bool case_open(Case *self, const Mapping *mapping, const char *entity, GError **error); /* Not a derived one. */
void case_start(Case *self, const Entity *entity);                                      /* The desk is open. */
void case_clear(Case *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Case, case_clear)

/* Adds the record and the message to the result. */
void case_conclude(Case *self, const Record *record, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* "customer crm:12", or "customer hub:7" if it has no row. It lasts as long as the case. */
const char *case_name(const Case *self, const Record *record);
const char *case_row(const Case *self, const Record *record, const Binding *binding); /* "crm:12" */
void case_note(Case *self, const Record *record, Event event);
const char *case_word(const Case *self, const char *text); /* As it is typed in a shell. */
Record *case_create(Case *self, GError **error);           /* Blank, among its records. */
bool case_check_live(const Case *self, const Record *record, GError **error);
/* Saves the records; then brings back or follows what `record` refers to, where that is deleted. */
bool case_save(Case *self, const Record *record, GError **error);
/* Whether a value from the history or from a conflict still is of the field's type, and refers to a known record. */
bool case_can_take(Case *self, const Field *field, Value *value, bool *can, GError **error);

/* find.c */
/* As names_record(); and by a key that a deleted record had. */
Record *find_record(Store *store, Records *records, const char *row, GError **error);
/* The binding and the key that `row` names; NULL for hub:ID. */
const Binding *find_binding(const Entity *entity, const char *row, Value *key);
/* Whether `row` names one that was read, is rejected and has no record. */
bool find_stray(Store *store, const Entity *entity, const char *row, bool *is_stray, GError **error);
/* Shows each deleted record, the latest first, for as long as `visit` returns true. */
bool find_among_deleted(Store *store, const Entity *entity, bool (*visit)(const Record *record, void *data), void *data,
                        GError **error);

/* links.c */
/* Rows cannot pass to other records while a write to them, or to their children, may or may not have happened. */
bool links_check_settled(const Case *self, const Record *record, GError **error);
bool links_can_delete(const Record *record, const Binding *binding); /* Whether a delete would reach its row. */
/* Gives `from`'s row in a system to `to`, which has none there, and owes it what differs between the two. */
void links_move(Case *self, Record *from, Record *to, const Binding *binding);
/* Gives the record a stray row. The next import reads that again, and merges it as in linking. */
void links_adopt(Case *self, Record *record, const Binding *binding, Value key);

/* references.c */
typedef struct {
    int64_t from, to;   /* `to` is 0 for null. */
    const System *only; /* Not NULL: only the references that this system gave. */
    const bool *moved;  /* Per system index: `from`'s row there now belongs to `to`. May be NULL. */
} Move;

/* Changes the references to a record, in live and deleted records. Adds those of live ones to `*count`. */
bool references_move(Desk *desk, const Entity *entity, const Move *move, int64_t *count, GError **error);

/* twins.c */
typedef struct {
    const Entity *entity;
    int64_t kept, absorbed;
} Twins;

/* Appends Twins for the children that would have one natural key once `move` is made, such as one tag of each record.
 */
bool twins_find(Desk *desk, const Entity *entity, const Move *move, GArray *out, GError **error);
