/* Some fields of a great many records, shown one record at a time. That costs half as much as to load them. */
#pragma once

#include "hub/store/store.h"

typedef struct {
    const Entity *entity;
    const FieldList *only; /* As for Records. */
    /* The record holds only during the call, in which the store cannot be used. Bytes may lack their final NUL. */
    void (*see)(const Record *record, void *data);
    void *data;
} Survey;

/* Shows the records after id `*after`, in order: at most `most`. It leaves the last one's id there. */
bool store_survey(Store *store, const Survey *survey, int64_t *after, size_t most, GError **error);

void survey_show(const Survey *survey, const Records *records);
