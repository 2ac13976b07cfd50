--
-- PostgreSQL database dump
--

\restrict dWx27nfYmJEGFJpUGHH89ZTyEE4yJjdnyBnznHJP75tlzHE6JDtI8wOxGzdZLDS

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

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

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: agent; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.agent (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    name text NOT NULL,
    kind text NOT NULL,
    owner text NOT NULL,
    exposed boolean NOT NULL,
    allow_list text NOT NULL,
    deduplicate boolean NOT NULL,
    description text,
    template text,
    profile text NOT NULL,
    remote text,
    sealed_auth bytea,
    revision bigint NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL
);


--
-- Name: api_key; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.api_key (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    digest bytea NOT NULL,
    person text,
    agent text,
    scope text NOT NULL,
    label text,
    created_at bigint NOT NULL,
    expires_at bigint,
    last_used_at bigint,
    CONSTRAINT api_key_check CHECK (((person IS NULL) <> (agent IS NULL)))
);


--
-- Name: audit_entry; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.audit_entry (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    at bigint NOT NULL,
    actor text,
    key_id uuid,
    address text,
    action text NOT NULL,
    target text NOT NULL,
    agent_id uuid,
    agent_name text,
    value_before text,
    value_after text
);


--
-- Name: contact; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.contact (
    tenant_id uuid NOT NULL,
    target_id uuid NOT NULL,
    last_contact_at bigint,
    last_error text,
    last_error_at bigint
);


--
-- Name: deleted_tenant; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.deleted_tenant (
    revision bigint NOT NULL,
    tenant_id uuid NOT NULL
);


--
-- Name: embedding; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.embedding (
    agent_id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    digest bytea NOT NULL,
    vector bytea NOT NULL
);


--
-- Name: endpoint; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.endpoint (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    name text NOT NULL,
    remote text NOT NULL,
    sealed_auth bytea NOT NULL,
    agents text,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL
);


--
-- Name: health_probe; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.health_probe (
    padding bytea
);


--
-- Name: installation; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.installation (
    id integer NOT NULL,
    revision bigint NOT NULL,
    master_key_ids bytea,
    admin_token_digest bytea,
    CONSTRAINT installation_id_check CHECK ((id = 1))
);


--
-- Name: invitation; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.invitation (
    person_id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    digest bytea NOT NULL,
    expires_at bigint NOT NULL
);


--
-- Name: mention; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.mention (
    agent_id uuid NOT NULL,
    subject text NOT NULL,
    tenant_id uuid NOT NULL
);


--
-- Name: password; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.password (
    person_id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    hash text NOT NULL
);


--
-- Name: person; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.person (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    email text NOT NULL,
    role text NOT NULL,
    disabled boolean NOT NULL,
    operator boolean NOT NULL,
    created_at bigint NOT NULL
);


--
-- Name: refusal; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.refusal (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    at bigint NOT NULL,
    request_id uuid NOT NULL,
    identity text,
    agent text,
    cause text NOT NULL
);


--
-- Name: replay_id; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.replay_id (
    tenant_id uuid NOT NULL,
    digest bytea NOT NULL,
    expires_at bigint NOT NULL
);


--
-- Name: replica; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.replica (
    id uuid NOT NULL,
    alive_until bigint NOT NULL
);


--
-- Name: retired_name; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.retired_name (
    tenant_id uuid NOT NULL,
    name text NOT NULL,
    revision bigint NOT NULL
);


--
-- Name: seaql_migrations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.seaql_migrations (
    version character varying NOT NULL,
    applied_at bigint NOT NULL
);


--
-- Name: sign_in; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sign_in (
    digest bytea NOT NULL,
    tenant_id uuid NOT NULL,
    person_id uuid NOT NULL,
    created_at bigint NOT NULL,
    used_at bigint NOT NULL
);


--
-- Name: signing_key; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.signing_key (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    sealed_seed bytea NOT NULL,
    created_at bigint NOT NULL
);


--
-- Name: tally; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tally (
    tenant_id uuid NOT NULL,
    span bigint NOT NULL,
    ending text NOT NULL,
    target_id uuid NOT NULL,
    start_at bigint NOT NULL,
    speed bigint NOT NULL,
    tasks bigint NOT NULL
);


--
-- Name: task; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.task (
    id uuid NOT NULL,
    tenant_id uuid NOT NULL,
    caller_id text NOT NULL,
    caller_name text NOT NULL,
    target_id uuid NOT NULL,
    target_name text NOT NULL,
    target_kind text NOT NULL,
    context_id text NOT NULL,
    origin text NOT NULL,
    in_reply_to uuid,
    created_at bigint NOT NULL,
    message_key uuid,
    label_key uuid,
    revision bigint NOT NULL,
    state text NOT NULL,
    status_at bigint NOT NULL,
    due_at bigint,
    holder uuid,
    queued_at bigint,
    progress text NOT NULL,
    content_expired boolean DEFAULT false NOT NULL
);


--
-- Name: task_entry; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.task_entry (
    task_id uuid NOT NULL,
    revision bigint NOT NULL,
    body text NOT NULL
);


--
-- Name: tenant; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.tenant (
    id uuid NOT NULL,
    name text NOT NULL,
    host text NOT NULL,
    public_url text NOT NULL,
    allow_networks text NOT NULL,
    settings text NOT NULL,
    revision bigint NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL
);


--
-- Name: webhook; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.webhook (
    task_id uuid NOT NULL,
    id text NOT NULL,
    tenant_id uuid NOT NULL,
    sealed_config bytea NOT NULL,
    latest_revision bigint NOT NULL,
    next_revision bigint NOT NULL,
    next_event bigint NOT NULL,
    failures bigint NOT NULL,
    lease bigint NOT NULL,
    due_at bigint NOT NULL
);


--
-- Data for Name: agent; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.agent (id, tenant_id, name, kind, owner, exposed, allow_list, deduplicate, description, template, profile, remote, sealed_auth, revision, created_at, updated_at) FROM stdin;
01a2b1ac-863a-7596-822d-b4003a6c6215	01a2b1ac-84c9-767d-812c-e765be83767f	agent-880f6f16	echo	admin@localhost	t	[]	t	\N	\N	{"display_name":"agent-880f6f16","description":"The agent-880f6f16 agent.","version":"1.0.0","skills":[{"id":"agent-880f6f16","name":"agent-880f6f16","description":"The agent-880f6f16 agent.","tags":["agent","880f6f16"],"examples":[],"input_modes":[],"output_modes":[]}],"input_modes":["text/plain","application/json"],"output_modes":["text/plain","application/json"],"extensions":[]}	\N	\N	4	4102444800509	4102444800509
01a2b1ac-898a-712d-a478-54345bc91960	01a2b1ac-84c9-767d-812c-e765be83767f	parrot	echo	admin@localhost	t	["ada@example.test","tenant","*@example.org"]	t	Répète 🦜	\N	{"display_name":"parrot","description":"Répète 🦜","version":"1.0.0","skills":[{"id":"parrot","name":"parrot","description":"Répète 🦜","tags":["parrot"],"examples":[],"input_modes":[],"output_modes":[]}],"input_modes":["text/plain","application/json"],"output_modes":["text/plain","application/json"],"extensions":[]}	\N	\N	12	4105123201362	4105123201362
01a2b1ac-89af-7693-8b1e-3c59fb3fe340	01a2b1ac-84c9-767d-812c-e765be83767f	front	a2a	admin@localhost	t	["ada@example.test","tenant","*@example.org"]	t	\N	\N	{"display_name":"front","description":"Scripted peer","version":"1","skills":[{"id":"scripted","name":"Scripted","description":"Follows a script","tags":["test"],"examples":[],"input_modes":[],"output_modes":[]}],"input_modes":["text/plain","application/json"],"output_modes":["text/plain","application/json"],"extensions":[]}	{"url":"https://partner.test/","card_url":null,"card":"{\\"capabilities\\":{\\"streaming\\":false},\\"defaultInputModes\\":[\\"text/plain\\",\\"application/json\\"],\\"defaultOutputModes\\":[\\"text/plain\\",\\"application/json\\"],\\"description\\":\\"Scripted peer\\",\\"name\\":\\"Mock\\",\\"skills\\":[{\\"description\\":\\"Follows a script\\",\\"id\\":\\"scripted\\",\\"name\\":\\"Scripted\\",\\"tags\\":[\\"test\\"]}],\\"supportedInterfaces\\":[{\\"protocolBinding\\":\\"JSONRPC\\",\\"protocolVersion\\":\\"1.0\\",\\"url\\":\\"https://partner.test/\\"}],\\"version\\":\\"1\\"}","profile":{"display_name":"Mock","description":"Scripted peer","version":"1","skills":[{"id":"scripted","name":"Scripted","description":"Follows a script","tags":["test"],"examples":[],"input_modes":[],"output_modes":[]}],"input_modes":["text/plain","application/json"],"output_modes":["text/plain","application/json"],"extensions":[]}}	\\x1143fca7eeb8a9e4739860342a7ab1914f9a1eab7a2ddd4b3b12a6e71f9e11e6f6398c0a0a39c81586812d267aa12053229875b89d868e6559f193f3f90ec402195f5fd0b14b19c2b91c5b4c70a5b28f81e52a	13	4105123201399	4105123201399
01a2b1ac-89de-73d0-bb98-985951131545	01a2b1ac-84c9-767d-812c-e765be83767f	scout	mcp	admin@localhost	t	["ada@example.test","tenant","*@example.org"]	t	\N	\N	{"display_name":"scout","description":"The scout agent.","version":"1.0.0","skills":[{"id":"scout","name":"scout","description":"The scout agent.","tags":["scout"],"examples":[],"input_modes":[],"output_modes":[]}],"input_modes":["text/plain","application/json"],"output_modes":["text/plain","application/json"],"extensions":[]}	\N	\N	14	4105123201447	4105123201447
01a2b1ac-8b28-74df-b85e-1790cb521789	01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	agent-5bf754cf	echo	admin@tenant-b0bb3f0b.test	t	[]	t	\N	\N	{"display_name":"agent-5bf754cf","description":"The agent-5bf754cf agent.","version":"1.0.0","skills":[{"id":"agent-5bf754cf","name":"agent-5bf754cf","description":"The agent-5bf754cf agent.","tags":["agent","5bf754cf"],"examples":[],"input_modes":[],"output_modes":[]}],"input_modes":["text/plain","application/json"],"output_modes":["text/plain","application/json"],"extensions":[]}	\N	\N	24	4105123201776	4105123201776
\.


--
-- Data for Name: api_key; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.api_key (id, tenant_id, digest, person, agent, scope, label, created_at, expires_at, last_used_at) FROM stdin;
01a2b1ac-860a-75a9-a4e9-b5960ba4cbeb	01a2b1ac-84c9-767d-812c-e765be83767f	\\xc4226ca761e8f1576fdfadd78b1d7315254847057e2dbfb82fbfb001d340d650	member-34e686f0@example.test	\N	call	\N	4102444800468	\N	\N
01a2b1ac-8958-711c-ae15-1dcb447cfbec	01a2b1ac-84c9-767d-812c-e765be83767f	\\xcc41efd939403e82c7f686e10a3ca0a407779f8a513ba4ef81313cbc4f754441	admin@localhost	\N	call	first key	4105123201310	\N	\N
01a2b1ac-84ef-7502-9812-d4cef380b62d	01a2b1ac-84c9-767d-812c-e765be83767f	\\xa9f736cb323c5a44c14c59273bcfca2e5158ec74d5776516e3c221669c937b4a	admin@localhost	\N	manage	admin token	4102444800158	\N	4105123201055
01a2b1ac-8ac3-7199-bc49-43cb925b5cff	01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	\\x816f006a8ee84e17dfceef74375588d8103b4fff83df64b8961a8a75645d2057	admin@tenant-b0bb3f0b.test	\N	manage	admin token	4105123201648	\N	4105123201736
01a2b1ac-8af5-7794-a5f2-a865eb5d3ce0	01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	\\x40cb1650457fcb17fefb520df2ae2aa07a5f86104171e2c96df9cd531463977e	member-b863bca3@example.test	\N	call	\N	4105123201722	\N	4105123201795
01a2b1ac-882d-7150-a05c-8eeaef48f361	01a2b1ac-84c9-767d-812c-e765be83767f	\\xddd5eb1c4f814ff92b0152be875adfc238dbf301fce675c716f4dd789da91f68	ada@example.test	\N	call	laptop	4105123201013	\N	4105123201819
01a2b1ac-8a00-77f0-9251-401e0ff1eb6e	01a2b1ac-84c9-767d-812c-e765be83767f	\\x77c4b75ddb8be9a34e757a536091d89693745add657819daeef2354bca3c3dfb	\N	scout	call	\N	4105123201482	\N	4105123201990
\.


--
-- Data for Name: audit_entry; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_entry (id, tenant_id, at, actor, key_id, address, action, target, agent_id, agent_name, value_before, value_after) FROM stdin;
01a2b1ac-84d8-75f1-94c5-cef7b29853de	01a2b1ac-84c9-767d-812c-e765be83767f	4102444800158	\N	\N	\N	tenant.create	default	\N	\N	\N	{"allow_networks":["127.0.0.0/8"],"public_url":"https://gateway.test"}
01a2b1ac-84de-75ef-8ec9-f682b7da12a0	01a2b1ac-84c9-767d-812c-e765be83767f	4102444800158	\N	\N	\N	signing_key.create	01a2b1ac-84db-710b-8df6-bccef19f15a6	\N	\N	\N	{"created_at":"2100-01-01T00:00:00.158Z"}
01a2b1ac-84ea-7796-be39-e2e217817ed9	01a2b1ac-84c9-767d-812c-e765be83767f	4102444800158	\N	\N	\N	user.create	admin@localhost	\N	\N	\N	{"disabled":false,"operator":true,"role":"admin"}
01a2b1ac-84f5-7103-aa30-685d6864215f	01a2b1ac-84c9-767d-812c-e765be83767f	4102444800158	\N	\N	\N	key.create	01a2b1ac-84ef-7502-9812-d4cef380b62d	\N	\N	\N	{"expires_at":null,"holder":{"person":"admin@localhost"},"label":"admin token","scope":"manage"}
01a2b1ac-85f1-713d-a600-d54d13d1b02e	01a2b1ac-84c9-767d-812c-e765be83767f	4102444800436	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	user.create	member-34e686f0@example.test	\N	\N	\N	{"disabled":false,"operator":false,"role":"member"}
01a2b1ac-860b-73af-bcb3-28572d3c9264	01a2b1ac-84c9-767d-812c-e765be83767f	4102444800468	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	key.create	01a2b1ac-860a-75a9-a4e9-b5960ba4cbeb	\N	\N	\N	{"expires_at":null,"holder":{"person":"member-34e686f0@example.test"},"label":null,"scope":"call"}
01a2b1ac-8644-753b-a512-aa50872bd97a	01a2b1ac-84c9-767d-812c-e765be83767f	4102444800509	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	agent.create	agent-880f6f16	01a2b1ac-863a-7596-822d-b4003a6c6215	agent-880f6f16	\N	{"allow_list":[],"deduplicate":true,"description":"The agent-880f6f16 agent.","display_name":"agent-880f6f16","exposed":true,"owner":"admin@localhost","remote":null,"skills":["agent-880f6f16"],"type":"echo","version":"1.0.0"}
01a2b1ac-87dd-754b-a98f-d2ee485be024	01a2b1ac-84c9-767d-812c-e765be83767f	4105123200932	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	settings.update	settings	\N	\N	{"a2a_enabled":true,"identity_provider":null,"outbound_enabled":false,"provider":null,"signed_identity_enabled":false}	{"a2a_enabled":true,"identity_provider":null,"outbound_enabled":true,"provider":{"organization":"Gateway Ltd","url":"https://gateway.test/about"},"signed_identity_enabled":true}
01a2b1ac-8812-717b-95e7-8174440d13a9	01a2b1ac-84c9-767d-812c-e765be83767f	4105123200979	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	user.create	ada@example.test	\N	\N	\N	{"disabled":false,"operator":false,"role":"guest"}
01a2b1ac-882f-7483-98f3-59ca6e060666	01a2b1ac-84c9-767d-812c-e765be83767f	4105123201013	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	key.create	01a2b1ac-882d-7150-a05c-8eeaef48f361	\N	\N	\N	{"expires_at":null,"holder":{"person":"ada@example.test"},"label":"laptop","scope":"call"}
01a2b1ac-8849-738d-99dd-44ede8a757e7	01a2b1ac-84c9-767d-812c-e765be83767f	4105123201038	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	invitation.create	ada@example.test	\N	\N	\N	{"expires_at":"2100-02-08T00:00:01.038Z"}
01a2b1ac-8864-70b2-b429-56601d270e00	01a2b1ac-84c9-767d-812c-e765be83767f	4105123201067	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	invitation.create	admin@localhost	\N	\N	\N	{"expires_at":"2100-02-08T00:00:01.067Z"}
01a2b1ac-8961-74b5-9c4a-72d68794188d	01a2b1ac-84c9-767d-812c-e765be83767f	4105123201310	admin@localhost	\N	127.0.0.1	key.create	01a2b1ac-8958-711c-ae15-1dcb447cfbec	\N	\N	\N	{"expires_at":null,"holder":{"person":"admin@localhost"},"label":"first key","scope":"call"}
01a2b1ac-896b-77c7-bca6-141b5975f9a8	01a2b1ac-84c9-767d-812c-e765be83767f	4105123201310	admin@localhost	\N	127.0.0.1	password.create	admin@localhost	\N	\N	\N	{}
01a2b1ac-8990-7573-b0b5-af2b7d1bfbaa	01a2b1ac-84c9-767d-812c-e765be83767f	4105123201362	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	agent.create	parrot	01a2b1ac-898a-712d-a478-54345bc91960	parrot	\N	{"allow_list":["ada@example.test","tenant","*@example.org"],"deduplicate":true,"description":"Répète 🦜","display_name":"parrot","exposed":true,"owner":"admin@localhost","remote":null,"skills":["parrot"],"type":"echo","version":"1.0.0"}
01a2b1ac-89bd-732d-95ff-026db77e42d5	01a2b1ac-84c9-767d-812c-e765be83767f	4105123201399	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	agent.create	front	01a2b1ac-89af-7693-8b1e-3c59fb3fe340	front	\N	{"allow_list":["ada@example.test","tenant","*@example.org"],"deduplicate":true,"description":"Scripted peer","display_name":"front","exposed":true,"owner":"admin@localhost","remote":{"auth":{"type":"bearer"},"card_url":null,"url":"https://partner.test/"},"skills":["scripted"],"type":"a2a","version":"1"}
01a2b1ac-89e2-73b4-9f22-d25c4ffa0de7	01a2b1ac-84c9-767d-812c-e765be83767f	4105123201447	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	agent.create	scout	01a2b1ac-89de-73d0-bb98-985951131545	scout	\N	{"allow_list":["ada@example.test","tenant","*@example.org"],"deduplicate":true,"description":"The scout agent.","display_name":"scout","exposed":true,"owner":"admin@localhost","remote":null,"skills":["scout"],"type":"mcp","version":"1.0.0"}
01a2b1ac-8a02-72f2-b2f7-0c182e62f5d0	01a2b1ac-84c9-767d-812c-e765be83767f	4105123201482	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	key.create	01a2b1ac-8a00-77f0-9251-401e0ff1eb6e	01a2b1ac-89de-73d0-bb98-985951131545	scout	\N	{"expires_at":null,"holder":{"agent":"scout"},"label":null,"scope":"call"}
01a2b1ac-8a1d-73cd-b5ee-1950dd8a3434	01a2b1ac-84c9-767d-812c-e765be83767f	4105123201507	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	endpoint.create	supplier	\N	\N	\N	{"agents":["scout"],"remote":{"auth":{"name":"x-api-key","type":"header"},"card_url":null,"url":"https://partner.test/"}}
01a2b1ac-8a32-7063-8a8e-6bdefc46d9cd	01a2b1ac-84c9-767d-812c-e765be83767f	4105123201529	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	agent.create	agent-dcd94e42	01a2b1ac-8a30-7748-9b0e-1b8f07246cd3	agent-dcd94e42	\N	{"allow_list":[],"deduplicate":true,"description":"The agent-dcd94e42 agent.","display_name":"agent-dcd94e42","exposed":true,"owner":"admin@localhost","remote":null,"skills":["agent-dcd94e42"],"type":"echo","version":"1.0.0"}
01a2b1ac-8a5c-7150-b904-9634c27f1a34	01a2b1ac-84c9-767d-812c-e765be83767f	4105123201568	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	agent.delete	agent-dcd94e42	01a2b1ac-8a30-7748-9b0e-1b8f07246cd3	agent-dcd94e42	{"allow_list":[],"deduplicate":true,"description":"The agent-dcd94e42 agent.","display_name":"agent-dcd94e42","exposed":true,"owner":"admin@localhost","remote":null,"skills":["agent-dcd94e42"],"type":"echo","version":"1.0.0"}	\N
01a2b1ac-8a79-7680-8a20-c77e7ac292d4	01a2b1ac-84c9-767d-812c-e765be83767f	4105123201595	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	tenant.create	tenant-430e2d4f	\N	\N	\N	{"allow_networks":["127.0.0.0/8"],"public_url":"https://tenant-430e2d4f.test"}
01a2b1ac-8a99-74b7-a522-4461a5beb785	01a2b1ac-84c9-767d-812c-e765be83767f	4105123201626	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	tenant.delete	tenant-430e2d4f	\N	\N	{"allow_networks":["127.0.0.0/8"],"public_url":"https://tenant-430e2d4f.test"}	\N
01a2b1ac-8aad-726b-a76b-4ebc8a67ad5b	01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	4105123201648	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	tenant.create	tenant-b0bb3f0b	\N	\N	\N	{"allow_networks":["127.0.0.0/8"],"public_url":"https://tenant-b0bb3f0b.test"}
01a2b1ac-8aae-70cf-8efc-b15ca866e599	01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	4105123201648	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	signing_key.create	01a2b1ac-8aad-726b-a76b-4ebddfac1786	\N	\N	\N	{"created_at":"2100-02-01T00:00:01.648Z"}
01a2b1ac-8ab0-72ed-a75b-415385dba551	01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	4105123201648	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	user.create	admin@tenant-b0bb3f0b.test	\N	\N	\N	{"disabled":false,"operator":false,"role":"admin"}
01a2b1ac-8ac0-77af-bb43-59fac740e815	01a2b1ac-84c9-767d-812c-e765be83767f	4105123201648	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	tenant.create	tenant-b0bb3f0b	\N	\N	\N	{"allow_networks":["127.0.0.0/8"],"public_url":"https://tenant-b0bb3f0b.test"}
01a2b1ac-8ac4-7735-9e39-72da409aab01	01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	4105123201648	admin@localhost	01a2b1ac-84ef-7502-9812-d4cef380b62d	127.0.0.1	key.create	01a2b1ac-8ac3-7199-bc49-43cb925b5cff	\N	\N	\N	{"expires_at":null,"holder":{"person":"admin@tenant-b0bb3f0b.test"},"label":"admin token","scope":"manage"}
01a2b1ac-8af6-75ea-8a0f-6d2a55c77fdc	01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	4105123201722	admin@tenant-b0bb3f0b.test	01a2b1ac-8ac3-7199-bc49-43cb925b5cff	127.0.0.1	key.create	01a2b1ac-8af5-7794-a5f2-a865eb5d3ce0	\N	\N	\N	{"expires_at":null,"holder":{"person":"member-b863bca3@example.test"},"label":null,"scope":"call"}
01a2b1ac-8ade-7743-b2dc-92886ebe07ac	01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	4105123201702	admin@tenant-b0bb3f0b.test	01a2b1ac-8ac3-7199-bc49-43cb925b5cff	127.0.0.1	user.create	member-b863bca3@example.test	\N	\N	\N	{"disabled":false,"operator":false,"role":"member"}
01a2b1ac-8b2b-734a-85ce-8bf6f58293c1	01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	4105123201776	admin@tenant-b0bb3f0b.test	01a2b1ac-8ac3-7199-bc49-43cb925b5cff	127.0.0.1	agent.create	agent-5bf754cf	01a2b1ac-8b28-74df-b85e-1790cb521789	agent-5bf754cf	\N	{"allow_list":[],"deduplicate":true,"description":"The agent-5bf754cf agent.","display_name":"agent-5bf754cf","exposed":true,"owner":"admin@tenant-b0bb3f0b.test","remote":null,"skills":["agent-5bf754cf"],"type":"echo","version":"1.0.0"}
\.


--
-- Data for Name: contact; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.contact (tenant_id, target_id, last_contact_at, last_error, last_error_at) FROM stdin;
01a2b1ac-84c9-767d-812c-e765be83767f	01a2b1ac-89af-7693-8b1e-3c59fb3fe340	4105123201419	\N	\N
01a2b1ac-84c9-767d-812c-e765be83767f	01a2b1ac-8a1c-7252-913b-54685679f990	4105123201514	\N	\N
\.


--
-- Data for Name: deleted_tenant; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.deleted_tenant (revision, tenant_id) FROM stdin;
20	01a2b1ac-8a70-7149-a6a8-d5a30d4053a2
\.


--
-- Data for Name: embedding; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.embedding (agent_id, tenant_id, digest, vector) FROM stdin;
\.


--
-- Data for Name: endpoint; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.endpoint (id, tenant_id, name, remote, sealed_auth, agents, created_at, updated_at) FROM stdin;
01a2b1ac-8a1c-7252-913b-54685679f990	01a2b1ac-84c9-767d-812c-e765be83767f	supplier	{"url":"https://partner.test/","card_url":null,"card":"{\\"capabilities\\":{\\"streaming\\":false},\\"defaultInputModes\\":[\\"text/plain\\",\\"application/json\\"],\\"defaultOutputModes\\":[\\"text/plain\\",\\"application/json\\"],\\"description\\":\\"Scripted peer\\",\\"name\\":\\"Mock\\",\\"skills\\":[{\\"description\\":\\"Follows a script\\",\\"id\\":\\"scripted\\",\\"name\\":\\"Scripted\\",\\"tags\\":[\\"test\\"]}],\\"supportedInterfaces\\":[{\\"protocolBinding\\":\\"JSONRPC\\",\\"protocolVersion\\":\\"1.0\\",\\"url\\":\\"https://partner.test/\\"}],\\"version\\":\\"1\\"}","profile":{"display_name":"Mock","description":"Scripted peer","version":"1","skills":[{"id":"scripted","name":"Scripted","description":"Follows a script","tags":["test"],"examples":[],"input_modes":[],"output_modes":[]}],"input_modes":["text/plain","application/json"],"output_modes":["text/plain","application/json"],"extensions":[]}}	\\x1143fca7eeb8a9e47ce6988e1787073b234b845d492deedf8a4a12bb85acb5026fa727941cc186cf83960a31bd8d5c0a966036483de5a3ca19747ab785139a727680a7b2ea2d5f94b374c497dcfea3ea47e1567e82f64fb55665d63007d63b3c38a5e6b2564b534c5c	["scout"]	4105123201507	4105123201507
\.


--
-- Data for Name: health_probe; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.health_probe (padding) FROM stdin;
\\x63b8b0d8cf594f8f9857d3d76f3d9d87
\.


--
-- Data for Name: installation; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.installation (id, revision, master_key_ids, admin_token_digest) FROM stdin;
1	24	\\x1143fca7eeb8a9e4	\\xa9f736cb323c5a44c14c59273bcfca2e5158ec74d5776516e3c221669c937b4a
\.


--
-- Data for Name: invitation; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.invitation (person_id, tenant_id, digest, expires_at) FROM stdin;
01a2b1ac-8811-719d-b926-1fa1422001de	01a2b1ac-84c9-767d-812c-e765be83767f	\\xe11c94a989fdf259290cfef91ee0e5acac7cf0cd524994b3bb47e61659c2a294	4105728001038
\.


--
-- Data for Name: mention; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.mention (agent_id, subject, tenant_id) FROM stdin;
01a2b1ac-898a-712d-a478-54345bc91960	*@example.org	01a2b1ac-84c9-767d-812c-e765be83767f
01a2b1ac-898a-712d-a478-54345bc91960	ada@example.test	01a2b1ac-84c9-767d-812c-e765be83767f
01a2b1ac-898a-712d-a478-54345bc91960	tenant	01a2b1ac-84c9-767d-812c-e765be83767f
01a2b1ac-89af-7693-8b1e-3c59fb3fe340	*@example.org	01a2b1ac-84c9-767d-812c-e765be83767f
01a2b1ac-89af-7693-8b1e-3c59fb3fe340	ada@example.test	01a2b1ac-84c9-767d-812c-e765be83767f
01a2b1ac-89af-7693-8b1e-3c59fb3fe340	tenant	01a2b1ac-84c9-767d-812c-e765be83767f
01a2b1ac-89de-73d0-bb98-985951131545	*@example.org	01a2b1ac-84c9-767d-812c-e765be83767f
01a2b1ac-89de-73d0-bb98-985951131545	ada@example.test	01a2b1ac-84c9-767d-812c-e765be83767f
01a2b1ac-89de-73d0-bb98-985951131545	tenant	01a2b1ac-84c9-767d-812c-e765be83767f
\.


--
-- Data for Name: password; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.password (person_id, tenant_id, hash) FROM stdin;
01a2b1ac-84e8-74a0-9be0-f58604fbc2e4	01a2b1ac-84c9-767d-812c-e765be83767f	$argon2id$v=19$m=19456,t=2,p=1$W+6+a0H+TaU21D/jkjY80w$1MPk1FbFPbXzifDa2FTBptrK77850XnS1Ve+8HgOMtg
\.


--
-- Data for Name: person; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.person (id, tenant_id, email, role, disabled, operator, created_at) FROM stdin;
01a2b1ac-84e8-74a0-9be0-f58604fbc2e4	01a2b1ac-84c9-767d-812c-e765be83767f	admin@localhost	admin	f	t	4102444800158
01a2b1ac-85ef-7085-a626-40769d598392	01a2b1ac-84c9-767d-812c-e765be83767f	member-34e686f0@example.test	member	f	f	4102444800436
01a2b1ac-8811-719d-b926-1fa1422001de	01a2b1ac-84c9-767d-812c-e765be83767f	ada@example.test	guest	f	f	4105123200979
01a2b1ac-8aaf-7060-b20d-b065849420c3	01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	admin@tenant-b0bb3f0b.test	admin	f	f	4105123201648
01a2b1ac-8add-73c3-9e54-549526a6d0f7	01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	member-b863bca3@example.test	member	f	f	4105123201702
\.


--
-- Data for Name: refusal; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.refusal (id, tenant_id, at, request_id, identity, agent, cause) FROM stdin;
01a2b1ac-8c9d-7453-9843-3a16e57b1550	01a2b1ac-84c9-767d-812c-e765be83767f	4105123202151	55c2b173-5aec-4989-8b0a-646d684ceff0	ada@example.test	nobody	there is no such agent
\.


--
-- Data for Name: replay_id; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.replay_id (tenant_id, digest, expires_at) FROM stdin;
\.


--
-- Data for Name: replica; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.replica (id, alive_until) FROM stdin;
01a2b1ac-8733-70fb-bd52-66b51944b690	4105123220784
\.


--
-- Data for Name: retired_name; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.retired_name (tenant_id, name, revision) FROM stdin;
01a2b1ac-84c9-767d-812c-e765be83767f	agent-dcd94e42	18
\.


--
-- Data for Name: seaql_migrations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.seaql_migrations (version, applied_at) FROM stdin;
m0001_directory	1798277203
m0002_ledger	1798277203
m0003_console	1798277203
\.


--
-- Data for Name: sign_in; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sign_in (digest, tenant_id, person_id, created_at, used_at) FROM stdin;
\\xfb0286af24d2a9a2afd5bf174a9f6a8e3cea56dad0e3220b42a46347910c91ec	01a2b1ac-84c9-767d-812c-e765be83767f	01a2b1ac-84e8-74a0-9be0-f58604fbc2e4	4105123201310	4105123201310
\.


--
-- Data for Name: signing_key; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.signing_key (id, tenant_id, sealed_seed, created_at) FROM stdin;
01a2b1ac-84db-710b-8df6-bccef19f15a6	01a2b1ac-84c9-767d-812c-e765be83767f	\\x1143fca7eeb8a9e4ecc89761f2674bc60cfc4c65da717d4c3fe1af985f5770c4eebd56887340d2a57fbca68a12dc3396ad308a70e231811533d509e4f68af1ac13b719617d91a3a6ce90987ee1120304	4102444800158
01a2b1ac-8aad-726b-a76b-4ebddfac1786	01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	\\x1143fca7eeb8a9e4b910cf4059ce7beaa53071ee1bca4a5c4f05e2ca05b98ded941749ee2ad7485e4bf91d065ab3e5ecdfb7b0dd8868d44879cd16cce3fab1fb1af1380bdb89d530408ba028b55c5846	4105123201648
\.


--
-- Data for Name: tally; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tally (tenant_id, span, ending, target_id, start_at, speed, tasks) FROM stdin;
01a2b1ac-84c9-767d-812c-e765be83767f	120000	completed	00000000-0000-0000-0000-000000000000	4105123200000	2	1
01a2b1ac-84c9-767d-812c-e765be83767f	120000	completed	00000000-0000-0000-0000-000000000000	4105123200000	6	1
01a2b1ac-84c9-767d-812c-e765be83767f	120000	completed	00000000-0000-0000-0000-000000000000	4105123200000	9	1
01a2b1ac-84c9-767d-812c-e765be83767f	120000	completed	01a2b1ac-898a-712d-a478-54345bc91960	4105123200000	2	1
01a2b1ac-84c9-767d-812c-e765be83767f	120000	completed	01a2b1ac-89af-7693-8b1e-3c59fb3fe340	4105123200000	9	1
01a2b1ac-84c9-767d-812c-e765be83767f	120000	completed	01a2b1ac-8a1c-7252-913b-54685679f990	4105123200000	6	1
01a2b1ac-84c9-767d-812c-e765be83767f	120000	canceled	00000000-0000-0000-0000-000000000000	4105123200000	0	1
01a2b1ac-84c9-767d-812c-e765be83767f	120000	canceled	01a2b1ac-89de-73d0-bb98-985951131545	4105123200000	0	1
01a2b1ac-84c9-767d-812c-e765be83767f	3600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	2	1
01a2b1ac-84c9-767d-812c-e765be83767f	3600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	6	1
01a2b1ac-84c9-767d-812c-e765be83767f	3600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	9	1
01a2b1ac-84c9-767d-812c-e765be83767f	3600000	completed	01a2b1ac-898a-712d-a478-54345bc91960	4105123200000	2	1
01a2b1ac-84c9-767d-812c-e765be83767f	3600000	completed	01a2b1ac-89af-7693-8b1e-3c59fb3fe340	4105123200000	9	1
01a2b1ac-84c9-767d-812c-e765be83767f	3600000	completed	01a2b1ac-8a1c-7252-913b-54685679f990	4105123200000	6	1
01a2b1ac-84c9-767d-812c-e765be83767f	3600000	canceled	00000000-0000-0000-0000-000000000000	4105123200000	0	1
01a2b1ac-84c9-767d-812c-e765be83767f	3600000	canceled	01a2b1ac-89de-73d0-bb98-985951131545	4105123200000	0	1
01a2b1ac-84c9-767d-812c-e765be83767f	21600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	2	1
01a2b1ac-84c9-767d-812c-e765be83767f	21600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	6	1
01a2b1ac-84c9-767d-812c-e765be83767f	21600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	9	1
01a2b1ac-84c9-767d-812c-e765be83767f	21600000	completed	01a2b1ac-898a-712d-a478-54345bc91960	4105123200000	2	1
01a2b1ac-84c9-767d-812c-e765be83767f	21600000	completed	01a2b1ac-89af-7693-8b1e-3c59fb3fe340	4105123200000	9	1
01a2b1ac-84c9-767d-812c-e765be83767f	21600000	completed	01a2b1ac-8a1c-7252-913b-54685679f990	4105123200000	6	1
01a2b1ac-84c9-767d-812c-e765be83767f	21600000	canceled	00000000-0000-0000-0000-000000000000	4105123200000	0	1
01a2b1ac-84c9-767d-812c-e765be83767f	21600000	canceled	01a2b1ac-89de-73d0-bb98-985951131545	4105123200000	0	1
01a2b1ac-84c9-767d-812c-e765be83767f	86400000	completed	00000000-0000-0000-0000-000000000000	4105123200000	2	1
01a2b1ac-84c9-767d-812c-e765be83767f	86400000	completed	00000000-0000-0000-0000-000000000000	4105123200000	6	1
01a2b1ac-84c9-767d-812c-e765be83767f	86400000	completed	00000000-0000-0000-0000-000000000000	4105123200000	9	1
01a2b1ac-84c9-767d-812c-e765be83767f	86400000	completed	01a2b1ac-898a-712d-a478-54345bc91960	4105123200000	2	1
01a2b1ac-84c9-767d-812c-e765be83767f	86400000	completed	01a2b1ac-89af-7693-8b1e-3c59fb3fe340	4105123200000	9	1
01a2b1ac-84c9-767d-812c-e765be83767f	86400000	completed	01a2b1ac-8a1c-7252-913b-54685679f990	4105123200000	6	1
01a2b1ac-84c9-767d-812c-e765be83767f	86400000	canceled	00000000-0000-0000-0000-000000000000	4105123200000	0	1
01a2b1ac-84c9-767d-812c-e765be83767f	86400000	canceled	01a2b1ac-89de-73d0-bb98-985951131545	4105123200000	0	1
01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	120000	completed	00000000-0000-0000-0000-000000000000	4105123200000	4	1
01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	120000	completed	01a2b1ac-8b28-74df-b85e-1790cb521789	4105123200000	4	1
01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	3600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	4	1
01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	3600000	completed	01a2b1ac-8b28-74df-b85e-1790cb521789	4105123200000	4	1
01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	21600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	4	1
01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	21600000	completed	01a2b1ac-8b28-74df-b85e-1790cb521789	4105123200000	4	1
01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	86400000	completed	00000000-0000-0000-0000-000000000000	4105123200000	4	1
01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	86400000	completed	01a2b1ac-8b28-74df-b85e-1790cb521789	4105123200000	4	1
\.


--
-- Data for Name: task; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.task (id, tenant_id, caller_id, caller_name, target_id, target_name, target_kind, context_id, origin, in_reply_to, created_at, message_key, label_key, revision, state, status_at, due_at, holder, queued_at, progress, content_expired) FROM stdin;
01a2b1ac-8663-770f-8597-6bd6139f7118	01a2b1ac-84c9-767d-812c-e765be83767f	01a2b1ac-85ef-7085-a626-40769d598392	member-34e686f0@example.test	01a2b1ac-863a-7596-822d-b4003a6c6215	agent-880f6f16	echo	01a2b1ac-8663-770f-8597-6bd7e66628bc	agent	\N	4102444800557	\N	\N	1	completed	4102444800568	\N	\N	\N	{"state":"TASK_STATE_COMPLETED","status_at":4102444800568,"active_at":4102444800568,"turn_at":4102444800557,"delivery":"delivered","lease":1}	t
01a2b1ac-8b3d-7432-916a-23fa75e3d496	01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	01a2b1ac-8add-73c3-9e54-549526a6d0f7	member-b863bca3@example.test	01a2b1ac-8b28-74df-b85e-1790cb521789	agent-5bf754cf	echo	01a2b1ac-8b3d-7432-916a-23fb88a6ea6c	agent	\N	4105123201799	b7b72e7f-2c17-86a3-82c3-d8e7d44996aa	\N	1	completed	4105123201802	\N	\N	\N	{"state":"TASK_STATE_COMPLETED","status_at":4105123201802,"active_at":4105123201802,"turn_at":4105123201799,"delivery":"delivered","lease":1}	f
01a2b1ac-8b57-701b-b4e2-3d52b4b2113b	01a2b1ac-84c9-767d-812c-e765be83767f	01a2b1ac-8811-719d-b926-1fa1422001de	ada@example.test	01a2b1ac-898a-712d-a478-54345bc91960	parrot	echo	01a2b1ac-8b57-701b-b4e2-3d533044ad4f	agent	\N	4105123201825	645457d5-42ca-8c18-ac85-e6afc5f2da7d	\N	1	completed	4105123201827	\N	\N	\N	{"state":"TASK_STATE_COMPLETED","status_at":4105123201827,"active_at":4105123201827,"turn_at":4105123201825,"delivery":"delivered","lease":1}	f
01a2b1ac-8b89-7637-a3ce-7b1c4c78fdf1	01a2b1ac-84c9-767d-812c-e765be83767f	01a2b1ac-8811-719d-b926-1fa1422001de	ada@example.test	01a2b1ac-89af-7693-8b1e-3c59fb3fe340	front	remote	talk	agent	\N	4105123201875	feae37c0-d463-879b-aea9-0bd2545b06fd	\N	1	completed	4105123201893	\N	\N	\N	{"state":"TASK_STATE_COMPLETED","status_at":4105123201893,"active_at":4105123201893,"turn_at":4105123201875,"delivery":"delivered","lease":1,"remote":{"task_id":"remote-task","context_id":"remote-context"}}	f
01a2b1ac-8bac-71b3-b8f1-d828adb0591b	01a2b1ac-84c9-767d-812c-e765be83767f	01a2b1ac-8811-719d-b926-1fa1422001de	ada@example.test	01a2b1ac-89af-7693-8b1e-3c59fb3fe340	front	remote	01a2b1ac-8bac-71b3-b8f1-d829718fb9a8	agent	\N	4105123201910	876531a2-6e16-8c92-9f03-dd5bb776c53a	\N	1	working	4105123201924	4105728001924	01a2b1ac-8733-70fb-bd52-66b51944b690	\N	{"state":"TASK_STATE_WORKING","status_at":4105123201924,"active_at":4105123201924,"turn_at":4105123201910,"delivery":"delivered","lease":1,"holder":"01a2b1ac-8733-70fb-bd52-66b51944b690","remote":{"task_id":"remote-task","context_id":"remote-context"}}	f
01a2b1ac-8bef-752b-892e-98828a8763a9	01a2b1ac-84c9-767d-812c-e765be83767f	01a2b1ac-8811-719d-b926-1fa1422001de	ada@example.test	01a2b1ac-89de-73d0-bb98-985951131545	scout	mailbox	01a2b1ac-8bef-752b-892e-98839f630b94	agent	\N	4105123201977	a8efad10-5629-8d48-ad26-aa885a4742a5	\N	4	input-required	4105123202033	4105728002033	\N	\N	{"state":"TASK_STATE_INPUT_REQUIRED","status_at":4105123202033,"active_at":4105123202033,"turn_at":4105123201977,"delivery":"delivered","lease":2,"mail":{"expects_reply":true,"read_at":4105123202006,"deliveries":1,"lease_seconds":1800,"kept_parts":1,"answering":true},"has_webhooks":true}	f
01a2b1ac-8c58-7461-83da-88436e259287	01a2b1ac-84c9-767d-812c-e765be83767f	01a2b1ac-8811-719d-b926-1fa1422001de	ada@example.test	01a2b1ac-89de-73d0-bb98-985951131545	scout	mailbox	01a2b1ac-8c58-7461-83da-88444bdb6e6b	agent	\N	4105123202082	5105293e-1698-85e2-b9d0-8332313203d9	\N	1	canceled	4105123202097	\N	\N	\N	{"state":"TASK_STATE_CANCELED","status_at":4105123202097,"active_at":4105123202097,"turn_at":4105123202082,"delivery":"unsent","lease":1,"mail":{"expects_reply":true}}	f
01a2b1ac-8c72-736c-8fd6-fa2837bf6901	01a2b1ac-84c9-767d-812c-e765be83767f	01a2b1ac-8811-719d-b926-1fa1422001de	ada@example.test	01a2b1ac-89de-73d0-bb98-985951131545	scout	mailbox	01a2b1ac-8c72-736c-8fd6-fa2917f41bb9	agent	\N	4105123202108	50929e1d-e18b-86c7-bb0c-f68deb957bcc	\N	0	submitted	4105123202108	4105728002108	\N	4105123202108	{"state":"TASK_STATE_SUBMITTED","status_at":4105123202108,"active_at":4105123202108,"turn_at":4105123202108,"delivery":"unsent","lease":1,"mail":{"expects_reply":true,"unread":true}}	f
01a2b1ac-8c86-714e-8412-4fb8145ad5f0	01a2b1ac-84c9-767d-812c-e765be83767f	01a2b1ac-89de-73d0-bb98-985951131545	@scout	01a2b1ac-8a1c-7252-913b-54685679f990	supplier	endpoint	01a2b1ac-8c86-714e-8412-4fb970b30e7f	endpoint	\N	4105123202128	453f1dc6-b008-801e-9f09-eeb2b5e7c1cd	a85c58d4-cec0-82ec-aed7-1232a6cd1536	1	completed	4105123202134	\N	\N	\N	{"state":"TASK_STATE_COMPLETED","status_at":4105123202134,"active_at":4105123202134,"turn_at":4105123202128,"delivery":"delivered","lease":1,"remote":{"task_id":"remote-task","context_id":"remote-context"}}	f
\.


--
-- Data for Name: task_entry; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.task_entry (task_id, revision, body) FROM stdin;
01a2b1ac-8b3d-7432-916a-23fa75e3d496	0	{"at":4105123201799,"events":[{"received":{"message":{"messageId":"5921815e-28b1-4c3f-9061-c9238f30ecd8","role":"ROLE_USER","parts":[{"text":"from next door"}],"contextId":"01a2b1ac-8b3d-7432-916a-23fb88a6ea6c","taskId":"01a2b1ac-8b3d-7432-916a-23fa75e3d496"}}}]}
01a2b1ac-8b3d-7432-916a-23fa75e3d496	1	{"at":4105123201802,"events":[{"artifact":{"artifact":{"artifactId":"echo","parts":[{"text":"echo: from next door"}]},"last_chunk":true}},{"status":{"state":"TASK_STATE_COMPLETED"}}]}
01a2b1ac-8b57-701b-b4e2-3d52b4b2113b	0	{"at":4105123201825,"events":[{"received":{"message":{"messageId":"first","role":"ROLE_USER","parts":[{"text":"héllo \\u0000 '\\"\\\\ \\n 世界"},{"data":{"big":9007199254740993,"nested":[1.5,null]}},{"raw":"AAEC/w==","filename":"four.bin","mediaType":"application/octet-stream"},{"url":"https://files.test/report.pdf"}],"contextId":"01a2b1ac-8b57-701b-b4e2-3d533044ad4f","taskId":"01a2b1ac-8b57-701b-b4e2-3d52b4b2113b","metadata":{"ticket":7}}}}]}
01a2b1ac-8b57-701b-b4e2-3d52b4b2113b	1	{"at":4105123201827,"events":[{"artifact":{"artifact":{"artifactId":"echo","parts":[{"text":"echo: héllo \\u0000 '\\"\\\\ \\n 世界"}]},"last_chunk":true}},{"status":{"state":"TASK_STATE_COMPLETED"}}]}
01a2b1ac-8b89-7637-a3ce-7b1c4c78fdf1	0	{"at":4105123201875,"events":[{"received":{"message":{"messageId":"4ac1a6e2-94f8-4919-8606-d5c858eaecdc","role":"ROLE_USER","parts":[{"text":"hello"}],"contextId":"talk","taskId":"01a2b1ac-8b89-7637-a3ce-7b1c4c78fdf1"},"request":{"names_context":true}}}]}
01a2b1ac-8b89-7637-a3ce-7b1c4c78fdf1	1	{"at":4105123201893,"events":[{"artifact":{"artifact":{"artifactId":"a","parts":[{"text":"done"}]},"last_chunk":true}},{"status":{"state":"TASK_STATE_COMPLETED"}}]}
01a2b1ac-8bac-71b3-b8f1-d828adb0591b	0	{"at":4105123201910,"events":[{"received":{"message":{"messageId":"b90a1b72-b56a-4122-84b5-93a53d7fd8d5","role":"ROLE_USER","parts":[{"text":"slowly"}],"contextId":"01a2b1ac-8bac-71b3-b8f1-d829718fb9a8","taskId":"01a2b1ac-8bac-71b3-b8f1-d828adb0591b"}}}]}
01a2b1ac-8bac-71b3-b8f1-d828adb0591b	1	{"at":4105123201924,"events":[{"status":{"state":"TASK_STATE_WORKING"}}]}
01a2b1ac-8bef-752b-892e-98828a8763a9	0	{"at":4105123201977,"events":[{"received":{"message":{"messageId":"3d28d6cb-8f60-4dd3-b408-a47814e5810f","role":"ROLE_USER","parts":[{"text":"paint it"}],"contextId":"01a2b1ac-8bef-752b-892e-98839f630b94","taskId":"01a2b1ac-8bef-752b-892e-98828a8763a9"}}}]}
01a2b1ac-8bef-752b-892e-98828a8763a9	1	{"at":4105123202006,"events":[{"status":{"state":"TASK_STATE_WORKING"}},{"note":"read from the mailbox"}]}
01a2b1ac-8bef-752b-892e-98828a8763a9	2	{"at":4105123202023,"events":[{"artifact":{"artifact":{"artifactId":"answer","parts":[{"text":"half done"}]}}}]}
01a2b1ac-8bef-752b-892e-98828a8763a9	3	{"at":4105123202033,"events":[{"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"aad88a8f-757b-4112-ac46-594725d2bcdf","role":"ROLE_AGENT","parts":[{"text":"which colour?"}],"contextId":"01a2b1ac-8bef-752b-892e-98839f630b94","taskId":"01a2b1ac-8bef-752b-892e-98828a8763a9"}}}]}
01a2b1ac-8c58-7461-83da-88436e259287	0	{"at":4105123202082,"events":[{"received":{"message":{"messageId":"b2ffe8d5-21b5-45b5-9f4d-bda57586388d","role":"ROLE_USER","parts":[{"text":"never mind"}],"contextId":"01a2b1ac-8c58-7461-83da-88444bdb6e6b","taskId":"01a2b1ac-8c58-7461-83da-88436e259287"}}}]}
01a2b1ac-8c58-7461-83da-88436e259287	1	{"at":4105123202097,"events":[{"status":{"state":"TASK_STATE_CANCELED"}}]}
01a2b1ac-8c72-736c-8fd6-fa2837bf6901	0	{"at":4105123202108,"events":[{"received":{"message":{"messageId":"0de8e3a5-e2e1-4c79-bf06-0bd467071610","role":"ROLE_USER","parts":[{"text":"read me later"}],"contextId":"01a2b1ac-8c72-736c-8fd6-fa2917f41bb9","taskId":"01a2b1ac-8c72-736c-8fd6-fa2837bf6901"}}}]}
01a2b1ac-8c86-714e-8412-4fb8145ad5f0	0	{"at":4105123202128,"events":[{"received":{"message":{"messageId":"92977365-57c0-46c1-b52e-5a6090bb00db","role":"ROLE_USER","parts":[{"text":"price?"}],"contextId":"01a2b1ac-8c86-714e-8412-4fb970b30e7f","taskId":"01a2b1ac-8c86-714e-8412-4fb8145ad5f0"},"request":{"by_agent_key":true}}}]}
01a2b1ac-8c86-714e-8412-4fb8145ad5f0	1	{"at":4105123202134,"events":[{"artifact":{"artifact":{"artifactId":"a","parts":[{"text":"done"}]},"last_chunk":true}},{"status":{"state":"TASK_STATE_COMPLETED"}}]}
\.


--
-- Data for Name: tenant; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tenant (id, name, host, public_url, allow_networks, settings, revision, created_at, updated_at) FROM stdin;
01a2b1ac-8aa5-75d5-8551-0fe9caf3a64b	tenant-b0bb3f0b	tenant-b0bb3f0b.test	https://tenant-b0bb3f0b.test	["127.0.0.0/8"]	{"a2a_enabled":true,"outbound_enabled":false,"signed_identity_enabled":false,"provider":null,"identity_provider":null}	24	4105123201648	4105123201648
01a2b1ac-84c9-767d-812c-e765be83767f	default	gateway.test	https://gateway.test	["127.0.0.0/8"]	{"a2a_enabled":true,"outbound_enabled":true,"signed_identity_enabled":true,"provider":{"organization":"Gateway Ltd","url":"https://gateway.test/about"},"identity_provider":null}	18	4102444800158	4105123200932
\.


--
-- Data for Name: webhook; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.webhook (task_id, id, tenant_id, sealed_config, latest_revision, next_revision, next_event, failures, lease, due_at) FROM stdin;
01a2b1ac-8bef-752b-892e-98828a8763a9	01a2b1ac-8c40-7137-b654-25374e4642e3	01a2b1ac-84c9-767d-812c-e765be83767f	\\x1143fca7eeb8a9e495b45f61f15259e7240697d5fe78eebe74ae15a0b08697540d75bd76c83620bcc6a8fd8d7d8e5de4c228c76f66db047336ab15bfed65b69f3f7e4337587069ed4b0e4536654b23a642c32138ec680a6bfe2088b918eaf89edafe9c3363b48a27167c9281abd08e0882336b954e310efb340e8959ea697bef55b80fa4c44ff94779912f37517c3269ee605efdf3a35c05810b591129b2ce573027520db0147d384117c1236d6ad1d13ce211	3	4	0	0	0	0
\.


--
-- Name: agent agent_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.agent
    ADD CONSTRAINT agent_pkey PRIMARY KEY (id);


--
-- Name: agent agent_tenant_id_name_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.agent
    ADD CONSTRAINT agent_tenant_id_name_key UNIQUE (tenant_id, name);


--
-- Name: api_key api_key_digest_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.api_key
    ADD CONSTRAINT api_key_digest_key UNIQUE (digest);


--
-- Name: api_key api_key_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.api_key
    ADD CONSTRAINT api_key_pkey PRIMARY KEY (id);


--
-- Name: audit_entry audit_entry_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.audit_entry
    ADD CONSTRAINT audit_entry_pkey PRIMARY KEY (id);


--
-- Name: contact contact_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.contact
    ADD CONSTRAINT contact_pkey PRIMARY KEY (tenant_id, target_id);


--
-- Name: deleted_tenant deleted_tenant_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.deleted_tenant
    ADD CONSTRAINT deleted_tenant_pkey PRIMARY KEY (revision);


--
-- Name: embedding embedding_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.embedding
    ADD CONSTRAINT embedding_pkey PRIMARY KEY (agent_id);


--
-- Name: endpoint endpoint_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.endpoint
    ADD CONSTRAINT endpoint_pkey PRIMARY KEY (id);


--
-- Name: endpoint endpoint_tenant_id_name_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.endpoint
    ADD CONSTRAINT endpoint_tenant_id_name_key UNIQUE (tenant_id, name);


--
-- Name: installation installation_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.installation
    ADD CONSTRAINT installation_pkey PRIMARY KEY (id);


--
-- Name: invitation invitation_digest_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.invitation
    ADD CONSTRAINT invitation_digest_key UNIQUE (digest);


--
-- Name: invitation invitation_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.invitation
    ADD CONSTRAINT invitation_pkey PRIMARY KEY (person_id);


--
-- Name: mention mention_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.mention
    ADD CONSTRAINT mention_pkey PRIMARY KEY (agent_id, subject);


--
-- Name: password password_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.password
    ADD CONSTRAINT password_pkey PRIMARY KEY (person_id);


--
-- Name: person person_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.person
    ADD CONSTRAINT person_pkey PRIMARY KEY (id);


--
-- Name: person person_tenant_id_email_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.person
    ADD CONSTRAINT person_tenant_id_email_key UNIQUE (tenant_id, email);


--
-- Name: refusal refusal_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.refusal
    ADD CONSTRAINT refusal_pkey PRIMARY KEY (id);


--
-- Name: replay_id replay_id_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.replay_id
    ADD CONSTRAINT replay_id_pkey PRIMARY KEY (tenant_id, digest);


--
-- Name: replica replica_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.replica
    ADD CONSTRAINT replica_pkey PRIMARY KEY (id);


--
-- Name: retired_name retired_name_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.retired_name
    ADD CONSTRAINT retired_name_pkey PRIMARY KEY (tenant_id, name);


--
-- Name: seaql_migrations seaql_migrations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.seaql_migrations
    ADD CONSTRAINT seaql_migrations_pkey PRIMARY KEY (version);


--
-- Name: sign_in sign_in_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sign_in
    ADD CONSTRAINT sign_in_pkey PRIMARY KEY (digest);


--
-- Name: signing_key signing_key_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.signing_key
    ADD CONSTRAINT signing_key_pkey PRIMARY KEY (id);


--
-- Name: tally tally_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tally
    ADD CONSTRAINT tally_pkey PRIMARY KEY (tenant_id, span, ending, target_id, start_at, speed);


--
-- Name: task_entry task_entry_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.task_entry
    ADD CONSTRAINT task_entry_pkey PRIMARY KEY (task_id, revision);


--
-- Name: task task_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.task
    ADD CONSTRAINT task_pkey PRIMARY KEY (id);


--
-- Name: tenant tenant_host_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tenant
    ADD CONSTRAINT tenant_host_key UNIQUE (host);


--
-- Name: tenant tenant_name_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tenant
    ADD CONSTRAINT tenant_name_key UNIQUE (name);


--
-- Name: tenant tenant_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tenant
    ADD CONSTRAINT tenant_pkey PRIMARY KEY (id);


--
-- Name: webhook webhook_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.webhook
    ADD CONSTRAINT webhook_pkey PRIMARY KEY (task_id, id);


--
-- Name: agent_by_owner; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX agent_by_owner ON public.agent USING btree (tenant_id, owner);


--
-- Name: agent_by_revision; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX agent_by_revision ON public.agent USING btree (tenant_id, revision);


--
-- Name: api_key_by_agent; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX api_key_by_agent ON public.api_key USING btree (tenant_id, agent);


--
-- Name: api_key_by_person; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX api_key_by_person ON public.api_key USING btree (tenant_id, person);


--
-- Name: api_key_by_tenant; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX api_key_by_tenant ON public.api_key USING btree (tenant_id, id);


--
-- Name: audit_entry_by_agent; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX audit_entry_by_agent ON public.audit_entry USING btree (tenant_id, agent_name, id);


--
-- Name: audit_entry_by_tenant; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX audit_entry_by_tenant ON public.audit_entry USING btree (tenant_id, id);


--
-- Name: embedding_by_tenant; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX embedding_by_tenant ON public.embedding USING btree (tenant_id);


--
-- Name: mention_by_subject; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX mention_by_subject ON public.mention USING btree (tenant_id, subject);


--
-- Name: person_by_role; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX person_by_role ON public.person USING btree (tenant_id, role, id);


--
-- Name: refusal_by_tenant; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX refusal_by_tenant ON public.refusal USING btree (tenant_id, id);


--
-- Name: replay_id_by_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX replay_id_by_expiry ON public.replay_id USING btree (expires_at);


--
-- Name: retired_name_by_revision; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX retired_name_by_revision ON public.retired_name USING btree (tenant_id, revision);


--
-- Name: sign_in_by_person; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sign_in_by_person ON public.sign_in USING btree (person_id);


--
-- Name: signing_key_by_tenant; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX signing_key_by_tenant ON public.signing_key USING btree (tenant_id);


--
-- Name: tally_by_age; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tally_by_age ON public.tally USING btree (span, start_at);


--
-- Name: task_by_bad_end; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX task_by_bad_end ON public.task USING btree (tenant_id, state, id) WHERE ((state = 'failed'::text) OR (state = 'canceled'::text) OR (state = 'rejected'::text));


--
-- Name: task_by_caller; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX task_by_caller ON public.task USING btree (caller_id, target_id, status_at, id, tenant_id) WHERE ((origin <> 'answer'::text) AND (NOT content_expired));


--
-- Name: task_by_context; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX task_by_context ON public.task USING btree (caller_id, context_id, id);


--
-- Name: task_by_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX task_by_due ON public.task USING btree (due_at) WHERE (due_at IS NOT NULL);


--
-- Name: task_by_holder; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX task_by_holder ON public.task USING btree (holder) WHERE (holder IS NOT NULL);


--
-- Name: task_by_label_key; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX task_by_label_key ON public.task USING btree (label_key) WHERE (label_key IS NOT NULL);


--
-- Name: task_by_mailbox; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX task_by_mailbox ON public.task USING btree (target_id, queued_at, id) WHERE (queued_at IS NOT NULL);


--
-- Name: task_by_message_key; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX task_by_message_key ON public.task USING btree (message_key) WHERE (message_key IS NOT NULL);


--
-- Name: task_by_target; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX task_by_target ON public.task USING btree (target_id, id);


--
-- Name: task_by_tenant; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX task_by_tenant ON public.task USING btree (tenant_id, id);


--
-- Name: task_by_thread; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX task_by_thread ON public.task USING btree (caller_id, target_id, id) WHERE (origin = 'mcp'::text);


--
-- Name: tenant_by_revision; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tenant_by_revision ON public.tenant USING btree (revision);


--
-- Name: webhook_by_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX webhook_by_due ON public.webhook USING btree (due_at) WHERE (next_revision <= latest_revision);


--
-- Name: agent agent_tenant_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.agent
    ADD CONSTRAINT agent_tenant_id_fkey FOREIGN KEY (tenant_id) REFERENCES public.tenant(id) ON DELETE CASCADE;


--
-- Name: agent agent_tenant_id_owner_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.agent
    ADD CONSTRAINT agent_tenant_id_owner_fkey FOREIGN KEY (tenant_id, owner) REFERENCES public.person(tenant_id, email) DEFERRABLE INITIALLY DEFERRED;


--
-- Name: api_key api_key_tenant_id_agent_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.api_key
    ADD CONSTRAINT api_key_tenant_id_agent_fkey FOREIGN KEY (tenant_id, agent) REFERENCES public.agent(tenant_id, name) ON DELETE CASCADE;


--
-- Name: api_key api_key_tenant_id_person_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.api_key
    ADD CONSTRAINT api_key_tenant_id_person_fkey FOREIGN KEY (tenant_id, person) REFERENCES public.person(tenant_id, email) ON DELETE CASCADE;


--
-- Name: audit_entry audit_entry_tenant_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.audit_entry
    ADD CONSTRAINT audit_entry_tenant_id_fkey FOREIGN KEY (tenant_id) REFERENCES public.tenant(id) ON DELETE CASCADE;


--
-- Name: contact contact_tenant_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.contact
    ADD CONSTRAINT contact_tenant_id_fkey FOREIGN KEY (tenant_id) REFERENCES public.tenant(id) ON DELETE CASCADE;


--
-- Name: embedding embedding_agent_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.embedding
    ADD CONSTRAINT embedding_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES public.agent(id) ON DELETE CASCADE;


--
-- Name: endpoint endpoint_tenant_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.endpoint
    ADD CONSTRAINT endpoint_tenant_id_fkey FOREIGN KEY (tenant_id) REFERENCES public.tenant(id) ON DELETE CASCADE;


--
-- Name: invitation invitation_person_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.invitation
    ADD CONSTRAINT invitation_person_id_fkey FOREIGN KEY (person_id) REFERENCES public.person(id) ON DELETE CASCADE;


--
-- Name: mention mention_agent_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.mention
    ADD CONSTRAINT mention_agent_id_fkey FOREIGN KEY (agent_id) REFERENCES public.agent(id) ON DELETE CASCADE;


--
-- Name: password password_person_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.password
    ADD CONSTRAINT password_person_id_fkey FOREIGN KEY (person_id) REFERENCES public.person(id) ON DELETE CASCADE;


--
-- Name: person person_tenant_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.person
    ADD CONSTRAINT person_tenant_id_fkey FOREIGN KEY (tenant_id) REFERENCES public.tenant(id) ON DELETE CASCADE;


--
-- Name: refusal refusal_tenant_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.refusal
    ADD CONSTRAINT refusal_tenant_id_fkey FOREIGN KEY (tenant_id) REFERENCES public.tenant(id) ON DELETE CASCADE;


--
-- Name: retired_name retired_name_tenant_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.retired_name
    ADD CONSTRAINT retired_name_tenant_id_fkey FOREIGN KEY (tenant_id) REFERENCES public.tenant(id) ON DELETE CASCADE;


--
-- Name: sign_in sign_in_person_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sign_in
    ADD CONSTRAINT sign_in_person_id_fkey FOREIGN KEY (person_id) REFERENCES public.person(id) ON DELETE CASCADE;


--
-- Name: signing_key signing_key_tenant_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.signing_key
    ADD CONSTRAINT signing_key_tenant_id_fkey FOREIGN KEY (tenant_id) REFERENCES public.tenant(id) ON DELETE CASCADE;


--
-- PostgreSQL database dump complete
--

\unrestrict dWx27nfYmJEGFJpUGHH89ZTyEE4yJjdnyBnznHJP75tlzHE6JDtI8wOxGzdZLDS

