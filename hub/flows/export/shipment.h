/* One batch of records on its way to a system: it is loaded, locked, planned, written, collected and settled. */
#pragma once

#include "hub/flows/export/outcome.h"

/* What to do with a row whose parent has no key in the system yet, but may get one. */
typedef enum {
    PATIENCE_WAIT,
    PATIENCE_PATCH, /* Write it with a null, where it can hold one, and the reference afterwards. */
    PATIENCE_OVER,  /* Reject it. */
} Patience;

/* One flow's export. */
typedef struct Writing {
    Patience patience;
    bool deletes_now;     /* Otherwise deletes are only listed in `doomed`. */
    bool knows_newcomers; /* See import_newcomers(). */
    bool is_stuck;        /* Some row waits for a parent or a child, and less patience may free it. */
    bool lacks_children;  /* See flow_absent_children(). A delete that their rows hold up waits for a fuller cycle. */
    bool is_blind;        /* A delete cannot see the rows of one of those. */
    GArray *again;        /* Ids to try in the next round. */
    GArray *doomed;
    GHashTable *rejected;       /* Ids that are export rejects in this cycle; with a mark, if it was refused. */
    GHashTable *untied;         /* Ids whose references were set to null, ahead of their delete. */
    GHashTable *in_the_way;     /* Ids whose rows hold a unique value that another was refused. */
    GHashTable *behind_deletes; /* Ids whose last update was refused a value that a row to be deleted holds. */
    GHashTable *holders, *tied; /* See knots.h. */
    int64_t n_chained;          /* Updates found to wait for one that waits too. */
    char *outset;               /* A stream's bookmark, from before any write that is not settled. */
} Writing;

typedef struct {
    Flow *flow;
    Arena *arena;
    GArray *ids;
    Records *records;   /* Saved whenever the hub's mutex is let go, so it can be loaded again if it is outdated. */
    bool is_swept;      /* It came from ledger_next_owed(). */
    bool is_reloaded;   /* Since it was planned. */
    GHashTable *locked; /* Id to its row's values (Value *) as they were locked, with references as keys. */
    bool is_planned;
    Write *writes;
    Outcome *outcomes; /* One per write. Collecting keeps those of the writes that were done, and counts them. */
    size_t n_writes, n_done;
} Shipment;

size_t shipment_size(const Flow *flow);
/* The records that may have work after id `after`; or, given `ids`, those. It is empty if there is none. */
Shipment *shipment_load(Flow *flow, int64_t after, const int64_t *ids, size_t count, GError **error);
void shipment_free(Shipment *shipment);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shipment, shipment_free)
bool shipment_refresh(Shipment *shipment, GError **error);
bool shipment_save(Shipment *shipment, GError **error);

typedef enum { DUTY_NONE, DUTY_INSERT, DUTY_UPDATE, DUTY_DELETE } Duty;
/* Whether the record has work in this system, and nothing keeps it from being done. */
bool shipment_may_touch(const Shipment *shipment, const Record *record);
/* What is to be written for the record now. */
Duty shipment_duty(const Shipment *shipment, const Record *record);
bool shipment_has(const Shipment *shipment, Duty duty);
/* Whether a row must be locked and read before it is written. */
bool shipment_needs_lock(const Shipment *shipment);

/* Puts an export reject. A row that others may make way for is tried again in the next round. */
void shipment_reject(Shipment *shipment, Record *record, Fault fault);
/* Whether a sweep may pass over the record, as this cycle has seen it refused just as it is. If others may make way
 * for it, it is listed for the next round. */
bool shipment_passes_over(Shipment *shipment, const Record *record);

/* Locks and reads the rows to change, and passes them through the merge. The chore changes none of their keys. */
bool shipment_lock(Shipment *shipment, Chore chore, GError **error);
/* Fills in the writes, and what each sends. */
bool shipment_plan(Shipment *shipment, GError **error);
/* After the writes: rejects those that were refused, and completes the outcomes of the others. The caller saves or
 * settles it at once. */
bool shipment_collect(Shipment *shipment, GError **error);
/* Once the system has committed. */
bool shipment_settle(Shipment *shipment, GError **error);
