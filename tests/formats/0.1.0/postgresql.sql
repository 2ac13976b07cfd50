--
-- PostgreSQL database dump
--

\restrict 8d0c6GYQ1PGFTfC67hSV9ffbgMHxxUa9CebIVlaiXn10Y3mEaoH8sd5FV5dDLpR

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
01a2af11-08ca-766a-a77b-647a04d6d48f	01a2af11-0459-723d-94b9-d52e025c1654	agent-8c4e192d	echo	admin@localhost	t	[]	t	\N	\N	{"display_name":"agent-8c4e192d","description":"The agent-8c4e192d agent.","version":"1.0.0","skills":[{"id":"agent-8c4e192d","name":"agent-8c4e192d","description":"The agent-8c4e192d agent.","tags":["agent","8c4e192d"],"examples":[],"input_modes":[],"output_modes":[]}],"input_modes":["text/plain","application/json"],"output_modes":["text/plain","application/json"],"extensions":[]}	\N	\N	4	4102444801592	4102444801592
01a2af11-0f25-75f8-a70a-ace0c35cc025	01a2af11-0459-723d-94b9-d52e025c1654	parrot	echo	admin@localhost	t	["ada@example.test","tenant","*@example.org"]	t	Répète 🦜	\N	{"display_name":"parrot","description":"Répète 🦜","version":"1.0.0","skills":[{"id":"parrot","name":"parrot","description":"Répète 🦜","tags":["parrot"],"examples":[],"input_modes":[],"output_modes":[]}],"input_modes":["text/plain","application/json"],"output_modes":["text/plain","application/json"],"extensions":[]}	\N	\N	10	4105123203218	4105123203218
01a2af11-1050-7507-b956-2eff4a224fe7	01a2af11-0459-723d-94b9-d52e025c1654	front	a2a	admin@localhost	t	["ada@example.test","tenant","*@example.org"]	t	\N	\N	{"display_name":"front","description":"Scripted peer","version":"1","skills":[{"id":"scripted","name":"Scripted","description":"Follows a script","tags":["test"],"examples":[],"input_modes":[],"output_modes":[]}],"input_modes":["text/plain","application/json"],"output_modes":["text/plain","application/json"],"extensions":[]}	{"url":"https://partner.test/","card_url":null,"card":"{\\"capabilities\\":{\\"streaming\\":false},\\"defaultInputModes\\":[\\"text/plain\\",\\"application/json\\"],\\"defaultOutputModes\\":[\\"text/plain\\",\\"application/json\\"],\\"description\\":\\"Scripted peer\\",\\"name\\":\\"Mock\\",\\"skills\\":[{\\"description\\":\\"Follows a script\\",\\"id\\":\\"scripted\\",\\"name\\":\\"Scripted\\",\\"tags\\":[\\"test\\"]}],\\"supportedInterfaces\\":[{\\"protocolBinding\\":\\"JSONRPC\\",\\"protocolVersion\\":\\"1.0\\",\\"url\\":\\"https://partner.test/\\"}],\\"version\\":\\"1\\"}","profile":{"display_name":"Mock","description":"Scripted peer","version":"1","skills":[{"id":"scripted","name":"Scripted","description":"Follows a script","tags":["test"],"examples":[],"input_modes":[],"output_modes":[]}],"input_modes":["text/plain","application/json"],"output_modes":["text/plain","application/json"],"extensions":[]}}	\\x1143fca7eeb8a9e45b4abc16b563c3bd3fc831c324f7cbdcd52ae76191ed70f2322517a6c1c9d71f80db0b4a196212e940315067b1a0720eec560212a61772478c9314918a76294eb6712bbf0b1c729a8947c8	11	4105123203521	4105123203521
01a2af11-1213-763f-84df-fd19b2edff45	01a2af11-0459-723d-94b9-d52e025c1654	scout	mcp	admin@localhost	t	["ada@example.test","tenant","*@example.org"]	t	\N	\N	{"display_name":"scout","description":"The scout agent.","version":"1.0.0","skills":[{"id":"scout","name":"scout","description":"The scout agent.","tags":["scout"],"examples":[],"input_modes":[],"output_modes":[]}],"input_modes":["text/plain","application/json"],"output_modes":["text/plain","application/json"],"extensions":[]}	\N	\N	12	4105123203932	4105123203932
01a2af11-1b10-7158-a2b4-6c715c4a622e	01a2af11-1892-74c9-a0bc-022e1c2c2427	agent-033f829c	echo	admin@tenant-84ed6485.test	t	[]	t	\N	\N	{"display_name":"agent-033f829c","description":"The agent-033f829c agent.","version":"1.0.0","skills":[{"id":"agent-033f829c","name":"agent-033f829c","description":"The agent-033f829c agent.","tags":["agent","033f829c"],"examples":[],"input_modes":[],"output_modes":[]}],"input_modes":["text/plain","application/json"],"output_modes":["text/plain","application/json"],"extensions":[]}	\N	\N	22	4105123206273	4105123206273
\.


--
-- Data for Name: api_key; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.api_key (id, tenant_id, digest, person, agent, scope, label, created_at, expires_at, last_used_at) FROM stdin;
01a2af11-07da-7548-8ba5-083889a2e733	01a2af11-0459-723d-94b9-d52e025c1654	\\xef544896087632a095d259fb2799e391b751ba3cea4757d6f5854f1a9fb00d4e	member-a20b40c6@example.test	\N	call	\N	4102444801347	\N	\N
01a2af11-051a-75da-baa5-e9b0c412276e	01a2af11-0459-723d-94b9-d52e025c1654	\\xa9f736cb323c5a44c14c59273bcfca2e5158ec74d5776516e3c221669c937b4a	admin@localhost	\N	manage	admin token	4102444800471	\N	4105123203155
01a2af11-18f5-753a-b951-e146323471d3	01a2af11-1892-74c9-a0bc-022e1c2c2427	\\x8e00a7f5799789783800a2f85690a51b06d0bd6f5f089fd9dc2778bb1465b5db	admin@tenant-84ed6485.test	\N	manage	admin token	4105123205638	\N	4105123206224
01a2af11-1ab3-7058-8d62-6b0d73fa341c	01a2af11-1892-74c9-a0bc-022e1c2c2427	\\x394cf191d44451b2e1d0575171d6d42464f1f86905cf0a7cfc6512bf6b8936a1	member-c45104b5@example.test	\N	call	\N	4105123206169	\N	4105123206400
01a2af11-0d8b-733a-8279-bd51f401b672	01a2af11-0459-723d-94b9-d52e025c1654	\\xaf71e0dc1a565a391fc6898388bfe6e3ed16d8ac8c986d7d4ba37089ff460fb1	ada@example.test	\N	call	laptop	4105123202811	\N	4105123206681
01a2af11-12b7-74ed-ba11-94557a6d2987	01a2af11-0459-723d-94b9-d52e025c1654	\\x0ec9cb77c920773b580af7ce5e72f58069aa24048b2655e65ee05cc18cc13895	\N	scout	call	\N	4105123204137	\N	4105123207704
\.


--
-- Data for Name: audit_entry; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_entry (id, tenant_id, at, actor, key_id, address, action, target, agent_id, agent_name, value_before, value_after) FROM stdin;
01a2af11-0492-7560-b183-60c7a0af1aac	01a2af11-0459-723d-94b9-d52e025c1654	4102444800471	\N	\N	\N	tenant.create	default	\N	\N	\N	{"allow_networks":["127.0.0.0/8"],"public_url":"https://gateway.test"}
01a2af11-04ce-72d7-9c61-c8a8e50ca6ac	01a2af11-0459-723d-94b9-d52e025c1654	4102444800471	\N	\N	\N	signing_key.create	01a2af11-049c-77b0-861b-5cc4a48c1d6c	\N	\N	\N	{"created_at":"2100-01-01T00:00:00.471Z"}
01a2af11-0501-7763-a256-d962f93ce0c2	01a2af11-0459-723d-94b9-d52e025c1654	4102444800471	\N	\N	\N	user.create	admin@localhost	\N	\N	\N	{"disabled":false,"operator":true,"role":"admin"}
01a2af11-0523-7345-8f50-f1bbc62b89ed	01a2af11-0459-723d-94b9-d52e025c1654	4102444800471	\N	\N	\N	key.create	01a2af11-051a-75da-baa5-e9b0c412276e	\N	\N	\N	{"expires_at":null,"holder":{"person":"admin@localhost"},"label":"admin token","scope":"manage"}
01a2af11-0758-73e4-bddd-799532814bca	01a2af11-0459-723d-94b9-d52e025c1654	4102444801072	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	user.create	member-a20b40c6@example.test	\N	\N	\N	{"disabled":false,"operator":false,"role":"member"}
01a2af11-07dc-70a6-9ad8-d15aea5b9b70	01a2af11-0459-723d-94b9-d52e025c1654	4102444801347	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	key.create	01a2af11-07da-7548-8ba5-083889a2e733	\N	\N	\N	{"expires_at":null,"holder":{"person":"member-a20b40c6@example.test"},"label":null,"scope":"call"}
01a2af11-08d2-747a-9acf-739bfb87978e	01a2af11-0459-723d-94b9-d52e025c1654	4102444801592	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	agent.create	agent-8c4e192d	01a2af11-08ca-766a-a77b-647a04d6d48f	agent-8c4e192d	\N	{"allow_list":[],"deduplicate":true,"description":"The agent-8c4e192d agent.","display_name":"agent-8c4e192d","exposed":true,"owner":"admin@localhost","remote":null,"skills":["agent-8c4e192d"],"type":"echo","version":"1.0.0"}
01a2af11-0cc7-7371-92d3-3ce26b0ca8b8	01a2af11-0459-723d-94b9-d52e025c1654	4105123202604	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	settings.update	settings	\N	\N	{"a2a_enabled":true,"identity_provider":null,"outbound_enabled":false,"provider":null,"signed_identity_enabled":false}	{"a2a_enabled":true,"identity_provider":null,"outbound_enabled":true,"provider":{"organization":"Gateway Ltd","url":"https://gateway.test/about"},"signed_identity_enabled":true}
01a2af11-0d28-7004-8567-1948584dd5de	01a2af11-0459-723d-94b9-d52e025c1654	4105123202702	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	user.create	ada@example.test	\N	\N	\N	{"disabled":false,"operator":false,"role":"guest"}
01a2af11-0d8e-73bc-9090-5e087fce9dc2	01a2af11-0459-723d-94b9-d52e025c1654	4105123202811	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	key.create	01a2af11-0d8b-733a-8279-bd51f401b672	\N	\N	\N	{"expires_at":null,"holder":{"person":"ada@example.test"},"label":"laptop","scope":"call"}
01a2af11-0e0e-779b-a7a0-23bcad4d5fd0	01a2af11-0459-723d-94b9-d52e025c1654	4105123202905	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	invitation.create	ada@example.test	\N	\N	\N	{"expires_at":"2100-02-08T00:00:02.905Z"}
01a2af11-0f5b-7020-acd5-705b2f58ef95	01a2af11-0459-723d-94b9-d52e025c1654	4105123203218	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	agent.create	parrot	01a2af11-0f25-75f8-a70a-ace0c35cc025	parrot	\N	{"allow_list":["ada@example.test","tenant","*@example.org"],"deduplicate":true,"description":"Répète 🦜","display_name":"parrot","exposed":true,"owner":"admin@localhost","remote":null,"skills":["parrot"],"type":"echo","version":"1.0.0"}
01a2af11-1081-7224-96f9-e2e3626818f1	01a2af11-0459-723d-94b9-d52e025c1654	4105123203521	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	agent.create	front	01a2af11-1050-7507-b956-2eff4a224fe7	front	\N	{"allow_list":["ada@example.test","tenant","*@example.org"],"deduplicate":true,"description":"Scripted peer","display_name":"front","exposed":true,"owner":"admin@localhost","remote":{"auth":"bearer","card_url":null,"url":"https://partner.test/"},"skills":["scripted"],"type":"a2a","version":"1"}
01a2af11-122e-71aa-bd1d-a17ec841d46f	01a2af11-0459-723d-94b9-d52e025c1654	4105123203932	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	agent.create	scout	01a2af11-1213-763f-84df-fd19b2edff45	scout	\N	{"allow_list":["ada@example.test","tenant","*@example.org"],"deduplicate":true,"description":"The scout agent.","display_name":"scout","exposed":true,"owner":"admin@localhost","remote":null,"skills":["scout"],"type":"mcp","version":"1.0.0"}
01a2af11-12c5-72d1-8dfb-9ef287775e9f	01a2af11-0459-723d-94b9-d52e025c1654	4105123204137	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	key.create	01a2af11-12b7-74ed-ba11-94557a6d2987	01a2af11-1213-763f-84df-fd19b2edff45	scout	\N	{"expires_at":null,"holder":{"agent":"scout"},"label":null,"scope":"call"}
01a2af11-13b6-7027-88da-991dc3ecbf78	01a2af11-0459-723d-94b9-d52e025c1654	4105123204319	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	endpoint.create	supplier	\N	\N	\N	{"agents":["scout"],"remote":{"auth":"header","card_url":null,"url":"https://partner.test/"}}
01a2af11-144f-7242-8bf0-77aa9589ad6e	01a2af11-0459-723d-94b9-d52e025c1654	4105123204522	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	agent.create	agent-430646ab	01a2af11-1441-70f2-934f-fc1a64b87c25	agent-430646ab	\N	{"allow_list":[],"deduplicate":true,"description":"The agent-430646ab agent.","display_name":"agent-430646ab","exposed":true,"owner":"admin@localhost","remote":null,"skills":["agent-430646ab"],"type":"echo","version":"1.0.0"}
01a2af11-1546-7423-a41f-93cf37ff14e2	01a2af11-0459-723d-94b9-d52e025c1654	4105123204757	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	agent.delete	agent-430646ab	01a2af11-1441-70f2-934f-fc1a64b87c25	agent-430646ab	{"allow_list":[],"deduplicate":true,"description":"The agent-430646ab agent.","display_name":"agent-430646ab","exposed":true,"owner":"admin@localhost","remote":null,"skills":["agent-430646ab"],"type":"echo","version":"1.0.0"}	\N
01a2af11-1709-73f0-9e1d-3ae9eade1224	01a2af11-0459-723d-94b9-d52e025c1654	4105123204983	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	tenant.create	tenant-1dc87632	\N	\N	\N	{"allow_networks":["127.0.0.0/8"],"public_url":"https://tenant-1dc87632.test"}
01a2af11-181c-70dc-bdac-7145ddc54019	01a2af11-0459-723d-94b9-d52e025c1654	4105123205480	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	tenant.delete	tenant-1dc87632	\N	\N	{"allow_networks":["127.0.0.0/8"],"public_url":"https://tenant-1dc87632.test"}	\N
01a2af11-18ac-72fa-a285-21a6c9c1a11c	01a2af11-1892-74c9-a0bc-022e1c2c2427	4105123205638	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	tenant.create	tenant-84ed6485	\N	\N	\N	{"allow_networks":["127.0.0.0/8"],"public_url":"https://tenant-84ed6485.test"}
01a2af11-18b5-7028-a6fe-2e3a21da6b33	01a2af11-1892-74c9-a0bc-022e1c2c2427	4105123205638	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	signing_key.create	01a2af11-18b2-7292-bf21-9fa61007d848	\N	\N	\N	{"created_at":"2100-02-01T00:00:05.638Z"}
01a2af11-18dc-7146-afae-1a650e5dbe32	01a2af11-1892-74c9-a0bc-022e1c2c2427	4105123205638	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	user.create	admin@tenant-84ed6485.test	\N	\N	\N	{"disabled":false,"operator":false,"role":"admin"}
01a2af11-18fb-70da-b076-0cd654db555f	01a2af11-1892-74c9-a0bc-022e1c2c2427	4105123205638	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	key.create	01a2af11-18f5-753a-b951-e146323471d3	\N	\N	\N	{"expires_at":null,"holder":{"person":"admin@tenant-84ed6485.test"},"label":"admin token","scope":"manage"}
01a2af11-18fd-72cd-a691-8dfe8d431e74	01a2af11-0459-723d-94b9-d52e025c1654	4105123205638	admin@localhost	01a2af11-051a-75da-baa5-e9b0c412276e	127.0.0.1	tenant.create	tenant-84ed6485	\N	\N	\N	{"allow_networks":["127.0.0.0/8"],"public_url":"https://tenant-84ed6485.test"}
01a2af11-1996-708b-89e1-30620d077358	01a2af11-1892-74c9-a0bc-022e1c2c2427	4105123205877	admin@tenant-84ed6485.test	01a2af11-18f5-753a-b951-e146323471d3	127.0.0.1	user.create	member-c45104b5@example.test	\N	\N	\N	{"disabled":false,"operator":false,"role":"member"}
01a2af11-1abd-7102-b588-19d277fca74a	01a2af11-1892-74c9-a0bc-022e1c2c2427	4105123206169	admin@tenant-84ed6485.test	01a2af11-18f5-753a-b951-e146323471d3	127.0.0.1	key.create	01a2af11-1ab3-7058-8d62-6b0d73fa341c	\N	\N	\N	{"expires_at":null,"holder":{"person":"member-c45104b5@example.test"},"label":null,"scope":"call"}
01a2af11-1b29-7370-b69b-7cb3cfa0e879	01a2af11-1892-74c9-a0bc-022e1c2c2427	4105123206273	admin@tenant-84ed6485.test	01a2af11-18f5-753a-b951-e146323471d3	127.0.0.1	agent.create	agent-033f829c	01a2af11-1b10-7158-a2b4-6c715c4a622e	agent-033f829c	\N	{"allow_list":[],"deduplicate":true,"description":"The agent-033f829c agent.","display_name":"agent-033f829c","exposed":true,"owner":"admin@tenant-84ed6485.test","remote":null,"skills":["agent-033f829c"],"type":"echo","version":"1.0.0"}
\.


--
-- Data for Name: contact; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.contact (tenant_id, target_id, last_contact_at, last_error, last_error_at) FROM stdin;
01a2af11-0459-723d-94b9-d52e025c1654	01a2af11-1050-7507-b956-2eff4a224fe7	4105123203608	\N	\N
01a2af11-0459-723d-94b9-d52e025c1654	01a2af11-13a2-777a-8edb-477c74555562	4105123204421	\N	\N
\.


--
-- Data for Name: deleted_tenant; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.deleted_tenant (revision, tenant_id) FROM stdin;
18	01a2af11-15e6-71d4-a8bc-319b0800acdb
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
01a2af11-13a2-777a-8edb-477c74555562	01a2af11-0459-723d-94b9-d52e025c1654	supplier	{"url":"https://partner.test/","card_url":null,"card":"{\\"capabilities\\":{\\"streaming\\":false},\\"defaultInputModes\\":[\\"text/plain\\",\\"application/json\\"],\\"defaultOutputModes\\":[\\"text/plain\\",\\"application/json\\"],\\"description\\":\\"Scripted peer\\",\\"name\\":\\"Mock\\",\\"skills\\":[{\\"description\\":\\"Follows a script\\",\\"id\\":\\"scripted\\",\\"name\\":\\"Scripted\\",\\"tags\\":[\\"test\\"]}],\\"supportedInterfaces\\":[{\\"protocolBinding\\":\\"JSONRPC\\",\\"protocolVersion\\":\\"1.0\\",\\"url\\":\\"https://partner.test/\\"}],\\"version\\":\\"1\\"}","profile":{"display_name":"Mock","description":"Scripted peer","version":"1","skills":[{"id":"scripted","name":"Scripted","description":"Follows a script","tags":["test"],"examples":[],"input_modes":[],"output_modes":[]}],"input_modes":["text/plain","application/json"],"output_modes":["text/plain","application/json"],"extensions":[]}}	\\x1143fca7eeb8a9e43afd36c8a3bc39660554e160cbd0a3937f5196e6fc25531df7480049fad90f8823cd474b591870b30208e5e117f3acb238ad137908c8b4341c31c2571c4b46e08543cf07bbc137763f8be87595a54293195f53a0ba6af23afc19f083ec953e20d1	["scout"]	4105123204319	4105123204319
\.


--
-- Data for Name: health_probe; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.health_probe (padding) FROM stdin;
\\xb2a3ba93637f4c13843648d3c72d471b
\.


--
-- Data for Name: installation; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.installation (id, revision, master_key_ids, admin_token_digest) FROM stdin;
1	22	\\x1143fca7eeb8a9e4	\\xa9f736cb323c5a44c14c59273bcfca2e5158ec74d5776516e3c221669c937b4a
\.


--
-- Data for Name: invitation; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.invitation (person_id, tenant_id, digest, expires_at) FROM stdin;
01a2af11-0d22-72e5-9bfe-b6a27d0f86a0	01a2af11-0459-723d-94b9-d52e025c1654	\\x46a0b1af40767dd998128c39285e2ecee9ce096847f0a1fe10318186b9210682	4105728002905
\.


--
-- Data for Name: mention; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.mention (agent_id, subject, tenant_id) FROM stdin;
01a2af11-0f25-75f8-a70a-ace0c35cc025	*@example.org	01a2af11-0459-723d-94b9-d52e025c1654
01a2af11-0f25-75f8-a70a-ace0c35cc025	ada@example.test	01a2af11-0459-723d-94b9-d52e025c1654
01a2af11-0f25-75f8-a70a-ace0c35cc025	tenant	01a2af11-0459-723d-94b9-d52e025c1654
01a2af11-1050-7507-b956-2eff4a224fe7	*@example.org	01a2af11-0459-723d-94b9-d52e025c1654
01a2af11-1050-7507-b956-2eff4a224fe7	ada@example.test	01a2af11-0459-723d-94b9-d52e025c1654
01a2af11-1050-7507-b956-2eff4a224fe7	tenant	01a2af11-0459-723d-94b9-d52e025c1654
01a2af11-1213-763f-84df-fd19b2edff45	*@example.org	01a2af11-0459-723d-94b9-d52e025c1654
01a2af11-1213-763f-84df-fd19b2edff45	ada@example.test	01a2af11-0459-723d-94b9-d52e025c1654
01a2af11-1213-763f-84df-fd19b2edff45	tenant	01a2af11-0459-723d-94b9-d52e025c1654
\.


--
-- Data for Name: password; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.password (person_id, tenant_id, hash) FROM stdin;
\.


--
-- Data for Name: person; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.person (id, tenant_id, email, role, disabled, operator, created_at) FROM stdin;
01a2af11-04f7-76c1-8108-6b54f09db2fa	01a2af11-0459-723d-94b9-d52e025c1654	admin@localhost	admin	f	t	4102444800471
01a2af11-0751-728e-9fb1-855602fd49e3	01a2af11-0459-723d-94b9-d52e025c1654	member-a20b40c6@example.test	member	f	f	4102444801072
01a2af11-0d22-72e5-9bfe-b6a27d0f86a0	01a2af11-0459-723d-94b9-d52e025c1654	ada@example.test	guest	f	f	4105123202702
01a2af11-18d2-7643-98a7-bf9edc651b54	01a2af11-1892-74c9-a0bc-022e1c2c2427	admin@tenant-84ed6485.test	admin	f	f	4105123205638
01a2af11-198f-7764-9132-32f5c5b35cb0	01a2af11-1892-74c9-a0bc-022e1c2c2427	member-c45104b5@example.test	member	f	f	4105123205877
\.


--
-- Data for Name: refusal; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.refusal (id, tenant_id, at, request_id, identity, agent, cause) FROM stdin;
01a2af11-25fb-7431-aad9-d6c2fe2d7f14	01a2af11-0459-723d-94b9-d52e025c1654	4105123209069	7e43c322-d00a-4ca5-8ef6-15999c2ac204	ada@example.test	nobody	there is no such agent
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
01a2af11-0b6f-70c6-be27-5a853b48f33e	4105123227505
\.


--
-- Data for Name: retired_name; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.retired_name (tenant_id, name, revision) FROM stdin;
01a2af11-0459-723d-94b9-d52e025c1654	agent-430646ab	16
\.


--
-- Data for Name: seaql_migrations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.seaql_migrations (version, applied_at) FROM stdin;
m0001_directory	1798233457
m0002_ledger	1798233457
m0003_console	1798233457
\.


--
-- Data for Name: sign_in; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sign_in (digest, tenant_id, person_id, created_at, used_at) FROM stdin;
\.


--
-- Data for Name: signing_key; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.signing_key (id, tenant_id, sealed_seed, created_at) FROM stdin;
01a2af11-049c-77b0-861b-5cc4a48c1d6c	01a2af11-0459-723d-94b9-d52e025c1654	\\x1143fca7eeb8a9e4ae59e7ddb892c262173f61758aedd0630bd16ee4db0a9e90550a2d19a92071153ab7fbf31ea0bceb34d631ae115ba982cbc47e769cc451db8627fdf1fee39e5dcc504a03205d9886	4102444800471
01a2af11-18b2-7292-bf21-9fa61007d848	01a2af11-1892-74c9-a0bc-022e1c2c2427	\\x1143fca7eeb8a9e4fb40cf9a89caac7422ee8debdb955430ecec4f30139c1f4db31253dc7c69ad515d468af4cf093ced7de48dcbcf492a782e9a8fe20340848af6d12c3cca64f69715b5fc0e6168ff3e	4105123205638
\.


--
-- Data for Name: tally; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tally (tenant_id, span, ending, target_id, start_at, speed, tasks) FROM stdin;
01a2af11-0459-723d-94b9-d52e025c1654	120000	completed	00000000-0000-0000-0000-000000000000	4105123200000	9	1
01a2af11-0459-723d-94b9-d52e025c1654	120000	completed	00000000-0000-0000-0000-000000000000	4105123200000	13	1
01a2af11-0459-723d-94b9-d52e025c1654	120000	completed	01a2af11-0f25-75f8-a70a-ace0c35cc025	4105123200000	9	1
01a2af11-0459-723d-94b9-d52e025c1654	120000	completed	01a2af11-1050-7507-b956-2eff4a224fe7	4105123200000	13	1
01a2af11-0459-723d-94b9-d52e025c1654	3600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	9	1
01a2af11-0459-723d-94b9-d52e025c1654	3600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	13	1
01a2af11-0459-723d-94b9-d52e025c1654	3600000	completed	01a2af11-0f25-75f8-a70a-ace0c35cc025	4105123200000	9	1
01a2af11-0459-723d-94b9-d52e025c1654	3600000	completed	01a2af11-1050-7507-b956-2eff4a224fe7	4105123200000	13	1
01a2af11-0459-723d-94b9-d52e025c1654	21600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	9	1
01a2af11-0459-723d-94b9-d52e025c1654	21600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	13	1
01a2af11-0459-723d-94b9-d52e025c1654	21600000	completed	01a2af11-0f25-75f8-a70a-ace0c35cc025	4105123200000	9	1
01a2af11-0459-723d-94b9-d52e025c1654	21600000	completed	01a2af11-1050-7507-b956-2eff4a224fe7	4105123200000	13	1
01a2af11-0459-723d-94b9-d52e025c1654	86400000	completed	00000000-0000-0000-0000-000000000000	4105123200000	9	1
01a2af11-0459-723d-94b9-d52e025c1654	86400000	completed	00000000-0000-0000-0000-000000000000	4105123200000	13	1
01a2af11-0459-723d-94b9-d52e025c1654	86400000	completed	01a2af11-0f25-75f8-a70a-ace0c35cc025	4105123200000	9	1
01a2af11-0459-723d-94b9-d52e025c1654	86400000	completed	01a2af11-1050-7507-b956-2eff4a224fe7	4105123200000	13	1
01a2af11-1892-74c9-a0bc-022e1c2c2427	120000	completed	00000000-0000-0000-0000-000000000000	4105123200000	13	1
01a2af11-1892-74c9-a0bc-022e1c2c2427	120000	completed	01a2af11-1b10-7158-a2b4-6c715c4a622e	4105123200000	13	1
01a2af11-1892-74c9-a0bc-022e1c2c2427	3600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	13	1
01a2af11-1892-74c9-a0bc-022e1c2c2427	3600000	completed	01a2af11-1b10-7158-a2b4-6c715c4a622e	4105123200000	13	1
01a2af11-1892-74c9-a0bc-022e1c2c2427	21600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	13	1
01a2af11-1892-74c9-a0bc-022e1c2c2427	21600000	completed	01a2af11-1b10-7158-a2b4-6c715c4a622e	4105123200000	13	1
01a2af11-1892-74c9-a0bc-022e1c2c2427	86400000	completed	00000000-0000-0000-0000-000000000000	4105123200000	13	1
01a2af11-1892-74c9-a0bc-022e1c2c2427	86400000	completed	01a2af11-1b10-7158-a2b4-6c715c4a622e	4105123200000	13	1
01a2af11-0459-723d-94b9-d52e025c1654	120000	completed	00000000-0000-0000-0000-000000000000	4105123200000	10	1
01a2af11-0459-723d-94b9-d52e025c1654	120000	completed	01a2af11-13a2-777a-8edb-477c74555562	4105123200000	10	1
01a2af11-0459-723d-94b9-d52e025c1654	120000	canceled	00000000-0000-0000-0000-000000000000	4105123200000	0	1
01a2af11-0459-723d-94b9-d52e025c1654	120000	canceled	01a2af11-1213-763f-84df-fd19b2edff45	4105123200000	0	1
01a2af11-0459-723d-94b9-d52e025c1654	3600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	10	1
01a2af11-0459-723d-94b9-d52e025c1654	3600000	completed	01a2af11-13a2-777a-8edb-477c74555562	4105123200000	10	1
01a2af11-0459-723d-94b9-d52e025c1654	3600000	canceled	00000000-0000-0000-0000-000000000000	4105123200000	0	1
01a2af11-0459-723d-94b9-d52e025c1654	3600000	canceled	01a2af11-1213-763f-84df-fd19b2edff45	4105123200000	0	1
01a2af11-0459-723d-94b9-d52e025c1654	21600000	completed	00000000-0000-0000-0000-000000000000	4105123200000	10	1
01a2af11-0459-723d-94b9-d52e025c1654	21600000	completed	01a2af11-13a2-777a-8edb-477c74555562	4105123200000	10	1
01a2af11-0459-723d-94b9-d52e025c1654	21600000	canceled	00000000-0000-0000-0000-000000000000	4105123200000	0	1
01a2af11-0459-723d-94b9-d52e025c1654	21600000	canceled	01a2af11-1213-763f-84df-fd19b2edff45	4105123200000	0	1
01a2af11-0459-723d-94b9-d52e025c1654	86400000	completed	00000000-0000-0000-0000-000000000000	4105123200000	10	1
01a2af11-0459-723d-94b9-d52e025c1654	86400000	completed	01a2af11-13a2-777a-8edb-477c74555562	4105123200000	10	1
01a2af11-0459-723d-94b9-d52e025c1654	86400000	canceled	00000000-0000-0000-0000-000000000000	4105123200000	0	1
01a2af11-0459-723d-94b9-d52e025c1654	86400000	canceled	01a2af11-1213-763f-84df-fd19b2edff45	4105123200000	0	1
\.


--
-- Data for Name: task; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.task (id, tenant_id, caller_id, caller_name, target_id, target_name, target_kind, context_id, origin, in_reply_to, created_at, message_key, label_key, revision, state, status_at, due_at, holder, queued_at, progress, content_expired) FROM stdin;
01a2af11-09a7-75b1-9b1b-fbdd8b7ab0eb	01a2af11-0459-723d-94b9-d52e025c1654	01a2af11-0751-728e-9fb1-855602fd49e3	member-a20b40c6@example.test	01a2af11-08ca-766a-a77b-647a04d6d48f	agent-8c4e192d	echo	01a2af11-09a7-75b1-9b1b-fbde2aaa88cd	agent	\N	4102444801817	\N	\N	1	completed	4102444801839	\N	\N	\N	{"state":"TASK_STATE_COMPLETED","status_at":4102444801839,"active_at":4102444801839,"turn_at":4102444801817,"delivery":"delivered","lease":1}	t
01a2af11-1c0f-732d-ac14-24d30b3e5cb2	01a2af11-1892-74c9-a0bc-022e1c2c2427	01a2af11-198f-7764-9132-32f5c5b35cb0	member-c45104b5@example.test	01a2af11-1b10-7158-a2b4-6c715c4a622e	agent-033f829c	echo	01a2af11-1c0f-732d-ac14-24d4e45718de	agent	\N	4105123206529	a45afc1f-2c2e-843c-befb-dd0e5b782c21	\N	1	completed	4105123206601	\N	\N	\N	{"state":"TASK_STATE_COMPLETED","status_at":4105123206601,"active_at":4105123206601,"turn_at":4105123206529,"delivery":"delivered","lease":1}	f
01a2af11-1cca-71d6-89ec-017eff0c7aa8	01a2af11-0459-723d-94b9-d52e025c1654	01a2af11-0d22-72e5-9bfe-b6a27d0f86a0	ada@example.test	01a2af11-0f25-75f8-a70a-ace0c35cc025	parrot	echo	01a2af11-1cca-71d6-89ec-017f41306984	agent	\N	4105123206716	7da4f0f2-703e-83ff-a8a5-55ec0d18e887	\N	1	completed	4105123206733	\N	\N	\N	{"state":"TASK_STATE_COMPLETED","status_at":4105123206733,"active_at":4105123206733,"turn_at":4105123206716,"delivery":"delivered","lease":1}	f
01a2af11-1d22-72a4-83d4-c7e628b278ce	01a2af11-0459-723d-94b9-d52e025c1654	01a2af11-0d22-72e5-9bfe-b6a27d0f86a0	ada@example.test	01a2af11-1050-7507-b956-2eff4a224fe7	front	remote	talk	agent	\N	4105123206804	78592df2-18ca-8555-94e1-afee48fff788	\N	1	completed	4105123206889	\N	\N	\N	{"state":"TASK_STATE_COMPLETED","status_at":4105123206889,"active_at":4105123206889,"turn_at":4105123206804,"delivery":"delivered","lease":1,"remote":{"task_id":"remote-task","context_id":"remote-context"}}	f
01a2af11-1daa-7174-ac1f-9b8e1cdb989d	01a2af11-0459-723d-94b9-d52e025c1654	01a2af11-0d22-72e5-9bfe-b6a27d0f86a0	ada@example.test	01a2af11-1050-7507-b956-2eff4a224fe7	front	remote	01a2af11-1daa-7174-ac1f-9b8f5f408659	agent	\N	4105123206940	8ce007a9-e9fc-841e-a6e1-1331f72e8141	\N	1	working	4105123207184	4105728007184	01a2af11-0b6f-70c6-be27-5a853b48f33e	\N	{"state":"TASK_STATE_WORKING","status_at":4105123207184,"active_at":4105123207184,"turn_at":4105123206940,"delivery":"delivered","lease":1,"holder":"01a2af11-0b6f-70c6-be27-5a853b48f33e","remote":{"task_id":"remote-task","context_id":"remote-context"}}	f
01a2af11-1fb9-7338-b359-fce57bb86a48	01a2af11-0459-723d-94b9-d52e025c1654	01a2af11-0d22-72e5-9bfe-b6a27d0f86a0	ada@example.test	01a2af11-1213-763f-84df-fd19b2edff45	scout	mailbox	01a2af11-1fb9-7338-b359-fce65040b1d2	agent	\N	4105123207467	2f4e5e84-cc99-8f36-883f-02033d99c0bd	\N	4	input-required	4105123208025	4105728008025	\N	\N	{"state":"TASK_STATE_INPUT_REQUIRED","status_at":4105123208025,"active_at":4105123208025,"turn_at":4105123207467,"delivery":"delivered","lease":2,"mail":{"expects_reply":true,"read_at":4105123207760,"deliveries":1,"lease_seconds":1800,"kept_parts":1,"answering":true},"has_webhooks":true}	f
01a2af11-237c-7388-9a32-40d6cbb8adc4	01a2af11-0459-723d-94b9-d52e025c1654	01a2af11-0d22-72e5-9bfe-b6a27d0f86a0	ada@example.test	01a2af11-1213-763f-84df-fd19b2edff45	scout	mailbox	01a2af11-237c-7388-9a32-40d7ef0c04fe	agent	\N	4105123208430	42cd957f-70d9-8535-8db4-02cd7788126d	\N	1	canceled	4105123208668	\N	\N	\N	{"state":"TASK_STATE_CANCELED","status_at":4105123208668,"active_at":4105123208668,"turn_at":4105123208430,"delivery":"unsent","lease":1,"mail":{"expects_reply":true}}	f
01a2af11-24d5-728a-bdf8-c9162e8b953b	01a2af11-0459-723d-94b9-d52e025c1654	01a2af11-0d22-72e5-9bfe-b6a27d0f86a0	ada@example.test	01a2af11-1213-763f-84df-fd19b2edff45	scout	mailbox	01a2af11-24d5-728a-bdf8-c9177f0bea53	agent	\N	4105123208775	f270e3a9-4553-82bb-afb0-60178e36d802	\N	0	submitted	4105123208775	4105728008775	\N	4105123208775	{"state":"TASK_STATE_SUBMITTED","status_at":4105123208775,"active_at":4105123208775,"turn_at":4105123208775,"delivery":"unsent","lease":1,"mail":{"expects_reply":true,"unread":true}}	f
01a2af11-258f-776f-b130-9ad2cf36f021	01a2af11-0459-723d-94b9-d52e025c1654	01a2af11-1213-763f-84df-fd19b2edff45	@scout	01a2af11-13a2-777a-8edb-477c74555562	supplier	endpoint	01a2af11-258f-776f-b130-9ad3d432fe9f	endpoint	\N	4105123208961	0aca23a4-8485-8903-90ac-178497504df2	0bef583f-ae1e-845e-b45a-40f1625d5817	1	completed	4105123208986	\N	\N	\N	{"state":"TASK_STATE_COMPLETED","status_at":4105123208986,"active_at":4105123208986,"turn_at":4105123208961,"delivery":"delivered","lease":1,"remote":{"task_id":"remote-task","context_id":"remote-context"}}	f
\.


--
-- Data for Name: task_entry; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.task_entry (task_id, revision, body) FROM stdin;
01a2af11-1c0f-732d-ac14-24d30b3e5cb2	0	{"at":4105123206529,"events":[{"received":{"message":{"messageId":"0927f019-a75f-4725-9441-af9e4ec67673","role":"ROLE_USER","parts":[{"text":"from next door"}],"contextId":"01a2af11-1c0f-732d-ac14-24d4e45718de","taskId":"01a2af11-1c0f-732d-ac14-24d30b3e5cb2"}}}]}
01a2af11-1c0f-732d-ac14-24d30b3e5cb2	1	{"at":4105123206601,"events":[{"artifact":{"artifact":{"artifactId":"echo","parts":[{"text":"echo: from next door"}]},"last_chunk":true}},{"status":{"state":"TASK_STATE_COMPLETED"}}]}
01a2af11-1cca-71d6-89ec-017eff0c7aa8	0	{"at":4105123206716,"events":[{"received":{"message":{"messageId":"first","role":"ROLE_USER","parts":[{"text":"héllo \\u0000 '\\"\\\\ \\n 世界"},{"data":{"big":9007199254740993,"nested":[1.5,null]}},{"raw":"AAEC/w==","filename":"four.bin","mediaType":"application/octet-stream"},{"url":"https://files.test/report.pdf"}],"contextId":"01a2af11-1cca-71d6-89ec-017f41306984","taskId":"01a2af11-1cca-71d6-89ec-017eff0c7aa8","metadata":{"ticket":7}}}}]}
01a2af11-1cca-71d6-89ec-017eff0c7aa8	1	{"at":4105123206733,"events":[{"artifact":{"artifact":{"artifactId":"echo","parts":[{"text":"echo: héllo \\u0000 '\\"\\\\ \\n 世界"}]},"last_chunk":true}},{"status":{"state":"TASK_STATE_COMPLETED"}}]}
01a2af11-1d22-72a4-83d4-c7e628b278ce	0	{"at":4105123206804,"events":[{"received":{"message":{"messageId":"2a8f8420-4044-4db8-8305-f502f19c7811","role":"ROLE_USER","parts":[{"text":"hello"}],"contextId":"talk","taskId":"01a2af11-1d22-72a4-83d4-c7e628b278ce"},"request":{"names_context":true}}}]}
01a2af11-1d22-72a4-83d4-c7e628b278ce	1	{"at":4105123206889,"events":[{"artifact":{"artifact":{"artifactId":"a","parts":[{"text":"done"}]},"last_chunk":true}},{"status":{"state":"TASK_STATE_COMPLETED"}}]}
01a2af11-1daa-7174-ac1f-9b8e1cdb989d	0	{"at":4105123206940,"events":[{"received":{"message":{"messageId":"b560b3a5-f6df-47a8-8cf5-0cde12f7b06f","role":"ROLE_USER","parts":[{"text":"slowly"}],"contextId":"01a2af11-1daa-7174-ac1f-9b8f5f408659","taskId":"01a2af11-1daa-7174-ac1f-9b8e1cdb989d"}}}]}
01a2af11-1daa-7174-ac1f-9b8e1cdb989d	1	{"at":4105123207184,"events":[{"status":{"state":"TASK_STATE_WORKING"}}]}
01a2af11-1fb9-7338-b359-fce57bb86a48	0	{"at":4105123207467,"events":[{"received":{"message":{"messageId":"51f5fe5a-fc9d-40a4-b094-816bd4b09ad9","role":"ROLE_USER","parts":[{"text":"paint it"}],"contextId":"01a2af11-1fb9-7338-b359-fce65040b1d2","taskId":"01a2af11-1fb9-7338-b359-fce57bb86a48"}}}]}
01a2af11-1fb9-7338-b359-fce57bb86a48	1	{"at":4105123207760,"events":[{"status":{"state":"TASK_STATE_WORKING"}},{"note":"read from the mailbox"}]}
01a2af11-1fb9-7338-b359-fce57bb86a48	2	{"at":4105123207908,"events":[{"artifact":{"artifact":{"artifactId":"answer","parts":[{"text":"half done"}]}}}]}
01a2af11-1fb9-7338-b359-fce57bb86a48	3	{"at":4105123208025,"events":[{"status":{"state":"TASK_STATE_INPUT_REQUIRED","message":{"messageId":"0bf9228b-faee-4a1d-bbd9-0c2fe1e193b0","role":"ROLE_AGENT","parts":[{"text":"which colour?"}],"contextId":"01a2af11-1fb9-7338-b359-fce65040b1d2","taskId":"01a2af11-1fb9-7338-b359-fce57bb86a48"}}}]}
01a2af11-237c-7388-9a32-40d6cbb8adc4	0	{"at":4105123208430,"events":[{"received":{"message":{"messageId":"8fc81e35-4c6a-4b01-9b8b-571bc8d4fcfe","role":"ROLE_USER","parts":[{"text":"never mind"}],"contextId":"01a2af11-237c-7388-9a32-40d7ef0c04fe","taskId":"01a2af11-237c-7388-9a32-40d6cbb8adc4"}}}]}
01a2af11-237c-7388-9a32-40d6cbb8adc4	1	{"at":4105123208668,"events":[{"status":{"state":"TASK_STATE_CANCELED"}}]}
01a2af11-24d5-728a-bdf8-c9162e8b953b	0	{"at":4105123208775,"events":[{"received":{"message":{"messageId":"7dbda0ec-dca4-4d4a-814d-03dfbdd2cb2e","role":"ROLE_USER","parts":[{"text":"read me later"}],"contextId":"01a2af11-24d5-728a-bdf8-c9177f0bea53","taskId":"01a2af11-24d5-728a-bdf8-c9162e8b953b"}}}]}
01a2af11-258f-776f-b130-9ad2cf36f021	0	{"at":4105123208961,"events":[{"received":{"message":{"messageId":"3b178eca-1757-4aed-85d2-6b636636056f","role":"ROLE_USER","parts":[{"text":"price?"}],"contextId":"01a2af11-258f-776f-b130-9ad3d432fe9f","taskId":"01a2af11-258f-776f-b130-9ad2cf36f021"},"request":{"by_agent_key":true}}}]}
01a2af11-258f-776f-b130-9ad2cf36f021	1	{"at":4105123208986,"events":[{"artifact":{"artifact":{"artifactId":"a","parts":[{"text":"done"}]},"last_chunk":true}},{"status":{"state":"TASK_STATE_COMPLETED"}}]}
\.


--
-- Data for Name: tenant; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tenant (id, name, host, public_url, allow_networks, settings, revision, created_at, updated_at) FROM stdin;
01a2af11-0459-723d-94b9-d52e025c1654	default	gateway.test	https://gateway.test	["127.0.0.0/8"]	{"a2a_enabled":true,"outbound_enabled":true,"signed_identity_enabled":true,"provider":{"organization":"Gateway Ltd","url":"https://gateway.test/about"},"identity_provider":null}	16	4102444800471	4105123202604
01a2af11-1892-74c9-a0bc-022e1c2c2427	tenant-84ed6485	tenant-84ed6485.test	https://tenant-84ed6485.test	["127.0.0.0/8"]	{"a2a_enabled":true,"outbound_enabled":false,"signed_identity_enabled":false,"provider":null,"identity_provider":null}	22	4105123205638	4105123205638
\.


--
-- Data for Name: webhook; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.webhook (task_id, id, tenant_id, sealed_config, latest_revision, next_revision, next_event, failures, lease, due_at) FROM stdin;
01a2af11-1fb9-7338-b359-fce57bb86a48	01a2af11-22c0-72c9-a304-552279292bf1	01a2af11-0459-723d-94b9-d52e025c1654	\\x1143fca7eeb8a9e4d0a2625b941bf148c5e06ff2344eb58b7a09597146fe5e47ededad89c923caf323336899d19c66bbb42fe368faf5b985b6d61ada7e03ac831e9370f5907121615eca51d5d17e5c17909dcaf16d205e3a665145ce7e6915ef5447e4aaef3f8a06a840e913888faab7f0d25a2ed6e6d94e8530e8ac558e3f89f90c2394971a72d368e355247a339f54b63ed7c45fd3f6c535b77f57d489f1cdc991ac4c214df5afc1494646308d7f8470195a	3	4	0	0	0	0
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

CREATE INDEX task_by_caller ON public.task USING btree (caller_id, target_id, status_at, id);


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

\unrestrict 8d0c6GYQ1PGFTfC67hSV9ffbgMHxxUa9CebIVlaiXn10Y3mEaoH8sd5FV5dDLpR

