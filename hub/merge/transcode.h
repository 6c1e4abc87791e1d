/* Between one column's values, as a connector gives and takes them, and one field's canonical values. No I/O.
 *
 * A value goes exact, or rounded to the column's declared precision, or not at all. What can be foreseen is refused by
 * transcode_write(); what only shows in the stored row is found by transcode_harm(). A phrase that is returned is
 * static or in the arena, and follows a value: "is not an integer". NULL says that all is well. */
#pragma once

#include "hub/merge/time_style.h"
#include "hub/model/reject.h"

typedef struct {
    Value from, to;
} Translation;

/* A key of several parts, of which a reference holds one. The others, such as a tenant, are the same for every row. */
typedef struct {
    const Value *parts;
    size_t count, open;
} KeyFrame;

typedef struct {
    Type type;
    const Column *column;
    bool schemaless;
    const Column *key; /* TYPE_REF: the key that the column refers to; at first, the column itself. */
    KeyFrame frame;    /* Empty if that is the whole key. */
    Value scale;
    Value *none, written_none;
    size_t n_none;
    Translation *to_hub, *to_system; /* TYPE_CODE; sorted. */
    size_t n_codes;
    TimeStyle time;
    const char *const *truth; /* TYPE_BOOLEAN: the column's words for false and true, once they are known. */
} Codec;

Codec codec_of(Type type, const Table *table, const Column *column, const System *system);
void codec_set_none(Codec *codec, const Value *none, size_t count, Arena *arena);
void codec_set_codes(Codec *codec, const CodeList *codes, const System *system, Arena *arena);
Type codec_use(const Codec *codec); /* For Shape.types. */

/* Whether the way to write depends on a value of the column, which codec_learn() has not been shown yet. */
bool codec_is_learning(const Codec *codec);
void codec_learn(Codec *codec, Value raw);

const char *transcode_read(const Codec *codec, Value raw, Arena *arena, Value *out);
/* Whether a raw value that is spelled as a canonical one reads as that. */
bool codec_is_plain(const Codec *codec);
const char *transcode_write(const Codec *codec, Value value, Arena *arena, Value *out);
/* `written` came from transcode_write(). What a trigger may do on purpose, such as trimming, is no harm. */
const char *transcode_harm(const Codec *codec, Value written, Value stored, Arena *arena);

/* One text for each value of a key column, however it was spelled or padded. Bytes become hexadecimal. */
Value key_from_raw(const Column *column, Value raw, Arena *arena);
Value key_to_raw(const Column *column, Value key, Arena *arena);
Value reference_to_raw(const Codec *codec, Value key, Arena *arena); /* Null if `key` is outside the codec's frame. */

/* A constant of the mapping file takes the column's type. The first gives bytes that are the same for a constant and a
 * raw value that mean the same; the second, what to write. */
Value constant_comparable(const Column *column, Value value, Arena *arena);
const char *constant_to_raw(const Column *column, Value constant, Arena *arena, Value *out);
