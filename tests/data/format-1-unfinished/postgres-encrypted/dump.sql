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
INSERT INTO public.stepgraph_records VALUES ('cut-off', 0, '\xe1fc36bde5f4c11a55c8a86ccbfc2d829e6698cd8eaaf7285d60bea5b426a4c5a23b66649c49a20f10be6c373538bd01c9e69345c1bdb9dcc501b22b816b7e262a2c5e36dc7e4d085b1ab601582b726c3593a984');
INSERT INTO public.stepgraph_records VALUES ('cut-off', 1, '\xe1ed4e48f8ac11e7d2ddf3a60043337962fc441f9a0f22e6573a950a121e0c7cb7004b197a3407d0ee040f791327a310a54f9d41ccb707e520ff23846419');
INSERT INTO public.stepgraph_records VALUES ('cut-off', 2, '\xe11f7be085c09aabbd03b47e64cfdc021f8ce91ff1a1b4808818d5869a4c4c215908bd94b1506b2b58f567cc80c46f0a2469b4c4935a65af62b8a803985489f8');
INSERT INTO public.stepgraph_records VALUES ('cut-off', 3, '\xe10aba0f707395afb357932267f242f32610610b7b599ce1011519b3e1ddda70ef36a5fb940a0c6be646f58836b5f0c8490f5708b0b22409278b289e85be8788743322379c601c7bf585a76c67d7a4079da212bd475a17189a0f76');
INSERT INTO public.stepgraph_records VALUES ('node-retry', 0, '\xe1507176d90304bb0bb2eb2cfc32d38da69343d4ecad81c1503345e575df647c447f37a3928843dafe8efadb7b75fe90ffffde850fbbf22b8877d07da5dba89147a0dd8e17f40afd8fb41cd1b8fe341d7028487e');
INSERT INTO public.stepgraph_records VALUES ('node-retry', 1, '\xe10d95b62e52a7ea7d6b388172ca6a6bf95ca7920a2087b9e7a865d345c272c665cb4f67980cbf6ed88846ab66c992f678ef8c3d50ea6b3491adaf3f77b7');
INSERT INTO public.stepgraph_records VALUES ('node-retry', 2, '\xe19eafcdf9a39eac3dea5e529d578d54402f2c599c29840965c61af4fa6118e9debdb5559a64f3e1ed2d7c77d3eba00dc9783818b0d7bc54c9820b22b73d914b');
INSERT INTO public.stepgraph_records VALUES ('node-retry', 3, '\xe132059121bf0bb592db8455bc690477a761324725214061c95c5c898e683a73c90e89fe0abf64a3435c0cdf32429b154b23999f71702c64242979cc459e0be80bf12c5bf7a0bb54bc664a61e3189c88e070a1be4a77ae19794f7f');
INSERT INTO public.stepgraph_records VALUES ('node-retry', 4, '\xe177a56ed983ca82e822e7ba4dcaf9043c988dbd3e65dc13e7c0583644a2301bee34b91d0e132a9efb26cb64646610114dafc4d482e66e7795');
INSERT INTO public.stepgraph_records VALUES ('paused', 0, '\xe1c7826cff72a910519d2ca6c92c6b3c8e8c70732d47ea58e579d98aa1d6bdaa00c5c44f2c3aeea07ba688e5fac0f4a83f887a173901e28092ad56111028d50c1fcec4f1cf816675585e1eb828b315f3a5ef699f');
INSERT INTO public.stepgraph_records VALUES ('paused', 1, '\xe15fe85c53159e8317e06b9b37f19a2c3ca244d9ab227051f97b7bbecc75f90da348067600277ec26dd5beb30c394664ef3cc90eb2cbf43761155eb70952');
INSERT INTO public.stepgraph_records VALUES ('paused', 2, '\xe14eb9e45274746f7ee18b01cbee6f041195d3151b0b6a8b5b08e9d033a98fe1ba9cffbe8d123fdd012189023a732d17e43baf0fb5d0fb4b045dce571acd79');
INSERT INTO public.stepgraph_records VALUES ('paused', 3, '\xe1e7408975a9a55973b5b02e5883ac62d42bffdbff1df36e335f60b44ddb1d682480d0a69c614223cd16a671e80d7a5baedb57360ad0d95d547e1744d4cb4db979b4c7e0dc74ee8ee593e2a3cd22b86db48b37a7287bf6ebb1b2ae');
INSERT INTO public.stepgraph_records VALUES ('paused', 4, '\xe18eaf5c2e62af55bc1f4bc24465ea3fc2dd98a0e6bbeb2c70fe6b7c7159f2690c3c69d80ec7ad6665a464a584e648f1113e22c20fdafcd0d307611b4e910e679acdab5966268f7032d758c0d0e54d9883f7825416');
INSERT INTO public.stepgraph_records VALUES ('paused', 5, '\xe1b0f637789aa8da82bc1fcdf7f75a8c05f0c94ed52d9e2bfe83fd142785fa4295b88095a86d5d58eec3061b6b85cf5b');
INSERT INTO public.stepgraph_records VALUES ('sleeping', 0, '\xe1cef1bc883ce6c283e27f5efb39928e05d7b4d3221174eb59c250970ca15f7bab708214e1543dce74e629a722a2ba1b89496726370bea984bd366477f6e709b112fd851a993f80219a1d7793dc4892460fb2625');
INSERT INTO public.stepgraph_records VALUES ('sleeping', 1, '\xe1e46ff097360a3b78986e26cb989d323bd3244fcc2e83563df3d3be31a1e99072de36728996a54d78d838fe26fc4f6241ebe0cf46de888ecddfb0fdc805');
INSERT INTO public.stepgraph_records VALUES ('sleeping', 2, '\xe172aacd47e7e563fde43e5940d87f6d22085cf7c74240e6a42c51008416bf7afbcf2f8eb8e1de8352f3df28c088ed00ffdbf709b24663415b63dedeaeae2c4f89');
INSERT INTO public.stepgraph_records VALUES ('sleeping', 3, '\xe120a276648dbc06eddb0bc6952bdb6ec276de8508c01071f168d606ef2428fb250e3463c5e7bf5f3366aed0e3f56cb176c2ab6b0891285d853e6f30fb1a7a69c4b5ab9353de2471ab29f1b820dae8300ccab9405c5d2b403b6347');
INSERT INTO public.stepgraph_records VALUES ('sleeping', 4, '\xe129893832c3f06ee84528a976ef9b15a40fa2a287ff9f94518780b101241331e778b239217ffe8b08d2438b83f82edd75637206e04e447e090d231a886ae99fd3fe555c23fe0d916f64f3e8c248281f0562077f588bda');
INSERT INTO public.stepgraph_records VALUES ('sleeping', 5, '\xe1cfc1af9a153599337330feed3520e2ee59a215d1ef0cc26fe026a4134c01b20a0186a6aead2bd031a397d636c98450');
INSERT INTO public.stepgraph_records VALUES ('step-retry', 0, '\xe133b286ad3dcb6febfa09ea9a05cb52bdb746bc7933ba2e09afbceedd4b720197c25c78f59481433d027c241f8457bcb0878a0027b0af4ad311a20196ce481c0ba668db5701dca1c4ba21ebc11c432b264a7f9e');
INSERT INTO public.stepgraph_records VALUES ('step-retry', 1, '\xe10689ca585af14ecd5292c9aafc1f95e925ea9374c289d7a5282cc19255ca5e0babf244207cf2771cd7ad38c08d9e1fb5402d7b6576da1dd5550898b027');
INSERT INTO public.stepgraph_records VALUES ('step-retry', 2, '\xe1343960939c47720e3dee898fc07cd37af35dedf56a3aa5673abb0b589458e63956009057a8fde5b9875ab234b0f93985d8f99c5211f25d900c6f6657577047bde6');
INSERT INTO public.stepgraph_records VALUES ('step-retry', 3, '\xe1f1619c81f17afcac75f87745e1c155bb160add787adbd6cfd6d89bcbd263b56eb9e78abb7f413f793e4d792f6cfb5bb0f8d8fc0fec318cf42407f9cf0e338710a69a9701455880236ed8bc1f2f6c84fb8c333a00f07af646c6cf');
INSERT INTO public.stepgraph_records VALUES ('step-retry', 4, '\xe1e7c31f667cb463aaf7c5235b574f49fd4da602ff640f1022f487ebbb5f23ca3f6c44266670668c6f4c2352aa973b2904bdac0b762189a8caccea1a67c0');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 0, '\xe1584cb99ca9d87377433ca977579663b3d827155e454ac0f6730790b7561fd1e7d42593dd12071bacf044fef61ff0ad04688be8ee9ffb427ac953d75e2026bb8f900bdb9c130bbe5abfd93902803f3e163584a0');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 1, '\xe12a7bff1f4d19d84bd4cf69f78ee65e892cdcbae7915cb1685aba07a62b79f88b4b3e91ea89e55c17062994ca47d383295af82e3a5096dc16c7695b37ac');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 2, '\xe11a60219ab41cdd52c9265de60eca18292d6d7adbe22a10a457c2817236575174a7515a01f492863714f5fcfb4c7a69563700a5cbbec2984a33eb20cfd749ae');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 3, '\xe1fdfcc96a5aa972bf48dfc9c1c957d493c5457e8ec5d78483d554d53e6b1357915fc215c8bb235404378ec61cb709d9182ca5f1');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 4, '\xe19d02859cfc9929118b22664c8965f4a10781c4172a87d7996264d5a88d48308d60cfe8f401ce48b8fb84f38d0073558a1526093f02f926507383a27c4d02d0ab25c6');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 5, '\xe1a36f893388efed5dc0e529544d74b039b490fdce49cc28f38d2264adf60d5a840577e99d665dfdfdd26ada547700614cc0e33a03851f0b1a69da60c04aae55a11b49494b565393851ff43d0528f54ae158d38e803fba08dcf3686133f1');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 6, '\xe18906e0ce68385581413e8e0c523a4bf708d5c9cf48f3e29db1c71d9c0cf9a1768e8064c45232182d7f8fc1a5745a3a7cfb3581efb22d5c775dfde874bb7719a5336821b6210eb31c375b02b93167ff0c9354388e53935c076645186fd8b80bc1c8d59f2d50818db952145f3230364b0cd92fca5971');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 7, '\xe1174ca6428524545db51d4a3829e5be8c729b7adf0a77877403776a934fcf30675659e4eaff0a6a7ea907f249a66b3f0da9daa58f862afc132a29399edcb5ff953f63b7282fc240f2db60711eecf21f17d43afb31ca6ace415ec46e');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 8, '\xe1e442273019ac4e5491f6d44f95f98797ee3c6929fa558ccc83e23733686eb4325d2e56fa1c79c81c3927f5792d9280ba8affbc27f88fcdc5cc5cf596b4925a20b22527d16c43e778676aae306aaae16e02081b43f608b96e9f61af7709');
INSERT INTO public.stepgraph_records VALUES ('subgraph', 9, '\xe10bf456e576cb745f3693050427e9eed3643154dc047aab2d6ab02a67453939b7b237bb9e4652da419da787be6658da487f2a12c4877cd0394bc0cb4856ed51d61d420ef0fb2b4dbed9514a80ea47e4841c8772e3e41daee5474198ecb32e61b2c94e');
INSERT INTO public.stepgraph_threads VALUES ('cut-off', 'cut-off', 'running', 0, NULL, '{}', 4, 6790674042937201368, '\x01ec87a336076375742d6f6666076375742d6f6666000004fdd8d2bc4210523d5efdf19bc3f00950785500010000');
INSERT INTO public.stepgraph_threads VALUES ('node-retry', 'node-retry', 'running', 0, NULL, '{}', 5, 8121224845480881975, '\x010fb694250a6e6f64652d72657472790a6e6f64652d7265747279000005fd37eff607f862b470fdf19bc3f00950785500010000');
INSERT INTO public.stepgraph_threads VALUES ('paused', 'paused', 'paused', 0, NULL, '{}', 6, 8996102416585098214, '\x015d2bc68f0670617573656406706175736564000006fde68396077c93d87cfdf19bc3f00950785500020000');
INSERT INTO public.stepgraph_threads VALUES ('sleeping', 'sleeping', 'paused', 0, 3600000000, '{}', 6, 2706089153866089144, '\x01b3b705b708736c656570696e6708736c656570696e67000006fdb8c2b97abff58d25fdf19bc3f00950785500020001fc00a493d6');
INSERT INTO public.stepgraph_threads VALUES ('step-retry', 'step-retry', 'running', 0, NULL, '{}', 5, 2972217392704801782, '\x015d9cac9f0a737465702d72657472790a737465702d7265747279000005fdf64b689ff86f3f29fdf19bc3f00950785500010000');
INSERT INTO public.stepgraph_threads VALUES ('subgraph', 'subgraph', 'running', 0, NULL, '{}', 10, 7612225433837618275, '\x013b2e54ad08737562677261706808737562677261706800000afd63c41566b30ea469fdf19bc3f00950785500010000');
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
