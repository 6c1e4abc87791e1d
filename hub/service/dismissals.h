/* Pairs of records that a steward has said are different things. */
#pragma once

#include "hub/service/json.h"
#include "hub/store/store.h"

/* `first` and `second` name rows. Gives {a, b}, their hub ids. */
json_object *dismissals_add(const Mapping *mapping, const Entity *entity, const char *first, const char *second,
                            GError **error);

/* An entity's, for dismissals_hold(). `absorbed` is that of its Roll. */
GArray *dismissals_load(Store *store, const Entity *entity, GArray *absorbed, GError **error);
bool dismissals_hold(GArray *dismissals, int64_t a, int64_t b);
