/* What a port can tell about its table, and about a write, without making one. */
#pragma once

#include "hub/flows/port/port.h"

bool port_survey(Port *port, GError **error); /* Fills in the details of port_table(). */

/* The column that holds the field's value, which may be in a side or lookup table; NULL if there is none. */
const Column *port_value_column(const Port *port, const Field *field);
/* The field that is mapped to a column of the binding's own table, or NULL. */
const Field *port_column_field(const Port *port, const Column *column);
Names port_key_names(const Port *port, Arena *arena);
const Column *port_changed_column(const Port *port); /* Or NULL. */

typedef enum {
    FILLING_NONE,     /* An insert leaves the column out. */
    FILLING_FIELD,    /* With a field's value, where the record has one. */
    FILLING_CONSTANT, /* With the same value in every row. */
    FILLING_MADE,     /* With a stamp, a UUID, the key or a template. */
} Filling;
Filling port_filling(const Port *port, const Column *column);

/* While it is set, hears of every fault of each live row that is read, and not only of its first. */
typedef void (*FaultWatcher)(void *data, Value key, Fault fault, Value raw);
void port_watch_faults(Port *port, FaultWatcher watcher, void *data);

typedef struct {
    Value value; /* Null is not tried. */
    /* Out. */
    Fault fault;
    Value back; /* Without a fault: what reading the column would then give. */
} Rehearsal;
/* Finds what would become of some values of a field that the port writes, short of what only the engine knows. */
bool port_rehearse(Port *port, const Field *field, Rehearsal *rehearsals, size_t count, Arena *arena, GError **error);

/* Gives each write the fault, if any, that rehearsing its values finds. */
bool port_rehearse_writes(Port *port, Write *writes, size_t count, Arena *arena, GError **error);

typedef struct Draft Draft;
/* Of each write, only `operation` and `values` count; one with no values is passed over. All lives in `arena`. */
const Draft *port_draft(Port *port, const Write *writes, size_t count, Arena *arena, GError **error);
/* The writes of a draft that a rule can judge: those that leave none of its columns to the system. */
typedef struct {
    Shape shape;
    Batch *rows;
    size_t *origins;    /* Each row's place among the writes. */
    const Column *open; /* One for want of which an insert was left out, or NULL. */
} Trial;
Trial draft_trial(const Draft *draft, Names columns, bool only_inserts);
void trial_clear(Trial *trial);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)
const char *trial_describe(const Trial *trial, size_t row); /* low = "9", high = "1" */
