/* How far one binding has come. Kept in the hub as a JSON note. */
#pragma once

#include "hub/model/record.h"

enum { DELETE_BUCKETS = 13 }; /* Of five minutes each: the last hour, and the one under way. */

typedef struct {
    bool met;            /* It has been read whole once. */
    int64_t position_us; /* The next read starts here, less the overlap. By the system's clock. */
    int64_t expired_us;  /* `retain`: a row stamped before this, by the hub's clock, is not imported. */
    char *bookmark;      /* A stream's offsets. */
    bool has_echoes;     /* See hub/flows/echoes.h. */
    bool reread;         /* The next import compares the whole table. */
    bool relink;         /* After `resync --hub`: rows that are equal in every field are linked. */
    int64_t relink_id;   /* The last record that the restored hub had. */
    bool outlived_hub;   /* `resync --hub` was ever run: it may hold derived rows that are yet to be made again. */

    int64_t counter, written; /* The receipt, as far as it is settled. */
    bool owes_receipt;        /* Something was merged that no receipt covers yet. */
    bool owes_witness;        /* See receipts_witness(). */
    int64_t pending_parts;    /* The notes that hold a batch which the system may have committed. */
    bool has_doubts;          /* Some link may be LINK_IN_DOUBT. */
    int64_t newest_stamp_us;  /* The latest stamp read from it. */

    int64_t swept_id; /* Records up to this id are in its queue if they have work. Later ones may have some anyway. */

    int64_t links, digest;             /* The number of its keys in the hub, and the sum of their key_fingerprint(). */
    int64_t stray_links, stray_digest; /* What the table had beyond those, when its keys were last compared. */

    int64_t audited_us, audit_cost_us, pruned_us;
    int64_t deletes_bucket;          /* The number of the latest bucket, counted from 1970. */
    int64_t deletes[DELETE_BUCKETS]; /* Latest first. */

    int64_t epoch;                              /* Rises when the binding's meaning changes in the mapping. */
    uint32_t *field_epochs;                     /* Per field: the epoch at which its column's last did. */
    Retyping *retypings;                        /* Per field. */
    char **signatures;                          /* Per field: that meaning, as text; NULL if it is not mapped. */
    char *columns, *revision;                   /* See hub/flows/columns.h. */
    char *table, *reading, *writing, *computed; /* Its other signatures. */
} Progress;

/* `field_ids` names each of the entity's fields in the note, which may be null. False if the note is damaged. */
bool progress_read(Progress *progress, const Entity *entity, const int64_t *field_ids, Value note);
char *progress_write(const Progress *progress, const Entity *entity, const int64_t *field_ids);
void progress_clear(Progress *progress, const Entity *entity);

/* Deletes from the system within the last hour, after `added` more. */
int64_t progress_count_deletes(Progress *progress, int64_t added, int64_t now_us);

/* key_digest() of a key that is an integer; a hash of the same size for any other. */
int64_t key_fingerprint(Value key);
