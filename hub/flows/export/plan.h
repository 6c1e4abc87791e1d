/* What the steps of shipment_plan() share. */
#pragma once

#include "hub/flows/export/shipment.h"

typedef struct {
    Flow *flow;
    Shipment *shipment;
    Record **records;     /* One per write. */
    GPtrArray *newcomers; /* Records that are to be inserted. */
    bool *writable;       /* Per field. */
    Value *values;        /* Room for those of every write. */
} Plan;

/* Puts the parents' keys in place of their ids, and takes out the writes that must wait for a parent. */
bool plan_references(Plan *plan, GError **error);
