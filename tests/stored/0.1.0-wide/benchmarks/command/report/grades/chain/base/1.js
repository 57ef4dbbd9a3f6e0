document.currentScript.stamp =
{"stage":"bundle","stage_version":1,"key":"blake3:3f5944fbee37932b8be51c5cad06aed113d243177f3e5d4693485d4123157763","inputs":{"grades/chain/base/1.json":"sha256:049ee125ea5b93fe424e6d515674894aaef410f78d16f77db286be92f7b978ca"}}
document.currentScript.bundle = [
{"file":"grades/chain/base/1.json","digest":"sha256:049ee125ea5b93fe424e6d515674894aaef410f78d16f77db286be92f7b978ca","verdict":"pass","inputs":{"grade.yaml":"sha256:cf59b68a75b304b5ef026abd0d0d75a6657b79644b8d47ed468aa8d8429f8956","receipt":"sha256:238fd89d58c1c437d61fd4c538aa3ae63c091837aec79987a2ea564adbde63bf","workspace":"sha256:16ed7f08bb6aae91c15ea8c35154964b8e3a8c5cec978b9278394b4932d305a6"},"has_log":false,"checks":[{"check":"file: answer.txt, contains: blue","verdict":"pass","reasons":[],"details":null}],"is_cut":false},
];
