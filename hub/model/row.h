/* A system's rows, in the hub's terms: one canonical value per field. */
#pragma once

#include "hub/model/connector.h"

typedef enum { ROW_MISSING, ROW_LIVE, ROW_OUTSIDE, ROW_SOFT_DELETED } RowState;

typedef struct {
    Value key;
    RowState state;
    int64_t stamp_us; /* The latest of its `changed` columns, by the system's clock; 0 if it has none. */
    /* One per field: VALUE_SKIP for one that the system does not hold, or that could not be read. A reference comes
     * from a port as the parent's key in that system, and the flows then put the hub id in its place. */
    Value *values;
    Fault fault;       /* The first value that could not be read. */
    uint64_t raw_hash; /* With a fault: a hash of the row as it was read. */
    int64_t hub_id;    /* See scouting_run(). */
} Row;

typedef struct {
    Arena *arena; /* Holds the rows and all that they point to. */
    Row *rows;
    size_t count;
    struct Findings *findings; /* Or NULL. See scouting_start(). */
} Rows;

/* One row to write, in the hub's terms. */
typedef struct {
    Operation operation;
    Value key;         /* Update, delete. */
    Value *values;     /* One per field; VALUE_SKIP leaves it out. A reference is the parent's key in the system. */
    Value *computed;   /* One per computed column, or VALUE_SKIP. NULL: none. */
    bool revive;       /* An update that also clears the mark of a soft delete. */
    const char *token; /* See Changes.tokens. */
    const char *tried_after; /* See Changes.tried_after. */
    /* Out. */
    Fault fault;
    Fault harm;   /* Without transactions: the write stands, but a value did not arrive whole. */
    Value holder; /* REASON_DUPLICATE: the key of the row that holds the value, if it can be found. */
    Row stored;   /* Read back, unless there is a fault. ROW_MISSING if there is no such row, as after a delete. */
} Write;
