/* What the ledger's files share. */
#pragma once

#include "hub/ledger/ledger.h"

typedef struct {
    char *name;
    int64_t id;
    int64_t swept_id; /* Later records are taken in order, and need no place in its queue. */
    bool deaf;        /* While it saves changes of its own. */
} Follower;

/* What the ledger has loaded about one entity. */
typedef struct {
    int64_t *field_ids;
    int64_t last_id; /* -1 until it is needed. */
    GArray *followers;
    GPtrArray *natural_key, *whole; /* const Field * */
    Matcher matcher;
    char *indexed_as; /* What the match index was built from. */
} Book;

typedef struct {
    Progress now, saved; /* `saved` owns only its bookmark. */
    int64_t id;
} Account;

struct Ledger {
    Store *store;
    const Mapping *mapping;
    Book *books;       /* Per entity. */
    Account *accounts; /* Per Binding.number. */
    GHashTable *queues_in_use;
    GPtrArray *watched;
    int64_t changed, conflicts, committed_changed, committed_conflicts;
};

bool ledger_enqueue(Ledger *ledger, int64_t queue, const GArray *ids, GError **error);
/* From the queue while it has any after `after`; then the records past `swept_id`. */
bool ledger_next(Ledger *ledger, int64_t queue, int64_t swept_id, int64_t after, size_t most, Records *records,
                 GError **error);

void followers_read(Book *book, Value note);
void followers_clear(Book *book);
Follower *followers_find(Ledger *ledger, const Entity *entity, const char *name, GError **error); /* Or adds it. */
/* That those records have changed; or those among `records` that have. */
bool followers_tell(Ledger *ledger, const Entity *entity, const int64_t *ids, size_t count, GError **error);
bool followers_notify(Ledger *ledger, const Records *records, GError **error);

void index_read(Ledger *ledger, const Entity *entity, Value note);
void index_clear(Book *book);
bool index_update(Ledger *ledger, Records *records, GError **error);
