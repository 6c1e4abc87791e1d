/* Learns how a table spells its values, from the rows that it has. */
#include <string.h>

#include "hub/base/error.h"
#include "hub/flows/port/sheet.h"

enum { SAMPLE_ROWS = 100 };

void sheet_learn(Sheet *sheet, const Value *const *raws, size_t count)
{
    for (size_t i = 0; i < sheet->n_learners; i++) {
        Tap *tap = sheet->learners[i];
        for (size_t row = 0; row < count && tap->at < sheet->n_read && codec_is_learning(&tap->codec); row++)
            codec_learn(&tap->codec, raws[row] ? raws[row][tap->at] : VALUE_NULL);
    }
}

static bool stamp_is_unknown(const Sheet *sheet)
{
    return sheet->n_learners && sheet->learners[0] == &sheet->changed && codec_is_learning(&sheet->changed.codec);
}

/* The key, then the columns of `learners`. `places` gets where each of those is. */
static Shape sample_shape(const Sheet *sheet, size_t *places, Arena *arena)
{
    Shape shape = sheet_shape(sheet, sheet->n_key);
    Type *uses = arena_array(arena, Type, sheet->n_key + sheet->n_learners);
    shape.columns = arena_array(arena, const Column *, sheet->n_key + sheet->n_learners);
    shape.types = memcpy(uses, sheet->uses, sheet->n_key * sizeof *uses);
    memcpy(shape.columns, sheet->columns, sheet->n_key * sizeof *shape.columns);
    for (size_t i = 0; i < sheet->n_learners; i++) {
        size_t at = sheet->learners[i]->at;
        places[i] = at < sheet->n_key ? at : shape.n_columns++;
        shape.columns[places[i]] = sheet->columns[at];
        uses[places[i]] = sheet->uses[at];
    }
    return shape;
}

/* Blanks and zeros are how some systems spell "never". A number may be a time in a unit that we do not know. */
static bool is_other_data(const Sheet *sheet, Value raw)
{
    if (!raw.data || strspn(raw.data, " 0-.:") == raw.size)
        return false;
    return sheet->stamp_is_field || g_unichar_isalpha(g_utf8_get_char_validated(raw.data, (gssize)raw.size));
}

/* With no limit, it reads until it has met a stamp. */
static bool read_sample(Sheet *sheet, size_t most, size_t *seen, GError **error)
{
    const ConnectorType *type = sheet->connector->type;
    g_autoptr(Arena) arena = arena_new();
    size_t *places = arena_array(arena, size_t, sheet->n_learners);
    Shape shape = sample_shape(sheet, places, arena);
    g_autoptr(Batch) batch = batch_new(shape.n_columns);
    g_autofree char *bookmark = NULL;
    Selection selection = {.bookmark = &bookmark, .most = most};
    Scan *scan = type->scan(sheet->connector, &shape, &selection, error);
    if (!scan)
        return false;
    bool ok = true;
    do {
        batch_clear(batch);
        ok = type->scan_next(scan, batch, error);
        *seen += batch->count;
        for (size_t i = 0; ok && i < sheet->n_learners; i++) {
            Codec *codec = &sheet->learners[i]->codec;
            for (size_t row = 0; row < batch->count && codec_is_learning(codec); row++)
                codec_learn(codec, batch_row(batch, row)[places[i]]);
        }
        for (size_t row = 0; ok && row < batch->count && stamp_is_unknown(sheet); row++)
            sheet->stamp_holds_data |= is_other_data(sheet, batch_row(batch, row)[places[0]]);
    } while (ok && batch->count && !most && stamp_is_unknown(sheet));
    type->scan_close(scan);
    return ok;
}

bool sheet_sample(Sheet *sheet, GError **error)
{
    bool learning = false;
    for (size_t i = 0; i < sheet->n_learners; i++)
        learning |= codec_is_learning(&sheet->learners[i]->codec);
    if (!learning || sheet->sampled || sheet->connector->type->stream)
        return true;
    size_t seen = 0;
    sheet->stamp_holds_data = false;
    sheet->sampled = read_sample(sheet, SAMPLE_ROWS, &seen, error) &&
                     (seen < SAMPLE_ROWS || !stamp_is_unknown(sheet) || read_sample(sheet, 0, &seen, error));
    return sheet->sampled;
}

bool sheet_sample_to_write(Sheet *sheet, Place place, GError **error)
{
    if (!sheet_sample(sheet, error))
        return false;
    if (!sheet->stamp_holds_data || !stamp_is_unknown(sheet))
        return true;
    sheet_error(error, place,
                "column \"%s\" of table \"%s\" holds other data and no time, so it is no modification column",
                sheet->columns[sheet->changed.at]->name, sheet->table->name);
    return error_hint(error, "A write would put the time in it. Name another column in `changed`, or leave that out.");
}
