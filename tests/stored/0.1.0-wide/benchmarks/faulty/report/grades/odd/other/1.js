document.currentScript.stamp =
{"stage":"bundle","stage_version":1,"key":"blake3:66a2c62b112fcfe183e1c9908b8b689f443802ead0e310413b49da9f4db8d815","inputs":{"grades/odd/other/1.json":"sha256:5ece704da7d16d0224569910b0f42fdcbf757d8d26e8d21f1eb018d34093000b"}}
document.currentScript.bundle = [
{"file":"grades/odd/other/1.json","digest":"sha256:5ece704da7d16d0224569910b0f42fdcbf757d8d26e8d21f1eb018d34093000b","verdict":"pass","inputs":{"grade.yaml":"sha256:cf59b68a75b304b5ef026abd0d0d75a6657b79644b8d47ed468aa8d8429f8956","receipt":"sha256:a8ab2dedf82d0da1cc11ac0ecd1888087aef5afe300b64f47139cdfe07a442f8","workspace":"sha256:16ed7f08bb6aae91c15ea8c35154964b8e3a8c5cec978b9278394b4932d305a6"},"has_log":false,"checks":[{"check":"file: answer.txt, contains: blue","verdict":"pass","reasons":[],"details":null}],"is_cut":false},
];
