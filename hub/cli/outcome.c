#include "hub/cli/outcome.h"

static void print_list(json_object *list, const char *lead)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < json_count(list); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", json_object_get_string(json_at(list, i)));
    if (text->len)
        print_line("  %s: %s", lead, text->str);
}

static void print_count(int64_t count, const char *noun, const char *rest)
{
    g_autofree char *words = wording_count(count, noun);
    if (count > 0)
        print_line("  %s %s", words, rest);
}

void outcome_print(json_object *result)
{
    bool is_erasure = json_get(result, "erased") != NULL;
    print_line("%s", json_get_text(result, "message"));
    print_list(json_get(result, "filled"), "Filled in");
    print_count(json_get_int(result, "conflicts"), "value", "lost, as listed by `navette conflicts`");
    print_count(json_get_int(result, "restored") - 1, "related record", "came back too");
    print_count(json_get_int(result, "merged") - 1, "related pair", "merged too");
    print_count(json_get_int(result, "erased") - 1, "related record", "erased too");
    print_count(json_get_int(result, "references"), "reference", is_erasure ? "set to null" : "moved");
    print_list(json_get(result, "deletes"), "To be deleted");
    print_list(json_get(result, "remains"), "To be erased by hand, as the hub does not remove them");
    print_line("The next `navette sync` carries this to the systems.");
}
