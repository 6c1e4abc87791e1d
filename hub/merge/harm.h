/* What an engine did to a value that it took without complaint. Phrases are as in transcode.h. */
#pragma once

#include "hub/model/table.h"

/* How it spoiled `written`, to judge by what it has `stored`. Neither is VALUE_SKIP. */
const char *harm_find(const Column *column, Type type, Value written, Value stored, Arena *arena);
