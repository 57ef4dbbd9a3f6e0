document.currentScript.stamp =
{"stage":"bundle","stage_version":1,"key":"blake3:7259a99a48d788649a60d090054b80e4b5976581b4191585a2196f94a629a39d","inputs":{"grades/odd/tag/1.json":"sha256:932a62d944e7a89e1e26f216e1d926a374e5b61ebb1ad8f6ff4ea10843294ca2"}}
document.currentScript.bundle = [
{"file":"grades/odd/tag/1.json","digest":"sha256:932a62d944e7a89e1e26f216e1d926a374e5b61ebb1ad8f6ff4ea10843294ca2","verdict":"fail","inputs":{"grade.yaml":"sha256:cf59b68a75b304b5ef026abd0d0d75a6657b79644b8d47ed468aa8d8429f8956","receipt":"sha256:5034d738a81aac312f432d6fdd5530d3d0b25db30429a8c614b08b6d796a0427","workspace":"sha256:8564620f1ca97e2d67cda7086a6271585fd2eef5a44e617537e7c36ee7da3ead"},"has_log":false,"checks":[{"check":"file: answer.txt, contains: blue","verdict":"fail","reasons":["answer.txt is missing"],"details":null}],"is_cut":false},
];
