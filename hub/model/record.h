/* What the hub knows about one customer, order or event, and about its row in each system. */
#pragma once

#include "hub/model/reject.h"

/* Where a value came from. Our own writes never alter it. */
typedef struct {
    const System *system; /* NULL: the hub itself, or a system that has been retired. */
    int64_t stamp_us;
} Origin;

typedef struct {
    Value value;
    Value stored; /* As it was loaded or last saved. */
    Origin origin;
    bool given; /* Some system has given it a value, be it null. */
} Cell;

typedef enum {
    SLOT_SHADOW = 1,   /* `shadow` holds. Otherwise the shadow is the cell's value. */
    SLOT_OWED = 2,     /* The hub's value changed and this system has not had it. Set even if it lacks the field. */
    SLOT_DISPUTED = 4, /* Under a manual conflict: not written. */
    SLOT_REKEYED = 8,  /* Owed only because the parent has lost its key there, which is no rival to an edit. */
} SlotFlag;

/* One field of one record in one system. */
typedef struct {
    Value shadow;    /* What the system held when we last read or wrote the row. */
    int64_t counter; /* The receipt counter when that last changed; 0 if it has not since the link was made. */
    uint8_t flags;
} Slot;

typedef enum {
    LINK_QUEUED = 1 << 0,        /* In the binding's queue. The ledger keeps this. */
    LINK_IMPORT_REJECT = 1 << 1, /* The row is not merged, written or deleted. */
    LINK_EXPORT_REJECT = 1 << 2,
    LINK_SET_ASIDE = 1 << 3,    /* Dismissed, or declined by `create`: no work until the record changes. */
    LINK_OUTSIDE = 1 << 4,      /* The row has left the binding's filter. */
    LINK_SOFT_DELETED = 1 << 5, /* The row is there, marked as deleted. */
    LINK_KEPT = 1 << 6,         /* on_delete: keep. The row is there, and is ignored for good. */
    LINK_PING_PONG = 1 << 7,
    LINK_HELD = 1 << 8,      /* The row is gone, and the delete is held. */
    LINK_STALE = 1 << 9,     /* Computed columns are owed, as a field that they quote changed. */
    LINK_IN_DOUBT = 1 << 10, /* An insert that may have happened. */
    LINK_DISPUTED = 1 << 11, /* Has a `conflict` reject. */
    LINK_RESTORED = 1 << 12, /* After `resync`: if the row is missing, that is no delete. */
    LINK_UNSURE = 1 << 13,   /* A message about it may be on the stream, and is not settled. */
} LinkFlag;

/* One record in one system. */
typedef struct {
    Value key;        /* Null if it has no row there. Composite keys: see hub/model/key.h. */
    Value stored_key; /* As it was loaded or last saved. */
    uint32_t flags;
    uint32_t epoch;   /* The binding's epoch at the last merge. A column that changed since has no valid shadow. */
    int64_t counter;  /* The receipt counter when the link was made, or was undone. */
    int64_t since_us; /* When it was made, where a recorded delete of its key may be older; else 0. */
    Value former_key; /* The key that it had until it was last undone: for `resync`, and so that a send is made once. */
    Slot *slots;      /* One per field. Without a key, only under LINK_IN_DOUBT: the shadows are what was sent. */
} Link;

/* A field's last change of type, as one binding met it; or, with the same type, when its column was made anew. */
typedef struct {
    uint32_t epoch; /* The shadow of a link that is older was read as `former`. */
    Type former;
} Retyping;

typedef enum {
    RECORD_INCOMPLETE = 1 << 0, /* New, with a reference that is not resolved yet. Not exported. */
    RECORD_FORGOTTEN = 1 << 1,  /* Erased. Nothing is merged into it, and nothing brings it back. */
    RECORD_ABSORBED = 1 << 2,   /* Deleted by `merge`, in favour of `successor`. */
    RECORD_INDEXED = 1 << 3,    /* In the match index. The ledger keeps this. */
} RecordFlag;

typedef struct {
    int64_t id;
    int64_t modified_us;
    int64_t deleted_us;        /* 0 while it is live. Equal for records that were deleted together. */
    int64_t stored_deleted_us; /* As it was loaded or last saved. */
    const System *deleted_by;
    int64_t successor;
    uint32_t flags;
    uint32_t hops; /* Answers from triggers since an application last edited it. */
    bool is_new;   /* Not in the store yet. */
    bool dirty;    /* To be saved. Set by whoever changes anything here. */
    Cell *cells;   /* One per field. */
    Link *links;   /* One per binding. */
    Value dormant; /* The store's own: what it keeps of fields that have left the mapping. */
} Record;

typedef enum {
    EVENT_CHANGE, /* `field` went from `before` to `after`. */
    EVENT_LINK,   /* `system`'s row was linked by `match`; `after` is its key. */
    EVENT_LINKED, /* On linking, the hub had `before` in `field` and `system` had `after`. */
    EVENT_DELETE,
    EVENT_REVIVE,
    EVENT_MERGE, /* `after` is the other record's id. */
    EVENT_SPLIT,
} EventKind;

/* A line of a record's history. */
typedef struct {
    int64_t hub_id, at_us;
    EventKind kind;
    const System *system;
    const Field *field;
    Value before, after;
} Event;

typedef struct {
    int64_t hub_id, at_us;
    const Field *field; /* NULL when a delete lost. */
    const System *kept_system, *lost_system;
    Value kept, lost;
    /* Manual, and not settled: `kept` is only the hub's present value. There is one per record, field and
     * `lost_system`; a newer one replaces it. */
    bool open;
    bool repeated; /* It was open already. */
    bool settles;  /* Not a new conflict: the open one for this record, field and `lost_system` is over. */
} Conflict;

/* Records of one entity, with all that is to be saved along with them. Values live in the arena, or outlive the
 * next save. */
typedef struct {
    const Entity *entity;
    Arena *arena;
    GPtrArray *all;    /* Record *; each at most once. */
    GHashTable *by_id; /* Use records_find(). NULL while the ids are consecutive. */
    GArray *events;    /* Event */
    GArray *conflicts; /* Conflict */
    GArray *rejects;   /* Reject, applied in order. One whose reason is REASON_NONE clears it. */
    bool outdated;     /* See ledger_watch(). */
    bool is_held;      /* All are new, and wait for their keys in a target before they are saved. See feed_save(). */
    /* If set, a load from an adapted store is cheaper: it gives only the id, the flags, `deleted_us` and the values of
     * these fields. Such records can be neither saved nor found by id. */
    const FieldList *only;
    Record *spares; /* For records_add(). */
    size_t n_spares;
} Records;

Records *records_new(const Entity *entity);
void records_free(Records *records);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Records, records_free)
Records *records_share(Records *records); /* Each holder frees it. */

size_t records_batch_size(const Entity *entity); /* How many to hold at a time. */

typedef bool (*RecordsEdit)(Records *records, void *data, GError **error);
/* Fills an empty `records` with those after id `after`, in order. None means done. */
typedef bool (*RecordsLoad)(Records *records, int64_t after, void *source, GError **error);
/* Passes each batch that `load` gives to `visit`. */
bool records_page_through(const Entity *entity, RecordsLoad load, void *source, RecordsEdit visit, void *data,
                          GError **error);

Record *records_add(Records *records, int64_t id); /* Blank; neither new nor dirty. */
Record *records_find(const Records *records, int64_t id);

/* "SYSTEM:KEY" of one of its rows, but not that in `except` (may be NULL); else "hub:ID". */
const char *record_name(Arena *arena, const Record *record, const Entity *entity, const Binding *except);

static inline Record *records_at(const Records *records, size_t index)
{
    return records->all->pdata[index];
}

static inline Value record_shadow(const Record *record, const Link *link, size_t field)
{
    return link->slots[field].flags & SLOT_SHADOW ? link->slots[field].shadow : record->cells[field].value;
}
