#include "hub/search/bridges.h"

#include "hub/search/numbering.h"

enum {
    SURE_WEIGHT = 7,    /* Above 0.99. */
    BRIDGED_PRIOR = -3, /* Their own fields must be eight times likelier for one thing than for two. */
    MOST_SPOKES = 16,   /* For one row, which bounds the work. */
};

typedef struct {
    uint32_t centre, end;
    float weight;
} Spoke;

static int by_centre_then_weight(const void *a, const void *b)
{
    const Spoke *first = a, *second = b;
    if (first->centre != second->centre)
        return first->centre < second->centre ? -1 : 1;
    return (first->weight < second->weight) - (first->weight > second->weight);
}

static uint64_t pair_hash(uint32_t a, uint32_t b)
{
    return ((uint64_t)a << 32 | b) * HASH_SPREAD;
}

static void bridge(Pairs *pairs, Numbering *places, const Model *model, uint32_t one, uint32_t other)
{
    uint32_t a = MIN(one, other), b = MAX(one, other);
    uint32_t place = numbering_of(places, pair_hash(a, b));
    bool is_new = place == pairs_count(pairs);
    Pair *pair = is_new ? pairs_add(pairs, a, b) : pairs_at(pairs, place);
    if (!is_new && (pair->bridged || pair->weight >= SURE_WEIGHT))
        return;
    double own = pair_weigh(pairs, pair, model, NULL);
    pair->weight = (float)MAX(own, MIN(own - model->prior + BRIDGED_PRIOR, SURE_WEIGHT - 1));
    pair->bridged = pair->weight > (float)own;
}

void bridges_add(Pairs *pairs, const Model *model)
{
    g_autoptr(Numbering) places = numbering_new();
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(Spoke));
    for (size_t i = 0; i < pairs_count(pairs); i++) {
        const Pair *pair = pairs_at(pairs, i);
        numbering_of(places, pair_hash(pair->a, pair->b));
        Spoke both[] = {{pair->a, pair->b, pair->weight}, {pair->b, pair->a, pair->weight}};
        if (pair->weight >= SURE_WEIGHT)
            g_array_append_vals(all, both, 2);
    }
    g_array_sort(all, by_centre_then_weight);

    const Spoke *spokes = (const Spoke *)(void *)all->data;
    for (size_t first = 0, at = 0; at < all->len; at++) {
        if (spokes[at].centre != spokes[first].centre)
            first = at;
        for (size_t firmer = first; firmer < at && at - first < MOST_SPOKES; firmer++)
            bridge(pairs, places, model, spokes[firmer].end, spokes[at].end);
    }
}
