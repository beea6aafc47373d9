-- What release 1 stored when it ran ../write.rs. Dumped by pg_dump.
CREATE TABLE public.stepgraph_items (
    key bytea NOT NULL,
    value bytea NOT NULL,
    expires bigint
);
CREATE TABLE public.stepgraph_records (
    thread text NOT NULL COLLATE pg_catalog."C",
    number bigint NOT NULL,
    record bytea NOT NULL
);
CREATE TABLE public.stepgraph_threads (
    id text NOT NULL COLLATE pg_catalog."C",
    graph text NOT NULL,
    phase text NOT NULL,
    updated bigint NOT NULL,
    wake bigint,
    tags bytea[] NOT NULL,
    next bigint NOT NULL,
    writer bigint NOT NULL,
    summary bytea NOT NULL
)
WITH (fillfactor='70');
CREATE TABLE public.stepgraph_version (
    version integer NOT NULL
);
INSERT INTO public.stepgraph_records VALUES ('cut-off', 0, '\x017fb183ff000001b054af46fc8a8b3cc9e2a12e814983e9000000000000000000000001046b6579730190');
INSERT INTO public.stepgraph_records VALUES ('cut-off', 1, '\x01d4094fac0200000000fb1027fb10270000000000');
INSERT INTO public.stepgraph_records VALUES ('cut-off', 2, '\x01ea63d8070300000000010000010568616e6773000000');
INSERT INTO public.stepgraph_records VALUES ('cut-off', 3, '\x01f5b858750401000105666972737422d9203734613231393931373235393635626631303032646130303939653339333138');
INSERT INTO public.stepgraph_records VALUES ('node-retry', 0, '\x01562fa4dc0000010985aff7fc4285598c223e7cfe2c0956000000000000000000000001046b6579730190');
INSERT INTO public.stepgraph_records VALUES ('node-retry', 1, '\x01d4094fac0200000000fb1027fb10270000000000');
INSERT INTO public.stepgraph_records VALUES ('node-retry', 2, '\x0171708778030000000001000001056661696c73000000');
INSERT INTO public.stepgraph_records VALUES ('node-retry', 3, '\x01ef0bc74e0401000105666972737422d9203938333131313534363236313263326364333431313936393262393233326336');
INSERT INTO public.stepgraph_records VALUES ('node-retry', 4, '\x01cbe19061040100040001fc00a493d6');
INSERT INTO public.stepgraph_records VALUES ('paused', 0, '\x015c17a144000001495ecc046c3493848c81cc0b9b65404f000000000000000000000001046b6579730190');
INSERT INTO public.stepgraph_records VALUES ('paused', 1, '\x01d4094fac0200000000fb1027fb10270000000000');
INSERT INTO public.stepgraph_records VALUES ('paused', 2, '\x014efccdec0300000000010000010461736b73000000');
INSERT INTO public.stepgraph_records VALUES ('paused', 3, '\x01357d7f710401000105666972737422d9206339353934353366373937633061356464613861616637656531363830336332');
INSERT INTO public.stepgraph_records VALUES ('paused', 4, '\x016c9ceedc040100020361736bded6ccf76fc73164737fbef369675adb0461736b730104476f4f6e01900000');
INSERT INTO public.stepgraph_records VALUES ('paused', 5, '\x01aa70f31d0601');
INSERT INTO public.stepgraph_records VALUES ('sleeping', 0, '\x0105fa02a40000019b631f61a85a57711d27347f7132b0ca000000000000000000000001046b6579730190');
INSERT INTO public.stepgraph_records VALUES ('sleeping', 1, '\x01d4094fac0200000000fb1027fb10270000000000');
INSERT INTO public.stepgraph_records VALUES ('sleeping', 2, '\x01a5ce98bd03000000000100000106736c65657073000000');
INSERT INTO public.stepgraph_records VALUES ('sleeping', 3, '\x0168a7832f0401000105666972737422d9206132393466376463313330613466326262326432323264323531336436653132');
INSERT INTO public.stepgraph_records VALUES ('sleeping', 4, '\x01851a548604010002036e617096bbd4b1b85467c6812eecc99f060ab106736c656570730001fc00a493d601c000');
INSERT INTO public.stepgraph_records VALUES ('sleeping', 5, '\x01aa70f31d0601');
INSERT INTO public.stepgraph_records VALUES ('step-retry', 0, '\x01833de8bc000001b5d785360055a823cc6ed741c7838613000000000000000000000001046b6579730190');
INSERT INTO public.stepgraph_records VALUES ('step-retry', 1, '\x01d4094fac0200000000fb1027fb10270000000000');
INSERT INTO public.stepgraph_records VALUES ('step-retry', 2, '\x01778f77560300000000010000010772657472696573000000');
INSERT INTO public.stepgraph_records VALUES ('step-retry', 3, '\x01beae8a940401000105666972737422d9203039336131616665313535393231383634363134623736356638343065613731');
INSERT INTO public.stepgraph_records VALUES ('step-retry', 4, '\x016c3a1d740401000401046c61737401fc00a493d6');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 0, '\x0127744e65000001988a140523f04e01f5bfaa3868c4679b000000000000000000000001046b6579730190');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 1, '\x01d4094fac0200000000fb1027fb10270000000000');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 2, '\x01982746ff03000000000100000105696e6e6572000000');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 3, '\x013621b58f040100050100');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 4, '\x01676819c803010000000001000001076561726c696572000000');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 5, '\x0197f730780402000001076561726c69657222d9203037306464393031343366316361303535386235303737313265313766303762');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 6, '\x01f549e2980301000000010101046b6579730001002391d920303730646439303134336631636130353538623530373731326531376630376200020568616e677300077369626c696e67000000');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 7, '\x01914651c6040200000105666972737422d9206137623161663738643834333161393332613736626564303937373732383138');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 8, '\x01d636ea620402000101077369626c696e6722d9206435303162373063393064633138613837343130663333663261613935626661');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 9, '\x014c06730a040200010001046b6579730001002391d9206435303162373063393064633138613837343130663333663261613935626661000000');
INSERT INTO public.stepgraph_threads VALUES ('cut-off', 'cut-off', 'running', 0, NULL, '{}', 4, 1963890995913969012, '\x01bff9825f076375742d6f6666076375742d6f6666000004fd744d0aa57424411bfdaa9beaafd2ec280600010000');
INSERT INTO public.stepgraph_threads VALUES ('node-retry', 'node-retry', 'running', 0, NULL, '{}', 5, 7037850868596929120, '\x01adf518d50a6e6f64652d72657472790a6e6f64652d7265747279000005fd60f2e4ac1378ab61fdaa9beaafd2ec280600010000');
INSERT INTO public.stepgraph_threads VALUES ('paused', 'paused', 'paused', 0, NULL, '{}', 6, 4093714452022190426, '\x01fbcce32a0670617573656406706175736564000006fd5a61aacc9acbcf38fdaa9beaafd2ec280600020000');
INSERT INTO public.stepgraph_threads VALUES ('sleeping', 'sleeping', 'paused', 0, 3600000000, '{}', 6, 1694854749262813743, '\x01b5244c6e08736c656570696e6708736c656570696e67000006fd2f9ab12b6a558517fdaa9beaafd2ec280600020001fc00a493d6');
INSERT INTO public.stepgraph_threads VALUES ('step-retry', 'step-retry', 'running', 0, NULL, '{}', 5, 7139053074046796972, '\x01eba643390a737465702d72657472790a737465702d7265747279000005fdac44384ff2021363fdaa9beaafd2ec280600010000');
INSERT INTO public.stepgraph_threads VALUES ('subgraph', 'subgraph', 'running', 0, NULL, '{}', 10, 867677963129358282, '\x015f899b6a08737562677261706808737562677261706800000afdca87c2a3829c0a0cfdaa9beaafd2ec280600010000');
INSERT INTO public.stepgraph_version VALUES (1);
ALTER TABLE ONLY public.stepgraph_items
    ADD CONSTRAINT stepgraph_items_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.stepgraph_records
    ADD CONSTRAINT stepgraph_records_pkey PRIMARY KEY (thread, number);
ALTER TABLE ONLY public.stepgraph_threads
    ADD CONSTRAINT stepgraph_threads_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.stepgraph_version
    ADD CONSTRAINT stepgraph_version_pkey PRIMARY KEY (version);
CREATE INDEX stepgraph_items_expires_idx ON public.stepgraph_items USING btree (expires) WHERE (expires IS NOT NULL);
CREATE INDEX stepgraph_threads_graph_phase_idx ON public.stepgraph_threads USING btree (graph, phase);
CREATE INDEX stepgraph_threads_tags_idx ON public.stepgraph_threads USING gin (tags);
CREATE INDEX stepgraph_threads_wake_idx ON public.stepgraph_threads USING btree (wake) WHERE (wake IS NOT NULL);
ALTER TABLE ONLY public.stepgraph_records
    ADD CONSTRAINT stepgraph_records_thread_fkey FOREIGN KEY (thread) REFERENCES public.stepgraph_threads(id) ON DELETE CASCADE;
