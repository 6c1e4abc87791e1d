/* The merge: one system's row into its record, field by field. Pure.
 *
 * 1. A field changed in a system when it differs from that system's shadow, and only then.
 * 2. A change to a field that is still owed to that system is a conflict, and its loser is recorded.
 * 3. A field with no valid shadow is linked: a value beats a null or a blank, and two values are a conflict.
 * 4. After a change of type, a value that equals its shadow by the former type has not changed. */
#pragma once

#include "hub/model/record.h"
#include "hub/model/row.h"

enum { MERGE_MAX_HOPS = 5 };

/* What the merge knows of the binding that the rows come from. */
typedef struct {
    const Binding *binding;
    int64_t now_us;
    int64_t skew_us;     /* The system's clock less the hub's. */
    int64_t position_us; /* Where its last read ended, by its own clock. */
    int64_t counter;     /* The receipt counter that will cover what is merged now. */
    int64_t linked_us;   /* For Link.since_us. */
    bool is_relinking;   /* The hub was restored, so what seems an edit may be a write of its own that it forgot. */
    uint32_t epoch;
    const uint32_t *field_epochs;
    const Retyping *retypings;
} Merge;

typedef enum {
    MERGED_SHADOW = 1,    /* The row differed from its shadow. */
    MERGED_HUB = 2,       /* The record changed. */
    MERGED_BACKWARDS = 4, /* It changed a field with a stamp older than the one that the same system gave before. */
} MergeResult;

/* Whether an edit of the field in that system is taken, rather than put back. */
static inline bool binding_is_source(const Binding *binding, const Field *field)
{
    return binding->sources[field->index].direction & DIRECTION_IMPORT && !field->derived;
}

/* Gives the record a row in the system, with no valid shadow yet. */
void merge_link(const Merge *merge, Records *records, Record *record, Value key);

/* Fills a new record from its first row. */
void merge_first(const Merge *merge, Records *records, Record *record, const Row *row);

/* Merges a live row, whose references are hub ids, and puts or clears its import reject. An edit brings a deleted
 * record back. Returns MergeResult flags. */
unsigned merge_row(const Merge *merge, Records *records, Record *record, const Row *row);

/* Merges the fields that moved in answer to our own write; the others are VALUE_SKIP. */
void merge_answer(const Merge *merge, Records *records, Record *record, const Row *row);

/* Brings a deleted record back against the will of the system that deleted it, and records that. */
void merge_overrule_delete(Records *records, Record *record, const System *winner, const char *why, int64_t now_us);
