/* `alerts`, `audit` and `retention`. */
#include "hub/base/clock.h"
#include "hub/base/secret.h"
#include "hub/mapping/secrets.h"
#include "hub/mapping/sections.h"

#define DAYS(count) ((count) * (US_PER_DAY / US_PER_MS))
#define DEFAULT_DRIFT_MS (US_PER_HOUR / US_PER_MS)
#define DEFAULT_REPEAT_MS (4 * US_PER_HOUR / US_PER_MS)
#define BARE_ADDRESS "[^ <>@,;:()]+@[^ <>@,;()]+"

static bool is_word(const Node *node, const char *word)
{
    return node && strcmp(node->text, word) == 0;
}

static const char *read_address(Reader *reader, const Node *node)
{
    const char *address = read_text(reader, node);
    if (!g_regex_match_simple("^ *(" BARE_ADDRESS "|[^<>@]*< *" BARE_ADDRESS " *>) *$", address, G_REGEX_RAW, 0))
        reader_fail(
            reader, node->place,
            "Write ops@example.com or Ops <ops@example.com>. Several make a list: [a@example.com, b@example.com].",
            "\"%s\" is not one mail address", address);
    return address;
}

static void read_email(Reader *reader, Alerts *alerts, const Node *node)
{
    const Node *map = read_map(reader, node, (Words){"smtp", "user", "password", "from", "to", "ca_file", NULL});
    alerts->password = read_string(reader, node_get(map, "password"));
    secret_register(alerts->password);
    alerts->smtp = read_url(reader, read_required(reader, map, "smtp"), (Words){"smtp://", "smtps://", NULL});
    if (alerts->password || node_get(map, "user")) {
        alerts->user = read_text(reader, read_required(reader, map, "user"));
        read_required(reader, map, "password");
    }
    alerts->from = read_address(reader, read_required(reader, map, "from"));
    alerts->ca_file = read_path(reader, node_get(map, "ca_file"), read_text(reader, node_get(map, "ca_file")));
    const Node *to = read_list(reader, read_required(reader, map, "to"));
    alerts->to = read_texts(reader, to, &alerts->n_to);
    for (size_t i = 0; i < to->count; i++)
        read_address(reader, to->items[i]);
}

static const char *read_hook(Reader *reader, const Node *node)
{
    const char *url = read_url(reader, node, (Words){"https://", "http://", NULL});
    if (url)
        secrets_in_path(url);
    return url;
}

void read_alerts(Reader *reader, const Node *node)
{
    Alerts *alerts = &reader->mapping->alerts;
    const Node *map = read_map(reader, node, (Words){"drift", "repeat", "email", "webhook", "heartbeat", NULL});
    bool has_channel = node_get(map, "email") || node_get(map, "webhook");
    alerts->drift_ms = read_duration(reader, node_get(map, "drift"), has_channel ? DEFAULT_DRIFT_MS : 0);
    alerts->repeat_ms = read_duration(reader, node_get(map, "repeat"), DEFAULT_REPEAT_MS);
    alerts->webhook = read_hook(reader, node_get(map, "webhook"));
    alerts->heartbeat = read_hook(reader, node_get(map, "heartbeat"));
    if (node_get(map, "email"))
        read_email(reader, alerts, node_get(map, "email"));
}

static int64_t read_kept(Reader *reader, const Node *map, const char *key, int64_t otherwise)
{
    const Node *node = node_get(map, key);
    return is_word(node, "forever") ? DAYS(36525) : read_duration(reader, node, otherwise);
}

void read_settings(Reader *reader, const Node *root)
{
    Mapping *mapping = reader->mapping;
    read_alerts(reader, node_get(root, "alerts"));

    const Node *audit = node_get(root, "audit");
    mapping->audit_ms = is_word(audit, "never") ? AUDIT_NEVER : AUDIT_AUTO;
    if (audit && g_ascii_isdigit(*audit->text))
        mapping->audit_ms = read_duration(reader, audit, 0);
    else if (audit && !g_strv_contains((Words){"auto", "never", NULL}, read_text(reader, audit)))
        reader_fail(reader, audit->place, "Write auto, never, or a duration such as 1d.", "unknown audit \"%s\"",
                    audit->text);

    const Node *map =
        read_map(reader, node_get(root, "retention"), (Words){"history", "conflicts", "cycles", "deleted", NULL});
    mapping->retention.history_ms = read_kept(reader, map, "history", DAYS(90));
    mapping->retention.conflicts_ms = read_kept(reader, map, "conflicts", DAYS(365));
    mapping->retention.cycles_ms = read_kept(reader, map, "cycles", DAYS(7));
    mapping->retention.deleted_ms = read_kept(reader, map, "deleted", DAYS(365));
}
