document.currentScript.stamp =
{"stage":"bundle","stage_version":1,"key":"blake3:b45fa5f4aae040842d78f77a7b0ba3c218502f63efee96097cf5bbccee84fec3","inputs":{"grades/odd/busy/1.json":"sha256:e15ef516bee9da6afcaeae184932459d3f807d1af5de4a1b78ff092ed87d367f"}}
document.currentScript.bundle = [
{"file":"grades/odd/busy/1.json","digest":"sha256:e15ef516bee9da6afcaeae184932459d3f807d1af5de4a1b78ff092ed87d367f","verdict":"pass","inputs":{"grade.yaml":"sha256:cf59b68a75b304b5ef026abd0d0d75a6657b79644b8d47ed468aa8d8429f8956","receipt":"sha256:8a27a0f9476c640a19b229c93a2b5311224693c55a5f95243ab8b2602cc6d303","workspace":"sha256:16ed7f08bb6aae91c15ea8c35154964b8e3a8c5cec978b9278394b4932d305a6"},"has_log":false,"checks":[{"check":"file: answer.txt, contains: blue","verdict":"pass","reasons":[],"details":null}],"is_cut":false},
];
