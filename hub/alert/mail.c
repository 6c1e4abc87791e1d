#include "hub/alert/mail.h"

#include <netdb.h>
#include <stdio.h>

#include "hub/alert/transfer.h"
#include "hub/base/clock.h"
#include "hub/base/wording.h"

/* RFC 2047 and RFC 2045 allow 76 characters in a line. 39 bytes make an encoded word of 64. */
enum { WORD_MAX_BYTES = 39, LINE_MAX_CHARACTERS = 76 };
enum { REPLY_MAX_BYTES = 512 }; /* RFC 5321, 4.5.3.1.5. */

/* Text in a header: as it is if that is safe, else as encoded words, each of whole characters. */
static void append_phrase(GString *mail, const char *text, const char *specials)
{
    if (g_str_is_ascii(text) && !strpbrk(text, specials) && strlen(text) < 2 * LINE_MAX_CHARACTERS) {
        g_string_append(mail, text);
        return;
    }
    while (*text) {
        const char *end = text;
        while (*end && g_utf8_next_char(end) - text <= WORD_MAX_BYTES)
            end = g_utf8_next_char(end);
        g_autofree char *encoded = g_base64_encode((const guchar *)text, (gsize)(end - text));
        g_string_append_printf(mail, "=?UTF-8?B?%s?=%s", encoded, *end ? "\r\n " : "");
        text = end;
    }
}

/* The address in "Name <address>", or all of `mailbox`. */
static char *address_of(const char *mailbox)
{
    const char *open = strrchr(mailbox, '<');
    g_autofree char *address = open ? g_strndup(open + 1, strcspn(open + 1, ">")) : g_strdup(mailbox);
    return wording_line(g_strstrip(address));
}

static void append_mailbox(GString *mail, const char *mailbox)
{
    const char *open = strrchr(mailbox, '<');
    g_autofree char *address = address_of(mailbox);
    g_autofree char *typed = g_strndup(mailbox, open ? (gsize)(open - mailbox) : 0);
    g_autofree char *name = wording_line(g_strstrip(g_strdelimit(typed, "\"", ' ')));
    append_phrase(mail, name, "()<>[]:;@\\,.=");
    /* The address would take a line that has an encoded word past its limit. */
    const char *gap = g_str_has_suffix(mail->str, "?=") ? "\r\n " : " ";
    if (*name)
        g_string_append_printf(mail, "%s<%s>", gap, address);
    else
        g_string_append(mail, address);
}

static void append_quoted_printable(GString *mail, const char *text)
{
    size_t line_start = mail->len;
    for (; *text; text++) {
        if (*text == '\n' || mail->len - line_start > LINE_MAX_CHARACTERS - strlen("=00=")) {
            g_string_append(mail, *text == '\n' ? "\r\n" : "=\r\n");
            line_start = mail->len;
        }
        if ((g_ascii_isgraph(*text) && *text != '=') || (*text == ' ' && text[1] != '\n'))
            g_string_append_c(mail, *text);
        else if (*text != '\n')
            g_string_append_printf(mail, "=%02X", (unsigned char)*text);
    }
}

static GString *compose(const Alerts *alerts, const Message *message)
{
    g_autoptr(GDateTime) now = g_date_time_new_from_unix_local(clock_now_us() / US_PER_SECOND);
    g_autofree char *date = g_date_time_format(now, "%a, %d %b %Y %T %z");
    g_autofree char *id = g_uuid_string_random();
    g_autofree char *sender = address_of(alerts->from);
    const char *domain = strrchr(sender, '@');

    GString *mail = g_string_new(NULL);
    g_string_printf(mail, "Date: %s\r\nMessage-ID: <%s%s>\r\nFrom: ", date, id, domain ? domain : "@localhost");
    append_mailbox(mail, alerts->from);
    for (size_t i = 0; i < alerts->n_to; i++) {
        g_string_append(mail, i ? ",\r\n " : "\r\nTo: ");
        append_mailbox(mail, alerts->to[i]);
    }
    g_string_append(mail, "\r\nSubject: ");
    append_phrase(mail, message->subject, "=");
    g_string_append(mail, "\r\nAuto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\n"
                          "Content-Type: text/plain; charset=UTF-8\r\n"
                          "Content-Transfer-Encoding: quoted-printable\r\n\r\n");
    append_quoted_printable(mail, message->body->str);
    return mail;
}

/* As `hostname --fqdn` gives it. */
static char *full_host_name(void)
{
    const char *name = g_get_host_name();
    struct addrinfo *found = NULL;
    if (strchr(name, '.') || getaddrinfo(name, NULL, &(struct addrinfo){.ai_flags = AI_CANONNAME}, &found) != 0)
        return g_strdup(name);
    char *full = g_strdup(found->ai_canonname);
    freeaddrinfo(found);
    return full;
}

/* The URL's path is the name in EHLO, which must have its domain (RFC 5321, 2.3.5). libcurl's default drops that. */
static char *url_with_own_name(const char *url)
{
    const char *path = strchr(strstr(url, "://") + strlen("://"), '/');
    if (path && path[1])
        return g_strdup(url);
    g_autofree char *name = full_host_name();
    return g_strconcat(url, path ? "" : "/", name, NULL);
}

static void set_security(CURL *curl, const Alerts *alerts)
{
    bool signs_in = alerts->user || strchr(alerts->smtp, '@');
    bool must_verify = signs_in || alerts->ca_file || g_ascii_strncasecmp(alerts->smtp, "smtps:", 6) == 0;
    /* Otherwise the mail may go in clear, so any encryption on offer is a gain (RFC 7435). Local relays mostly have a
     * certificate that nobody signed. */
    curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)(must_verify ? CURLUSESSL_ALL : CURLUSESSL_TRY));
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, must_verify ? 1L : 0L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, must_verify ? 2L : 0L);
    if (alerts->ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, alerts->ca_file);
    /* For a user such as sync@example.com, libcurl would take GSSAPI where it is offered, and ignore the password. */
    curl_easy_setopt(curl, CURLOPT_LOGIN_OPTIONS, "AUTH=PLAIN;AUTH=LOGIN;AUTH=CRAM-MD5");
    if (alerts->user) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, alerts->user);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, alerts->password);
    }
}

/* libcurl's errors give a reply's code at most, and the reason is in its words. */
static size_t keep_refusal(const char *line, size_t size, size_t count, void *refusal)
{
    if (count && (*line == '4' || *line == '5'))
        g_string_append_len(g_string_truncate(refusal, 0), line, (gssize)MIN(count, REPLY_MAX_BYTES));
    return size * count;
}

static bool explain(CURLcode code, GString *refusal, GError **error)
{
    if (code != CURLE_OK && refusal->len)
        error_detail(error, "The server said: %s", g_strchomp(refusal->str));
    if (code == CURLE_USE_SSL_FAILED)
        return error_hint(error, "With `user` or `ca_file` set, mail needs TLS. Use the server's STARTTLS port "
                                 "(often 587), or smtps:// (often 465).");
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return error_hint(error, "The server's TLS certificate must bear its name. If a private authority signed it, "
                                 "name that authority's certificate in `ca_file`.");
    if (code == CURLE_LOGIN_DENIED)
        return error_hint(error, "Check `user` and `password` under alerts.email.");
    return code == CURLE_OK;
}

bool mail_send(const Alerts *alerts, const Message *message, GError **error)
{
    g_autoptr(GString) mail = compose(alerts, message);
    g_autofree char *sender = address_of(alerts->from);
    struct curl_slist *recipients = NULL;
    for (size_t i = 0; i < alerts->n_to; i++) {
        g_autofree char *address = address_of(alerts->to[i]);
        recipients = curl_slist_append(recipients, address);
    }
    FILE *source = fmemopen(mail->str, mail->len, "r");
    g_assert(source);

    g_autofree char *url = url_with_own_name(alerts->smtp);
    g_autoptr(GString) refusal = g_string_new(NULL);
    CURL *curl = transfer_new(url, "smtp,smtps");
    set_security(curl, alerts);
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, sender);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, recipients);
    /* One stale address must not silence the others, but a test is there to find it. */
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT_ALLLOWFAILS, (long)!message->is_test);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, keep_refusal);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, refusal);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READDATA, source);
    CURLcode code = transfer_finish(curl, "could not send the alert by mail", error);
    fclose(source);
    curl_slist_free_all(recipients);
    return explain(code, refusal, error);
}
