#include "hub/merge/transcode.h"

#include "hub/merge/fit.h"
#include "hub/merge/harm.h"
#include "hub/model/decimal.h"
#include "hub/model/hex.h"
#include "hub/model/key.h"

enum { UUID_BYTES = 16, UUID_DIGITS = 32, UUID_TEXT = 36 };

static const char *const truths[][2] = {
    {"0", "1"}, {"false", "true"}, {"False", "True"}, {"FALSE", "TRUE"}, {"f", "t"},    {"F", "T"},    {"n", "y"},
    {"N", "Y"}, {"no", "yes"},     {"No", "Yes"},     {"NO", "YES"},     {"off", "on"}, {"OFF", "ON"},
};
enum { TRUTH_DIGITS, TRUTH_WORDS };

static Value unpad(const Column *column, Value raw, Arena *arena)
{
    if (!column->padded || column->type == TYPE_BYTES || !raw.size || raw.data[raw.size - 1] != ' ')
        return raw;
    while (raw.size && raw.data[raw.size - 1] == ' ')
        raw.size--;
    return value_copy(arena, raw);
}

static Value without_hyphens(Value uuid, Arena *arena)
{
    char *text = arena_text(arena, uuid.size);
    size_t size = 0;
    for (size_t i = 0; i < uuid.size; i++) {
        if (uuid.data[i] != '-')
            text[size++] = uuid.data[i];
    }
    text[size] = '\0';
    return (Value){text, size};
}

/* What is not hexadecimal stays as it is. */
static Value from_hex(Value text, Arena *arena)
{
    Value digits = without_hyphens(text, arena);
    if (digits.size % 2 || strspn(digits.data, "0123456789abcdefABCDEF") != digits.size)
        return text;
    return hex_decode(arena, digits);
}

/* What is not of the column's type stays as it is. */
static Value respell(const Column *column, Value raw, Arena *arena)
{
    Type type = column->type;
    if (type == TYPE_TEXT || type == TYPE_ANY || type == TYPE_JSON)
        return unpad(column, raw, arena);
    if (!value_parse(type, raw, NULL, arena, &raw) && type == TYPE_DECIMAL)
        return decimal_trim(arena, raw);
    return raw;
}

Value key_from_raw(const Column *column, Value raw, Arena *arena)
{
    if (!raw.data)
        return VALUE_NULL;
    if (column->type == TYPE_BYTES)
        return hex_encode(arena, raw);
    /* An engine that does not hold a value to its type finds it only by the very text that it stores. */
    return column->enforced || column->type == TYPE_INTEGER ? respell(column, raw, arena) : raw;
}

Value key_to_raw(const Column *column, Value key, Arena *arena)
{
    return key.data && column->type == TYPE_BYTES ? from_hex(key, arena) : key;
}

static Value frame_key(const KeyFrame *frame, Value part, Arena *arena)
{
    if (!frame->count)
        return part;
    Value *parts = memcpy(arena_array(arena, Value, frame->count), frame->parts, frame->count * sizeof *parts);
    parts[frame->open] = part;
    return key_join(arena, parts, frame->count);
}

Value reference_to_raw(const Codec *codec, Value key, Arena *arena)
{
    const KeyFrame *frame = &codec->frame;
    if (frame->count) {
        Value *parts = arena_array(arena, Value, frame->count);
        if (!key_split(arena, key, parts, frame->count) ||
            !value_same_bytes(frame_key(frame, parts[frame->open], arena), key))
            return VALUE_NULL;
        key = parts[frame->open];
    }
    return key_to_raw(codec->column, key, arena);
}

static Value truth_as_digit(const Column *column, Value value)
{
    if (column->type != TYPE_INTEGER && column->type != TYPE_DECIMAL && column->type != TYPE_BOOLEAN)
        return value;
    if (value_is_word(value, "true"))
        return value_of("1");
    return value_is_word(value, "false") ? value_of("0") : value;
}

Value constant_comparable(const Column *column, Value value, Arena *arena)
{
    return value.data ? respell(column, truth_as_digit(column, value), arena) : VALUE_NULL;
}

const char *constant_to_raw(const Column *column, Value constant, Arena *arena, Value *out)
{
    *out = constant;
    if (!constant.data)
        return NULL;
    constant = truth_as_digit(column, constant);
    Type type = TYPE_TEXT;
    if ((column->type == TYPE_INTEGER || column->type == TYPE_DECIMAL) &&
        !value_parse(column->type, constant, NULL, arena, &constant))
        type = column->type;
    return fit_value(column, type, constant, arena, out);
}

/* NULL unless the column's type tells, as BIT(1) and ENUM('N','Y') do. */
static const char *const *declared_truth(const Column *column)
{
    if (column->type != TYPE_TEXT || g_str_has_prefix(column->declared, "bit"))
        return truths[column->type == TYPE_JSON ? TRUTH_WORDS : TRUTH_DIGITS];
    for (size_t i = 0; i < G_N_ELEMENTS(truths); i++) {
        g_autofree char *no = g_strdup_printf("'%s'", truths[i][0]);
        g_autofree char *yes = g_strdup_printf("'%s'", truths[i][1]);
        if (strstr(column->declared, no) && strstr(column->declared, yes))
            return truths[i];
    }
    return NULL;
}

Codec codec_of(Type type, const Table *table, const Column *column, const System *system)
{
    Codec codec = {.type = type, .column = column, .schemaless = table->schemaless, .key = column};
    if (type_is_moment(type))
        codec.time = time_style_of(column, system->zone, table->schemaless);
    if (table->schemaless)
        codec.truth = truths[TRUTH_WORDS];
    else if (column->enforced && type == TYPE_BOOLEAN)
        codec.truth = declared_truth(column);
    return codec;
}

void codec_set_none(Codec *codec, const Value *none, size_t count, Arena *arena)
{
    codec->none = arena_array(arena, Value, count);
    codec->n_none = count;
    for (size_t i = 0; i < count; i++)
        codec->none[i] = constant_comparable(codec->column, none[i], arena);
    codec->written_none = count ? truth_as_digit(codec->column, none[0]) : VALUE_NULL;
}

static int compare_translations(const void *a, const void *b)
{
    return value_compare(TYPE_TEXT, ((const Translation *)a)->from, ((const Translation *)b)->from);
}

void codec_set_codes(Codec *codec, const CodeList *codes, const System *system, Arena *arena)
{
    codec->n_codes = codes->n_codes;
    codec->to_hub = arena_array(arena, Translation, codes->n_codes + 1);
    codec->to_system = arena_array(arena, Translation, codes->n_codes + 1);
    for (size_t i = 0; i < codes->n_codes; i++) {
        Value code = value_of(codes->codes[i]);
        Value spelling = value_of(codes->spellings[system->index][i]);
        codec->to_hub[i] = (Translation){constant_comparable(codec->column, spelling, arena), code};
        codec->to_system[i] = (Translation){code, spelling};
    }
    qsort(codec->to_hub, codes->n_codes, sizeof(Translation), compare_translations);
    qsort(codec->to_system, codes->n_codes, sizeof(Translation), compare_translations);
}

static const char *translate(const Translation *sorted, size_t count, Value from, Value *to)
{
    const Translation *found =
        bsearch(&(Translation){.from = from}, sorted, count, sizeof *sorted, compare_translations);
    if (!found)
        return "is not in the code list";
    *to = found->to;
    return NULL;
}

Type codec_use(const Codec *codec)
{
    Type held = codec->column->type;
    if (codec->column->enforced && held != TYPE_ANY)
        return held;
    if (codec->type == TYPE_BYTES || (held == TYPE_BYTES && (codec->type == TYPE_UUID || codec->type == TYPE_REF)))
        return TYPE_BYTES;
    if (held == TYPE_TEXT)
        return TYPE_TEXT;
    if (codec->type == TYPE_REF || codec->type == TYPE_CODE)
        return held == TYPE_INTEGER ? TYPE_INTEGER : TYPE_ANY;
    if (type_is_moment(codec->type) || (codec->type == TYPE_BOOLEAN && !codec->schemaless))
        return TYPE_ANY;
    return codec->scale.data && codec->type == TYPE_INTEGER ? TYPE_DECIMAL : codec->type;
}

bool codec_is_learning(const Codec *codec)
{
    return type_is_moment(codec->type) ? !codec->time.known : codec->type == TYPE_BOOLEAN && !codec->truth;
}

static bool is_none(const Codec *codec, Value raw, Arena *arena)
{
    Value comparable = constant_comparable(codec->column, raw, arena);
    for (size_t i = 0; i < codec->n_none; i++) {
        if (value_same_bytes(codec->none[i], comparable))
            return true;
    }
    return false;
}

void codec_learn(Codec *codec, Value raw)
{
    if (!raw.data)
        return;
    g_autoptr(Arena) arena = arena_new();
    raw = unpad(codec->column, raw, arena);
    if (is_none(codec, raw, arena))
        return;
    if (type_is_moment(codec->type)) {
        time_style_learn(&codec->time, raw);
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(truths); i++) {
        if (strcmp(raw.data, truths[i][0]) == 0 || strcmp(raw.data, truths[i][1]) == 0)
            codec->truth = truths[i];
    }
}

/* An engine that keeps decimals as floats forgets the zeros that the column declares. */
static Value pad_fraction(const Column *column, Value number, Arena *arena)
{
    const char *point = memchr(number.data, '.', number.size);
    int missing = column->scale - (point ? (int)(number.data + number.size - point) - 1 : 0);
    if (missing <= 0 || !decimal_is_finite(number))
        return number;
    size_t size = number.size + !point + (size_t)missing;
    char *text = memset(arena_text(arena, size), '0', size);
    text[number.size] = point ? '0' : '.';
    return (Value){memcpy(text, number.data, number.size), size};
}

static const char *read_number(const Codec *codec, Value raw, Arena *arena, Value *out)
{
    const Column *column = codec->column;
    if (column->type == TYPE_BOOLEAN)
        raw = truth_as_digit(column, respell(column, raw, arena));
    if (codec->scale.data) {
        const char *problem = value_parse(TYPE_DECIMAL, raw, NULL, arena, &raw);
        if (problem)
            return problem;
        raw = decimal_divide(arena, raw, codec->scale);
    }
    const char *problem = value_parse(codec->type, raw, NULL, arena, out);
    if (!problem && !column->enforced && column->type == TYPE_DECIMAL && codec->type == TYPE_DECIMAL)
        *out = pad_fraction(column, *out, arena);
    return problem;
}

static const char *read_reference(const Codec *codec, Value raw, Arena *arena, Value *out)
{
    *out = key_from_raw(codec->column, raw, arena);
    const Column *key = codec->key;
    if (key != codec->column && key->type != TYPE_BYTES && (key->type != codec->column->type || key->padded))
        *out = key_from_raw(key, *out, arena);
    *out = frame_key(&codec->frame, *out, arena);
    if (codec->column->type == TYPE_INTEGER && codec->column->enforced)
        return NULL;
    return memchr(out->data, '\0', out->size) ? "has a NUL, which no key may"
                                              : value_parse(TYPE_TEXT, *out, NULL, arena, out);
}

const char *transcode_read(const Codec *codec, Value raw, Arena *arena, Value *out)
{
    const Column *column = codec->column;
    if (!raw.data || (codec->n_none && is_none(codec, raw, arena))) {
        *out = VALUE_NULL;
        return NULL;
    }
    raw = unpad(column, raw, arena);
    switch (codec->type) {
    case TYPE_TEXT:
        if (column->enforced && column->type != TYPE_TEXT)
            value_parse(column->type, raw, NULL, arena, &raw);
        break;
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
    case TYPE_FLOAT:
        return read_number(codec, raw, arena, out);
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return time_read(&codec->time, codec->type, codec->scale, raw, arena, out);
    case TYPE_UUID:
        raw = column->type == TYPE_BYTES && raw.size == UUID_BYTES ? hex_encode(arena, raw) : raw;
        break;
    case TYPE_REF:
        return read_reference(codec, raw, arena, out);
    case TYPE_CODE:
        return translate(codec->to_hub, codec->n_codes, constant_comparable(column, raw, arena), out);
    default:
        break;
    }
    return value_parse(codec->type, raw, NULL, arena, out);
}

bool codec_is_plain(const Codec *codec)
{
    const Column *column = codec->column;
    bool is_plain_key = column->type == TYPE_INTEGER && codec->key->type == TYPE_INTEGER && !codec->frame.count;
    return column->enforced && !column->padded && !codec->n_none && !codec->scale.data &&
           (codec->type == TYPE_REF ? is_plain_key : codec->type == column->type);
}

static const char *write_number(const Codec *codec, Value value, Arena *arena, Value *out)
{
    if (!codec->scale.data)
        return fit_value(codec->column, codec->type, value, arena, out);
    value_parse(TYPE_DECIMAL, value, NULL, arena, &value);
    return fit_value(codec->column, TYPE_DECIMAL, decimal_multiply(arena, value, codec->scale), arena, out);
}

static const char *write_moment(const Codec *codec, Value value, Arena *arena, Value *out)
{
    const char *problem = time_write(&codec->time, codec->type, codec->scale, value, arena, out);
    if (problem || codec->time.native)
        return problem;
    bool counted = codec->type != TYPE_DATE && (codec->time.unit_us || codec->scale.data);
    return fit_value(codec->column, counted ? TYPE_DECIMAL : TYPE_TEXT, *out, arena, out);
}

static Value spell_truth(const Codec *codec, Value value)
{
    const Column *column = codec->column;
    bool has_room = column->type == TYPE_TEXT && (!column->length || column->length >= (int64_t)strlen("false"));
    const char *const *words = codec->truth ? codec->truth : truths[has_room ? TRUTH_WORDS : TRUTH_DIGITS];
    return value_of(words[value.data[0] == 't']);
}

static Value spell_uuid(const Column *column, Value value, Arena *arena)
{
    if (column->type == TYPE_BYTES)
        return from_hex(value, arena);
    return column->length >= UUID_DIGITS && column->length < UUID_TEXT ? without_hyphens(value, arena) : value;
}

const char *transcode_write(const Codec *codec, Value value, Arena *arena, Value *out)
{
    const Column *column = codec->column;
    if (!value.data) {
        *out = codec->written_none;
        return NULL;
    }
    switch (codec->type) {
    case TYPE_INTEGER:
    case TYPE_DECIMAL:
    case TYPE_FLOAT:
        return write_number(codec, value, arena, out);
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return write_moment(codec, value, arena, out);
    case TYPE_BOOLEAN:
        *out = spell_truth(codec, value);
        return NULL;
    case TYPE_UUID:
        return fit_value(column, TYPE_UUID, spell_uuid(column, value, arena), arena, out);
    case TYPE_REF:
        value = reference_to_raw(codec, value, arena);
        return value.data ? fit_value(column, TYPE_REF, value, arena, out) : "is the key of a row outside `where`";
    case TYPE_CODE: {
        const char *problem = translate(codec->to_system, codec->n_codes, value, &value);
        return problem ? problem : constant_to_raw(column, value, arena, out);
    }
    default:
        return fit_value(column, codec->type, value, arena, out);
    }
}

const char *transcode_harm(const Codec *codec, Value written, Value stored, Arena *arena)
{
    const Column *column = codec->column;
    if (value_is_skip(written) || value_is_skip(stored) || value_same_bytes(written, stored))
        return NULL;
    Type type = codec->type == TYPE_REF || codec->type == TYPE_CODE ? TYPE_TEXT : codec->type;
    /* Text that goes into a column of another type is that type's to spell: 14:00:00.0 is not cut to 14:00:00. */
    if (type == TYPE_TEXT && column->enforced && column->type != TYPE_TEXT && column->type != TYPE_FLOAT)
        type = column->type;
    return harm_find(column, type, written, stored, arena);
}
