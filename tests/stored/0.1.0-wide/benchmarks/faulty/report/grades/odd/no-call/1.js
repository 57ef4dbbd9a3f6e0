document.currentScript.stamp =
{"stage":"bundle","stage_version":1,"key":"blake3:df47d51014eb0a36f86772f7c1beb0825679bd2cfdc8e3bab0ea62318cb55a9d","inputs":{"grades/odd/no-call/1.json":"sha256:80f32590e0806da28b1e7336834a6099236a830e28f1b6896cefef65d81585c0"}}
document.currentScript.bundle = [
{"file":"grades/odd/no-call/1.json","digest":"sha256:80f32590e0806da28b1e7336834a6099236a830e28f1b6896cefef65d81585c0","verdict":"fail","inputs":{"grade.yaml":"sha256:cf59b68a75b304b5ef026abd0d0d75a6657b79644b8d47ed468aa8d8429f8956","receipt":"sha256:55c869c0d1fe29d25838f8827682d0e9bbdd085c0e69e9733ddc785f45ef1258","workspace":"sha256:8564620f1ca97e2d67cda7086a6271585fd2eef5a44e617537e7c36ee7da3ead"},"has_log":false,"checks":[{"check":"file: answer.txt, contains: blue","verdict":"fail","reasons":["answer.txt is missing"],"details":null}],"is_cut":false},
];
