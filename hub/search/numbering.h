/* Numbers 64-bit hashes from 0, in the order in which they are first seen, with no allocation for each. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Numbering Numbering;

Numbering *numbering_new(void);
void numbering_free(Numbering *numbering);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Numbering, numbering_free)

uint32_t numbering_of(Numbering *numbering, uint64_t hash);
/* Asking early for the places of several hashes lets the waits for memory overlap. */
void numbering_prefetch(const Numbering *numbering, uint64_t hash);
uint32_t numbering_count(const Numbering *numbering);
