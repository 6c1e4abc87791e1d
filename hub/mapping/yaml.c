/* YAML text to a tree. libyaml's events are used, not its documents, so that a limit stops the reading at once. */
#include <yaml.h>

#include "hub/mapping/sections.h"

typedef struct {
    Reader *reader;
    const char *file, *bytes;
    size_t size;
    yaml_parser_t parser;
    yaml_event_t event;
    GHashTable *anchors;
} Document;

static Place place_of(const Document *document, yaml_mark_t mark)
{
    return (Place){document->file, (int)mark.line + 1, (int)mark.column + 1};
}

static void fail_encoding(Document *document)
{
    const yaml_parser_t *parser = &document->parser;
    size_t unit = parser->encoding == YAML_UTF8_ENCODING ? 1 : 2;
    Place place = {document->file, 1, 1};
    for (size_t i = parser->encoding == YAML_UTF16BE_ENCODING; i < parser->problem_offset; i += unit) {
        place.column = document->bytes[i] == '\n' ? 1 : place.column + 1;
        place.line += document->bytes[i] == '\n';
    }
    reader_fail(document->reader, place, "Save the file as UTF-8.", "this is not UTF-8 text: %s", parser->problem);
}

/* YAML does not take one for a space, and may stumble on the line after it. */
static bool find_no_break_space(const Document *document, Place *place)
{
    g_autofree char *text = g_utf8_make_valid(document->bytes, (gssize)document->size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", place->line + 1);
    for (int line = MIN(place->line, (int)g_strv_length(lines)); line > MAX(place->line - 2, 0); line--) {
        const char *found = strstr(lines[line - 1], ":\u00a0");
        if (found) {
            *place = (Place){place->file, line, (int)g_utf8_pointer_to_offset(lines[line - 1], found) + 2};
            return true;
        }
    }
    return false;
}

static void fail_syntax(Document *document)
{
    const yaml_parser_t *parser = &document->parser;
    Place place = place_of(document, parser->problem_mark);
    bool at_tab = parser->error == YAML_SCANNER_ERROR && parser->buffer.pointer < parser->buffer.last &&
                  *parser->buffer.pointer == '\t';
    if (at_tab) {
        reader_fail(document->reader, place, "Indent with spaces.", "YAML does not allow a tab here");
        return;
    }
    if (find_no_break_space(document, &place)) {
        reader_fail(document->reader, place, "Type the space again.", "YAML does not allow a no-break space here");
        return;
    }
    place_error(&document->reader->error, place, "not valid YAML: %s", parser->problem);
    if (parser->context)
        error_detail(&document->reader->error, "Found %s that starts at line %zu.", parser->context,
                     parser->context_mark.line + 1);
    error_hint(&document->reader->error, "Check the indentation. Put quotes around a value that holds \": \", starts "
                                         "with a sign such as @ or %%, or has ${NAME} inside { } or [ ].");
}

static bool advance(Document *document)
{
    yaml_event_delete(&document->event);
    if (document->reader->error)
        return false;
    if (yaml_parser_parse(&document->parser, &document->event))
        return true;
    if (document->parser.error == YAML_READER_ERROR)
        fail_encoding(document);
    else
        fail_syntax(document);
    return false;
}

static bool spend(Reader *reader, Place place, size_t nodes, size_t bytes)
{
    reader->nodes += nodes;
    reader->bytes += bytes;
    return reader_allows(reader, place, reader->nodes, MAPPING_MAX_NODES,
                         "keys and values, with aliases written out") &&
           reader_allows(reader, place, reader->bytes, MAPPING_MAX_BYTES, "bytes of text, with aliases written out");
}

/* `text` is just past a "${". Returns what follows the "}". */
static const char *append_variable(Reader *reader, Place place, const char *text, GString *out)
{
    size_t size = strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
    if (size == 0 || text[size] != '}') {
        reader_fail(reader, place, "Write $${ for the text ${ itself.", "\"${\" does not start a ${NAME}");
        return "";
    }
    g_autofree char *name = g_strndup(text, size);
    const char *value = g_getenv(name);
    if (!value)
        reader_fail(reader, place, "Set it where navette starts; cron and systemd do not read your shell's profile.",
                    "the environment variable %s is not set", name);
    else if (!g_utf8_validate(value, -1, NULL))
        reader_fail(reader, place, NULL, "the environment variable %s is not UTF-8 text", name);
    else
        g_string_append(out, value);
    return text + size + 1;
}

static const char *expand(Reader *reader, Place place, const char *text)
{
    g_autoptr(GString) out = g_string_new(NULL);
    while (*text && !reader->error && out->len <= MAPPING_MAX_BYTES) {
        if (strncmp(text, "$${", 3) == 0) {
            g_string_append(out, "${");
            text += 3;
        } else if (strncmp(text, "${", 2) == 0) {
            text = append_variable(reader, place, text + 2, out);
        } else {
            g_string_append_c(out, *text++);
        }
    }
    return arena_copy(reader->arena, out->str, out->len);
}

/* Word processors and web pages slip these in, and YAML takes them for part of the text. */
static void check_pasted(Reader *reader, Place place, const char *text)
{
    const char *end = text + strlen(text);
    gunichar edges[] = {g_utf8_get_char(text), g_utf8_get_char(g_utf8_prev_char(end))};
    for (size_t i = 0; i < G_N_ELEMENTS(edges); i++)
        if (g_unichar_isspace(edges[i]) || g_unichar_type(edges[i]) == G_UNICODE_FORMAT)
            reader_fail(reader, place, "Type the spaces here again, or put quotes around the text if it is meant.",
                        "this starts or ends with a no-break space or an invisible character (U+%04X)", edges[i]);
    if (g_unichar_type(edges[0]) == G_UNICODE_INITIAL_PUNCTUATION)
        reader_fail(reader, place, "Use straight quotes: \" or '.", "YAML does not read curly quotes as quotes");
}

static void fill_scalar(Document *document, Node *node, bool is_key)
{
    Reader *reader = document->reader;
    const char *text = (const char *)document->event.data.scalar.value;
    const char *tag = (const char *)document->event.data.scalar.tag;
    bool plain = document->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE && g_strcmp0(tag, YAML_STR_TAG) != 0;
    if (strlen(text) != document->event.data.scalar.length || !g_utf8_validate(text, -1, NULL)) {
        reader_fail(reader, node->place, NULL, "text in the mapping cannot hold a NUL or half a character");
        return;
    }
    if (tag && !g_strv_contains((Words){YAML_STR_TAG, YAML_INT_TAG, YAML_FLOAT_TAG, YAML_BOOL_TAG, NULL}, tag))
        reader_fail(reader, node->place,
                    "Put quotes around text that starts with \"!\". ${NAME} reads the environment.",
                    "YAML tags have no meaning here");
    if (plain && *text)
        check_pasted(reader, node->place, text);
    node->kind = NODE_SCALAR;
    node->merges = plain && strcmp(text, "<<") == 0;
    if (plain && !is_key && (strcmp(text, "null") == 0 || strcmp(text, "~") == 0))
        node->kind = NODE_NULL;
    else if (plain && !*text)
        node->kind = NODE_BLANK;
    else
        node->text = is_key ? arena_copy(reader->arena, text, strlen(text)) : expand(reader, node->place, text);
    node->bytes = strlen(node->text);
}

static const Node *parse_node(Document *document, const char *label, size_t depth, bool is_key);

static const Node *parse_child(Document *document, Node *parent, const char *label, size_t depth, bool is_key)
{
    const Node *child = parse_node(document, label, depth + 1, is_key);
    if (child) {
        parent->nodes += child->nodes;
        parent->bytes += child->bytes;
        parent->height = MAX(parent->height, child->height + 1);
    }
    return child;
}

static const Node **keep_nodes(Reader *reader, const GPtrArray *nodes)
{
    const Node **kept = arena_array(reader->tree, const Node *, nodes->len);
    for (guint i = 0; i < nodes->len; i++)
        kept[i] = nodes->pdata[i];
    return kept;
}

static void fill_list(Document *document, Node *node, size_t depth)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    while (advance(document) && document->event.type != YAML_SEQUENCE_END_EVENT)
        g_ptr_array_add(items, (void *)parse_child(document, node, node->label, depth, false));
    node->kind = NODE_LIST;
    node->items = keep_nodes(document->reader, items);
    node->count = items->len;
}

/* Keys that are written out win over merged ones, and an earlier merge over a later. */
static void merge_into(Reader *reader, const Node *merged, GHashTable *seen, GPtrArray *keys, GPtrArray *values)
{
    const Node *maps = read_list(reader, merged);
    for (size_t i = 0; i < maps->count; i++) {
        const Node *map = read_map(reader, maps->items[i], NULL);
        for (size_t k = 0; k < map->count; k++) {
            if (g_hash_table_contains(seen, map->keys[k]->text))
                continue;
            g_hash_table_insert(seen, (void *)map->keys[k]->text, (void *)map->keys[k]);
            g_ptr_array_add(keys, (void *)map->keys[k]);
            g_ptr_array_add(values, (void *)map->items[k]);
        }
    }
}

static const Node *parse_key(Document *document, Node *map, size_t depth, GHashTable *seen)
{
    const Node *key = parse_child(document, map, "key", depth, true);
    if (!key)
        return NULL;
    const Node *first = g_hash_table_lookup(seen, key->text);
    if (key->kind != NODE_SCALAR)
        reader_fail(document->reader, key->place, "Put quotes around text that starts with [ or {.",
                    "a key must be plain text");
    else if (first)
        reader_repeated(document->reader, key->place, first->place, "the key", key->text);
    g_hash_table_insert(seen, (void *)key->text, (void *)key);
    return key;
}

static void fill_map(Document *document, Node *node, size_t depth)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    const Node *merged = NULL;
    while (advance(document) && document->event.type != YAML_MAPPING_END_EVENT) {
        const Node *key = parse_key(document, node, depth, seen);
        const Node *value = key && advance(document) ? parse_child(document, node, key->text, depth, false) : NULL;
        if (value && key->merges) {
            merged = value;
        } else if (value) {
            g_ptr_array_add(keys, (void *)key);
            g_ptr_array_add(values, (void *)value);
        }
    }
    merge_into(document->reader, merged, seen, keys, values);
    node->kind = NODE_MAP;
    node->keys = keep_nodes(document->reader, keys);
    node->items = keep_nodes(document->reader, values);
    node->count = keys->len;
}

/* An anchor is known only once its node is whole, so that nothing can contain itself. */
static void fill_alias(Document *document, Node *node)
{
    const char *name = (const char *)document->event.data.alias.anchor;
    const Node *anchored = g_hash_table_lookup(document->anchors, name);
    if (!anchored && g_strv_contains((Words){"password", "client_secret", NULL}, node->label)) {
        reader_fail(document->reader, node->place, NULL, "text that starts with \"*\" needs quotes");
    } else if (!anchored) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        g_autofree void **anchors = g_hash_table_get_keys_as_array(document->anchors, NULL);
        for (void **anchor = anchors; *anchor; anchor++)
            g_ptr_array_add(names, *anchor);
        reader_unknown(document->reader, node->place, "anchor", name, names);
    } else {
        Node alias = *node;
        *node = *anchored;
        node->label = alias.label;
        node->place = alias.place;
    }
}

static const char *anchor_of(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return (const char *)event->data.scalar.anchor;
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return (const char *)event->data.sequence_start.anchor;
    return event->type == YAML_MAPPING_START_EVENT ? (const char *)event->data.mapping_start.anchor : NULL;
}

/* From the node's first event to its last. */
static const Node *parse_node(Document *document, const char *label, size_t depth, bool is_key)
{
    Reader *reader = document->reader;
    Node *node = arena_array(reader->tree, Node, 1);
    *node = (Node){.place = place_of(document, document->event.start_mark), .text = "", .label = label, .nodes = 1};
    if (!reader_allows(reader, node->place, depth, MAPPING_MAX_DEPTH, "levels of nesting"))
        return NULL;
    g_autofree char *anchor = g_strdup(anchor_of(&document->event));
    yaml_event_type_t type = document->event.type;
    if (type == YAML_ALIAS_EVENT)
        fill_alias(document, node);
    else if (type == YAML_SCALAR_EVENT)
        fill_scalar(document, node, is_key);
    else if (type == YAML_SEQUENCE_START_EVENT)
        fill_list(document, node, depth);
    else
        fill_map(document, node, depth);
    bool whole = type == YAML_ALIAS_EVENT || type == YAML_SCALAR_EVENT; /* Children have paid for themselves. */
    spend(reader, node->place, whole ? node->nodes : 1, whole ? node->bytes : 0);
    reader_allows(reader, node->place, depth + node->height, MAPPING_MAX_DEPTH, "levels of nesting");
    if (anchor)
        g_hash_table_insert(document->anchors, g_steal_pointer(&anchor), node);
    return reader->error ? NULL : node;
}

static const Node *parse_stream(Document *document)
{
    Node *empty = arena_array(document->reader->tree, Node, 1);
    *empty = (Node){.kind = NODE_BLANK, .place = {document->file, 1, 1}, .text = "", .label = document->file};
    const Node *root = empty;
    while (advance(document) && document->event.type != YAML_STREAM_END_EVENT) {
        if (document->event.type != YAML_DOCUMENT_START_EVENT || !advance(document))
            continue;
        const Node *node = parse_node(document, document->file, 1, false);
        if (node && node->kind != NODE_BLANK && root != empty)
            reader_fail(document->reader, node->place, "Remove the line of three dashes above.",
                        "a second YAML document starts here");
        if (node && node->kind != NODE_BLANK)
            root = node;
    }
    return document->reader->error ? NULL : root;
}

const Node *read_document(Reader *reader, const char *file, const char *bytes, size_t size)
{
    reader->mapping->fingerprint = value_hash((Value){bytes, size}, reader->mapping->fingerprint);
    reader->file_bytes += size;
    if (!reader_allows(reader, (Place){file, 1, 1}, reader->file_bytes, MAPPING_MAX_BYTES,
                       "bytes in a mapping's files"))
        return NULL;
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Document document = {.reader = reader, .file = file, .bytes = bytes, .size = size, .anchors = anchors};
    yaml_parser_initialize(&document.parser);
    yaml_parser_set_input_string(&document.parser, (const unsigned char *)bytes, size);
    const Node *root = parse_stream(&document);
    yaml_event_delete(&document.event);
    yaml_parser_delete(&document.parser);
    return root;
}
