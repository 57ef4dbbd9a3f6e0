document.currentScript.stamp =
{"stage":"bundle","stage_version":1,"key":"blake3:aef15ae16ab7cabe904eb28437b5c9c7f90b2e587d9a1a7cc76518866ccc88de","inputs":{"grades/odd/filter/1.json":"sha256:f5818d9bf6d4f41ef2ae792b501bad36d3afd04b2fde5bd46d2ecf355143f9b1"}}
document.currentScript.bundle = [
{"file":"grades/odd/filter/1.json","digest":"sha256:f5818d9bf6d4f41ef2ae792b501bad36d3afd04b2fde5bd46d2ecf355143f9b1","verdict":"fail","inputs":{"grade.yaml":"sha256:cf59b68a75b304b5ef026abd0d0d75a6657b79644b8d47ed468aa8d8429f8956","receipt":"sha256:e12225fcb0ce71a3e59dd90bdcc4cd823eebf12b090f528d62631c1de87cb8ac","workspace":"sha256:8564620f1ca97e2d67cda7086a6271585fd2eef5a44e617537e7c36ee7da3ead"},"has_log":false,"checks":[{"check":"file: answer.txt, contains: blue","verdict":"fail","reasons":["answer.txt is missing"],"details":null}],"is_cut":false},
];
