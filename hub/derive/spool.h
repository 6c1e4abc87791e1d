/* Sorts any number of entries by their key. Past 8 MB they wait in a temporary file, which has no
 * name, and only two 256ths of them are in memory at a time. */
#pragma once

#include "hub/derive/digest.h"

typedef struct {
    Digest key;
    uint32_t kind : 2;
    uint32_t size : 30; /* No hub holds a row of more. */
    int64_t rank, id;   /* The order of those with one key. */
    char data[];
} Entry;

typedef struct Spool Spool;

Spool *spool_new(void);
void spool_free(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/* Copies `entry`, and its `size` bytes from `data`. A failure is reported by spool_drain(). */
void spool_add(Spool *spool, const Entry *entry, const char *data);

/* The entries that have one key. */
typedef struct {
    const Entry *const *entries;
    size_t count;
} Run;

/* Passes every entry to `take`, in order, at most `most` runs at a time, and leaves the spool empty. `take` adds none.
 */
typedef bool (*RunsTaker)(const Run *runs, size_t count, void *data, GError **error);
bool spool_drain(Spool *spool, size_t most, RunsTaker take, void *data, GError **error);
