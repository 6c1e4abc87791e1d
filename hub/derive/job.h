/* What the kinds of derived entity share: hearing of changes, and writing their rows. Private to hub/derive.
 *
 * 1. A job's rows, its side tables and its followers' places change in one transaction of the hub.
 * 2. To hear of a record that has not changed does no harm.
 * 3. A withdrawn row keeps only its references, so that what is erased at the source lingers in no copy. */
#pragma once

#include <inttypes.h>

#include "hub/base/error.h"
#include "hub/base/ids.h"
#include "hub/ledger/ledger.h"
#include "hub/model/derived.h"
#include "hub/store/sql.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN); /* Notes and side tables hold numbers as they are in memory. */

#define FOLLOWER_PREFIX "derived "

/* Kept from one cycle to the next. */
typedef struct {
    uint64_t basis;      /* Changes when nothing computed so far applies any more. */
    uint64_t definition; /* Changes when all must be looked at again. */
    int64_t clock_us;    /* When it last ran. */
    int64_t tally;       /* A segment's size, the age of the newest unified row, or the sessions' watermark. */
} JobState;

typedef struct {
    Ledger *ledger;
    Store *store;
    const Entity *entity;
    const Derived *derived;
    int64_t owner; /* The entity's number, which marks its rows in the side tables. */
    uint64_t seed; /* For digests. */
    int64_t now_us;
    bool anew; /* It is new, is back, or has another definition: every record of its sources will be heard of. */
    JobState state;
} Job;

bool segment_run(Job *job, GError **error);
bool journey_run(Job *job, GError **error);
bool sessions_run(Job *job, GError **error);
bool unify_run(Job *job, GError **error);

/* A job may follow an entity once for each of these. */
typedef enum { HEAR_ROWS, HEAR_RULES, HEARINGS } Hearing;
char *follower_name(int64_t owner, Hearing hearing);

/* Hears of the records that have changed since the last run, in batches of at most records_batch_size(). */
typedef struct {
    /* As for a Survey. It is the `index`th of its batch, and has only the fields that the job's definition names. */
    void (*see)(const Record *record, size_t index, void *data);
    /* After each batch, whose `ids` are in order. */
    bool (*take)(const int64_t *ids, size_t count, void *data, GError **error);
    void *data;
} Listener;

bool job_follow(Job *job, const Entity *source, Hearing hearing, Listener listener, GError **error);

void ids_add_values(GArray *ids, const Batch *column);

static inline bool record_is_live(const Record *record)
{
    return record && !record->deleted_us && !(record->flags & RECORD_INCOMPLETE);
}

/* The live row `id`, which is in `rows` if the hub has it; otherwise, or if it was erased, a new one. */
Record *job_row(Job *job, Records *rows, int64_t id, GError **error);
void job_set(const Job *job, Records *rows, Record *row, size_t field, Value value);
/* Sets the fields from `first` on to the member's carried values. */
void job_carry(const Job *job, Records *rows, Record *row, size_t first, const Record *member);
void job_withdraw(const Job *job, Records *rows, Record *row);
bool job_withdraw_ids(Job *job, GArray *ids, GError **error);
GArray *job_live_ids(const Job *job, GError **error);

/* A hash of which field it is, and of its type. A new name does not change it. */
uint64_t job_hash_field(const Job *job, const Entity *entity, const Field *field, uint64_t seed);

/* Runs a statement whose only values are numbers, spelled in it. `out` may be NULL. */
bool job_query(const Job *job, Batch *out, GError **error, const char *format, ...) G_GNUC_PRINTF(4, 5);
/* The same, over {rows}. */
bool job_query_rows(const Job *job, const Type *types, const Batch *rows, Batch *out, GError **error,
                    const char *format, ...) G_GNUC_PRINTF(6, 7);
/* Says that a side table is not as it was written. Returns false. */
bool job_damaged(const Job *job, GError **error);
