document.currentScript.stamp =
{"stage":"bundle","stage_version":1,"key":"blake3:4f4520f81eaec28487270bb0976d72827b7d41d0daf7c1020577b661a29fc44e","inputs":{"grades/odd/cached/1.json":"sha256:ec8a911a4b6b8d9f1d6b039bd27b41df986b870c9a784a14141c06e236c51839"}}
document.currentScript.bundle = [
{"file":"grades/odd/cached/1.json","digest":"sha256:ec8a911a4b6b8d9f1d6b039bd27b41df986b870c9a784a14141c06e236c51839","verdict":"fail","inputs":{"grade.yaml":"sha256:cf59b68a75b304b5ef026abd0d0d75a6657b79644b8d47ed468aa8d8429f8956","receipt":"sha256:81a24e95983d2d3d7caa2c8b96226b736f7b00c2565d127d440d3d364685da13","workspace":"sha256:8564620f1ca97e2d67cda7086a6271585fd2eef5a44e617537e7c36ee7da3ead"},"has_log":false,"checks":[{"check":"file: answer.txt, contains: blue","verdict":"fail","reasons":["answer.txt is missing"],"details":null}],"is_cut":false},
];
