document.currentScript.stamp =
{"stage":"bundle","stage_version":1,"key":"blake3:82513dbe4b4508332e3e8ced7005b63499e2c4613c1f4b47e7093a21a85d72b3","inputs":{"grades/odd/shared/1.json":"sha256:1ecbded4c42e465221356048e8a651fd787340cce148dabd0534dfc00fef9883"}}
document.currentScript.bundle = [
{"file":"grades/odd/shared/1.json","digest":"sha256:1ecbded4c42e465221356048e8a651fd787340cce148dabd0534dfc00fef9883","verdict":"fail","inputs":{"grade.yaml":"sha256:cf59b68a75b304b5ef026abd0d0d75a6657b79644b8d47ed468aa8d8429f8956","receipt":"sha256:f4f34e8ae633bb350a0ff8934cad2d669c3c16889a0930db2f3c024d06fa6745","workspace":"sha256:8564620f1ca97e2d67cda7086a6271585fd2eef5a44e617537e7c36ee7da3ead"},"has_log":false,"checks":[{"check":"file: answer.txt, contains: blue","verdict":"fail","reasons":["answer.txt is missing"],"details":null}],"is_cut":false},
];
