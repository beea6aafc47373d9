-- What release 1 stored when it imported ../format-1/export.jsonl, with a key of 32 sevens. Dumped by pg_dump.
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
INSERT INTO public.stepgraph_items VALUES ('\x757365727302616461020173636f726573', '\xe10dbecd383e2feb7cadfdd27f0b9b84dff7fc86d349eafa12ab9aa12a5f1976777a73028e964000d5fed8b9e65f80404b25cbcc55ad060c10f819d03a9038f6430d4fa012c3db', NULL);
INSERT INTO public.stepgraph_records VALUES ('forked', 0, '\xe15ad074052497bf6f73a3562f0361da28360cd9a41ee52f77da496644385ddc6df95554dc427a093310af2be28692498e2f7a5e7caf4d31243a9bbb1f1de3e58033fe400ed155cfc3e9162ad944f8a33214a7be772615131fe02fd257');
INSERT INTO public.stepgraph_records VALUES ('forked', 1, '\xe1c7f7b64947b44f69497c6cdf726ff98837d52d0a8392cf2eac4caa67072f82451be41a29f1fea9cb8c1cfacb5ca8912810dce45ede1b3eb0033ab3d25d9bec3fa970dd83e7');
INSERT INTO public.stepgraph_records VALUES ('forked', 2, '\xe1d3766c2e7a90b492cd088525dfd0e52ae061493f85de154deca3a961869cd4f7c6f4723cb84b2d074f1032902d1dbbd4e7c6fb28b17a8c6d74a72f20db1b051516cf45628bc7da');
INSERT INTO public.stepgraph_records VALUES ('forked', 3, '\xe11a4e287a2013afa98c35c18a40d76fe49387a213930239bd8fbbb02d05d2fd5cc614314a8bd51d296fee0e8c60b987001813198d5ad63ae52f0f2dc2f0601d3b31acfbf7efe10ebe1519365c0ed1eb2490182e49e437892d5f5474196f39a3cffc61');
INSERT INTO public.stepgraph_records VALUES ('forked', 4, '\xe1f99b8d4f1d92dff8d6b5559d602a8bd911375fdf9b1ee6b83976d5f78cd47d859895d40fa66498b35be7cab487123b7b30a2d6');
INSERT INTO public.stepgraph_records VALUES ('forked', 5, '\xe15d00b170bd4d2f142d72367b851506669bdbefa06de5765b6dce5a04b457f3ea3ba2460c1207adef3d4e07e76e3587940415bd9dd2ff68670698d75bbaa99f94176a422c');
INSERT INTO public.stepgraph_records VALUES ('forked', 6, '\xe18c196aced320c75389a9dff6851dcf3f37c70339f83c3be9856f2fc73e7681a1d485188124e026d832ae7c21f2a3c72e9d26046d06aee7bc248bc2302a5440e2c8af40c520c41f13caafa02e0f7e145c1c271343a5');
INSERT INTO public.stepgraph_records VALUES ('forked', 7, '\xe1c3e2a295ca4d73838a8847bfd71333255c15346ee2bd6a8ca92072d1d2b697fd38afe029326918269db88945c2d4c9972f06b230649f9da5ecb8fbe3dacee1807f830586326574d0ab20cd83');
INSERT INTO public.stepgraph_records VALUES ('forked', 8, '\xe188f2a615a4369e828e39118585d887f8c542d2f2d5ef52c4b073a8e0fcb0905c3b2d08a30e66967ea1de323394e85c24fb37b63960179ff02f309b45483899b2c432e3b344c498ae0bfc4c');
INSERT INTO public.stepgraph_records VALUES ('forked', 9, '\xe1e5c6409a5a7992d559c0f52e512d3210b12ace97fc2b587b30e714564fbdc3cb512c63bcc174ebd0f74082e998d6efbf9ba6edf8b7ee6b3c7e31b2d201');
INSERT INTO public.stepgraph_records VALUES ('forked', 10, '\xe1c3bbbf2dcf3a35a52ad23a0a871f9806d810f1035f6874ac418c3b194a7f347f9f802d3cb22f08755f25fe6a9c9b4ef13bcbe24fd110ea2c3534d73b381d6873bff2beb2e833749e3e068279309c18d8326d87fd4ca1fb98edee20e33af54a3fc61e203cc60c79d2fb36');
INSERT INTO public.stepgraph_records VALUES ('forked', 11, '\xe1198f00259401bf00b53a09d23306d05e8610715445656b2f7b3805e4f31493fbfd3e438d4b7b60deb011e8383be87e');
INSERT INTO public.stepgraph_records VALUES ('forked', 12, '\xe1e0f4dff3ef683d3c07e03cb1295ecd48f53c72ddb327a18348687258123b750baf9b8e1a46b279f96c483a548836b8f8934825cbdd8f81480cc4066a7c08b242e57b8cf88f');
INSERT INTO public.stepgraph_records VALUES ('forked', 13, '\xe1a7b6c27c3fbeb55ed814e26c6981607867ba00dd19e624eb20ed4c32b79771966323c8f6e4a4c5c0825421681989a987a58b47082f23dbf8b01685');
INSERT INTO public.stepgraph_records VALUES ('forked', 14, '\xe105240ca48a0267e3e62e9ecacd422b127e507a9fccac5a47ca2046cd71de5eae08c0743704fbd193a083c46c5cefee1fb2e9b88e50e56bc5760931617ce7320137ff1e98ce30473be443cde571595c');
INSERT INTO public.stepgraph_records VALUES ('forked', 15, '\xe1cb70490964c8186407657f3b9cb4a00bfaad8dd6d7a8a987a86f347b074d4e3eccdfb85fb2430cfbcb7edd8a00be35af9402ba153637b1bf17cf02b138a51ccc137b3b95364a5aac450e8b9fe5ee7e3e');
INSERT INTO public.stepgraph_records VALUES ('forked', 16, '\xe1336932f3c463a565c25793dadd3c883f861087fa9ed25baad97c5e5b87f4300ed4255dddc69d423dccd6a460e3e6d2a0d18468fa53fdc020cf84784bad817e419352820f4b5a65f481263331ce6dd81e5e40c37e21b3c6c0e6cb75e42595eae9a76cbeb0a5d456154c6176ff');
INSERT INTO public.stepgraph_records VALUES ('forked', 17, '\xe1b369016f6338fad9853f323838b106cd22181ae5df8c11dd289f65507670d0e75d74a091575dac34246673fd6ef290e946622bd12cda40aa575456fa67cb823a3dba81b9cde47a3445a8491af8f7872b90278ee588631e8506');
INSERT INTO public.stepgraph_records VALUES ('forked', 18, '\xe177d7cef4ea58d10e858037483a715db7ff2e3ddef4f126c2a27acec4603e2a52aa4b33e1322ed6c6ace24c236a7f80');
INSERT INTO public.stepgraph_records VALUES ('forked', 19, '\xe16bb3de7928ce76c33bbc34ee216d1264a235b45c0cc9d0d3761ee8203e139dec0e3115eed72edc583530bfdb7067a22db6ee3c3dfc51584d52f4cf1c1053094617c72624051c328f3ce733742e048aac921eec2239cd6f79dd1890a3e7d2908950275b4df64c8f50254025a0efab62ab009a83baab6d5b6d2e72a70f0f08543782eb3f78b3677b9bd00414d5f2c66f');
INSERT INTO public.stepgraph_records VALUES ('forked', 20, '\xe11564e3ffdfa01249b2bfa5403e76b06e9f199c4cbf457463e2f10c6b710c6267d597fa405c7b9e0059b8d5940e1ec2fc20474d4f8e21787e1f504d3f66db82ddc8ad32f8e2');
INSERT INTO public.stepgraph_records VALUES ('forked', 21, '\xe1b2dd681ccb9ada8cbdd87b8e281cab5fb9c48284d85f1f4a2bac056ad6d5a97ca13718724d768d8421702a28452abd1bafd099');
INSERT INTO public.stepgraph_records VALUES ('forked', 22, '\xe1544a3cc0faf9cee5661f1e0e0f57bb434c587f928b07e336d291355b7a1a5939131546b8d047ff638a87191c2e50fa9dfe6723ea96d2b99036bd0d6ded35911c34296ffe');
INSERT INTO public.stepgraph_records VALUES ('forked', 23, '\xe18f3d5bdff2b55b18987d2453407387cc916e63a12e1acd21780983915dee08ecff09ad531bcb22c7adbb2aaad5ad4c2d51ac0a5ae80812e3572d35a55e1d7a348b5398f395644594070bb40d886b3d8f46c85d0433');
INSERT INTO public.stepgraph_records VALUES ('forked', 24, '\xe104bc04ddf63bd6c8387d7337541335207f39a0df25dfcdb7221492161732022b798a25dcdd934527e4046c233a554672b179c30ad42aab1589df7526b8e230a95b60a1daedb02640854c9afc');
INSERT INTO public.stepgraph_records VALUES ('forked', 25, '\xe1f7292d8fc93238857d2faf690c9186c4c245704ab7486a5c3677573636692de086164e685cb45f9504b937d685fe03a8069091ec8fe1ce139ed55c64aef61e5e65632e51c6ea5d9f196ee0');
INSERT INTO public.stepgraph_records VALUES ('forked', 26, '\xe142ad39b42a67201e5738d16ff6bfc796ace1a396a2afe8ac5fc71c2a89f68142815c811563368e1ace0e7174d33998e93519234c1e974a2374347f9cbd');
INSERT INTO public.stepgraph_records VALUES ('forked', 27, '\xe13b734d03cd377b45c0ee0694f039a36c53dc5339d9cefbfffde6a5740ac0d9d63190ee0143b2b82e6c4b76138e132d2bf55ae33d08aade5e06e98b94d05296bb7aca5e4675e27eb7e0489aa3e75dd85c8f0fdd928ca4ec25e6168654a91e6f9852aa76983c2112b817a4');
INSERT INTO public.stepgraph_records VALUES ('forked', 28, '\xe1207c1366ca9d9d87652b12e6b59130ccd25f6b0f1b285d5bd2e3ea8321858e22f4182c39ec45e2d242534567758b9c');
INSERT INTO public.stepgraph_records VALUES ('forked', 29, '\xe1f786ae90f70e24e86c19b4d608e3c27c250e766fe2b23025131806fc88c1c70303d41a3acdb9c08c692cab7eb6c7b27c446ca90ef028dd1a4fdf4641e386c6d1d413061e2c');
INSERT INTO public.stepgraph_records VALUES ('forked', 30, '\xe17e56d24edadbe17ac6b29e387e842227deada59614d16ee4376a225ddbb0912519253b18628eafa2af52d0d564da4e089727eda551f952e745bf');
INSERT INTO public.stepgraph_records VALUES ('forked', 31, '\xe1553e5499695a3966a9126eddb72ad7ba778b8df8996506f527d8c924bd958be95424df40a7d55c1fdca2e31653b03d0c9666bf08a3b7795c609178444963479ec63231c82fa0e71945a2bfcb8178');
INSERT INTO public.stepgraph_records VALUES ('forked', 32, '\xe10cdce58fae36c57fa7c766b8b3d63ff2520db07c556c46de0daa1dd0c5c3da42fad11d888e92b5305fef8cf930da6634760a32348de6ff4de5888c94b8c6c20aae3903dd557c2177372cd0dd02fad0');
INSERT INTO public.stepgraph_records VALUES ('forked', 33, '\xe1cb1f9f27b2b63473b37a23a02ea46bebeb2355fb91d3ca0e98312af38ce7261c73183986b74fa79f372d10cdc6ff4adb5f3af8b2e5e179cb2b5a5be5ed19ffacf0b8b6da0a7cde9e6afb9b56a963e96f13f2a410d111c0d96361122db0108fa6dfc1ac08fc5353ec2588a3');
INSERT INTO public.stepgraph_records VALUES ('forked', 34, '\xe13b15504682e883abf22f17bef6cbcec936af36bda45063476e2a040cf727500a74f3d4075919aef895408d92d4ddd0e1f34505f4ba7909620611a962c33c94048d3a2c89218d0688a0be39eb9c7235ccf4f17aaa8720c77142');
INSERT INTO public.stepgraph_records VALUES ('forked', 35, '\xe1dc2fc3137023af482ed4bf4eafbfbf04413199d2dd23d0efcf13cb4b95509c1d01fc239c7bebb6219df53148dfa4ba');
INSERT INTO public.stepgraph_records VALUES ('paused', 0, '\xe1284ad39b8a798877aa8d33a8dfc85fdb67567da121541e887b5620f54f1ede6433a48f91da70a83910080a8e94b69a5e4fdee36156673658954df59a44afad57cbc828c3954b1a3d1173cce2d1ed56c336c4df9248df9b0191522d02');
INSERT INTO public.stepgraph_records VALUES ('paused', 1, '\xe1ce8b76ffe3b863fb4c0f1c814e464f983221ca59394b217a6f37aa274ebb98af992761ec9dfb0710734d51b1d51961abe73a42f37235f2580ec433d70511df4e94f2352123');
INSERT INTO public.stepgraph_records VALUES ('paused', 2, '\xe1d001765f2c74e464b69e2b44fada5c625e55cfdc712365d54a9f04c391a2c1f018dffbe0b728caf979b550592b49380bea2f7480685affa3954c5668271159720ad2bd7883fda5ad04028beb491659a661172b22e22980a19f065a9d0c5d29b78380');
INSERT INTO public.stepgraph_records VALUES ('paused', 3, '\xe1905e171c64cf46e9d6d2c283dce6862c01d2acff67afe635e810f4f54da5723153bc8a1d82213b957760bccc073ef478a2e48d37217e5e9f5f72d2fc0463dea4ee09d706d6e7cf7d51e4700edc419268d009b151e7613c906d7da330d1d09b136bba');
INSERT INTO public.stepgraph_records VALUES ('paused', 4, '\xe1b1524beaf6493ec0800633ef238072129008430e4e6b442cc0ae9729aedcd5cd8711da4338c097762bfc30ab27b488431e9e8e');
INSERT INTO public.stepgraph_records VALUES ('paused', 5, '\xe1e0ff9f9d89c5daf7b9fb795b2d65012b801df23c8faa34f188c439c89273d9fb53a76d9e481ae40238581dda53c67496e3b5b9eca18dad2e3324826e3d89c2a9d073132e');
INSERT INTO public.stepgraph_records VALUES ('paused', 6, '\xe11ea88150f917465203831d8fade47f9bc1c604797c395ff8ed02ccee84796284074a4b4e1a58091dfc29512e7020b75ea531b4e985cbeaf4249941923816bc012bd4298af100b8a2230175bf017e9244d1f097f1d5');
INSERT INTO public.stepgraph_records VALUES ('paused', 7, '\xe17b5fd8e0a701ec91274ce0aadc80f47bf102352664e109fbe0681562235ddac78f2b7fb04f0434c0a84dca4567fe6da9f5e1562063338caaa1fe09f662ad36f99ec147f4c0b3023f74922556af4359d822d455');
INSERT INTO public.stepgraph_records VALUES ('paused', 8, '\xe175adb2000585731cd737c1e178d4c0957dbc297da0b9e0fcd110d49728c6ac7de5cef80fe7290e5543f1c188b205216575eda95b4aca69b03dabdeb88a625d55c8672a26e36513e812590c');
INSERT INTO public.stepgraph_records VALUES ('paused', 9, '\xe17d8afbb2823a2bd43f40f06992470768957fd1fb2aba60a2fcbd93c3b47fd17c7405f92c1f930cb6b8f5785f0840d3e35ecbd1ed2321f404ba776dd41d');
INSERT INTO public.stepgraph_records VALUES ('paused', 10, '\xe1749f57b5c757ea5fe871514eadb8fe6ad42d70efe0896237446e1fd24a7d8465242ad94bdd116e34d1a854fd1a4d76ab796009907cfd59b7576659ce55569cde6e4389e873e23f460537afcb13f5f35c02c95aba38ca81e97bc25897a737460bbfcc955b45b831d56b4e8e227ebeb3f3f0');
INSERT INTO public.stepgraph_records VALUES ('paused', 11, '\xe18c1f5d2acf7097fab5b1fea073b21d669022738e93f29d75bb4cc1e31aa5b7ed81617177b3c3c7b235233b871d6df5');
INSERT INTO public.stepgraph_threads VALUES ('forked', 'fixture', 'done', 1798210187845693, NULL, '{}', 36, 8955195869559936143, '\x01a68db63006666f726b65640766697874757265fd9f257a6f766306000024fd8f542a5b323f477c001300fd3d607a6f7663060000');
INSERT INTO public.stepgraph_threads VALUES ('paused', 'fixture', 'paused', 1798210187828162, NULL, '{"\\x7a131dc837ae80796637c57231b6ef99"}', 12, 889257021530825493, '\x017c4b9e8a067061757365640766697874757265fd030c7a6f7663060001047573657204a36164610cfd15e35db28c46570c000002fdc21b7a6f7663060000');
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
