/* What the steps of an import share. */
#pragma once

#include "hub/base/clock.h"
#include "hub/flows/cycle.h"

/* For stamps that applications make themselves, a little before they commit. */
#define READING_OVERLAP_US (4 * US_PER_SECOND)

enum { READING_LONG_BATCH = 256 }; /* Rows that are worth a thread to fetch them. */

typedef enum {
    STAGE_SCAN,  /* Not all rows have been seen, so one that may match a record is put off. */
    STAGE_RETRY, /* One whose parent may still come is put off. */
    STAGE_LAST,  /* Each row is merged or rejected. */
} Stage;

typedef enum { GONE_HARD = 1, GONE_SOFT } Gone;

/* One flow's import. */
typedef struct Reading {
    bool is_whole;
    bool is_first;   /* No row had a record, and no key comes twice. */
    bool is_alone;   /* The entity had no record, so there is nothing to match. */
    bool only_links; /* Just before inserts: a row is linked or put off, and no record is made. */

    GByteArray *seen;     /* While the whole table is read: the ids of its rows' records. Otherwise NULL. */
    GHashTable *gone;     /* Id to Gone: the records whose row is no more. */
    GHashTable *followed; /* For gone_children(); NULL if it has nothing to look for here. */
    GArray **orphaned;    /* Per field: ids of deleted records that its rows refer to. */
    GHashTable *rejected; /* The hashes of the keys that were counted as rejected. A row may be read twice. */
    int64_t put_off;      /* Rows that wait for a later stage. */

    size_t last_loaded; /* How many rows of the scan's latest batch had their records looked up. */

    int64_t since_us;  /* Where an incremental read starts, or would have. */
    int64_t linked_us; /* For Link.since_us, where the record of deletes gives it; else 0. */
    int64_t newest_us;
    int64_t hidden;    /* Changed rows that a read from there would have missed. */
    int64_t backwards; /* Changed rows whose stamp went back. */

    bool has_tally; /* The table's keys were counted, in this snapshot. */
    int64_t n_keys, digest;
} Reading;

void reading_start(Flow *flow);
void reading_end(Flow *flow);

/* Each passes the batches of a scan to `take`, reading the next one meanwhile. */
typedef bool (*RowsTaker)(Flow *flow, Rows *rows, void *data, GError **error);
bool reading_scan(Flow *flow, int64_t since_us, char **bookmark, RowsTaker take, void *data, GError **error);
bool reading_scan_keys(Flow *flow, RowsTaker take, void *data, GError **error);
/* port_fetch(), where a null or void key finds nothing. */
bool reading_fetch(Flow *flow, const Value *keys, size_t count, bool lock, Rows *out, GError **error);
/* The same, doing a chore in the hub while it waits. */
bool reading_fetch_while(Flow *flow, const Value *keys, size_t count, bool lock, Rows *out, Chore chore,
                         GError **error);
/* Each row's key, on loan from it. The array is freed with g_free. */
Value *reading_keys(const Rows *rows);
