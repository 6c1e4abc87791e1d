/* Two bindings of an entity that lead to one table, however their systems' URLs are spelled. */
#pragma once

#include "hub/model/mapping.h"
#include "hub/model/table.h"

/* `tables` has one for each of the entity's bindings, or NULL. ERROR_USAGE if a table would be copied into itself. */
bool twins_check(const Entity *entity, const Table *const *tables, GError **error);
/* Whether `reader` would import the rows that `writer` inserts, if they had one table. */
bool twins_reads_inserts(const Binding *reader, const Binding *writer);
