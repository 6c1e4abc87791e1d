SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA navette;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE navette.customer (
    hub_id bigint NOT NULL,
    crm_id text COLLATE pg_catalog."C",
    erp_id text COLLATE pg_catalog."C",
    modified_at timestamp with time zone,
    deleted_at timestamp with time zone,
    name text,
    email text,
    city text,
    country text,
    navette_state bytea
)
WITH (fillfactor='45');
CREATE TABLE navette.navette_conflict (
    id bigint NOT NULL,
    entity bigint NOT NULL,
    hub_id bigint NOT NULL,
    at_us bigint NOT NULL,
    open integer NOT NULL,
    field bigint,
    kept_system bigint,
    lost_system bigint,
    kept_value bytea,
    lost_value bytea
);
ALTER TABLE navette.navette_conflict ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME navette.navette_conflict_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE navette.navette_derived_page (
    owner bigint NOT NULL,
    shelf bigint NOT NULL,
    page bigint NOT NULL,
    cells bytea NOT NULL
);
CREATE TABLE navette.navette_history (
    id bigint NOT NULL,
    entity bigint NOT NULL,
    hub_id bigint NOT NULL,
    at_us bigint NOT NULL,
    kind text NOT NULL,
    system bigint,
    field bigint,
    old_value bytea,
    new_value bytea
);
ALTER TABLE navette.navette_history ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME navette.navette_history_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE navette.navette_hub (
    format integer NOT NULL,
    uuid text NOT NULL
);
CREATE TABLE navette.navette_journey (
    owner bigint NOT NULL,
    member bigint NOT NULL,
    step text,
    since_us bigint NOT NULL,
    due_us bigint,
    standing bigint NOT NULL,
    goals bigint NOT NULL,
    exits bigint NOT NULL,
    ends bigint NOT NULL
);
CREATE TABLE navette.navette_match (
    entity bigint NOT NULL,
    hash bigint NOT NULL,
    hub_id bigint NOT NULL
);
CREATE TABLE navette.navette_note (
    name text NOT NULL,
    owner bigint NOT NULL,
    value bytea NOT NULL
);
ALTER TABLE ONLY navette.navette_note ALTER COLUMN value SET STORAGE EXTERNAL;
CREATE TABLE navette.navette_owner (
    id bigint NOT NULL,
    kind text NOT NULL,
    entity bigint NOT NULL,
    target bigint NOT NULL,
    name text NOT NULL,
    sql_name text NOT NULL,
    type text NOT NULL,
    last_id bigint DEFAULT 0 NOT NULL
);
CREATE TABLE navette.navette_queue (
    queue bigint NOT NULL,
    word bigint NOT NULL,
    bits bigint NOT NULL
);
CREATE TABLE navette.navette_reject (
    id bigint NOT NULL,
    binding bigint NOT NULL,
    direction text NOT NULL,
    key text COLLATE pg_catalog."C",
    hub_id bigint,
    state text NOT NULL,
    reason text NOT NULL,
    field bigint,
    message text NOT NULL,
    row_hash bigint NOT NULL,
    retry integer NOT NULL,
    matches bytea,
    since_us bigint NOT NULL
);
CREATE TABLE navette.navette_reject_count (
    state text NOT NULL,
    binding bigint NOT NULL,
    direction text NOT NULL,
    reason text NOT NULL,
    total bigint NOT NULL
);
ALTER TABLE navette.navette_reject ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME navette.navette_reject_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE navette.navette_reject_match (
    binding bigint NOT NULL,
    hash bigint NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE navette.navette_segment_size (
    owner bigint NOT NULL,
    at_us bigint NOT NULL,
    members bigint NOT NULL
);
CREATE TABLE navette.navette_session (
    owner bigint NOT NULL,
    actor bytea NOT NULL,
    ended_us bigint NOT NULL,
    started_us bigint NOT NULL,
    open_us bigint,
    due_us bigint,
    expires_id bigint,
    events bytea NOT NULL
);
CREATE TABLE navette.navette_unify (
    owner bigint NOT NULL,
    digest bytea NOT NULL,
    crowd bigint,
    holders bytea NOT NULL
);
CREATE TABLE navette.sale (
    hub_id bigint NOT NULL,
    crm_id text COLLATE pg_catalog."C",
    erp_id text COLLATE pg_catalog."C",
    modified_at timestamp with time zone,
    deleted_at timestamp with time zone,
    customer bigint,
    label text,
    navette_state bytea
)
WITH (fillfactor='45');
INSERT INTO navette.customer VALUES (4, '4', '1003', '2027-01-04 16:45:14.687573+00', NULL, 'c3', 'c3@example.com', 'Paris', NULL, '\x01080000000207040399a501040500010100040600010200');
INSERT INTO navette.customer VALUES (2, '2', '1001', '2027-01-04 16:45:14.767721+00', NULL, 'c1', 'c1@example.com', 'Nowhere', NULL, '\x010800000002070203c1890b0209010391b701020a0103c1890b04050001010005090100020406050102000509010300060906506172697300');
INSERT INTO navette.customer VALUES (1, '1', '1000', '2027-01-04 16:45:14.767721+00', NULL, 'c0', 'c0@example.com', 'Oslo', 'NO', '\x010800000002070203c1890b02090203b1d6010405000101000509020002040681100102000509010004050a010700');
INSERT INTO navette.customer VALUES (3, NULL, NULL, '2027-01-04 16:45:14.767721+00', '2027-01-04 16:45:14.767721+00', 'c2', 'c2@example.com', 'Paris', NULL, '\x010000010002070403c1890b04050000020007000233000406000005000700053130303200');
INSERT INTO navette.navette_conflict OVERRIDING SYSTEM VALUE VALUES (1, 3, 1, 1799081114767721, 0, 9, 1, 2, '\x4f736c6f', '\x4c796f6e');
INSERT INTO navette.navette_conflict OVERRIDING SYSTEM VALUE VALUES (2, 3, 1, 1799081114767721, 1, 10, 1, 2, '\x4e4f', '\x4652');
INSERT INTO navette.navette_history OVERRIDING SYSTEM VALUE VALUES (1, 3, 1, 1799081114767721, 'change', 1, 9, '\x5061726973', '\x4f736c6f');
INSERT INTO navette.navette_history OVERRIDING SYSTEM VALUE VALUES (2, 3, 1, 1799081114767721, 'change', 1, 10, NULL, '\x4e4f');
INSERT INTO navette.navette_history OVERRIDING SYSTEM VALUE VALUES (3, 3, 2, 1799081114767721, 'change', 1, 9, '\x5061726973', '\x4e6f7768657265');
INSERT INTO navette.navette_history OVERRIDING SYSTEM VALUE VALUES (4, 4, 3, 1799081114767721, 'delete', 1, NULL, NULL, NULL);
INSERT INTO navette.navette_history OVERRIDING SYSTEM VALUE VALUES (5, 3, 3, 1799081114767721, 'delete', 1, NULL, NULL, NULL);
INSERT INTO navette.navette_hub VALUES (1, '59b4b38c-ec6c-438b-b319-7f28177bcc04');
INSERT INTO navette.navette_match VALUES (3, -8824914479059415044, 4);
INSERT INTO navette.navette_match VALUES (3, -468152063521438646, 2);
INSERT INTO navette.navette_match VALUES (3, 4870780882639328804, 1);
INSERT INTO navette.navette_note VALUES ('horizon', 6, '\x31373939303831313134303030303030');
INSERT INTO navette.navette_note VALUES ('horizon', 5, '\x31373939303831313134303030303030');
INSERT INTO navette.navette_note VALUES ('fields', 3, '\x7b2237223a7b2274797065223a307d2c2238223a7b2274797065223a307d2c2239223a7b2274797065223a307d2c223130223a7b2274797065223a31332c22636f646573223a7b2231223a7b224672616e6365223a224652222c224e6f72776179223a224e4f227d2c2232223a7b22323530223a224652222c22353738223a224e4f227d7d7d7d');
INSERT INTO navette.navette_note VALUES ('members', 3, '\x283529283629');
INSERT INTO navette.navette_note VALUES ('match', 3, '\x7c303020383a7465787420');
INSERT INTO navette.navette_note VALUES ('fields', 4, '\x7b223133223a7b2274797065223a31327d2c223134223a7b2274797065223a307d7d');
INSERT INTO navette.navette_note VALUES ('members', 4, '\x2831312928313229');
INSERT INTO navette.navette_note VALUES ('cycles', 3, '\x5b7b2273746172746564223a22323032372d30312d30345431363a34353a31342e3736373732315a222c227365636f6e6473223a302e3033362c2265786974223a312c22696d706f72746564223a342c226578706f72746564223a332c2272656a65637473223a322c22636f6e666c69637473223a327d2c7b2273746172746564223a22323032372d30312d30345431363a34353a31342e3638373537335a222c227365636f6e6473223a302e3035392c2265786974223a302c22696d706f72746564223a382c226578706f72746564223a382c2272656a65637473223a302c22636f6e666c69637473223a307d5d');
INSERT INTO navette.navette_note VALUES ('progress', 6, '\x7b226d6574223a747275652c22706f736974696f6e5f7573223a313739393038313131343030303030302c22636f756e746572223a352c227772697474656e223a352c2273776570745f6964223a342c226c696e6b73223a332c226e65776573745f7374616d705f7573223a313739393038313131343735343030302c22646967657374223a333031323033333033322c22617564697465645f7573223a313739393038313131343638373537332c2261756469745f636f73745f7573223a33392c2265706f6368223a312c22636f6c756d6e73223a22333739323935343720643335326666653720383038623534343520653830333332336120336331626230666520653530653866626420222c227461626c65223a2238363639383531383266623731353633222c2272656164696e67223a2231333062323838663363653461633434222c2277726974696e67223a2239666533613162313065613162346536222c22636f6d7075746564223a2230303030303030303030303030303030222c2264656c65746573223a5b5d2c226669656c6473223a7b2237223a7b2265706f6368223a312c227369676e6174757265223a2262323766383030366235356332303536227d2c2238223a7b2265706f6368223a312c227369676e6174757265223a2237336463393333303439626436326336227d2c2239223a7b2265706f6368223a312c227369676e6174757265223a2261343265376663656530613337623931227d2c223130223a7b2265706f6368223a312c227369676e6174757265223a2261346463393031393435316665373230206539653031323234206464376566666234227d7d7d');
INSERT INTO navette.navette_note VALUES ('upkeep', 4, '\x7b227075726765645f7573223a313739393038313131343734363733347d');
INSERT INTO navette.navette_note VALUES ('upkeep', 3, '\x7b227075726765645f7573223a313739393038313131343734363733347d');
INSERT INTO navette.navette_note VALUES ('progress', 5, '\x7b226d6574223a747275652c22706f736974696f6e5f7573223a313739393038313131343030303030302c22636f756e746572223a322c2273776570745f6964223a342c226c696e6b73223a332c226e65776573745f7374616d705f7573223a313739393038313131343735363030302c22646967657374223a38302c22617564697465645f7573223a313739393038313131343638373537332c2261756469745f636f73745f7573223a313938392c2265706f6368223a312c22636f6c756d6e73223a22383635336261383320633234613737643520643037636233613120303666343638333420613066396463306520656638336338623420222c227461626c65223a2234636534373065646263613365393864222c2264656c657465735f6275636b6574223a353939363933372c2272656164696e67223a2265306437616131313961623434633034222c2277726974696e67223a2239666533613162313065613162346536222c22636f6d7075746564223a2230303030303030303030303030303030222c2264656c65746573223a5b312c302c302c302c302c302c302c302c302c302c302c302c305d2c226669656c6473223a7b2237223a7b2265706f6368223a312c227369676e6174757265223a2264373235646363656534623838613534227d2c2238223a7b2265706f6368223a312c227369676e6174757265223a2261386466653562346465663239636231227d2c2239223a7b2265706f6368223a312c227369676e6174757265223a2239346536613739333530643931653634227d2c223130223a7b2265706f6368223a312c227369676e6174757265223a2237646334323161656266616538373036203834336631353530206531636132366335227d7d7d');
INSERT INTO navette.navette_note VALUES ('progress', 11, '\x7b226d6574223a747275652c22706f736974696f6e5f7573223a313739393038313131343030303030302c22636f756e746572223a322c2273776570745f6964223a342c226c696e6b73223a332c226e65776573745f7374616d705f7573223a313739393038313131343637373030302c22646967657374223a38302c22617564697465645f7573223a313739393038313131343638373537332c2261756469745f636f73745f7573223a323933352c2265706f6368223a312c22636f6c756d6e73223a22383635336261383320643730643136356320623864663661366520656638336338623420222c227461626c65223a2230303963633165623933393362636134222c2264656c657465735f6275636b6574223a353939363933372c2272656164696e67223a2265306437616131313961623434633034222c2277726974696e67223a2239666533613162313065613162346536222c22636f6d7075746564223a2230303030303030303030303030303030222c2264656c65746573223a5b312c302c302c302c302c302c302c302c302c302c302c302c305d2c226669656c6473223a7b223133223a7b2265706f6368223a312c227369676e6174757265223a2234343565356239323165396466363633227d2c223134223a7b2265706f6368223a312c227369676e6174757265223a2235353234396131616261316561303562227d7d7d');
INSERT INTO navette.navette_note VALUES ('progress', 12, '\x7b226d6574223a747275652c22706f736974696f6e5f7573223a313739393038313131343030303030302c22636f756e746572223a332c227772697474656e223a332c2273776570745f6964223a342c226c696e6b73223a332c226e65776573745f7374616d705f7573223a313739393038313131343030303030302c22646967657374223a313633383031303435342c22617564697465645f7573223a313739393038313131343638373537332c2261756469745f636f73745f7573223a33312c2265706f6368223a312c22636f6c756d6e73223a22333739323935343720663731666565363620393435613932373420653530653866626420222c227461626c65223a2235333563643135613632613533386139222c2272656164696e67223a2231333062323838663363653461633434222c2277726974696e67223a2239666533613162313065613162346536222c22636f6d7075746564223a2230303030303030303030303030303030222c2264656c65746573223a5b5d2c226669656c6473223a7b223133223a7b2265706f6368223a312c227369676e6174757265223a2230343665376437316364646439396466227d2c223134223a7b2265706f6368223a312c227369676e6174757265223a2262376339396534383639313062623138227d7d7d');
INSERT INTO navette.navette_note VALUES ('journal', 3, '\x7b2233223a7b226669727374223a313739393038313131343638373537332c226f6b223a313739393038313131343638373537332c226379636c6573223a322c226c6174657374223a313739393038313131343736373732312c2265786974223a312c226661696c75726573223a7b7d7d2c2234223a7b226669727374223a313739393038313131343638373537332c226f6b223a313739393038313131343736373732312c226379636c6573223a322c226c6174657374223a313739393038313131343736373732312c2265786974223a312c226661696c75726573223a7b7d7d7d');
INSERT INTO navette.navette_owner VALUES (1, 'system', 0, 0, 'crm', '', '', 0);
INSERT INTO navette.navette_owner VALUES (2, 'system', 0, 0, 'erp', '', '', 0);
INSERT INTO navette.navette_owner VALUES (5, 'binding', 3, 1, '', 'crm_id', '', 0);
INSERT INTO navette.navette_owner VALUES (6, 'binding', 3, 2, '', 'erp_id', '', 0);
INSERT INTO navette.navette_owner VALUES (7, 'field', 3, 0, 'name', 'name', 'text', 0);
INSERT INTO navette.navette_owner VALUES (8, 'field', 3, 0, 'email', 'email', 'text', 0);
INSERT INTO navette.navette_owner VALUES (9, 'field', 3, 0, 'city', 'city', 'text', 0);
INSERT INTO navette.navette_owner VALUES (10, 'field', 3, 0, 'country', 'country', 'code', 0);
INSERT INTO navette.navette_owner VALUES (11, 'binding', 4, 1, '', 'crm_id', '', 0);
INSERT INTO navette.navette_owner VALUES (12, 'binding', 4, 2, '', 'erp_id', '', 0);
INSERT INTO navette.navette_owner VALUES (13, 'field', 4, 3, 'customer', 'customer', 'ref', 0);
INSERT INTO navette.navette_owner VALUES (14, 'field', 4, 0, 'label', 'label', 'text', 0);
INSERT INTO navette.navette_owner VALUES (3, 'entity', 0, 0, 'customer', 'customer', '', 4);
INSERT INTO navette.navette_owner VALUES (4, 'entity', 0, 0, 'sale', 'sale', '', 4);
INSERT INTO navette.navette_queue VALUES (6, 0, 6);
INSERT INTO navette.navette_reject OVERRIDING SYSTEM VALUE VALUES (1, 6, 'import', '1000', 1, 'open', 'conflict', 10, 'country is "FR" here and "NO" in crm', 8855389362432665724, 0, NULL, 1799081114787782);
INSERT INTO navette.navette_reject OVERRIDING SYSTEM VALUE VALUES (2, 6, 'export', '1001', 2, 'open', 'refused', NULL, 'CHECK constraint failed: ville <> ''Nowhere''', 4145155378717402285, 0, NULL, 1799081114794289);
INSERT INTO navette.navette_reject_count VALUES ('open', 6, 'import', 'conflict', 1);
INSERT INTO navette.navette_reject_count VALUES ('open', 6, 'export', 'refused', 1);
INSERT INTO navette.sale VALUES (1, '1', '5000', '2027-01-04 16:45:14.687573+00', NULL, 1, 'c0-0', '\x020d020399a501040b00010100040c00010200');
INSERT INTO navette.sale VALUES (2, '2', '5001', '2027-01-04 16:45:14.687573+00', NULL, 2, 'c1-0', '\x020d020399a501040b00010100040c00010200');
INSERT INTO navette.sale VALUES (4, '4', '5003', '2027-01-04 16:45:14.687573+00', NULL, 4, 'c3-0', '\x020d020399a501040b00010100040c00010200');
INSERT INTO navette.sale VALUES (3, NULL, NULL, '2027-01-04 16:45:14.767721+00', '2027-01-04 16:45:14.767721+00', 3, 'c2-0', '\x0100000100020d0203c1890b040b000002000700023300040c000003000700053530303200');
SELECT pg_catalog.setval('navette.navette_conflict_id_seq', 2, true);
SELECT pg_catalog.setval('navette.navette_history_id_seq', 5, true);
SELECT pg_catalog.setval('navette.navette_reject_id_seq', 2, true);
ALTER TABLE ONLY navette.navette_conflict
    ADD CONSTRAINT navette_conflict_pkey PRIMARY KEY (id);
ALTER TABLE ONLY navette.navette_derived_page
    ADD CONSTRAINT navette_derived_page_pkey PRIMARY KEY (owner, shelf, page);
ALTER TABLE ONLY navette.navette_history
    ADD CONSTRAINT navette_history_pkey PRIMARY KEY (id);
ALTER TABLE ONLY navette.customer
    ADD CONSTRAINT navette_id_3 PRIMARY KEY (hub_id);
ALTER TABLE ONLY navette.sale
    ADD CONSTRAINT navette_id_4 PRIMARY KEY (hub_id);
ALTER TABLE ONLY navette.navette_journey
    ADD CONSTRAINT navette_journey_pkey PRIMARY KEY (owner, member);
ALTER TABLE ONLY navette.navette_match
    ADD CONSTRAINT navette_match_pkey PRIMARY KEY (entity, hash, hub_id);
ALTER TABLE ONLY navette.navette_note
    ADD CONSTRAINT navette_note_pkey PRIMARY KEY (name, owner);
ALTER TABLE ONLY navette.navette_owner
    ADD CONSTRAINT navette_owner_pkey PRIMARY KEY (id);
ALTER TABLE ONLY navette.navette_queue
    ADD CONSTRAINT navette_queue_pkey PRIMARY KEY (queue, word);
ALTER TABLE ONLY navette.navette_reject_count
    ADD CONSTRAINT navette_reject_count_pkey PRIMARY KEY (state, binding, direction, reason);
ALTER TABLE ONLY navette.navette_reject_match
    ADD CONSTRAINT navette_reject_match_pkey PRIMARY KEY (binding, hash, key);
ALTER TABLE ONLY navette.navette_reject
    ADD CONSTRAINT navette_reject_pkey PRIMARY KEY (id);
ALTER TABLE ONLY navette.navette_segment_size
    ADD CONSTRAINT navette_segment_size_pkey PRIMARY KEY (owner, at_us);
ALTER TABLE ONLY navette.navette_session
    ADD CONSTRAINT navette_session_pkey PRIMARY KEY (owner, actor, ended_us, started_us);
ALTER TABLE ONLY navette.navette_unify
    ADD CONSTRAINT navette_unify_pkey PRIMARY KEY (owner, digest);
CREATE INDEX navette_children_13 ON navette.sale USING btree (customer) WHERE (customer IS NOT NULL);
CREATE INDEX navette_conflict_open ON navette.navette_conflict USING btree (id) WHERE (open = 1);
CREATE INDEX navette_conflict_record ON navette.navette_conflict USING btree (entity, hub_id);
CREATE INDEX navette_deleted_3 ON navette.customer USING btree (deleted_at, hub_id) WHERE (deleted_at IS NOT NULL);
CREATE INDEX navette_deleted_4 ON navette.sale USING btree (deleted_at, hub_id) WHERE (deleted_at IS NOT NULL);
CREATE INDEX navette_history_record ON navette.navette_history USING btree (entity, hub_id);
CREATE INDEX navette_journey_due ON navette.navette_journey USING btree (owner, due_us) WHERE (due_us IS NOT NULL);
CREATE UNIQUE INDEX navette_key_11 ON navette.sale USING btree (crm_id) WHERE (crm_id IS NOT NULL);
CREATE UNIQUE INDEX navette_key_12 ON navette.sale USING btree (erp_id) WHERE (erp_id IS NOT NULL);
CREATE UNIQUE INDEX navette_key_5 ON navette.customer USING btree (crm_id) WHERE (crm_id IS NOT NULL);
CREATE UNIQUE INDEX navette_key_6 ON navette.customer USING btree (erp_id) WHERE (erp_id IS NOT NULL);
CREATE INDEX navette_reject_cause ON navette.navette_reject USING btree (state, binding, direction, reason, id);
CREATE INDEX navette_reject_import ON navette.navette_reject USING btree (binding, id) WHERE (direction = 'import'::text);
CREATE UNIQUE INDEX navette_reject_key ON navette.navette_reject USING btree (binding, key) WHERE (direction = 'import'::text);
CREATE INDEX navette_reject_record ON navette.navette_reject USING btree (binding, hub_id) WHERE (hub_id IS NOT NULL);
CREATE INDEX navette_reject_retry ON navette.navette_reject USING btree (binding, id) WHERE (retry = 1);
CREATE INDEX navette_session_due ON navette.navette_session USING btree (owner, due_us) WHERE (due_us IS NOT NULL);
CREATE INDEX navette_session_expires ON navette.navette_session USING btree (owner, expires_id) WHERE (expires_id IS NOT NULL);
CREATE INDEX navette_session_open ON navette.navette_session USING btree (owner, open_us) WHERE (open_us IS NOT NULL);
CREATE INDEX navette_unify_crowd ON navette.navette_unify USING btree (owner, crowd) WHERE (crowd IS NOT NULL);
