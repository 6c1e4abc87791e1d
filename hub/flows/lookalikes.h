/* After a system was restored: its rows that have no record, beside the records that have lost their row there. Where
 * one may be the other's, taking it for a new row could double it, and linking it could overwrite a stranger. */
#pragma once

#include "hub/flows/cycle.h"

typedef struct {
    const Entity *entity;
    Value key;
    int64_t id;
    const char *difference; /* For people; NULL if a person made the pair. */
} Pairing;

typedef struct Lookalikes Lookalikes;

Lookalikes *lookalikes_new(Flow *flow);
void lookalikes_free(Lookalikes *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lookalikes, lookalikes_free)

/* A record that has lost its row, and a key that it has had since the backup. */
void lookalikes_add_record(Lookalikes *self, const Record *record);
void lookalikes_add_key(Lookalikes *self, const Record *record, Value key);

/* Reads the whole table, and appends a Pairing for each row that may be such a record's: to `matched` if `match`
 * says that it is. Its texts are in `arena`. */
bool lookalikes_find(Lookalikes *self, GArray *matched, GArray *doubts, Arena *arena, GError **error);

/* As match_likeness(), where equal flags, codes and defaults count for nothing: strangers share those. */
Likeness flow_likeness(const Flow *flow, const Record *record, const Row *row);
/* Whether the row's stamp shows that it was last written before the flow's last read. */
bool flow_row_is_old(const Flow *flow, const Row *row);
