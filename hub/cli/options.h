/* What GLib's option parser lets pass or explains poorly. */
#pragma once

#include "hub/base/error.h"

/* Fails on a long option that is in none of `tables` (up to a NULL), naming the nearest; and on a value given to one
 * that takes none, since GLib would read --yes=no as --yes. */
bool options_vet(char *const *words, const GOptionEntry *const *tables, GError **error);
