/* Prints a long list a page at a time, so that memory does not grow with it. */
#pragma once

#include "hub/cli/command.h"
#include "hub/service/page.h"
#include "hub/store/store.h"

typedef struct {
    json_object *(*read)(Store *store, Page page, GError **error);
    void (*render)(json_object *entries); /* Called for each page that has any. */
    const char *when_empty;
    gint64 after, limit; /* From the options of those names. A limit of 0 is none. */
} Pages;

bool pages_show(const Call *call, const Pages *pages, GError **error);
