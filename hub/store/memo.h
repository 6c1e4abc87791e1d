/* The keys of live parents, remembered for as long as the hub is locked, so that transcoding a reference need not ask
 * the database. It holds integer keys only, and a newer pair takes the place of an older. Private to hub/store. */
#pragma once

#include "hub/model/record.h"

typedef struct {
    const Binding *binding;
    int64_t id, key;
} MemoEntry;

/* Zeroed, it has no room. */
typedef struct {
    size_t size, room; /* Pairs in all, and in each table. */
    struct Pair *pairs;
    struct Pair *
        *tables;     /* Per Binding.number, two tables in a row: by id, then by key. NULL unless it is a parent's. */
    GArray *entries; /* If not NULL, what is put is appended here instead. */
} Memo;

void memo_make_room(Memo *memo, const Mapping *mapping, size_t rows); /* It may forget all. */
void memo_clear(Memo *memo);

void memo_put(Memo *memo, const Binding *binding, int64_t id, Value key);
void memo_enter(Memo *memo, const MemoEntry *entry);
/* Before the records' `stored` members are brought up to date. */
void memo_follow(Memo *memo, const Records *records);

int64_t memo_id(const Memo *memo, const Binding *binding, Value key);               /* Or 0. */
Value memo_key(const Memo *memo, const Binding *binding, int64_t id, Arena *arena); /* Or null. */
