/* How alike two records are, field by field. A record is an array of phrases, with NULL for an empty field. */
#pragma once

#include "hub/model/mapping.h"
#include "hub/search/phrase.h"

typedef enum {
    LEVEL_EXACT,
    LEVEL_SLIP,    /* One typing slip, day and month swapped, or the same words in another order. */
    LEVEL_NUMBER,  /* One slip, among the digits of a text: often the next model or the next door. */
    LEVEL_CLOSE,   /* A few slips. */
    LEVEL_PART,    /* One is the other, shortened. */
    LEVEL_SWAPPED, /* Two fields hold each other's values. */
    LEVEL_MOVED,   /* The value is in another field. */
    LEVEL_ALIKE,   /* Most of what is rare in them is shared. */
    LEVEL_INITIAL, /* One is the other's first letter. */
    LEVEL_FAINT,   /* Some of it is. */
    LEVEL_DIFFERENT,
    LEVEL_MISSING,
} Level;

#define LEVEL_COUNT LEVEL_MISSING /* Those that are evidence. */

typedef struct {
    uint8_t level;
    uint8_t other; /* The second record's field that this one of the first was compared with. */
} Agreement;

const char *level_name(Level level);

Level compare_phrases(const Phrase *a, const Phrase *b);
/* Fills one agreement per field. Each value counts once, in its own field or in another. */
void compare_records(Phrase *const *a, Phrase *const *b, size_t n_fields, Agreement *agreements);
