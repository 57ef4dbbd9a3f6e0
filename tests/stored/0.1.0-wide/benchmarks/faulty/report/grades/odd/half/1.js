document.currentScript.stamp =
{"stage":"bundle","stage_version":1,"key":"blake3:d716041b969f504167d40c3c9b9c17694110958ea48b6c0218a5e0a8add830e6","inputs":{"grades/odd/half/1.json":"sha256:e977362f6ef604de579f5ed19255e4caca2c68436d66860e39c488dc3c2f95c2"}}
document.currentScript.bundle = [
{"file":"grades/odd/half/1.json","digest":"sha256:e977362f6ef604de579f5ed19255e4caca2c68436d66860e39c488dc3c2f95c2","verdict":"fail","inputs":{"grade.yaml":"sha256:cf59b68a75b304b5ef026abd0d0d75a6657b79644b8d47ed468aa8d8429f8956","receipt":"sha256:0e11e15f9ae8b44746bf7873a9fc410db2556178ebc2c87bbb49dd2053f5227c","workspace":"sha256:dfc2c677a57a9c395391c4d6c2b2cdbe424f934d6a88f2f3b71267217539fd0c"},"has_log":false,"checks":[{"check":"file: answer.txt, contains: blue","verdict":"fail","reasons":["answer.txt does not contain \"blue\""],"details":null}],"is_cut":false},
];
