#include "hub/cli/pages.h"

#include <inttypes.h>
#include <stdio.h>

static void print_entries(json_object *entries, bool are_first)
{
    for (size_t i = 0; i < json_count(entries); i++)
        printf("%c%s", are_first && !i ? '[' : ',', json_write(json_at(entries, i)));
}

bool pages_show(const Call *call, const Pages *pages, GError **error)
{
    if (pages->after < 0 || pages->limit < 0)
        return call_misuse(call, error, "--after and --limit cannot be negative");
    g_autoptr(Store) store = store_open(call->mapping, STORE_READ, error);
    if (!store)
        return false;
    int64_t shown = 0, most = page_limit((Page){.limit = pages->limit});
    Page page = {.after = pages->after};
    while (shown < most) {
        page.limit = MIN(most - shown, PAGE_MOST);
        g_autoptr(json_object) entries = pages->read(store, page, error);
        if (!entries)
            return false;
        size_t count = json_count(entries);
        if (call->json)
            print_entries(entries, !shown);
        else if (count)
            pages->render(entries);
        shown += (int64_t)count;
        if ((int64_t)count < page.limit)
            break;
        page.after = json_get_int(json_at(entries, count - 1), "id");
    }
    if (call->json)
        puts(shown ? "]" : "[]");
    else if (!shown)
        print_line("%s", pages->when_empty);
    else if (shown == most)
        print_line("There may be more: add --after %" PRId64 ", or --limit 0 for all.", page.after);
    return true;
}
