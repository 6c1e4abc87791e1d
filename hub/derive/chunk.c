#include "hub/derive/chunk.h"

#include "hub/derive/pack.h"

void chunk_write(GString *out, uint64_t layout, Value actor, const Visit *visits, size_t count)
{
    size_t settled = 0;
    while (settled < count && visits[settled].settled)
        settled++;
    pack_number(out, layout);
    pack_value(out, actor);
    pack_number(out, settled);
    const Visit *last = &(Visit){0};
    for (const Visit *visit = visits; visit < visits + count; last = visit++) {
        pack_difference(out, visit->at_us, last->at_us);
        pack_difference(out, visit->id, last->id);
        pack_difference(out, visit->row, last->row);
        pack_bytes(out, visit->carried.data, visit->carried.size);
    }
}

bool chunk_read(Value chunk, uint64_t *layout, Value *actor, GArray *visits)
{
    *layout = unpack_number(&chunk);
    *actor = unpack_value(&chunk);
    uint64_t settled = unpack_number(&chunk);
    Visit visit = {0};
    for (uint64_t i = 0; chunk.size; i++) {
        visit.at_us = unpack_difference(&chunk, visit.at_us);
        visit.id = unpack_difference(&chunk, visit.id);
        visit.row = unpack_difference(&chunk, visit.row);
        visit.carried = unpack_bytes(&chunk);
        visit.settled = i < settled;
        g_array_append_val(visits, visit);
    }
    return chunk.data && actor->data;
}
