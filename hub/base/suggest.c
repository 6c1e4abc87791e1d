/* The nearest valid spelling of a name. */
#include <string.h>

#include "hub/base/error.h"

enum { LONGEST_COMPARED = 80, MOST_LISTED = 24 };

/* Counts letters added, dropped, changed or swapped with a neighbour, whatever their case. */
static size_t slips_between(const char *a, const char *b)
{
    size_t n = MIN(strlen(a), LONGEST_COMPARED);
    size_t m = MIN(strlen(b), LONGEST_COMPARED);
    size_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= n; i++) {
        for (size_t k = 0; k <= m; k++) {
            if (i == 0 || k == 0) {
                cost[i][k] = i + k;
                continue;
            }
            size_t best = cost[i - 1][k - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[k - 1]));
            best = MIN(best, MIN(cost[i - 1][k], cost[i][k - 1]) + 1);
            if (i > 1 && k > 1 && a[i - 1] == b[k - 2] && a[i - 2] == b[k - 1])
                best = MIN(best, cost[i - 2][k - 2] + 1);
            cost[i][k] = best;
        }
    }
    return cost[n][m];
}

static const char *nearest(const char *typed, const GPtrArray *names)
{
    const char *best = NULL;
    size_t fewest = MAX(1, (strlen(typed) + 1) / 3) + 1;
    for (guint i = 0; i < names->len; i++) {
        g_assert(names->pdata[i]);
        size_t slips = slips_between(typed, names->pdata[i]);
        if (slips < fewest) {
            fewest = slips;
            best = names->pdata[i];
        }
    }
    /* Failing a slip, a name that was cut short or drawn out: "int", "customers_old". */
    for (guint i = 0; !best && i < names->len; i++) {
        size_t shared = MIN(strlen(typed), strlen(names->pdata[i]));
        if (shared >= 3 && g_ascii_strncasecmp(typed, names->pdata[i], shared) == 0)
            best = names->pdata[i];
    }
    return best;
}

bool error_suggest(GError **error, const char *typed, const GPtrArray *names)
{
    const char *best = nearest(typed, names);
    if (best)
        return error_hint(error, "Did you mean \"%s\"?", best);
    if (names->len == 0 || names->len > MOST_LISTED)
        return false;
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < names->len; i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", (const char *)names->pdata[i]);
    return error_hint(error, "The choices are: %s.", list->str);
}
