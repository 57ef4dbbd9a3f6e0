document.currentScript.stamp =
{"stage":"bundle","stage_version":1,"key":"blake3:45788fefdba2a4e844198af9b619add8e5d1612220b7bca8676bc00e9274b8d2","inputs":{"grades/own/hello/1.json":"sha256:c0a77ad22e6958f0f32967ca22067ee9156328a325966f65bdb6662baf4cb10c"}}
document.currentScript.bundle = [
{"file":"grades/own/hello/1.json","digest":"sha256:c0a77ad22e6958f0f32967ca22067ee9156328a325966f65bdb6662baf4cb10c","verdict":"pass","inputs":{"grade.yaml":"sha256:cf59b68a75b304b5ef026abd0d0d75a6657b79644b8d47ed468aa8d8429f8956","receipt":"sha256:952f3db691f26643c9c871189cf2afcd1edd75ff00c27de4840ed2d84d88de84","workspace":"sha256:16ed7f08bb6aae91c15ea8c35154964b8e3a8c5cec978b9278394b4932d305a6"},"has_log":false,"checks":[{"check":"file: answer.txt, contains: blue","verdict":"pass","reasons":[],"details":null}],"is_cut":false},
];
